"""Cycles that prompts share, where the same names meet on many of them."""

from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float, Real

from btjax.analyses.witnesses import Witness, find_witnesses
from btjax.batching.runner import Runner
from btjax.evidence.monte_carlo import monte_carlo_p
from btjax.evidence.pearson import pearson
from btjax.inference.estimate import variance_ratio_p
from btjax.inference.findings import Findings, TestedField
from btjax.inference.prompt_kernels import field_gram
from btjax.inference.recurring_pairs import PairSurplus, RecurringPairs
from btjax.numerics import divide
from btjax.table.ragged import sum_by
from btjax.table.table import Rows

_FLIPS, _FEWER_FLIPS, _MANY_PAIRS = 999, 127, 200_000
_SIGNS_AT_ONCE = 2**20
_BLOCS = 32  # Voters are merged into this many.


class SharedTest(NamedTuple):
    """The p-value and, if that rejects, a cycle of the pooled graph."""

    p_value: float
    witness: Witness | None = None


def shared_cycles_test(
    recurring: RecurringPairs,
    surplus: PairSurplus,
    findings: Findings,
    alpha: float,
    runner: Runner,
) -> SharedTest | None:
    """Tests each recurring pair's surplus, summed over the prompts. None if none could vary.

    The sums are ranked among those of the drawn tables, which has power at one vote a pair. But
    prompts with cycles of their own inflate them too, in no common direction. So they must also
    stand out when each prompt's sign is flipped at random. Probabilities get only that test.
    Where the voter is the unit, the sums must stand out from the voters' scatter as well.
    """
    if not surplus.variance.any():
        return None
    p_value = 0.0
    if surplus.tables is not None:
        statistic = pearson(surplus.tables, surplus.variance)
        p_value = float(monte_carlo_p(statistic[0], statistic[1:]))
    if p_value <= alpha:
        p_value = max(p_value, _sign_flip_p(recurring, surplus, runner.rng()))
    if p_value <= alpha and findings.unit == "voter":
        p_value = max(p_value, _voters_p(recurring, surplus, findings.counted.rows(), runner))
    if p_value > alpha:
        return SharedTest(p_value)

    pooled, places = recurring.pooled.table, recurring.places
    logits, weights = np.zeros((2, len(pooled.edges)))
    logits[places] = divide(recurring.sum(surplus.each), surplus.variance)
    weights[places], judged = surplus.variance, None
    if pooled.logits is not None:
        judged = scipy.special.expit(np.nanmean(pooled.logits * [1, -1], axis=1))
    field = TestedField(pooled, np.arange(len(logits)), logits, weights)
    return SharedTest(p_value, find_witnesses(pooled, field, np.array([0]), judged, runner)[0])


def _sign_flip_p(
    recurring: RecurringPairs, surplus: PairSurplus, rng: np.random.Generator
) -> float:
    recurs, prompts = recurring.number >= 0, len(recurring.pairs.sizes)
    places = recurring.number[recurs], recurring.pairs.prompts()[recurs]
    shape = len(recurring.places), prompts
    by_prompt = scipy.sparse.csr_array((surplus.each[recurs], places), shape)

    def statistic(signs: Real[np.ndarray, "flips prompts"]) -> Float[np.ndarray, " flips"]:
        return pearson(by_prompt @ signs.T, surplus.variance)

    flips = _FLIPS if recurs.sum() <= _MANY_PAIRS else _FEWER_FLIPS
    sizes = np.diff([*range(0, flips, max(_SIGNS_AT_ONCE // max(shape), 1)), flips])
    flipped = [statistic(rng.integers(0, 2, (size, prompts)) * 2 - 1) for size in sizes]
    return float(monte_carlo_p(statistic(np.ones((1, prompts)))[0], np.concatenate(flipped)))


def _voters_p(recurring: RecurringPairs, surplus: PairSurplus, rows: Rows, runner: Runner) -> float:
    """An F test of the summed surplus, against the cyclic parts of each voter's distance from it.

    A voter's lasting tastes recur on every prompt, so more prompts do not average them out.
    """
    assert rows.voter is not None
    wins, losses = rows.oriented()[:, :2].T
    votes, pooled = wins + losses, recurring.pooled.table
    won, cast = sum_by(rows.pair, np.column_stack([wins, votes]), len(surplus.each)).T
    errors = wins - votes * divide(won - surplus.each, cast)[rows.pair]
    place = recurring.pooled.pair[rows.pair] * _BLOCS + rows.voter % _BLOCS
    sums = sum_by(place, np.column_stack([errors, votes]), len(pooled.edges) * _BLOCS)
    errors, votes = sums.T.reshape(2, -1, _BLOCS)

    total, share = errors.sum(axis=1, keepdims=True), divide(votes, votes.sum(1, keepdims=True))
    apart = np.where(share < 1, divide(errors - share * total, np.sqrt(1 - share)), errors)
    weights = np.zeros(len(pooled.edges))
    weights[recurring.places] = surplus.variance
    fields = divide(np.hstack([total, apart]), weights[:, None])
    (gram,) = np.asarray(runner.run(field_gram, pooled, weights=weights, fields=fields))
    voters = max(1 / np.average(np.sum(share**2, axis=1), weights=weights), 2)
    noise, variance = gram[1:, 1:].trace(), 2 * np.sum(gram[1:, 1:] ** 2) * voters / (voters - 1)
    if noise < 1e-9 * gram[0, 0]:  # The voters agree to the last vote.
        return 0.0
    return float(variance_ratio_p(gram[0, 0] - noise, noise, variance, voters))
