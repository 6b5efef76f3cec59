"""Confidence intervals for a leaderboard's rewards, ranks and effects. NaN stands for none."""

from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float, Int

from btjax.kernels.leaderboard import PooledFit
from btjax.numerics import root
from btjax.stats.leaderboard.covariance import Covariance

ALPHA = 0.05


class Standings(NamedTuple):
    """The items of one component, best first."""

    items: Int[np.ndarray, " items"]  # Their indices.
    estimates: Float[np.ndarray, "items 4"]  # The reward, its standard error and its interval.
    resampled: Float[np.ndarray, "items 2"]  # The ends of its bootstrap interval.
    ranks: Float[np.ndarray, "items 3"]  # Its rank, and the best and the worst that it could have.


def standings(
    items: Int[np.ndarray, " items"],
    pooled: PooledFit,
    covariance: Covariance | None,
    draws: Float[np.ndarray, "draws n"] | None,
    reference: int | None,
) -> Standings:
    """Of one component. Rewards are relative to the `reference`, if that is among its items."""
    rewards, base = pooled.fit.rewards[items], np.flatnonzero(items == reference)
    variance, df = np.full(len(items), np.nan), np.full(len(items), np.inf)
    rank_range, resampled = np.full((2, len(items), 2), np.nan)
    if covariance and pooled.known[items].all():
        variance, df = covariance.variances()[items], covariance.df[items]
        gaps = covariance.gap_variances(items)
        rank_range = _rank_ranges(rewards, root(gaps), df)
        for b in base:
            variance, df = gaps[b], np.minimum(df, df[b])
    if draws is not None and len(sound := draws[~np.isnan(draws[:, items[0]])][:, items]):
        sound = sound - sound[:, base].sum(axis=1, keepdims=True)
        resampled = np.quantile(sound, [ALPHA / 2, 1 - ALPHA / 2], axis=0).T

    rewards = rewards - rewards[base].sum()
    # Resampling few clusters scatters too little, and has tails too light (Hesterberg, 2015).
    widening = (1 + 1 / df) * _critical_t(df, ALPHA) / _critical_t(np.array(np.inf), ALPHA)
    resampled = rewards[:, None] + widening[:, None] * (resampled - rewards[:, None])
    rank = 1 + np.searchsorted(-rewards.round(9), -rewards.round(9))
    estimates = _with_interval(rewards, variance, df)
    return Standings(items, estimates, resampled, np.column_stack([rank, rank_range]))


def effect_estimates(pooled: PooledFit, covariance: Covariance | None) -> Float[np.ndarray, "k 4"]:
    """Each effect, its standard error, and the ends of its interval. NaN if it is not fixed."""
    n = len(pooled.fit.rewards)
    effects = np.where(pooled.known[n:], pooled.fit.effects, np.nan)
    if covariance is None:
        return _with_interval(effects, np.nan * effects, np.ones_like(effects))
    return _with_interval(effects, covariance.variances()[n:], covariance.df[n:])


def _with_interval(estimate: np.ndarray, variance: np.ndarray, df: np.ndarray) -> np.ndarray:
    se = np.where(np.isnan(df), np.nan, root(variance))
    margin = _critical_t(df, ALPHA) * se
    return np.column_stack([estimate, se, estimate - margin, estimate + margin])


def _critical_t(df: np.ndarray, alpha: float) -> np.ndarray:
    """The two-sided critical value of Student's t."""
    return -scipy.special.stdtrit(np.minimum(df, 1e9), alpha / 2)


def _rank_ranges(
    rewards: Float[np.ndarray, " n"], gap_errors: Float[np.ndarray, "n n"], df: np.ndarray
) -> Float[np.ndarray, "n 2"]:
    """The best and the worst rank of each item, all right at once with chance `1 − ALPHA`.

    An item lies below those that beat it, and above those that it beats, in tests of all the gaps
    with Bonferroni's correction. One with no interval has no range, and could stand anywhere.
    """
    n = len(rewards)
    critical = _critical_t(df, ALPHA / max(n * (n - 1) / 2, 1))
    margin = np.maximum(critical[:, None], critical) * gap_errors
    beats = rewards[:, None] - rewards > margin + 1e-12
    ranges = np.stack([1 + beats.sum(axis=0), n - beats.sum(axis=1)], axis=1)
    return np.where(np.isnan(df)[:, None], np.nan, ranges)
