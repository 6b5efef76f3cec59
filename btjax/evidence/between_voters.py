"""What a voter's own votes add to Pearson's X², and how much it varies from voter to voter.

X² is a sum of products of two votes' errors. The exact test takes every such product to have mean
0. That holds for two voters, but one voter's votes on neighbouring pairs may lean together: as a
taste or a ranking, which hides cycles, or as a cycle of their own, which fakes one.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from btjax.graphs.incidence import Graph
from btjax.graphs.laplacian import Laplacian
from btjax.hodge.potential import cyclic_parts
from btjax.models.bradley_terry import moments
from btjax.numerics import AnyArray, array_module, count, divide, matmul

BLOCS = 32  # More voters than this are merged into so many blocs, which are as independent.


class BetweenVoters(NamedTuple):
    """Of one prompt, or of many. A voter here may be a bloc of several."""

    shift: Float[AnyArray, "*prompts"]  # What the leaning adds to the mean of X².
    cross: Float[AnyArray, "*prompts"]  # The part of X² that pairs different voters.
    variance: Float[AnyArray, "*prompts"]  # That of `cross`, if there is no cycle.
    voters: Int[AnyArray, "*prompts"]  # Those with a vote on a free pair.
    votes: Float[AnyArray, "*prompts"]  # How many a free pair has, as a harmonic mean.
    kinship: Any  # For each two voters, how much more their errors agree than others' do.


def between_voters(
    graph: Graph,
    logits: Float[Array, " m"],
    weights: Float[Array, " m"],
    counts: Int[Array, "m 2 voters"],
) -> BetweenVoters:
    """From the null law's fitted logits and variances, and each voter's wins and losses."""
    counts = jnp.where(weights[:, None, None] > 0, counts, 0).astype(weights.dtype)
    votes, precision = counts.sum(axis=1), divide(1.0, weights)[:, None]
    errors, _ = moments(logits[:, None], counts[:, 0], counts[:, 1])
    laplacian = Laplacian.of(graph, weights)
    green, total = laplacian.green(), votes.sum(axis=1, keepdims=True)
    cyclic = cyclic_parts(laplacian, precision * errors, green)

    # How far each vote is from the other voters' on its pair. Times the same voter's error on
    # another pair, that estimates their covariance, and has mean 0 for any independent votes.
    share = divide(votes, total)
    apart = divide(errors - share * errors.sum(axis=1, keepdims=True), 1 - share)
    same_pair = (1 - laplacian.leverage(green))[:, None] * precision * errors
    # A vote that is alone on its pair has no such distance, and is taken to lean as the others do.
    neighbours = jnp.where(votes > 0, jnp.sum(votes > 0, axis=0) - 1, 0).astype(weights.dtype)
    seen = divide(jnp.sum(neighbours, where=share < 1), neighbours.sum())
    shift = divide(jnp.sum(apart * (cyclic - same_pair)), seen)

    products, present = matmul(errors.T, cyclic), votes.any(axis=0)
    cross, variance = products.sum() - products.trace(), product_variance(products, present)
    mean_votes = divide(weights.sum(), divide(weights, total[:, 0]).sum())
    kinship = _centred(products, present)
    return BetweenVoters(shift, cross, variance, count(present), mean_votes, kinship)


def product_variance(
    products: Float[AnyArray, "units units"], present: Bool[AnyArray, " units"]
) -> AnyArray:
    """The variance of the sum of the inner products between different units, where their mean is 0.

    It is twice the sum of their squares, each less what a cycle common to all would add. Fewer
    than four units cannot show that, and keep their whole products.
    """
    xp, n = array_module(products), present.sum(dtype=products.dtype)
    couples = n * (n - 1) / 2
    unbiased = xp.sum(_centred(products, present) ** 2) * divide(couples, couples - 1)
    return xp.where(n >= 4, 2 * unbiased, uncentred_variance(products))


def uncentred_variance(products: Float[AnyArray, "*batch units units"]) -> AnyArray:
    """`product_variance` with nothing taken off, so that one dissenter among few still shows."""
    xp, same = array_module(products), np.eye(products.shape[-1], dtype=bool)
    return 2 * xp.where(xp.broadcast_to(same, products.shape), 0, products**2).sum(axis=(-2, -1))


def _centred(
    products: Float[AnyArray, "units units"], present: Bool[AnyArray, " units"]
) -> Float[AnyArray, "units units"]:
    """Less their mean alone. If each row's went too, a lone dissenter would leave no scatter."""
    xp, n = array_module(products), present.sum(dtype=products.dtype)
    couples = present[:, None] & present[None] & ~np.eye(len(present), dtype=bool) & (n >= 4)
    mean = divide(xp.where(couples, products, 0).sum(), n * (n - 1))
    return xp.where(couples, products - mean, 0)
