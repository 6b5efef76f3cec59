"""From rewards to logits and back, and what is left over."""

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from btjax.graphs.incidence import Incidence, as_graph, signed_sums
from btjax.graphs.laplacian import Laplacian
from btjax.hodge.field import as_field
from btjax.numerics import as_float, matmul
from btjax.tensors import takes_tensors
from btjax.vmap_rules import batch_sharing

_MOST_MULTIPLIED = 64  # Up to this many responses, a product with a shared `B` beats indexing.


@takes_tensors
@jax.jit
def edge_logits(B: Incidence, rewards: Float[ArrayLike, " n"]) -> Float[Array, " m"]:
    """The logit field of a scalar reward, `ℓ = Bᵀr`.

    Examples:
        >>> import btjax
        >>> print(btjax.edge_logits(btjax.incidence([(0, 1), (0, 2)], 3), [2.0, 1.0, 0.0]))
        [1. 2.]
    """
    graph = as_graph(B)
    (rewards,) = as_float(rewards)
    chex.assert_shape(rewards, (graph.n,))

    def gathered() -> Array:
        gaps = jnp.where(graph.real, graph.difference(rewards), 0)
        return jnp.where(graph.valid, gaps, jnp.nan)

    if graph.n > _MOST_MULTIPLIED:
        return gathered()
    dense = jnp.where(graph.valid, graph.difference(jnp.eye(graph.n, dtype=rewards.dtype)), jnp.nan)
    repaid = batch_sharing(graph, rewards) > graph.n
    return jax.lax.cond(repaid, lambda: _multiplied(rewards, dense.T), gathered)


@jax.custom_jvp
def _multiplied(rewards: Float[Array, " n"], B: Float[Array, "n m"]) -> Float[Array, " m"]:
    return signed_sums(rewards, B)


@_multiplied.defjvp
def _(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    """A slope on padding need not be finite, so it is masked in both directions."""
    signs = jnp.nan_to_num(primals[1])
    change = matmul(jnp.where(signs.any(axis=1), tangents[0], 0), signs)
    return _multiplied(*primals), jnp.where(signs.any(axis=0), change, 0)


@takes_tensors
@jax.jit
def potential(
    B: Incidence, logits: Float[ArrayLike, " m"], weights: Float[ArrayLike, " m"] | None = None
) -> Float[Array, " n"]:
    """The rewards `r` that minimise `Σ w (ℓ − Bᵀr)²`, centred in each component.

    An edge of weight 0 is not observed, and its logit may be anything. A negative weight, or a
    logit that is observed and not finite, makes the result NaN.

    Examples:
        >>> import btjax
        >>> print(btjax.potential(btjax.incidence([(0, 1), (1, 2)], 3), [1.0, 1.0]))
        [ 1.  0. -1.]
    """
    field = as_field(B, logits, weights)
    return field.or_nan(field.project()[0])


@takes_tensors
@jax.jit
def cyclic_energy(
    B: Incidence, logits: Float[ArrayLike, " m"], weights: Float[ArrayLike, " m"] | None = None
) -> Float[Array, ""]:
    """The part of the field that no scalar reward explains, `Q = Σ w (ℓ − Bᵀr)²`.

    It equals `Ωᵀ(ZᵀW⁻¹Z)⁻¹Ω` in every cycle basis.

    Examples:
        >>> import btjax
        >>> B = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3)
        >>> print(btjax.cyclic_energy(B, [1.0, 1.0, 1.0]))
        3.0
    """
    field = as_field(B, logits, weights)
    return field.or_nan(_energy(field.logits, field.weights, field.residual()))


@jax.custom_jvp
def _energy(logits: Array, weights: Array, residual: Array) -> Float[Array, ""]:
    return jnp.sum(weights * residual**2)


@_energy.defjvp
def _(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    by_logit, by_weight = energy_slopes(*primals[1:])
    return _energy(*primals), jnp.sum(by_logit * tangents[0] + by_weight * tangents[1])


def energy_slopes(
    weights: Float[Array, " m"], residual: Float[Array, " m"]
) -> tuple[Float[Array, " m"], Float[Array, " m"]]:
    """`∂Q/∂ℓ` and `∂Q/∂w`. The potential minimises `Q`, so to first order it need not move."""
    return 2 * weights * residual, residual**2


def cyclic_parts(
    laplacian: Laplacian, fields: Float[Array, "m k"], green: Float[Array, "n n"] | None = None
) -> Float[Array, "m k"]:
    """What no rewards explain of each field. The Laplacian's `green` saves the solves."""
    sources = laplacian.graph.divergence(laplacian.weights[:, None] * fields)
    solve = jax.vmap(laplacian.solve, 1, 1) if green is None else lambda b: matmul(green.T, b)
    return fields - laplacian.graph.difference(solve(sources))


def cyclic_gram(
    laplacian: Laplacian, fields: Float[Array, "m k"], green: Float[Array, "n n"] | None = None
) -> Float[Array, "k k"]:
    """`ρᵀWρ` of their cyclic parts `ρ`. Its diagonal holds their cyclic energies."""
    parts = cyclic_parts(laplacian, fields, green)
    return matmul(parts.T, laplacian.weights[:, None] * parts)
