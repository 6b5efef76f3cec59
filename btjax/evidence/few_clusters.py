"""The variance of a weighted mean from the scatter of its clusters, which may be few and uneven.

The mean follows a cluster by that cluster's share of the weight, which shrinks its error. So each
square is divided by one less that share (Bell and McCaffrey, 2002), and Student's t has the
effective number of clusters less one. The study `few_clusters` measures the error rates.
"""

from typing import NamedTuple

from jaxtyping import Float

from btjax.numerics import AnyArray, array_module, divide

FEWEST = 10  # Fewer clusters are taken as the only ones that are meant, and not as a sample.


class ClusterVariance(NamedTuple):
    """That of the sum of the clusters' errors, and its degrees of freedom."""

    variance: Float[AnyArray, "*k"]
    df: Float[AnyArray, ""]


def cluster_variance(
    errors: Float[AnyArray, "clusters *k"], weights: Float[AnyArray, " clusters"]
) -> ClusterVariance:
    """From each cluster's summed error about the fitted mean, and its weight in that mean."""
    xp, shares = array_module(errors, weights), divide(weights, weights.sum())
    variance = xp.tensordot(divide(1.0, 1 - shares), errors**2, 1)
    return ClusterVariance(variance, xp.maximum(divide(1.0, xp.sum(shares**2)) - 1, 1))
