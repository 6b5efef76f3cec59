"""Whether an obstruction remains once position and covariates are accounted for."""

from dataclasses import dataclass, replace

from btjax.analyses.analysis import Finding, analysis
from btjax.analyses.effects import adjust_judge, adjust_votes
from btjax.codes import Verdict
from btjax.inference.capability import Capability
from btjax.inference.decision import decide
from btjax.inference.estimate import Estimate, significant
from btjax.inference.findings import Findings
from btjax.notices import Notice
from btjax.values import optional


@dataclass(frozen=True, slots=True)
class Adjustment:
    """The combined test again, with shared effects. One that the rewards absorb is None."""

    effects: dict[str, Estimate | None]
    verdict: Verdict
    p_value: float | None
    effect: float | None


def _with_position(findings: Findings) -> bool:
    study = findings.study
    return study.position or significant(findings.evidence.position, study.rules.alpha)


def _not_adjusted(findings: Findings) -> Finding[Adjustment]:
    """Cycles that the prompts share might then be those effects' own, so none are looked for."""
    study, covariates = findings.study, findings.study.table.origin.covariates()
    if len(study.table.rounds):
        return Finding(notices=[Notice("unadjusted_rounds")] * bool(study.position or covariates))
    if not (_with_position(findings) or covariates):
        return Finding()
    remaining = replace(findings.evidence, residuals=None)
    return Finding(notices=[Notice("not_adjusted")], remaining=remaining)


@analysis(Capability.adjustment, otherwise=_not_adjusted)
def adjustment(findings: Findings) -> Finding[Adjustment]:
    """For the covariates, and for a position effect that shows or was asked about."""
    evidence, position = findings.evidence, _with_position(findings)
    if not (names := ["position"] * position + findings.study.table.origin.covariates()):
        return Finding()
    adjust = adjust_votes if Capability.counts in evidence.supports else adjust_judge
    if (found := adjust(findings, position)) is None:
        return _not_adjusted(findings)
    left = decide(found.case, findings.study.rules)
    effects = dict(zip(names, found.effects, strict=True))
    value = Adjustment(effects, Verdict(left.verdict), *optional([left.p_value, left.effect]))
    return Finding(value, remaining=replace(evidence, residuals=found.residuals))
