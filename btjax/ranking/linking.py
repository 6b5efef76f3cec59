"""Items whose place on a leaderboard rests on a few clusters' votes on other items."""

import numpy as np
from jaxtyping import Float

from btjax.graphs.laplacian import gap_variances
from btjax.numerics import divide
from btjax.ranking.information import Matrix
from btjax.ranking.pooled_fit import PooledFit
from btjax.ranking.pooled_votes import PooledVotes, sums_at_ends
from btjax.ranking.totals import totals
from btjax.table.clusters import Labels

# The study `clustered_intervals` checks these two, with four voters, and with six who link groups.
FEWEST_EFFECTIVE = 2.5  # An estimate needs about three clusters to have a scatter.
_LINKED = 0.2  # The share of an item's variance beyond which a few clusters' other votes matter.
# To save time among many items, only those are looked at whose variance is this many times what
# their own votes would give. No study chose these.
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
    information = sums_at_ends(votes.ends, weights.sum(axis=0), n)
    # No cluster's share in any variance exceeds its leverage.
    weights = weights[weights @ gap_variances(bread)[i, j] > _LINKED / FEWEST_EFFECTIVE]
    cells, found = np.flatnonzero(weights.sum(axis=0)), np.full(len(bread), np.inf)
    weights, i, j = weights[:, cells], i[cells], j[cells]

    # Rewards are centred by information here, so that one rare item does not unsettle the rest.
    component, every = pooled.fit.component, np.arange(n)
    shares = divide(information, np.bincount(component, information)[component])
    mean = totals(component, [every], [shares], n)
    centred = bread[:n, :n] - (mean @ bread[:n, :n])[component].T
    variances = np.diag(centred) - (mean @ centred)[component, every]
    items = np.flatnonzero((variances * information > _INDIRECT) | (n <= _FEW_ITEMS))

    # A cell's share in an item's variance is its information times its squared pull on the item.
    # What counts is a cluster's share beyond that of its votes on the item itself.
    for block in np.array_split(items, 1 + len(items) * len(cells) // 10**7):
        pulls = (centred[:, block][i] - centred[:, block][j]) ** 2
        own = (i[:, None] == block) | (j[:, None] == block)
        beyond = weights @ (divide(pulls, variances[block]) - divide(1.0 * own, information[block]))
        total, squares = (np.sum(np.maximum(beyond, 0) ** k, axis=0) for k in (1, 2))
        found[block] = np.where(total > _LINKED, divide(total**2, squares), np.inf)
    return found
