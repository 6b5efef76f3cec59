"""The covariance of a leaderboard's parameters, plain or clustered."""

from typing import Any, NamedTuple

import numpy as np
import scipy
from jaxtyping import Float, Int

from btjax.kernels.leaderboard import PooledFit
from btjax.models.bradley_terry import half_wins, moments
from btjax.notices import Notice
from btjax.numerics import divide
from btjax.stats.leaderboard.pooled_votes import PooledVotes
from btjax.table.table import Rows, Table

_ENOUGH_CLUSTERS = 10
_THIN = 5  # An item's votes must be spread over about this many clusters to trust their scatter.
_LEAST = 0.25  # Clusters that agree by luck leave at least this share of the plain variance.

Clusters = Int[np.ndarray, " rows"] | None  # Each row's, or None for independent votes.


class Covariance(NamedTuple):
    """That of the parameters, the degrees of freedom of each, and those on too few clusters."""

    matrix: Float[np.ndarray, "parameters parameters"]
    df: Float[np.ndarray, " parameters"]
    thin: Int[np.ndarray, " some"]


def choose_clusters(table: Table, rows: Rows) -> tuple[Clusters, list[Notice]]:
    """The user's clusters; or else the prompts, if there are enough of them."""
    if rows.cluster is not None:
        size = rows.cluster.max() + 1
        return rows.cluster, [Notice("few_clusters", clusters=size)] * int(size < _ENOUGH_CLUSTERS)
    if len(table) >= _ENOUGH_CLUSTERS:
        return table.pairs.prompts()[rows.pair], []
    notices = [Notice("few_prompts", prompts=len(table))] if len(table) > 1 else []
    return None, notices + [Notice("repeated_pairs")] * bool(table.repeated_votes)


def covariance_of(votes: PooledVotes, pooled: PooledFit, cluster: Clusters) -> Covariance | None:
    """For independent votes, the inverse Hessian; for clusters, the sandwich. None if too large.

    The sandwich has the factor `G / (G − 1)`, and Student's t on each item's effective number of
    clusters. The scores of an item in one cluster sum to zero, and those of an item in few nearly
    do. Such an item's variance is at least what independent votes would give.
    """
    if (bread := pooled.inverse_hessian) is None:
        return None
    independent, size = _tie_factor(votes, pooled) * bread, len(bread)
    if cluster is None:
        return Covariance(independent, np.full(size, np.inf), np.zeros(0, int))

    cell, counts, n = votes.cells.of_row, votes.rows.oriented(), votes.edges.graph.n
    design, clusters = votes.cells.design[cell].T, cluster.max() + 1
    parameters = [*votes.ends[cell].T, *(np.full(len(cell), k) for k in range(n, size))]

    def by_parameter(*values: np.ndarray) -> Any:
        return cluster_sums(cluster, parameters, list(values[: len(parameters)]), size)

    logit, tie = np.einsum("ro,opr->pr", counts, pooled.scores[:, :, cell])
    scores = by_parameter(logit, -logit, *(logit * design), tie)
    sandwich = bread @ (scores.T @ scores).toarray() @ bread * clusters / (clusters - 1)

    total = votes.counted(counts).sum(axis=1)
    shares = by_parameter(total, total, *(total * design**2), total)
    effective = divide(shares.sum(axis=0) ** 2, shares.power(2).sum(axis=0))
    thin = (effective < _THIN) & pooled.known
    least = np.where(thin, 1, _LEAST) * np.diag(independent)
    np.fill_diagonal(sandwich, np.maximum(np.diag(sandwich), least))
    return Covariance(sandwich, np.maximum(effective - 1, _THIN - 2), np.flatnonzero(thin))


def _tie_factor(votes: PooledVotes, pooled: PooledFit) -> float:
    """Half a win varies less than a win or a loss: by a quarter for each tie."""
    if votes.edges.tie_model != "half":
        return 1.0
    counts = votes.cells.counts
    _, variance = moments(pooled.logits[: len(counts)], *half_wins(counts).T)
    return max(1 - counts[:, 2].sum() / 4 / (variance.sum() + 1), 0.05)


def cluster_sums(cluster: Int[np.ndarray, " rows"], columns: list, values: list, width: int) -> Any:
    """A sparse matrix that sums each row's values in its cluster, at the matching columns."""
    places = np.tile(cluster, len(columns)), np.concatenate(columns)
    return scipy.sparse.csr_array((np.concatenate(values), places), (cluster.max() + 1, width))
