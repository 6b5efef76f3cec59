"""Where Ford's condition fails: items with no finite MLE, and effects that rest on them.

A *part* is a largest set of items that all reach one another by wins. All votes between two parts
go one way. The likelihood is highest with the parts infinitely far apart, where those votes say
nothing of the gaps within a part. So a fit without them gives those gaps their exact MLE.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Bool, Float, Int

from btjax.ranking.pooled_fit import PooledFit, fit_pooled
from btjax.ranking.pooled_votes import PooledVotes, row_sums
from btjax.table.clusters import Clusters

_UPSET = 0.5  # A part is placed as if so many of its votes against the rest had gone the other way.
_FAR, _HALVINGS = 100.0, 50


class Parts(NamedTuple):
    """The votes within parts, and their fit. Under a penalty each component is one part."""

    votes: PooledVotes
    pooled: PooledFit  # Its components are the parts.
    rewards: Float[np.ndarray, " n"]  # The same within a part, and with the parts placed.
    between: Float[np.ndarray, "cells outcomes"]  # The other votes.


def parts_of(votes: PooledVotes, pooled: PooledFit) -> Parts:
    """Fits again only if `pooled` had to fall back on a ridge."""
    fit, counts = pooled.fit, votes.counted(votes.cells.counts)
    if not np.any(fit.observed & ~pooled.known[: len(fit.rewards)]):
        return Parts(votes, pooled, fit.rewards, 0 * counts)
    part = votes.parts(counts)
    within = votes.within(part)
    exact, between = fit_pooled(within.data), counts - votes.counted(within.cells.counts)

    ends, cast = part[votes.ends], row_sums(between)
    fewer = np.bincount(ends.ravel(), np.repeat(cast, 2))[ends].min(axis=1, keepdims=True)
    opposite = between[:, ::-1] if votes.rows.grades else between[:, [1, 0, 2]]
    upsets = _UPSET * opposite / np.where(fewer > 0, fewer, 1)
    placed = fit_pooled(votes.with_counts(counts + upsets)).fit.rewards
    means = np.bincount(part, placed) / np.bincount(part)
    return Parts(within, exact, exact.fit.rewards + means[part], between)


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
    help_, cast = np.where(won, 1, -1) * (design @ effects), row_sums(votes.rows.counts[rows, :2])

    for end, (item, opponent, sign) in enumerate([(winner, loser, 1), (loser, winner, -1)]):
        met = np.isnan(variances[item]) & ~np.isnan(variances[opponent])
        met &= (group[winner] == group[loser]) & (cast > 0)
        item, opponent = item[met], opponent[met]
        worth = total = np.bincount(item, cast[met], n)
        for labels in clusters.ways.values():
            distinct = np.unique(np.column_stack([item, labels[rows][met]]), axis=0)
            worth = np.minimum(worth, np.bincount(distinct[:, 0], minlength=n))
        weights = cast[met] * worth[item] / total[item]
        bar = sign * rewards[opponent] - variances[opponent] / 2 - help_[met]
        least, step = np.zeros(n), _FAR
        for _ in range(_HALVINGS):
            logs = np.bincount(item, weights * scipy.special.log_expit(least[item] - bar), n)
            least, step = least + np.where(logs < np.log(chance), step, -step), step / 2
        bounds[item, end] = sign * least[item]
    return bounds


def separated_items(votes: PooledVotes, pooled: PooledFit) -> list[Int[np.ndarray, "..."]]:
    """The items outside the largest part of each component, those with the most votes first.

    They come as three lists: those that never lose to the rest, those that never win, and others.
    """
    fit, arcs = pooled.fit, votes.win_graph(votes.counted(votes.cells.counts))
    part = votes.parts(votes.counted(votes.cells.counts))
    size = np.bincount(part)[part]
    order = np.lexsort((part, -size, fit.component))
    largest = part[order[np.searchsorted(fit.component[order], fit.component)]]
    outside = fit.observed & ~fit.finite_mle & ((part != largest) | (size == 1))

    winner, loser = part[arcs].T
    beats, beaten = (np.isin(part, side[winner != loser]) for side in (winner, loser))
    busiest = np.argsort(-votes.item_votes(), kind="stable")
    return [busiest[(outside & kind)[busiest]] for kind in (~beaten, ~beats, beaten & beats)]


def fixed_without_ridge(votes: PooledVotes) -> Bool[np.ndarray, " k"]:
    """Which effects a fit with no ridge determines, from the votes that have a finite MLE."""
    edges = votes.within(votes.parts(votes.counted(votes.cells.counts))).edges
    return fit_pooled(replace(edges, ridge=0 * edges.ridge)).known[edges.graph.n :]
