"""Which items of a leaderboard are ranked together, and which have too little evidence."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Bool, Float, Int

from btjax.ranking.covariance import Covariance
from btjax.ranking.pooled_fit import PooledFit
from btjax.ranking.pooled_votes import PooledVotes, row_sums
from btjax.ranking.separation import Parts

FEWEST_VOTES, ENOUGH_VOTES = 5, 10
Items = Int[np.ndarray, " items"]
Marks = Bool[np.ndarray, " items"]


class Group(NamedTuple):
    """Items that can be compared: the best first, but the provisional after all the others."""

    items: Items
    provisional: Marks
    core: Marks  # The one part whose rewards have a variance.
    centre: Marks  # Those whose mean is 0. They are of the core, if there is one.

    def only(self, kept: Marks) -> "Group":
        """Those that are marked."""
        return Group(*(column[kept] for column in self))

    def neighbours(self) -> Iterator[tuple[int, int]]:
        """Each item and the next, but for the step down to the provisional."""
        runs = self.items[~self.provisional], self.items[self.provisional]
        return itertools.chain(*(itertools.pairwise(x.tolist()) for x in runs))


def groups_of(
    votes: PooledVotes, pooled: PooledFit, parts: Parts, covariance: Covariance | None
) -> list[Group]:
    """The group with the most items that are not provisional comes first.

    An item is provisional if it has too few votes or too few clusters, or if too few votes tie its
    part to the others. A *bloc* is a set of parts that enough votes tie together.
    """
    n, cast = votes.items, votes.item_votes()
    component, part = pooled.fit.component[:n], parts.pooled.fit.component[:n]
    known, needed = parts.pooled.known[:n], votes_needed(cast, component)
    sound = pooled.fit.observed[:n] & (cast >= needed)
    if covariance:
        sound &= ~(known & np.isnan(covariance.df[:n]))
    bloc, label = component, component
    if parts.votes is not votes:
        bloc = _blocs(votes, parts, needed)
    sound &= np.bincount(bloc, sound)[bloc] > 1
    if parts.votes is not votes:
        label = _nearest(votes, bloc, np.isin(bloc, bloc[sound]), component)

    order = np.lexsort((-parts.rewards[:n].round(12), ~sound, label))
    order, groups = order[pooled.fit.observed[order]], []
    for items in np.split(order, np.flatnonzero(np.diff(label[order])) + 1):
        ranked = sound[items] if sound[items].any() else np.ones(len(items), bool)
        _, own = np.unique(part[items], return_inverse=True)
        size = np.bincount(own, ranked & known[items])
        core = (own == np.lexsort((np.bincount(own, cast[items]), size))[-1]) & (size.max() > 0)
        centre = core & ranked if np.sum(core & ranked) > 1 else core if core.any() else ranked
        groups.append(Group(items, ~sound[items], core, centre))
    return sorted(groups, key=lambda x: (-np.sum(~x.provisional), -len(x.items)))


def votes_needed(
    cast: Float[np.ndarray, " items"], component: Items
) -> Float[np.ndarray, " items"]:
    """Half as many as its component's second-busiest item has, within fixed limits.

    So an even design of few votes keeps all its items, and so does a star round one baseline.
    """
    order = np.lexsort((-cast, component))
    second = np.minimum(np.searchsorted(component[order], component) + 1, len(cast) - 1)
    return np.clip(np.ceil(cast[order[second]] / 2), FEWEST_VOTES, ENOUGH_VOTES)


def _blocs(votes: PooledVotes, parts: Parts, needed: Float[np.ndarray, " items"]) -> Items:
    part, n = parts.pooled.fit.component, votes.edges.graph.n
    ends = np.sort(part[votes.ends], axis=1)
    _, link = np.unique(ends, axis=0, return_inverse=True)
    cast = np.bincount(link.ravel(), row_sums(parts.between))[link.ravel()]
    ties = _graph(ends[cast > needed[votes.ends[:, 0]] - 1e-9], n)
    return scipy.sparse.csgraph.connected_components(ties, directed=False)[1][part[: votes.items]]


def _nearest(votes: PooledVotes, bloc: Items, ranked: Marks, component: Items) -> Items:
    """A label for the nearest bloc that is ranked, or for the component if it has none."""
    if not ranked.any():
        return component
    met = _graph(votes.ends[row_sums(votes.counted(votes.cells.counts)) > 0], votes.items)
    *_, source = scipy.sparse.csgraph.dijkstra(
        met, False, np.flatnonzero(ranked), True, unweighted=True, min_only=True
    )
    return np.where(source < 0, component, votes.edges.graph.n + bloc[source.clip(0)])


def _graph(ends: Int[np.ndarray, "m 2"], n: int) -> "scipy.sparse.csr_array":
    return scipy.sparse.csr_array((np.ones(len(ends)), tuple(ends.T.astype(np.int32))), (n, n))
