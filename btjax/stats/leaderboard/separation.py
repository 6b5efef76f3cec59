"""Where Ford's condition fails: items with no finite MLE, and effects that rest on them."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Int

from btjax.kernels.leaderboard import PooledFit, fit_pooled
from btjax.stats.leaderboard.pooled_votes import PooledVotes


def separated_items(votes: PooledVotes, pooled: PooledFit) -> list[Int[np.ndarray, "..."]]:
    """The items outside the largest set, in each component, that all beat one another.

    They come as three lists: those that never lose to the rest, those that never win, and others.
    """
    fit, arcs = pooled.fit, votes.win_graph(votes.counted(votes.cells.counts))
    part = votes.strong_parts(arcs)
    size = np.bincount(part)[part]
    order = np.lexsort((part, -size, fit.component))
    largest = part[order[np.searchsorted(fit.component[order], fit.component)]]
    outside = fit.observed & ~fit.finite_mle & ((part != largest) | (size == 1))

    winner, loser = part[arcs].T
    beats, beaten = (np.isin(part, side[winner != loser]) for side in (winner, loser))
    return [np.flatnonzero(outside & kind) for kind in (~beaten, ~beats, beaten & beats)]


def fixed_without_ridge(votes: PooledVotes) -> Bool[np.ndarray, " k"]:
    """Which effects a fit with no ridge determines, from the votes that have a finite MLE."""
    part = votes.strong_parts(votes.win_graph(votes.counted(votes.cells.counts)))
    head, tail = part[votes.ends].T
    edges = votes.with_counts(votes.cells.counts * (head == tail)[:, None])
    return fit_pooled(replace(edges, ridge=0 * edges.ridge)).known[edges.graph.n :]
