"""The audit: from a table of preferences to a verdict for every prompt, and its explanation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Unpack, overload

import jax

from btjax.analyses.analysis import Finding
from btjax.analyses.choice_witnesses import explain_choices
from btjax.analyses.voters import Voter, describe_voters
from btjax.analyses.witnesses import explain_pairs
from btjax.batching.runner import Progress, Runner
from btjax.inference.capability import Capability
from btjax.inference.findings import Findings
from btjax.inference.recurring_pairs import RecurringPairs
from btjax.inference.study import Rules, Study
from btjax.io.options import Reading, as_options
from btjax.outcomes.kinds import outcome_of
from btjax.report.priorities import in_order
from btjax.report.warnings import sentences
from btjax.results.audit import Audit
from btjax.results.audit_details import AuditDetails
from btjax.results.summary import ANALYSES, Settings, summarise
from btjax.results.tabular import Groups
from btjax.table.origin import Origin
from btjax.table.panel import Panel
from btjax.table.repeats import counted_once
from btjax.table.table import Table
from btjax.workflows.checks import check_auditable, check_converged, check_position, check_settings
from btjax.workflows.read import tables_of


@overload
def audit(source: Any, *, by: None = None, **settings: Any) -> Audit: ...
@overload
def audit(source: Any, *, by: str, **settings: Any) -> Groups[Audit]: ...
def audit(  # pyright: ignore[reportInconsistentOverload]
    source: Any,
    *,
    by: str | None = None,
    position: bool = False,
    covariates: str | Sequence[str] | None = None,
    independent: bool = False,
    round: str | None = None,
    scores: Any = None,
    seed: int = 0,
    alpha: float = 0.05,
    tolerance: float = 0.2,
    progress: Progress | None = None,
    **reading: Unpack[Reading],
) -> Audit | Groups[Audit]:
    """Says, for every prompt of a table, whether one scalar reward represents its preferences.

    The work is done in float64, whatever JAX's configuration is.

    Args:
        source: A file, a glob or a data frame, as for `read`; or what `read` returned.
        by: A column, such as the judge's. The result then maps each of its values to an audit.
        position: Test again with a position effect. That is done anyway if pairs shown in both
            orders reveal one.
        covariates: Test again with an effect for each: `COL`, or `COL_A,COL_B` for a difference.
        independent: Take every vote as a fresh draw. By default, with several voters, it is the
            voters who are independent, and each counts once on a pair. A ballot counts as one vote.
            Copies and a judge's reruns count once too.
        round: The column that numbers or dates the rounds, if there were looks in between. The
            verdicts then hold over every look. Sheets from `suggest` bring their own.
        scores: A reward model's, as a file or frame with the columns `prompt, response, score`.
            For a model that judges pairs, they are `prompt, a, b` and either `p_a` or `logit`.
        seed: The same seed gives the same result, whatever the order of the rows.
        alpha: The level of the combined test, and the false discovery rate among prompts.
        tolerance: The largest effect that counts as scalar. 0.2 is 5 points of winning chance.
        progress: Called now and then with a task's name, the work done and the work in all.
        **reading: The keywords of `read`, for a table that is not recognised by its columns.

    Raises:
        InputError: For any bad input.
    """
    check_settings(seed, alpha, tolerance)
    read = read_for_audit(source, scores, reading, by=by, covariates=covariates, round=round)
    return audit_of(read, position, independent, seed, alpha, tolerance, progress)


class Source(NamedTuple):
    """All that an audit reads. `model` has a reward model's scores, if any."""

    tables: dict[str, Table]
    origin: Origin
    model: Any


def read_for_audit(source: Any, scores: Any, reading: Any, **roles: Any) -> Source:
    """The first half of `audit`. The command checks its outputs between the two."""
    tables = tables_of(source, as_options(reading, **roles))
    origin, model = next(iter(tables.values())).origin, None
    if scores is not None:
        from btjax.io.reward_scores import read_scores  # `import btjax` does not load DuckDB.

        model = read_scores(scores, origin)
        origin = replace(origin, other_files=model.files)
        tables = {name: replace(table, origin=origin) for name, table in tables.items()}
    return Source(tables, origin, model)


def audit_of(
    source: Source,
    position: bool,
    independent: bool,
    seed: int,
    alpha: float,
    tolerance: float,
    progress: Progress | None,
) -> Audit | Groups[Audit]:
    """The second half. Every group is checked before any is tested."""
    tables, origin, model = source
    read_as = origin.layout, origin.columns(), bool(independent)
    settings = Settings(int(seed), float(alpha), float(tolerance), *read_as)
    scores = {name: model and model.of(table) for name, table in tables.items()}
    for name, table in tables.items():
        check_position(table, position)
        check_auditable(table, scores[name])
    if not independent:
        tables = {name: counted_once(table) for name, table in tables.items()}

    rules = Rules(settings.alpha, settings.tolerance, settings.independent)
    peers = {x.name: x for x in describe_voters(Panel.of_groups(tables))} if len(tables) > 1 else {}
    audits, runners = {}, Runner(settings.seed, progress).for_groups(tables.values())
    for (name, table), runner in zip(tables.items(), runners, strict=True):
        study = Study(table, rules, runner, RecurringPairs.of(table), bool(position), scores[name])
        with jax.enable_x64():
            audits[name] = _audit(study, settings, peers.get(name))
    return Groups(audits) if "by" in origin.roles else audits[""]


def _audit(study: Study, settings: Settings, peer: Voter | None) -> Audit:
    """The pipeline, and then every analysis. `peer` is this group as a voter among others."""
    table, outcome = study.table, outcome_of(study.table)
    for analysis in ANALYSES.values():
        if analysis.ahead and analysis.needs <= outcome.supports:
            analysis.ahead(study)
    findings = Findings.of(study, outcome)
    evidence = findings.evidence
    check_converged(table, evidence.fits.converged)

    found = {name: analyse(findings) for name, analyse in ANALYSES.items()}
    explain = explain_pairs if Capability.pair_cycles in evidence.supports else explain_choices
    witnesses, voters = explain(findings), describe_voters(Panel.of(table), evidence)

    notices = [*evidence.notices, *(notice for x in found.values() for notice in x.notices)]
    notices = in_order([*notices, *table.notices, *findings.caveats()])
    values = {name: _worded(x) for name, x in found.items()}
    summary = summarise(findings, **values, among_groups=peer, warnings=sentences(notices))
    columns = {name: column for x in found.values() for name, column in x.columns.items()}
    details = AuditDetails.of(findings, witnesses, voters, columns)
    return Audit(summary, settings, notices, details, table.origin)


def _worded(found: Finding[Any]) -> Any:
    """Its value, with the reason why that is empty, if it is."""
    if found.withheld is None or found.value is None:
        return found.value
    return replace(found.value, reason=sentences([found.withheld])[0])
