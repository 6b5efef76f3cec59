"""From a table of votes to verdicts: fit, test exactly, and see what rules out `scalar`."""

import numpy as np

from btjax import limits
from btjax.batching.runner import Runner
from btjax.kernels.exact_test import decide
from btjax.kernels.prompts import fit_votes
from btjax.models.bradley_terry import working_logits
from btjax.notices import Notice
from btjax.stats.estimate import Estimate, significant
from btjax.stats.exact_tests import compile_ahead, exact_tests
from btjax.stats.findings import Findings, TestedField
from btjax.stats.position import position_within_pairs
from btjax.stats.recurring_pairs import Recurring
from btjax.table.subgraphs import subgraphs_to_test
from btjax.table.table import Table


def verdicts_of_votes(
    table: Table, alpha: float, tolerance: float, runner: Runner, recurring: Recurring
) -> Findings:
    """Fits with ties as half wins, and tests the decisive votes."""
    graphs, pairs = subgraphs_to_test(table)
    counts = table.decisive()[pairs]
    compile_ahead(graphs, counts, runner)
    fits = runner.run(fit_votes, table, tallies=table.tallies)

    fractional, has_cycle = table.pairs.count(table.fractional) > 0, fits.cycles > 0
    large, tested = has_cycle & (table.responses.sizes > limits.MAX_TESTED), has_cycle & ~fractional
    tests = exact_tests(graphs, counts, fits, tested, alpha, runner, recurring)
    laws, sums, undecided = tests.laws, tests.draws.sums[0], tests.undecided
    testable, position = np.asarray(laws.df) > 0, position_within_pairs(table)

    notices = _against_scalar(table, position, alpha, draws=len(sums) - 1)
    blocked = large | (has_cycle & fractional) | bool(notices)
    each, whole = decide(tests.each, sums[1:], alpha, tolerance, blocked, undecided)
    if whole.too_regular:
        notices.append(Notice("too_regular", z=whole.z))
    if testable.any() and np.isnan(whole.effect):
        notices.append(Notice("unreplicated"))
    notices += [Notice("fractional", prompts=fractional.sum())] if fractional.any() else []
    notices += [Notice("large", prompts=large.sum())] if large.any() else []
    notices += [Notice("undecided", prompts=undecided.sum())] if undecided.any() else []

    if large.any():  # A subgraph bounds nothing of the rest.
        each = each._replace(effect_upper=np.where(large, np.nan, each.effect_upper))
        whole = whole._replace(effect_upper=np.nan)
    if not tested.any():
        whole, sums = whole._replace(p_value=np.nan), None
    weights = np.where(fractional[graphs.pairs.prompts()], np.nan, laws.variance)
    field = TestedField(graphs, pairs, working_logits(laws.logits, laws.surplus, weights), weights)
    weight, surplus = np.asarray(tests.each.replication), tests.draws.surplus
    return Findings(fits, each, whole, testable, weight, position, field, surplus, notices, sums)


def _against_scalar(
    table: Table, position: Estimate | None, alpha: float, draws: int
) -> list[Notice]:
    """Reasons that the test itself cannot see, any one of which rules out `scalar` everywhere."""
    reasons = []
    if position and significant(position, alpha):
        reasons.append(Notice("position_effect", estimate=position.estimate))
    if table.repeated_votes:
        reasons.append(Notice("repeated_votes", votes=table.repeated_votes))
    if alpha * (draws + 1) < 1:
        reasons.append(Notice("alpha_unresolved", draws=draws, alpha=alpha))
    return reasons
