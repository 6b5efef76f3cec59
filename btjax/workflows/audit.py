"""The audit: from a table of preferences to a verdict for every prompt, and its explanation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Unpack, overload

import jax

from btjax.analyses.acyclic import Acyclic, describe_acyclic, is_acyclic
from btjax.analyses.adjustment import Adjusted, adjust
from btjax.analyses.choice_witnesses import explain_choices
from btjax.analyses.export_columns import pair_sensitivities, shrunk_rewards
from btjax.analyses.judge_adjustment import adjust_judge
from btjax.analyses.pooled import pooled_verdict
from btjax.analyses.reward_model import score_model
from btjax.analyses.shared_cycles import shared_cycles_test
from btjax.analyses.voters import voter_habits
from btjax.analyses.witnesses import explain_obstructions
from btjax.batching.runner import Progress, Runner
from btjax.inference.estimate import significant
from btjax.inference.findings import Findings, Rules, caveats
from btjax.inference.position import count_flips
from btjax.inference.recurring_pairs import Recurring, RecurringPairs
from btjax.inference.rounds import verdicts_of_rounds
from btjax.io.layouts.known import STEADY
from btjax.io.options import Reading, as_options
from btjax.notices import Notice
from btjax.outcomes.ballot_rewards import with_ballot_rewards
from btjax.outcomes.choices import verdicts_of_choices
from btjax.outcomes.deterministic import verdicts_of_steady
from btjax.outcomes.grades import pooled_verdict_of_grades, verdicts_of_grades
from btjax.outcomes.grids import allow_for_grid
from btjax.outcomes.probabilities import verdicts_of_probabilities
from btjax.outcomes.rankings import verdicts_of_rankings
from btjax.outcomes.wins import verdicts_of_votes
from btjax.report.priorities import in_order
from btjax.report.warnings import sentences
from btjax.results import summary as results
from btjax.results.audit import Audit
from btjax.results.audit_tables import AuditTables
from btjax.results.summary import Settings, Voter
from btjax.results.tabular import Groups
from btjax.table.origin import Origin
from btjax.table.panel import Panel
from btjax.table.probabilities import grid_of
from btjax.table.table import Kind, Table
from btjax.workflows.checks import (
    check_auditable,
    check_converged,
    check_position,
    check_scores,
    check_settings,
)
from btjax.workflows.read import tables_of

_TESTS = {
    Kind.rankings: verdicts_of_rankings,
    Kind.choices: verdicts_of_choices,
    Kind.grades: verdicts_of_grades,
}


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
        round: The column that numbers or dates the rounds, if there were looks in between. The
            verdicts then hold over every look. Sheets from `suggest` bring their own.
        scores: A reward model's, as a file or frame with the columns `prompt, response, score`.
            For a model that judges pairs, they are `prompt, a, b` and either `p_a` or `logit`.
        seed: The same seed gives the same result, whatever the order of the rows.
        alpha: The level of the combined test, and the false discovery rate among prompts.
        tolerance: The largest cyclic effect, in logits, that counts as scalar.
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

    peers = {x.name: x for x in _voters(Panel.of_groups(tables))} if len(tables) > 1 else {}
    audits, runners = {}, Runner(settings.seed, progress).for_groups(tables.values())
    for (name, table), runner in zip(tables.items(), runners, strict=True):
        with jax.enable_x64():
            audits[name] = _audit(table, settings, position, scores[name], peers.get(name), runner)
    return Groups(audits) if "by" in origin.roles else audits[""]


def _audit(
    table: Table,
    settings: Settings,
    position: bool,
    scores: Any,
    peer: Voter | None,
    runner: Runner,
) -> Audit:
    """`scores` are a reward model's, if any. `peer` is this group as a voter among others."""
    alpha, recurring = settings.alpha, RecurringPairs.of(table)
    rules = Rules(alpha, settings.tolerance, settings.independent)
    findings = _verdicts(table, rules, runner, recurring)
    if table.ballots:
        findings = replace(findings, fits=with_ballot_rewards(findings.fits, table, runner))
    check_converged(table, findings.fits.converged)
    notices, surplus = list(findings.notices), findings.surplus

    # Do cycles remain once position and covariates are accounted for?
    adjustment = None
    with_position = bool(position) or significant(findings.position, alpha)
    effects = ["position"] * with_position + table.origin.covariates()
    if findings.evidence:  # No test of theirs holds over many looks.
        notices += [Notice("unadjusted_rounds")] * bool(position or table.origin.covariates())
    elif effects and findings.steady_votes:
        notices.append(Notice("not_adjusted"))
    elif effects:
        adjusted = _adjusted(findings, with_position, rules, runner, recurring)
        if adjusted is None:
            notices.append(Notice("not_adjusted"))
            surplus = None  # Cycles that the prompts share might be those effects' own.
        else:
            adjustment, surplus = results.name_adjustment(effects, adjusted), adjusted.surplus

    # Where the same names meet on many prompts: do those share a cycle, and do they pool to one?
    shared_cycles = pooled = None
    if recurring is not None:
        if shared := surplus and shared_cycles_test(recurring, surplus, findings, alpha, runner):
            shared_cycles = results.name_shared(recurring.pooled.table.names, shared)
        as_one = pooled_verdict_of_grades if table.kind is Kind.grades else pooled_verdict
        merged = as_one(table, recurring.pooled, findings, rules, runner)
        pooled = results.name_pooled(merged, merged.withheld and sentences([merged.withheld])[0])

    # Which comparisons are to blame, which voters fit badly, and how good is the reward model?
    explain = explain_choices if table.kind is Kind.choices else explain_obstructions
    witnesses = explain(table, findings, runner)
    voters = _voters(Panel.of(table), findings)
    model_score, losses = None, {}
    if scores is not None:
        notices += check_scores(table, scores)
        model_score, losses, score_notices = score_model(table, findings, scores, runner)
        notices += score_notices

    notices = in_order([*notices, *table.notices, *caveats(table, findings)])
    fields = dict(flips=count_flips(table), adjusted=adjustment, shared_cycles=shared_cycles)
    fields |= dict(pooled=pooled, among_groups=peer, scores=model_score)
    fields |= dict(acyclic=_acyclic(table, findings, recurring))
    summary = results.summarise(table, findings, **fields, warnings=sentences(notices))
    deferred = partial(pair_sensitivities, table, findings.field), partial(shrunk_rewards, table)
    tables = AuditTables(table, findings, witnesses, voters, losses, *deferred)
    return Audit(summary, settings, notices, tables, table.origin)


def _verdicts(table: Table, rules: Rules, runner: Runner, recurring: Recurring) -> Findings:
    if len(table.rounds):
        return verdicts_of_rounds(table, rules, runner)
    if table.kind is not Kind.probabilities:
        return _TESTS.get(table.kind, verdicts_of_votes)(table, rules, runner, recurring)
    if table.origin.layout == STEADY:
        return verdicts_of_steady(table, rules.tolerance, runner, recurring)
    grid = grid_of(table)  # On a grid, the test of shares allows for any votes among them.
    exact = verdicts_of_probabilities(table, rules.tolerance, runner, recurring, grid is None)
    if grid is None or not exact.fits.cycles.any():
        return exact
    return allow_for_grid(table, exact, grid, rules, runner, recurring)


def _adjusted(
    findings: Findings, position: bool, rules: Rules, runner: Runner, recurring: Recurring
) -> Adjusted | None:
    if findings.counted.kind is Kind.probabilities:
        return adjust_judge(findings, position, rules.tolerance, runner, recurring)
    return adjust(findings, position, rules.alpha, runner, recurring)


def _acyclic(table: Table, findings: Findings, recurring: Recurring) -> Acyclic | None:
    if not is_acyclic(table, findings):
        return None
    from btjax.io.lengths import lengths_of  # `import btjax` does not load DuckDB.

    return describe_acyclic(findings, recurring, lengths_of(table))


def _voters(panel: Panel | None, findings: Findings | None = None) -> list[Voter]:
    return results.name_voters(panel.rows.voters, voter_habits(panel, findings)) if panel else []
