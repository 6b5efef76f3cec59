"""Triangle witnesses: the smallest obstructions."""

import functools

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from btjax import limits
from btjax.graphs.incidence import Incidence, complete_edges
from btjax.hodge.field import as_field
from btjax.tensors import takes_tensors


class Triangles(eqx.Module):
    """Observed triangles, the largest circulation first.

    Attributes:
        responses: `(i, j, k)`, in the direction of the circulation. Rows of `(0, 0, 0)` pad it.
        circulation: `ℓ(i, j) + ℓ(j, k) + ℓ(k, i)`, never negative, and 0 on padding.
    """

    responses: Int[Array, "size 3"]
    circulation: Float[Array, " size"]


@takes_tensors
@functools.partial(jax.jit, static_argnames="size")
def triangles(
    B: Incidence,
    logits: Float[ArrayLike, " m"],
    weights: Float[ArrayLike, " m"] | None = None,
    *,
    size: int = 1,
) -> Triangles:
    """The `size` triangles round which the field circulates most. Takes `O(n³)` memory.

    Parallel edges count as one, with their weighted mean. A field can pass on every triangle and
    still circulate round a longer hole, so only `certify` can accept it.

    Examples:
        >>> import btjax
        >>> B = btjax.incidence([(0, 1), (1, 2), (0, 2), (2, 3)], 4)
        >>> worst = btjax.triangles(B, [1.0, 1.0, 5.0, 1.0])
        >>> print(worst.responses, worst.circulation)
        [[0 2 1]] [3.]
    """
    field = as_field(B, logits, weights)
    field.graph.require_at_most(limits.MAX_ALL_PAIRS, "triangles")
    n, X = field.graph.n, field.as_matrix(field.logits)
    mass = field.graph.matrix(field.weights, field.weights)

    # A row for each pair `i < j`, and a column for each third response.
    pairs = jnp.asarray(complete_edges(max(n, 2)))
    (i, j), k = pairs.T, jnp.arange(n, dtype=jnp.int32)
    closed = (j[:, None] < k[None]) & (mass[i, j, None] > 0) & (mass[j] > 0) & (mass[i] > 0)
    circulation = (X[i, j, None] + X[j] - X[i]).ravel()
    score = jnp.where(closed.ravel(), jnp.abs(jax.lax.stop_gradient(circulation)), -1)
    score, where = _top(score, size)

    circulation, responses = circulation[where], jnp.column_stack([pairs[where // n], where % n])
    responses = jnp.where(circulation[:, None] < 0, responses[:, [0, 2, 1]], responses)
    found = (score >= 0) & field.valid
    circulation = jnp.where(found, jnp.abs(circulation), 0)
    return Triangles(jnp.where(found[:, None], responses, 0), field.or_nan(circulation))


def _top(score: Float[Array, " k"], size: int) -> tuple[Array, Array]:
    """`top_k`, padded with −1. In float64 that sorts everything, which one value does not need."""
    if size != 1:
        return jax.lax.top_k(jnp.pad(score, (0, size), constant_values=-1), size)
    best, index = score.max(keepdims=True), jnp.arange(len(score), dtype=jnp.int32)
    return best, jnp.where(score == best, index, len(score)).min(keepdims=True)
