"""The one bound of an item that never loses or never wins, and so has no finite reward."""

import numpy as np
import scipy
from jaxtyping import Float, Int

from btjax.ranking.bisection import bisect
from btjax.ranking.pooled_votes import PooledVotes
from btjax.ranking.separation import Parts
from btjax.table.clusters import Clusters
from btjax.table.ragged import row_sums


def one_sided_bounds(
    votes: PooledVotes,
    parts: Parts,
    clusters: Clusters,
    group: Int[np.ndarray, " n"],
    rewards: Float[np.ndarray, " n"],
    variances: Float[np.ndarray, " n"],
    chance: float,
) -> Float[np.ndarray, "n 2"]:
    """The least and the most that the rewards of other parts can be; infinite where unknown.

    An item that won all its votes against those that have a variance is at least as good as one
    that would do so with this `chance`. Its votes are worth no more than their clusters. Noise in
    an opponent's reward inflates its odds, by a factor that is taken off.
    """
    n, cell = len(rewards), votes.cells.of_row
    bounds, rows = np.tile([-np.inf, np.inf], (n, 1)), np.flatnonzero(row_sums(parts.between)[cell])
    if votes.rows.grades or not len(rows):
        return bounds
    ends, design = votes.ends[cell[rows]], votes.cells.design[cell[rows]]
    effects = parts.pooled.fit.effects[: design.shape[1]] if votes.data is votes.edges else []
    won = parts.between[cell[rows], 0] > 0
    winner, loser = np.where(won[:, None], ends, ends[:, ::-1]).T
    advantage = np.where(won, 1, -1) * (design @ effects)  # What the effects gave the winner.
    cast = row_sums(votes.rows.counts[rows, :2])

    # The upper bound of a loser is the lower bound of a winner, with all the rewards negated.
    for end, (item, opponent, sign) in enumerate([(winner, loser, 1), (loser, winner, -1)]):
        met = np.isnan(variances[item]) & ~np.isnan(variances[opponent])
        met &= (group[winner] == group[loser]) & (cast > 0)
        item, opponent = item[met], opponent[met]
        worth = total = np.bincount(item, cast[met], n)
        for labels in clusters.ways.values():
            distinct = np.unique(np.column_stack([item, labels[rows][met]]), axis=0)
            worth = np.minimum(worth, np.bincount(distinct[:, 0], minlength=n))
        wins = cast[met] * worth[item] / total[item]
        opposed = sign * rewards[opponent] - variances[opponent] / 2 - advantage[met]
        bounds[item, end] = sign * _least_rewards(item, wins, opposed, n, chance)[item]
    return bounds


def _least_rewards(
    item: Int[np.ndarray, " rows"],
    wins: Float[np.ndarray, " rows"],
    opposed: Float[np.ndarray, " rows"],
    n: int,
    chance: float,
) -> Float[np.ndarray, " n"]:
    """Those at which each item has this chance of all its wins against the `opposed` rewards."""

    def too_low(rewards: np.ndarray) -> np.ndarray:
        log_chances = wins * scipy.special.log_expit(rewards[item] - opposed)
        return np.bincount(item, log_chances, n) < np.log(chance)

    return bisect(too_low, n, reach=200, halvings=50)
