"""The pipeline in one call, from a study to its verdicts."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from btjax.batching.runner import Runner
from btjax.codes import Verdict
from btjax.fitting.estimate import FALLBACK_RIDGE
from btjax.inference.capability import Capability
from btjax.inference.decision import Decision, decide
from btjax.inference.evidence import Evidence
from btjax.inference.outcome import Outcome
from btjax.inference.study import Study
from btjax.notices import Notice


@dataclass(frozen=True)
class Findings:
    """The verdict on each prompt and on the table, with all that led to it."""

    study: Study
    outcome: Outcome
    evidence: Evidence
    each: Decision
    overall: Decision
    analysed: dict[Any, Any] = field(default_factory=dict, init=False)  # By `Analysis`.

    @classmethod
    def of(cls, study: Study, outcome: Outcome, evidence: Evidence | None = None) -> "Findings":
        """Gathers the evidence, unless the caller has, and decides."""
        evidence = evidence or outcome.evidence(study)
        each, whole = decide(evidence.each, study.rules), evidence.whole
        if np.any(each.verdict == Verdict.obstructed):  # However small the mean, one does not fit.
            whole = whole._replace(at_least=np.inf).never_scalar()
        return cls(study, outcome, evidence, each, decide(whole, study.rules))

    def to_keep(self) -> "Findings":
        """Without the progress callback, and the arrays that only the analyses needed."""
        study = Study(self.study.table, self.study.rules, Runner())
        return replace(
            self, study=study, evidence=replace(self.evidence, tests=None, residuals=None)
        )

    def obstructed(self) -> Int[np.ndarray, " obstructed"]:
        return np.flatnonzero(self.each.verdict == Verdict.obstructed)

    def components(self) -> Int[np.ndarray, " prompts"]:
        """Those of the graph that was tested, where a response with only ties stands alone."""
        fits = self.evidence.fits
        return fits.components + self.study.table.responses.count(np.isnan(fits.rewards))

    def disconnected(self) -> Bool[np.ndarray, " prompts"]:
        """Which prompts have rewards in more than one component."""
        return self.study.table.responses.count(self.evidence.fits.component > 0) > 0

    def caveats(self) -> list[Notice]:
        """What a verdict of `scalar` does not cover, and which rewards are not what they seem."""
        notices, table, weight = [], self.study.table, self.evidence.weight
        if self.overall.verdict == Verdict.scalar:
            effective = round(weight.sum() ** 2 / np.sum(weight**2))
            if effective < len(table) / 4:
                notices.append(Notice("scalar_on_few", effective=effective, prompts=len(table)))
        lone_pairs = len(table) > 1 and table.pairs.sizes.max() == 1  # Nobody reads their rewards.
        separated = np.sum(~self.evidence.fits.finite_mle)
        if separated and Capability.counts in self.outcome.supports and not lone_pairs:
            notices.append(Notice("fallback_ridge", prompts=separated, ridge=FALLBACK_RIDGE))
        if disconnected := self.disconnected().sum():
            notices.append(Notice("disconnected_prompts", prompts=disconnected))
        return notices
