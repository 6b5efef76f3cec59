"""The uncertainty of a leaderboard's parameters, for independent votes or for clusters."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from btjax.graphs.laplacian import gap_variances
from btjax.kernels.leaderboard import PooledFit
from btjax.models.bradley_terry import half_wins, moments
from btjax.numerics import divide
from btjax.stats.leaderboard.pooled_votes import PooledVotes
from btjax.table.clusters import Clusters, Labels, cluster_sums

_THIN = 2.5  # An estimate's votes must be spread over about three clusters to have a scatter.
_LEAST = 0.25  # Clusters that agree by luck leave at least this share of the plain variance.
_LARGE = 0.2  # A cluster with more than this share of an estimate's votes pulls the fit its way.
_LINKED = 0.2  # The share of an item's variance beyond which a few clusters' other votes matter.
# Among many items, only those are checked whose variance is this much more than their own votes'.
_FEW_ITEMS, _INDIRECT = 128, 1.1

Matrix = Float[np.ndarray, "parameters parameters"]


class Covariance(NamedTuple):
    """Some estimates of it, and each parameter's degrees of freedom: NaN on too few clusters.

    A two-way sandwich can come out too small, or negative. So any variance is the largest that
    these matrices give it (MacKinnon, Nielsen and Webb, 2024).
    """

    matrices: list[Matrix]
    df: Float[np.ndarray, " parameters"]

    def variances(self) -> Float[np.ndarray, " parameters"]:
        """Of each parameter."""
        return np.max([np.diag(x) for x in self.matrices], axis=0)

    def gap_variances(self, items: Int[np.ndarray, " items"]) -> Float[np.ndarray, "items items"]:
        """Of the gap between any two of these."""
        return np.max([gap_variances(x[np.ix_(items, items)]) for x in self.matrices], axis=0)


def covariance_of(votes: PooledVotes, pooled: PooledFit, clusters: Clusters) -> Covariance | None:
    """For independent votes, the inverse Hessian; for clusters, the sandwich. None if too large.

    The degrees of freedom are each parameter's effective number of clusters, less one.
    """
    if (bread := pooled.inverse_hessian) is None:
        return None
    independent = _of_independent_votes(votes, pooled, bread)
    if not clusters.ways:
        return Covariance(independent, np.full(len(bread), np.inf))

    signs, labels = zip(*clusters.terms(), strict=True)
    meats, effective = zip(*(_meat(votes, pooled, x) for x in labels), strict=True)
    matrices = [bread @ meat @ bread for meat in meats]
    if len(matrices) > 1:
        matrices[-1] = np.tensordot(signs, matrices, 1)
    linking = (_linking_clusters(votes, pooled, bread, x) for x in clusters.ways.values())
    fewest = np.min([*effective, *linking], axis=0)
    df = np.where(fewest < _THIN, np.nan, fewest - 1)
    return Covariance([*matrices, *(_LEAST * x for x in independent)], df)


def _of_independent_votes(votes: PooledVotes, pooled: PooledFit, bread: Matrix) -> list[Matrix]:
    """Half a win varies less than a win or a loss: by a quarter for each tie, on its own pair.

    That counts for less where an item has so few votes that its ties may be luck.
    """
    counts, cell = votes.cells.counts, np.arange(len(votes.ends))
    if votes.edges.tie_model != "half" or not counts[:, 2].any():
        return [bread]
    _, variance = moments(pooled.logits[cell], *half_wins(counts).T)
    information = np.bincount(votes.ends.ravel(), np.repeat(variance, 2))[votes.ends].min(axis=1)
    saved = np.sqrt(counts[:, 2] / 4 * information / (information + 1))
    values = [saved, -saved, *(saved * votes.cells.design.T), 0 * saved]
    ties = _by_parameter(votes, cell, cell, values, len(bread))
    return [bread - bread @ (ties.T @ ties).toarray() @ bread, 0.05 * bread]


def _meat(votes: PooledVotes, pooled: PooledFit, cluster: Labels) -> tuple[Matrix, np.ndarray]:
    """The clusters' summed squared scores times `G / (G − 1)`, and their effective numbers.

    The fit shrinks a cluster's score by about its share of the votes. That is undone for large
    clusters, as the jackknife would.
    """
    cell, counts = votes.cells.of_row, votes.rows.oriented()
    design, size = votes.cells.design[cell].T, len(pooled.known)
    logit, tie = np.einsum("ro,opr->pr", counts, pooled.scores[:, :, cell])
    scores = _by_parameter(votes, cluster, cell, [logit, -logit, *(logit * design), tie], size)

    total = votes.counted(counts).sum(axis=1)
    shares = _by_parameter(votes, cluster, cell, [total, total, *(total * design**2), total], size)
    shares.data *= divide(1.0, shares.sum(axis=0))[shares.indices]
    effective = divide(1.0, shares.power(2).sum(axis=0))
    shares.data = (1 - _LARGE) / (1 - shares.data.clip(_LARGE, 1 / np.sqrt(_THIN)))
    scores, clusters = scores.multiply(shares), cluster.max() + 1
    return (scores.T @ scores).toarray() * clusters / (clusters - 1), effective


def _linking_clusters(
    votes: PooledVotes, pooled: PooledFit, bread: Matrix, cluster: Labels
) -> Float[np.ndarray, " parameters"]:
    """The effective number of clusters that set an item's place by their votes on other items.

    If one voter alone compares two groups of items, the fit follows that voter, whose score is then
    0 however odd their tastes. It is infinite where no clusters matter so.
    """
    cell, (i, j), n = votes.cells.of_row, votes.ends.T, votes.edges.graph.n
    _, variance = moments(pooled.logits[cell], *half_wins(votes.counted(votes.rows.oriented())).T)
    weights = cluster_sums(cluster, [cell], [variance], len(i))
    information = np.bincount(votes.ends.ravel(), np.repeat(weights.sum(axis=0), 2), n)
    # No cluster's share in any variance exceeds its leverage.
    weights = weights[weights @ gap_variances(bread)[i, j] > _LINKED / _THIN]
    cells, found = np.unique(weights.indices), np.full(len(bread), np.inf)
    weights, i, j = weights[:, cells], i[cells], j[cells]

    # Rewards are centred by information here, so that one rare item does not unsettle the rest.
    component, every = pooled.fit.component, np.arange(n)
    shares = divide(information, np.bincount(component, information)[component])
    mean = cluster_sums(component, [every], [shares], n)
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


def _by_parameter(
    votes: PooledVotes, cluster: Labels, cell: Labels, values: list, size: int
) -> Any:
    """`values` are for a row's two items, each covariate, and any parameter of ties."""
    effects = (np.full(len(cell), k) for k in range(votes.edges.graph.n, size))
    parameters = [*votes.ends[cell].T, *effects]
    return cluster_sums(cluster, parameters, values[: len(parameters)], size)
