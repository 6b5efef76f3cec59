"""From a table of votes to verdicts: fit, test exactly, conclude, and look for other causes."""

from dataclasses import replace

import numpy as np

from btjax.analyses.guessing import Guessing, guessing_in_votes, sum_links
from btjax.batching.runner import Runner
from btjax.codes import Verdict
from btjax.inference.added_votes import extra_votes, follow_outcomes
from btjax.inference.conclusions import Scope, conclude
from btjax.inference.distinct_prompts import Alike
from btjax.inference.exact_tests import Tests, compile_ahead, exact_tests
from btjax.inference.findings import Findings, Rules, TestedField
from btjax.inference.law_kernels import CLEAR, LINKS, null_law
from btjax.inference.position import position_within_pairs
from btjax.inference.prompt_fits import fit_prompts
from btjax.inference.prompt_kernels import PromptFit
from btjax.inference.recurring_pairs import Recurring
from btjax.inference.subgraphs import subgraphs_to_test
from btjax.inference.voter_votes import VoterVotes
from btjax.inference.voters import allow_for_voters
from btjax.models.bradley_terry import working_logits
from btjax.numerics import divide
from btjax.table.ragged import PerPair, row_sums
from btjax.table.table import Table


def verdicts_of_votes(table: Table, rules: Rules, runner: Runner, recurring: Recurring) -> Findings:
    """Fits all votes, with ties as half wins. Tests the decisive ones, one a voter on each pair."""
    alpha, _, independent = rules
    voters = None if independent else VoterVotes.of(table, runner.rng(stream=1))
    fits, scope, tests, field = pooled_tests(table, voters, alpha, runner, recurring)
    if voters:
        tests = allow_for_voters(tests, voters, field.graphs, field.pairs, runner)
    position = position_within_pairs(table, independent)
    added = follow_outcomes(tests.draws.sums[CLEAR])
    found = conclude(table, voters, fits, scope, tests, field, position, rules, added=added)

    obstructed, guessing = found.overall.verdict == Verdict.obstructed, None
    if found.testable.any() and not added:
        counts = found.counted.decisive()[tests.alike.take(field.pairs)]
        guessing = _guessing(tests, counts, obstructed, alpha, runner)
    copies = _copies(tests) if obstructed and not voters else None
    return replace(found, copies=copies, guessing=guessing)


def pooled_tests(
    table: Table, voters: VoterVotes | None, alpha: float, runner: Runner, recurring: Recurring
) -> tuple[PromptFit, Scope, Tests, TestedField]:
    """The fits, and the exact tests of the votes that count, as if those were independent."""
    counted = voters.table if voters else table
    graphs, pairs = subgraphs_to_test(counted)
    extra = extra_votes(graphs, row_sums(counted.tallies)[pairs])
    counts = counted.decisive()[pairs]
    alike = Alike.none(graphs)
    if not (voters or table.ballots or len(table.rounds)):  # Else counts are not all that matters.
        numbers = [recurring.number] if recurring else []
        fractional = table.pairs.count(table.fractional) > 0
        alike = Alike.of(graphs, counts, extra, *numbers, marks=fractional)
    counts, extra = alike.take(counts), alike.take(extra)
    compile_ahead(alike, counts, extra, voters and voters.counts[pairs], runner)
    fits = fit_prompts(table, runner)

    scope, tilt = Scope.of(table, fits), np.zeros(len(counts))
    kinds = np.flatnonzero(scope.tested[alike.first])
    laws, fields = runner.run(null_law, alike.graphs, kinds, counts=counts, tilt=tilt)
    tests = exact_tests(alike, (laws, fields), extra, fits, scope.tested, alpha, runner, recurring)
    weights = scope.unless_untestable(alike.on_pairs(np.asarray(laws.variance)), graphs)
    logits = alike.on_pairs(working_logits(laws.logits, laws.surplus, alike.take(weights)))
    return fits, scope, tests, TestedField(graphs, pairs, logits, weights)


def _copies(tests: Tests) -> float | None:
    """A share `c` of votes entered twice raises either statistic by `2c / (1 + c)`, up to 1."""
    statistics = tests.draws.sums[:2]
    rise = np.max(divide(statistics[:, 0], statistics[:, 1:].mean(axis=1))) - 1
    return round(float(rise / (2 - rise)), 8) if 0 < rise <= 1 else None


def _guessing(
    tests: Tests, counts: PerPair, obstructed: bool, alpha: float, runner: Runner
) -> Guessing | None:
    """The drawn X² get the mean and the spread that allow for the voters."""
    laws, each, square = tests.laws, tests.each, tests.draws.sums[0]
    pairs = dict(gaps=laws.logits, weights=laws.variance, surplus=laws.surplus, counts=counts)
    sums = sum_links(tests.alike, np.flatnonzero(laws.df), runner, **pairs)
    spread = np.sqrt(max(divide(np.sum(each.excess_variance), np.sum(each.null_variance)), 1))
    drawn = np.sum(each.null_mean) + spread * (square[1:] - square[1:].mean())
    linear = tests.draws.sums[LINKS]
    return guessing_in_votes(sums, np.append(square[0], drawn), linear, obstructed, alpha)
