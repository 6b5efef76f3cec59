"""From votes in rounds to verdicts that hold over every look, however the pairs were chosen."""

from dataclasses import replace

import numpy as np
import scipy

from btjax.batching.runner import Runner
from btjax.codes import Verdict
from btjax.evidence.e_value import over_sizes
from btjax.inference.added_votes import extra_votes, follow_outcomes
from btjax.inference.alpha_spending import over_all_looks, share_of_level
from btjax.inference.conclusions import conclude
from btjax.inference.decision import Decision
from btjax.inference.distinct_prompts import Alike
from btjax.inference.draws import Statistics, draw
from btjax.inference.estimate import Estimate, significant
from btjax.inference.exact_tests import Tests
from btjax.inference.findings import Evidence, Findings, Rules, TestedField
from btjax.inference.law_kernels import CLEAR, ROWS, draw_statistics, null_law
from btjax.inference.martingale import Bets, chance_of, largest_size
from btjax.inference.position import position_within_pairs
from btjax.inference.round_votes import first_votes, matched_orders
from btjax.inference.voter_votes import VoterVotes
from btjax.inference.voters import allow_for_voters
from btjax.notices import Notice
from btjax.numerics import divide
from btjax.outcomes.wins import pooled_tests
from btjax.table.ragged import PerPrompt, PromptGraphs, Runs
from btjax.table.table import Table

_LARGEST_LOG = 690.0  # That of an e-value, so that it stays a finite number.
_SWAY = 0.75  # A position effect β makes a triangle's logits sum to at most log cosh β, here 0.26.
_LEVEL = 0.025  # Of each of the two bounds in `_chosen_bound`.


def verdicts_of_rounds(
    table: Table, rules: Rules, runner: Runner, bets: Bets | None = None
) -> Findings:
    """The e-values decide `obstructed`, and the rounds pooled give the rewards and the effect.

    The table's p-value is the reciprocal of its largest e-value so far. A prompt's is that of its
    latest, on which Benjamini–Hochberg is e-BH (Wang and Ramdas, 2022).
    """
    rounds = len(table.rounds)
    counted = table if rules.independent else first_votes(table, chance_of(runner, 6))
    voters = None if rules.independent else VoterVotes.of(counted, runner.rng(stream=1))
    fits, scope, tests, field = pooled_tests(table, voters, rules.alpha, runner, None)

    position = position_over_looks(table, rules.independent)
    matched = swayed(position, rules.alpha)
    bets = Bets.of(to_bet_on(counted, matched, runner), runner) if bets is None else bets
    bets = Bets(*(x[scope.tested[bets.prompt]] for x in bets))
    log_bets = bets.by_prompt(len(table))
    log_e, each_log_e = (
        np.minimum(x, _LARGEST_LOG) for x in (bets.log_e(rounds), over_sizes(log_bets))
    )
    each_log_e = np.where(scope.tested, each_log_e, np.nan)

    # Voters with cycles of their own would win the bets too. So an obstruction must also stand
    # out from the scatter between voters, at this look's share of the level.
    tests = _with_p_values(tests, np.zeros(len(table)), 0.0)
    if voters:
        tests = allow_for_voters(tests, voters, field.graphs, field.pairs, runner)
    share = share_of_level(rounds)
    each_p = np.maximum(np.exp(-np.maximum(each_log_e, 0)), np.asarray(tests.each.p_value) / share)
    p_value = max(np.exp(-log_e.max(initial=0)), tests.p_value / share)
    tests = _with_p_values(tests, np.minimum(each_p, 1), min(p_value, 1.0))

    added = _added_within_first(counted, field, scope.tested, runner)
    found = conclude(table, voters, fits, scope, tests, field, position, rules, added=added)
    if added:
        return found
    if rounds > 1:
        each, whole = _chosen_bound(tests, field.graphs, log_bets)
        each, overall = (_no_less(*x, rules) for x in ((found.each, each), (found.overall, whole)))
        found = replace(found, each=each, overall=overall)
    idle = np.sum(scope.tested & (np.bincount(bets.prompt, minlength=len(table)) == 0))
    orderly = np.sum((found.each.verdict == Verdict.obstructed) & ~_majority_cycle(counted))
    notices = [Notice("open_rounds", prompts=idle)] * bool(idle)
    notices = [Notice("matched_orders")] if matched else notices
    notices += [Notice("orderly_majorities", prompts=orderly)] * bool(orderly)
    return replace(
        found,
        notices=found.notices + notices,
        statistics=None,
        evidence=Evidence(np.exp(log_e), np.exp(each_log_e)),
    )


def position_over_looks(table: Table, independent: bool) -> Estimate | None:
    """The advantage of being shown first."""
    return over_all_looks(position_within_pairs(table, independent), len(table.rounds))


def swayed(position: Estimate | None, alpha: float) -> bool:
    """Whether that is large enough to make cycles, even where both orders are shown alike."""
    return bool(position and significant(position, alpha) and abs(position.estimate) > _SWAY)


def to_bet_on(table: Table, matched: bool, runner: Runner) -> Table:
    """The votes; or under a large position effect, those `matched` across the two orders."""
    return matched_orders(table, chance_of(runner, 9)) if matched else table


def _majority_cycle(table: Table) -> PerPrompt:
    """Whether the pairs' majorities go round in a circle."""
    lead, ends, n = table.decisive() @ [1, -1], table.ends(), len(table.names)
    arcs = np.vstack([ends[lead > 0], ends[lead < 0, ::-1]])
    graph = scipy.sparse.csr_array((np.ones(len(arcs)), tuple(arcs.T)), (n, n))
    part = scipy.sparse.csgraph.connected_components(graph, connection="strong")[1]
    return table.responses.count(np.bincount(part)[part] > 1) > 0


def _added_within_first(
    table: Table, field: TestedField, tested: PerPrompt, runner: Runner
) -> bool:
    """Whether the first round, which is often an older file, has tie-breakers of its own."""
    rows, graphs = table.rows(), field.graphs
    tallies = table.with_rows(rows.only(rows.round == table.rounds[0])).tallies[field.pairs]
    kept = tallies.any(axis=1)
    first = PromptGraphs(graphs.responses, Runs.of(graphs.pairs.count(kept)), graphs.edges[kept])
    extra, counts = extra_votes(first, tallies[kept].sum(axis=1)), tallies[kept, :2]
    if not extra.any():
        return False
    prompts = np.flatnonzero(tested & (first.pairs.sizes > 2))
    laws, _ = runner.run(null_law, first, prompts, counts=counts, tilt=np.zeros(len(counts)))
    statistics = Statistics(draw_statistics, ROWS, dict(law=laws, extra=extra))
    draws = draw(statistics, Alike.none(first), np.asarray(laws.df) > 0, 2, runner)
    return follow_outcomes(draws.sums[CLEAR])


def _with_p_values(tests: Tests, each: PerPrompt, whole: float) -> Tests:
    undecided = np.zeros(len(each), bool)
    return tests._replace(
        each=replace(tests.each, p_value=each), p_value=whole, undecided=undecided
    )


def _chosen_bound(
    tests: Tests, graphs: PromptGraphs, log_bets: np.ndarray
) -> tuple[PerPrompt, np.ndarray]:
    """Bounds on θ, for each prompt and for the table, that no choice of pairs can fool.

    Votes that go where X² is high, and stop where it is low, bias its own bound downwards. The bets
    are free of that, but are loose on few cycles and on very many votes. There, X² bounds θ even at
    the worst moment, by the method of mixtures (de la Peña, Klass and Lai, 2004).
    """
    each, pairs = tests.each, graphs.pairs.count(np.asarray(tests.laws.votes) > 0)
    df, square, information, replication = (
        np.asarray(x) for x in (each.df, each.statistic, each.information, each.replication)
    )
    each_pair = divide(information, pairs)
    parts = square, df * (1 + np.log1p(each_pair)), replication, df * each_pair, information
    square, noise, replication, cyclic, information = (np.append(x, x.sum()) for x in parts)

    size = largest_size(np.vstack([log_bets, log_bets.sum(axis=0)]), _LEVEL)
    with np.errstate(divide="ignore", invalid="ignore"):
        by_bets = size * np.sqrt(cyclic / information)  # Rewards absorb the rest of what strays.
        reach = np.sqrt(square) + np.sqrt(noise - 2 * np.log(_LEVEL))
        bound = np.fmin(by_bets, reach / np.sqrt(replication))
    return bound[:-1], bound[-1]


def _no_less(found: Decision, bound: np.ndarray, rules: Rules) -> Decision:
    """With a bound on θ of at least this."""
    upper = np.maximum(found.effect_upper, bound)
    unshown = (found.verdict == Verdict.scalar) & (upper > rules.tolerance)
    verdict = np.where(unshown, Verdict.inconclusive, found.verdict)[()]
    return found._replace(verdict=verdict, effect_upper=upper)
