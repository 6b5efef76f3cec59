"""The scalar rivals, on one prompt, of a model that judges pairs."""

from typing import NamedTuple

from jaxtyping import Array, Float

from btjax.batching.kernel import kernel
from btjax.graphs.incidence import Graph
from btjax.hodge.field import as_field
from btjax.learning.best_scalar import BestScalar, best_scalar
from btjax.models.bradley_terry import as_votes
from btjax.numerics import AnyArray


class Rivals(NamedTuple):
    """The best scalar reward; and the model's cyclic part, without which it is one too."""

    best: BestScalar
    cyclic: Float[AnyArray, " m"]


@kernel("Comparing", pairs="counts logits scatter cyclic")
def rivals(
    graph: Graph,
    counts: Float[Array, "m 2"],
    logits: Float[Array, " m"],
    scatter: Float[Array, " m"],
) -> Rivals:
    """`scatter` is the variance of the wins."""
    cyclic = as_field(graph, logits, counts.sum(axis=1)).residual()
    return Rivals(best_scalar(as_votes(graph, *counts.T), scatter), cyclic)
