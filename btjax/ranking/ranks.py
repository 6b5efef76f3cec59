"""Each item's rank, and the range of ranks that the votes leave open."""

import numpy as np
from jaxtyping import Float

from btjax.numerics import root
from btjax.ranking.covariance import Covariance
from btjax.ranking.groups import RankedGroup
from btjax.ranking.intervals import ALPHA, Rewards, margin


def ranks_in(
    group: RankedGroup, rewards: Rewards, covariance: Covariance | None
) -> Float[np.ndarray, "items 3"]:
    """Each item's rank, and the best and the worst that it could have.

    Provisional items are ranked after the others, and have no part in those ranges.
    """
    items, provisional, core, _ = group
    key, ranks = -rewards.rewards[items].round(9), np.full((len(items), 3), np.nan)
    last = provisional & ~provisional.all()
    ranks[~last, 0] = 1 + np.searchsorted(key[~last], key[~last])
    ranks[last, 0] = 1 + np.sum(~last) + np.searchsorted(key[last], key[last])
    if covariance:
        items, df = items[~last], np.where(core, covariance.df[items], np.nan)[~last]
        errors = root(covariance.gap_variances(items))
        ranks[~last, 1:] = _rank_ranges(rewards.rewards[items], rewards.shifts[items], errors, df)
    return ranks


def _rank_ranges(
    rewards: Float[np.ndarray, " n"],
    shifts: Float[np.ndarray, " n"],
    gap_errors: Float[np.ndarray, "n n"],
    df: Float[np.ndarray, " n"],
) -> Float[np.ndarray, "n 2"]:
    """The best and the worst rank of each item, all right at once with chance `1 − ALPHA`.

    An item lies below those that beat it, and above those that it beats, in tests of all the gaps
    with Bonferroni's correction. One with no interval has no range, and could stand anywhere.
    """
    n = len(rewards)
    critical = margin(np.ones(n), df, ALPHA / max(n * (n - 1) / 2, 1))
    margins = np.maximum(critical[:, None], critical) * gap_errors
    if shifts.any():
        margins -= np.minimum(shifts[:, None] - shifts, 0)
    beats = rewards[:, None] - rewards > margins + 1e-12
    ranges = np.stack([1 + beats.sum(axis=0), n - beats.sum(axis=1)], axis=1)
    return np.where(np.isnan(df)[:, None], np.nan, ranges)
