"""Why a tree certifies nothing: its missing pairs can go either way."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from btjax import limits
from btjax.graphs.connectivity import touched
from btjax.graphs.incidence import Incidence, complete_edges, incidence
from btjax.hodge.field import as_field
from btjax.hodge.potential import potential
from btjax.numerics import as_scalar
from btjax.tensors import takes_tensors


class Completions(eqx.Module):
    """Two fields on all pairs, which agree with each other wherever a pair was observed.

    Attributes:
        incidence: The pairs `i < j` in row-major order. Those of a response that was never
            compared are padding.
        scalar: A completion that a scalar reward represents.
        cyclic: One that none does. It is NaN if no pair is missing, as with two responses.
    """

    incidence: Float[Array, "n pairs"]
    scalar: Float[Array, " pairs"]
    cyclic: Float[Array, " pairs"]


@takes_tensors
@jax.jit
def completions(
    B: Incidence,
    logits: Float[ArrayLike, " m"],
    weights: Float[ArrayLike, " m"] | None = None,
    *,
    circulation: Float[ArrayLike, ""] = 1.0,
) -> Completions:
    """Completes a field on a tree in two ways: to a scalar field, and to a cyclic one.

    The first fills the missing pairs from the potential. The second then adds `circulation` to
    one of them. Any graph may be given, but observed pairs keep their logits, so a field that
    already circulates does so in both.

    Examples:
        >>> import btjax
        >>> both = btjax.completions(btjax.incidence([(0, 1), (1, 2)], 3), [1.0, 1.0])
        >>> print(both.scalar, both.cyclic)
        [1. 2. 1.] [1. 3. 1.]
    """
    field = as_field(B, logits, weights)
    graph, dtype = field.graph, field.logits.dtype
    graph.require_at_most(limits.MAX_ALL_PAIRS, "completions")
    pairs = complete_edges(graph.n)
    i, j = pairs.T

    present = touched(graph, field.observed)
    real = present[i] & present[j]
    missing = real & (graph.matrix(field.weights, field.weights)[i, j] == 0)
    rewards = potential(graph, field.logits, field.weights)
    scalar = jnp.where(missing, rewards[i] - rewards[j], field.as_matrix(field.logits)[i, j])

    first = missing & (jnp.cumsum(missing) == 1)
    cyclic = jnp.where(first, scalar + as_scalar(circulation, dtype), scalar)
    return Completions(
        incidence=jnp.where(
            real[None, :] & field.valid, incidence(pairs, graph.n).astype(dtype), 0
        ),
        scalar=field.or_nan(scalar),
        cyclic=jnp.where(missing.any() & field.valid, cyclic, jnp.nan),
    )
