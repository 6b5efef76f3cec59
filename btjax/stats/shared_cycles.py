"""Cycles that prompts share, where the same names meet on many of them."""

from typing import NamedTuple

import numpy as np
import scipy

from btjax.batching.runner import Runner
from btjax.evidence.monte_carlo import monte_carlo_p
from btjax.evidence.pearson import pearson
from btjax.numerics import divide
from btjax.stats.findings import TestedField
from btjax.stats.recurring_pairs import PairSurplus, RecurringPairs
from btjax.stats.witnesses import Witness, find_witnesses

_FLIPS, _FEWER_FLIPS, _MANY_PAIRS = 999, 127, 200_000


class SharedTest(NamedTuple):
    """The p-value and, if that rejects, a cycle of the pooled graph."""

    p_value: float
    witness: Witness | None = None


def shared_cycles_test(
    recurring: RecurringPairs, surplus: PairSurplus, alpha: float, runner: Runner
) -> SharedTest | None:
    """Tests each recurring pair's surplus, summed over the prompts. None if none could vary.

    The sums are ranked among those of the drawn tables, which has power at one vote a pair. But
    prompts with cycles of their own inflate them too, in no common direction. So they must also
    stand out when each prompt's sign is flipped at random. Probabilities get only that test.
    """
    if not surplus.variance.any():
        return None
    p_value = 0.0
    if surplus.tables is not None:
        statistic = pearson(surplus.tables, surplus.variance)
        p_value = float(monte_carlo_p(statistic[0], statistic[1:]))
    if p_value <= alpha:
        p_value = max(p_value, _sign_flip_p(recurring, surplus, runner.rng()))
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
    recurs = recurring.number >= 0
    prompt, each = recurring.pairs.prompts()[recurs], surplus.each[recurs]
    recurring = recurring._replace(number=recurring.number[recurs])
    prompts = len(recurring.pairs.sizes)

    def statistic(signs: np.ndarray) -> float:
        return pearson(recurring.sum(each * signs[prompt]), surplus.variance)

    flips = _FLIPS if len(each) <= _MANY_PAIRS else _FEWER_FLIPS
    flipped = np.array([statistic(rng.integers(0, 2, prompts) * 2 - 1) for _ in range(flips)])
    return float(monte_carlo_p(statistic(np.ones(prompts)), flipped))
