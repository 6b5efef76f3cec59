"""Items whose place on a leaderboard rests on a few clusters' votes on other items."""

import numpy as np
from jaxtyping import Float

from btjax.graphs.laplacian import gap_variances
from btjax.numerics import divide
from btjax.ranking.information import Matrix
from btjax.ranking.pooled_fit import PooledFit
from btjax.ranking.pooled_votes import PooledVotes
from btjax.ranking.totals import totals
from btjax.table.clusters import Labels

THIN = 2.5  # An estimate's votes must be spread over about three clusters to have a scatter.
_LINKED = 0.2  # The share of an item's variance beyond which a few clusters' other votes matter.
# Among many items, only those are checked whose variance is this much more than their own votes'.
_FEW_ITEMS, _INDIRECT = 128, 1.1


def linking_clusters(
    votes: PooledVotes,
    pooled: PooledFit,
    bread: Matrix,
    variance: Float[np.ndarray, " rows"],
    cluster: Labels,
) -> Float[np.ndarray, " parameters"]:
    """The effective number of clusters that set an item's place by their votes on other items.

    If one voter alone compares two groups of items, the fit follows that voter, whose score is then
    0 however odd their tastes. It is infinite where no clusters matter so. `variance` is each row's
    information.
    """
    cell, (i, j), n = votes.cells.of_row, votes.ends.T, votes.edges.graph.n
    weights = totals(cluster, [cell], [variance], len(i))
    information = np.bincount(votes.ends.ravel(), np.repeat(weights.sum(axis=0), 2), n)
    # No cluster's share in any variance exceeds its leverage.
    weights = weights[weights @ gap_variances(bread)[i, j] > _LINKED / THIN]
    cells, found = np.flatnonzero(weights.sum(axis=0)), np.full(len(bread), np.inf)
    weights, i, j = weights[:, cells], i[cells], j[cells]

    # Rewards are centred by information here, so that one rare item does not unsettle the rest.
    component, every = pooled.fit.component, np.arange(n)
    shares = divide(information, np.bincount(component, information)[component])
    mean = totals(component, [every], [shares], n)
    centred = bread[:n, :n] - (mean @ bread[:n, :n])[component].T
    variances = np.diag(centred) - (mean @ centred)[component, every]
    items = np.flatnonzero((variances * information > _INDIRECT) | (n <= _FEW_ITEMS))
    for block in np.array_split(items, 1 + len(items) * len(cells) // 10**7):
        pulls = (centred[:, block][i] - centred[:, block][j]) ** 2
        own = (i[:, None] == block) | (j[:, None] == block)
        beyond = weights @ (divide(pulls, variances[block]) - divide(1.0 * own, information[block]))
        total, squares = (np.sum(np.maximum(beyond, 0) ** k, axis=0) for k in (1, 2))
        found[block] = np.where(total > _LINKED, divide(total**2, squares), np.inf)
    return found
