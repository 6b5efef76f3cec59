"""From a table of graded votes to verdicts, by the steps that plain votes take."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from btjax.analyses.pooled import PooledVerdict, pooled_verdict
from btjax.batching.runner import Runner
from btjax.codes import Verdict
from btjax.evidence.grade_sums import log_weights
from btjax.inference.added_votes import extra_votes
from btjax.inference.conclusions import Scope, conclude
from btjax.inference.distinct_prompts import Alike
from btjax.inference.exact_tests import exact_tests
from btjax.inference.findings import Findings, Rules, TestedField
from btjax.inference.prompt_kernels import PromptFit
from btjax.inference.recurring_pairs import Recurring
from btjax.inference.subgraphs import subgraphs_to_test
from btjax.inference.voter_votes import VoterVotes
from btjax.inference.voters import allow_for_voters
from btjax.models.bradley_terry import working_logits
from btjax.models.graded import step
from btjax.notices import Notice
from btjax.numerics import divide
from btjax.outcomes.grade_kernels import fit_grades, graded_law
from btjax.outcomes.grade_noise import Scatter, allow_for_scale
from btjax.outcomes.grade_position import position_in_grades
from btjax.outcomes.grade_thresholds import Scale
from btjax.outcomes.wins import verdicts_of_votes
from btjax.table.pooling import Pooled
from btjax.table.ragged import sum_by
from btjax.table.table import Table

# Sizes are tested only with so many votes beyond each pair's first: in all, and for each cycle.
_FEWEST_REPEATS, _REPEATS_A_CYCLE = 6, 0.25


def verdicts_of_grades(
    table: Table, rules: Rules, runner: Runner, recurring: Recurring
) -> Findings:
    """Fits and tests every prompt at the table's thresholds. Ties are grades like any other.

    All that is found is in logits of who wins, as for plain votes. So a tolerance means the same on
    any scale, and what reads a gap in rewards as a chance of winning can go on doing so.
    """
    if len(_sizes_of_wins(table)) < 2:  # Then the grades say no more than who won.
        return verdicts_of_votes(table.who_won(), rules, runner, recurring)
    table = _trimmed(table)
    voters = None if rules.independent else VoterVotes.of(table, runner.rng(stream=1))
    counted = voters.table if voters else table
    graphs, pairs = subgraphs_to_test(counted)
    scale = Scale.of(counted.grade_counts()[~table.fractional])
    thresholds = _for_each_prompt(scale.thresholds, table)
    fits = runner.run(fit_grades, table, counts=_weighted_counts(table), thresholds=thresholds)
    slope = scale.win_slope()
    fits = fits._replace(rewards=slope * fits.rewards)

    scope, counts = Scope.of(table, fits), counted.grade_counts()[pairs]
    repeats = np.maximum(counts.sum(axis=1) - 1, 0)[scope.tested[graphs.pairs.prompts()]].sum()
    cycles = np.minimum(fits.cycles, graphs.pairs.sizes)[scope.tested].sum()
    if cycles and repeats < max(_FEWEST_REPEATS, _REPEATS_A_CYCLE * cycles):
        return _of_who_won(table, fits, rules, runner, recurring)

    prompts, extra = np.flatnonzero(scope.tested), extra_votes(graphs, counts.sum(axis=1))
    (laws, fields), fit = runner.run(
        graded_law, graphs, prompts, counts=counts, thresholds=thresholds
    )
    assert laws.grades is not None
    table_of_sums = _for_each_prompt(log_weights(scale.thresholds), table)
    laws = laws._replace(grades=laws.grades._replace(log_weights=table_of_sums))
    unit = step(counts.shape[1])  # The law counts steps.
    for name in ("information", "replication"):
        fields[name] = fields[name] * (unit / slope) ** 2

    tests = exact_tests(
        Alike.none(graphs), (laws, fields), extra, fits, scope.tested, rules.alpha, runner, None
    )
    if voters:
        tests = allow_for_voters(tests, voters, graphs, pairs, runner)
    gaps, slack = np.asarray(fit["gaps"]), np.asarray(fit["slack"])
    scatter = Scatter.of(counts * (slack > 0)[:, None], gaps, scale)
    tests = allow_for_scale(tests, graphs, scatter, slack, scale)

    weights = scope.unless_untestable(np.asarray(laws.variance) * (unit / slope) ** 2, graphs)
    logits = working_logits(slope * gaps, laws.surplus * unit / slope, weights)
    field = TestedField(graphs, pairs, logits, weights)
    position = position_in_grades(table, rules.independent, slope)
    added = scatter.follows(graphs, extra)
    found = conclude(table, voters, fits, scope, tests, field, position, rules, added=added)

    if recurring and not added:  # Another link bends the sizes of all prompts the same way.
        plain = verdicts_of_votes(table.who_won(), rules, runner, recurring)
        found = replace(found, surplus=plain.surplus)
    if found.overall.verdict == Verdict.obstructed or len(found.obstructed()):
        found = replace(found, notices=[*found.notices, Notice("graded_cycles")])
    return found


def pooled_verdict_of_grades(
    table: Table, pooled: Pooled, findings: Findings, rules: Rules, runner: Runner
) -> PooledVerdict:
    """By who won, since unlike prompts pool to grades that no thresholds fit. So never `scalar`."""
    found = pooled_verdict(table.who_won(), pooled, findings, rules, runner)
    if found.verdict != Verdict.scalar:
        return found
    return found._replace(verdict=Verdict.inconclusive, withheld=Notice("pooled_sizes"))


def _of_who_won(
    table: Table, fits: PromptFit, rules: Rules, runner: Runner, recurring: Recurring
) -> Findings:
    """With the graded rewards. The sizes go untested, so nothing is `scalar`."""
    found = verdicts_of_votes(table.who_won(), rules, runner, recurring)
    each, overall = (
        np.where(x.verdict == Verdict.scalar, Verdict.inconclusive, x.verdict)
        for x in (found.each, found.overall)
    )
    fitted = {x: getattr(fits, x) for x in ("rewards", "finite_mle", "converged")}
    return replace(
        found,
        fits=found.fits._replace(**fitted),
        each=found.each._replace(verdict=each),
        overall=found.overall._replace(verdict=overall.item()),
        notices=[Notice("sizes_untested"), *found.notices],
    )


def _sizes_of_wins(table: Table) -> np.ndarray:
    """Those in use, by their distance from the end of the scale."""
    given = table.rows().oriented_grades().any(axis=0)
    return np.flatnonzero((given | given[::-1])[: len(given) // 2])


def _trimmed(table: Table) -> Table:
    """Without the grades beyond the strongest that was given, which changes no score."""
    rows, cut = table.rows(), int(_sizes_of_wins(table)[0])
    assert rows.grade is not None
    grades = rows.grades[cut : len(rows.grades) - cut]
    grade = np.clip(rows.grade - cut, 0, len(grades) - 1)
    return replace(table, distinct_rows=replace(rows, grade=grade, grades=grades))


def _weighted_counts(table: Table) -> Float[np.ndarray, "pairs grades"]:
    """Each pair has as many votes as in `Table.weighted_tallies`."""
    if (rows := table.rows()).weight is None:
        return table.grade_counts()
    sums = sum_by(rows.pair, rows.weight[:, None] * rows.oriented_grades(), len(table.edges))
    return sums * divide(table.weighted_tallies().sum(axis=1), sums.sum(axis=1))[:, None]


def _for_each_prompt(shared: np.ndarray, table: Table) -> np.ndarray:
    return np.broadcast_to(shared, (len(table), len(shared)))
