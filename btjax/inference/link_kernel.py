"""What one prompt says of the link between gaps and preferences, in sums that add over prompts."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from btjax.batching.kernel import kernel
from btjax.evidence.links import link_fields
from btjax.graphs.incidence import Graph
from btjax.graphs.laplacian import Laplacian
from btjax.hodge.gram import cyclic_gram
from btjax.numerics import AnyArray, divide, matmul

CLEAR_GAPS = np.array([0, 1.5, 2.5, 4])


class LinkSums(NamedTuple):
    """Of the six `link_fields`, and then of the residuals."""

    gram: Float[AnyArray, "*prompts 7 7"]  # The products of their cyclic parts.
    along_gaps: Float[AnyArray, "*prompts 7"]  # Their products with the fitted gaps.
    absorbed: Float[AnyArray, "*prompts"]  # What noise adds to the gaps' own sum of squares.
    # Where the other pairs imply a gap beyond each of `CLEAR_GAPS`: the votes against it, and all.
    upsets: Float[AnyArray, "*prompts 4 2"]


@kernel("Checking the link", pairs="gaps weights surplus counts")
def link_sums(
    graph: Graph,
    gaps: Float[Array, " m"],
    weights: Float[Array, " m"],
    surplus: Float[Array, " m"],
    counts: Float[Array, "m 2"],
) -> LinkSums:
    """Pairs of weight 0 are left out."""
    laplacian, residuals = Laplacian.of(graph, weights), divide(surplus, weights)
    green, fields = laplacian.green(), jnp.column_stack([link_fields(gaps), residuals])
    leverage = laplacian.leverage(green)
    others = gaps - residuals * leverage / jnp.maximum(1 - leverage, 0.1)
    votes = jnp.stack([jnp.where(others > 0, counts[:, 1], counts[:, 0]), counts.sum(axis=1)], 1)
    clear = (jnp.abs(others) >= CLEAR_GAPS[:, None]) & (weights > 0)
    sums = matmul(weights * gaps, fields), leverage.sum(), matmul(clear.astype(votes.dtype), votes)
    return LinkSums(cyclic_gram(laplacian, fields, green), *sums)
