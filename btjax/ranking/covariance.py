"""The uncertainty of a leaderboard's parameters, for independent votes, weights or clusters."""

import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from btjax.graphs.laplacian import gap_variances
from btjax.numerics import divide
from btjax.ranking.information import Information, Matrix
from btjax.ranking.linking import THIN, linking_clusters
from btjax.ranking.pooled_fit import PooledFit
from btjax.ranking.pooled_votes import PooledVotes, row_sums
from btjax.ranking.scores import Scores
from btjax.ranking.totals import entries, gram, totals
from btjax.table.clusters import Clusters, Labels

_LEAST = 0.25  # Clusters that agree by luck leave at least this share of the plain variance.
_LARGE = 0.2  # A cluster with more than this share of an estimate's votes pulls the fit its way.
_SCATTER = 1.15  # Votes that vary this much more than their model says are taken as clusters.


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

    def variances_about(
        self, items: Int[np.ndarray, " items"], centre: Int[np.ndarray, " centre"]
    ) -> Float[np.ndarray, " items"]:
        """Of each reward less the mean of some."""

        def about(matrix: Matrix) -> np.ndarray:
            means = matrix.take(centre, axis=0).mean(axis=0)
            return matrix[items, items] - 2 * means[items] + means[centre].mean()

        return np.max([about(x) for x in self.matrices], axis=0)

    def gap_variances(self, items: Int[np.ndarray, " items"]) -> Float[np.ndarray, "items items"]:
        """Of the gap between any two of these."""
        own = (gap_variances(x.take(items, axis=0).take(items, axis=1)) for x in self.matrices)
        return functools.reduce(np.maximum, own)


def covariance_of(
    votes: PooledVotes, pooled: PooledFit, clusters: Clusters
) -> tuple[Covariance | None, Clusters]:
    """None if there are too many items or no votes; and the clusters that it rests on.

    With no others, each ballot or graded vote is a cluster. But the model's own variance will do
    for those, if they scatter no more than it expects, and have neither weights nor half wins.
    """
    rows, by_ballot = votes.rows, clusters.or_ballots(votes.rows)
    if pooled.information is None or not pooled.fit.observed.any():
        return None, by_ballot
    bread = Information.of_fit(pooled.information).inverse(pooled.fit.component)
    tied = rows.ballot is not None and rows.counts[:, 2].any()
    needed = clusters.ways or rows.weight is not None or tied
    if needed or by_ballot.ways or rows.grades:
        sandwich = _sandwich(votes, pooled, bread, by_ballot)
        scatters = np.any((sandwich.variances() > _SCATTER * np.diag(bread))[pooled.known])
        if needed or scatters:
            return sandwich, by_ballot
    independent = _of_independent_votes(votes, pooled, bread)
    return Covariance(independent, np.full(len(bread), np.inf)), clusters


def _sandwich(
    votes: PooledVotes, pooled: PooledFit, bread: Matrix, clusters: Clusters
) -> Covariance:
    """The degrees of freedom are each parameter's effective number of clusters, less one.

    With no clusters, each vote is one.
    """
    scores = votes.scores(pooled, singly=not clusters.ways)
    terms = [(sign, x[scores.row]) for sign, x in clusters.terms()]
    signs, labels = zip(*terms or [(1, np.arange(len(scores.slopes[0])))], strict=True)
    large = _LARGE if votes.rows.weight is None else 0.0  # Most of the variance is heavy votes'.
    meats, effective = zip(*(_meat(scores, x, len(bread), large) for x in labels), strict=True)
    matrices = [bread @ meat @ bread for meat in meats]
    if len(matrices) > 1:
        matrices[-1] = np.tensordot(signs, matrices, 1)
    ways = clusters.ways.values()
    linking = (linking_clusters(votes, pooled, bread, scores.information, x) for x in ways)
    fewest = np.min([*effective, *linking], axis=0)
    df = np.where(fewest < THIN, np.nan, fewest - 1)

    if votes.rows.weight is None:
        independent = _of_independent_votes(votes, pooled, bread)
    else:
        variances = np.bincount(votes.cells.of_row, votes.rows.weight * scores.information)
        independent = [_along_logits(votes, variances, bread)]
    return Covariance([*matrices, *(_LEAST * x for x in independent)], df)


def _of_independent_votes(votes: PooledVotes, pooled: PooledFit, bread: Matrix) -> list[Matrix]:
    """Half a win varies less than a win or a loss: by a quarter for each tie, on its own pair.

    That counts for less where an item has so few votes that its ties may be luck.
    """
    counts = votes.cells.counts
    if not votes.halves_ties or not counts[:, 2].any():
        return [bread]
    variance = row_sums(counts) * pooled.slopes.variance[: len(counts)]
    own = np.bincount(votes.ends.ravel(), np.repeat(variance, 2))
    information = np.minimum(*own[votes.ends.T])
    saved = counts[:, 2] / 4 * information / (information + 1)
    return [bread - _along_logits(votes, saved, bread), 0.05 * bread]


def _along_logits(
    votes: PooledVotes, variances: Float[np.ndarray, " cells"], bread: Matrix
) -> Matrix:
    """The sandwich for independent errors in the logits of the cells."""
    meat = Information.of_logits(votes.ends, votes.cells.design, variances, votes.edges.graph.n)
    return bread @ meat.matrix(len(bread)) @ bread


def _meat(scores: Scores, cluster: Labels, size: int, large: float) -> tuple[Matrix, np.ndarray]:
    """The clusters' summed squared scores times `G / (G − 1)`, and their effective numbers.

    The fit shrinks a cluster's score by about its share of the votes. That is undone beyond a
    `large` share, as the jackknife would.
    """
    copies = np.ones(cluster.max() + 1) if scores.copies is None else scores.copies
    terms = scores.slopes if scores.copies is None else np.sqrt(copies) * np.array(scores.slopes)
    slopes = totals(cluster, scores.parameters, list(terms), size)
    shares = totals(cluster, scores.parameters, scores.sizes, size)
    (slope, _), (share, columns), clusters = entries(slopes), entries(shares), copies.sum()
    share *= divide(1.0, copies @ shares)[columns]
    effective = divide(1.0, copies @ shares**2)
    slope *= (1 - large) / (1 - share.clip(large, 1 / np.sqrt(THIN)))
    return gram(slopes) * clusters / max(clusters - 1, 1), effective
