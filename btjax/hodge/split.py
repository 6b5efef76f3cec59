"""The Hodge split of a logit field (Jiang, Lim, Yao and Ye, 2011)."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from btjax import limits
from btjax.errors import InputError
from btjax.graphs.forest import chords
from btjax.graphs.incidence import Incidence
from btjax.graphs.topology import Topology
from btjax.hodge.field import Field, as_field
from btjax.numerics import divide, matmul
from btjax.tensors import takes_tensors
from btjax.vmap_rules import batch_max


class Decomposition(eqx.Module):
    """`logits = gradient + curl + harmonic`. All three are 0 on edges that were not observed.

    Attributes:
        potential: The least-squares rewards, centred in each component.
        gradient: The part that they explain, `Bᵀ potential`.
        curl: The part that goes round triangles, and round the loops between parallel edges.
        harmonic: The part that goes round longer holes, and that no triangle reveals.
    """

    potential: Float[Array, " n"]
    gradient: Float[Array, " m"]
    curl: Float[Array, " m"]
    harmonic: Float[Array, " m"]


@takes_tensors
@jax.jit
def decompose(
    B: Incidence, logits: Float[ArrayLike, " m"], weights: Float[ArrayLike, " m"] | None = None
) -> Decomposition:
    """Splits a field into three parts that are orthogonal under the weights.

    Finding the holes takes `O(m³)` time, unless triangles plainly fill the graph. `potential` and
    `cyclic_energy` do not need them.

    Examples:
        >>> import btjax
        >>> square = btjax.incidence([(0, 1), (1, 2), (2, 3), (3, 0)], 4)
        >>> print(btjax.decompose(square, [4.0, 0.0, 0.0, 0.0]).harmonic.round(3))
        [1. 1. 1. 1.]
    """
    field = as_field(B, logits, weights)
    if len(field.logits) > (most := limits.MAX_DECOMPOSED_EDGES):
        raise InputError(f"decompose takes at most {most:,} edges. Use potential instead.")
    field.graph.require_at_most(limits.MAX_ALL_PAIRS, "decompose")
    rewards, residual = field.project()
    # Holding a field at zero on a spanning forest rules out the gradients.
    free = chords(Topology.of(field.graph, field.observed).spanning_forest(), field.observed)
    filled = ~batch_max(_unfilled(field, free))
    # The projector has a `cond` to itself, which a batch that shares the graph takes only once.
    none = jnp.zeros((len(free), len(free)), residual.dtype)
    projector = jax.lax.cond(filled, lambda: none, lambda: _harmonic_projector(field, free))
    harmonic = jax.lax.cond(
        filled, lambda: jnp.zeros_like(residual), lambda: matmul(projector, residual)
    )
    parts = Decomposition(rewards, field.logits - residual, residual - harmonic, harmonic)
    return jax.tree.map(field.or_nan, parts)


def _unfilled(field: Field, free: Bool[Array, " m"]) -> Bool[Array, ""]:
    """Whether there may be a hole.

    A curl-free field that is zero on two sides of a triangle is zero on the third. If that spreads
    from the forest to every edge, all such fields are gradients.
    """

    def pairs(edges: Array) -> Array:
        return field.graph.matrix(edges.astype(jnp.float32), edges.astype(jnp.float32)) > 0

    def spread(state: tuple[Array, Array]) -> tuple[Array, Array]:
        zero = state[0].astype(jnp.float32)
        new = state[0] | adjacent & (matmul(zero, zero) > 0)
        return new, batch_max(jnp.any(new != state[0]) & jnp.any(new != adjacent))

    adjacent = pairs(field.observed)
    start = pairs(field.observed & ~free), jnp.array(True)
    return jnp.any(jax.lax.while_loop(lambda state: state[1], spread, start)[0] != adjacent)


def _harmonic_projector(field: Field, free: Bool[Array, " m"]) -> Float[Array, "m m"]:
    """The matrix that takes a field to its harmonic part."""
    # Less its gradient part, a curl-free field is harmonic.
    curl_free, is_hole = _holes(field, free)
    basis = jax.vmap(lambda x: replace(field, given=x, finite=True).residual())(curl_free)
    weighted = basis * field.weights[None, :]
    gram = matmul(weighted, basis.T) + jnp.diag((~is_hole).astype(basis.dtype))
    return matmul(basis.T, jnp.linalg.solve(gram, weighted))


def _holes(field: Field, free: Bool[Array, " m"]) -> tuple[Float[Array, "m m"], Bool[Array, " m"]]:
    """One curl-free field for each hole, as the marked rows of a matrix that is otherwise zero.

    They depend on the graph alone, so no derivative passes through the eigenvectors.
    """
    graph, observed = field.graph, field.observed
    ones = observed.astype(field.weights.dtype)
    multiplicity = graph.matrix(ones, ones)
    adjacent = jnp.minimum(multiplicity, 1)
    triangles_on = matmul(adjacent, adjacent)

    def curl_energy(x: Array) -> Array:
        held, x = jnp.where(free, 0, x), jnp.where(free, x, 0)
        X = divide(graph.matrix(x, -x), multiplicity)
        round_loops = jnp.sum(jnp.where(observed, x - graph.entries(X), 0) ** 2)
        # Σ (X_ij + X_jk + X_ki)² over the triangles, multiplied out so that none is listed.
        round_triangles = jnp.sum(triangles_on * X**2 / 2 + adjacent * matmul(X, X))
        return round_triangles + round_loops + jnp.sum(held**2)

    values, vectors = jnp.linalg.eigh(jax.hessian(curl_energy)(jnp.zeros_like(ones)))
    is_hole = values < 32 * jnp.finfo(ones.dtype).eps * jnp.max(values, initial=0)
    return jnp.where(is_hole[:, None] & free[None, :], vectors.T, 0), is_hole
