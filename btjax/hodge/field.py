"""A weighted logit field on a graph, cleaned once for all the functions that read it."""

import functools
from dataclasses import replace
from typing import Any

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero
from jaxtyping import Array, ArrayLike, Bool, Float

from btjax.graphs import bitsets
from btjax.graphs.connectivity import centre, labels
from btjax.graphs.incidence import Graph, Incidence, as_graph, observed_edges
from btjax.graphs.laplacian import MAX_DIRECT, Laplacian
from btjax.numerics import as_float, divide, matmul
from btjax.vmap_rules import batch_finite, batch_max, batch_sharing, value_batch_last

_ROUNDS = 4
_MOST_ENTRIES = 2**20  # Of the matrix that takes logits to their potential.
_FEWEST_SHARING = 16  # The matrix costs about as much as this many solves.
_State = tuple[Array, Array, Array]  # The potential, the residual, and whether they have settled.


class Field(eqx.Module):
    """Logits and weights that are finite, and zero wherever nothing was observed.

    An invalid graph or weight leaves no edge observed, and an invalid logit counts as 0, so that
    neither can hold up or spoil a batch. `weights` and `observed` do not depend on the logits:
    what follows from them is worked out once for a batch that shares them.
    """

    graph: Graph
    given: Float[Array, " m"]  # The logits before they are masked.
    weights: Float[Array, " m"]
    observed: Bool[Array, " m"]
    valid: Bool[Array, ""]
    finite: Bool[ArrayLike, ""] = False  # Whether `given` is known to be, in the whole batch.

    @property
    def logits(self) -> Float[Array, " m"]:
        return jnp.where(self.observed & jnp.isfinite(self.given), self.given, 0)

    def project(self) -> tuple[Float[Array, " n"], Float[Array, " m"]]:
        """The least-squares potential `r`, centred in each component, and `ρ = ℓ − Bᵀr`."""
        return _projected(self)

    def residual(self) -> Float[Array, " m"]:
        """`ρ` alone."""
        return self.project()[1]

    def as_matrix(self, values: Float[Array, " m"]) -> Float[Array, "n n"]:
        """Values on the edges as a skew matrix, where parallel edges have their weighted mean."""
        flow, weights = self.weights * values, self.weights
        return divide(self.graph.matrix(flow, -flow), self.graph.matrix(weights, weights))

    def or_nan(self, result: Float[Array, "..."]) -> Float[Array, "..."]:
        """The result, or NaN if the input was invalid."""
        return jnp.where(self.valid, result, jnp.nan)


@jax.custom_jvp
def _projected(field: Field) -> tuple[Array, Array]:
    return _by_matrix(field)


@functools.partial(_projected.defjvp, symbolic_zeros=True)
def _(primals: tuple[Field], tangents: tuple[Field]) -> tuple[Any, Any]:
    """A change on padding need not be finite. One in the weights is cheaper without the matrix."""
    field, (change,) = replace(primals[0], finite=False), tangents
    changes = dict(given=change.given, weights=change.weights)
    moving = {name: x for name, x in changes.items() if not isinstance(x, SymbolicZero)}
    method = _by_solves if "weights" in moving else _by_matrix
    values = {name: getattr(field, name) for name in moving}
    return jax.jvp(lambda x: method(replace(field, **x)), (values,), (moving,))


def _by_matrix(field: Field) -> tuple[Array, Array]:
    """A batch that shares its graph and weights takes one product with the matrix of the map.

    Where the matrix would not repay its making, or rounding could show in it, this is `_by_solves`.
    """
    graph, weights = field.graph, field.weights
    if graph.n > MAX_DIRECT or graph.n * len(weights) > _MOST_ENTRIES:
        return _by_solves(field)

    laplacian = Laplacian.of(graph, weights)
    inverse = laplacian.inverse(labels(graph, field.observed))
    matrix = weights[:, None] * graph.difference(inverse)
    matrix = 2 * matrix - matmul(matrix, graph.divergence(matrix))  # Newton–Schulz polishes it.
    growth = jnp.maximum(_largest(inverse.ravel()) * _largest(weights), 1 / laplacian.evenness)

    def multiplied() -> tuple[Array, Array]:
        rewards = jax.lax.cond(
            field.finite, lambda: matmul(field.given, matrix), lambda: matmul(field.logits, matrix)
        )
        return rewards, jnp.where(field.observed, field.logits - graph.difference(rewards), 0)

    accurate = growth * _eps(weights) ** (1 / 3) <= 1
    repaid = batch_sharing((graph, weights), field.given) >= _FEWEST_SHARING
    return jax.lax.cond(repaid & ~batch_max(~accurate), multiplied, lambda: _by_solves(field))


def _by_solves(field: Field) -> tuple[Array, Array]:
    solved = value_batch_last(_solved) if field.graph.n <= bitsets.WORD else _solved
    return solved(field.graph, field.logits, field.weights)


def _solved(
    graph: Graph, logits: Float[Array, "m *#batch"], weights: Float[Array, "m *#batch"]
) -> tuple[Float[Array, "n *batch"], Float[Array, "m *batch"]]:
    """`project`, by a solve for each field.

    Rounding on a heavy edge shows as an error on the light ones. Where that could matter, the
    residual is projected again until it settles, and both results are NaN if it does not.
    """
    observed, eps, size = weights > 0, _eps(weights), _largest(logits)
    component = labels(graph, observed)
    laplacian = Laplacian.of(graph, weights, component)

    def gradient(rewards: Array) -> Array:
        return jnp.where(observed, graph.difference(rewards), 0)

    def refine(state: _State) -> _State:
        rewards, residual, settled = state
        left = graph.precise_divergence(weights * residual)
        step = laplacian.solve(jnp.where(settled[None], 0, left))
        change = gradient(step)
        return rewards + step, residual - change, _largest(change) <= eps**0.5 * size

    def unless_settled(_: Array, state: _State) -> _State:
        return jax.lax.cond(batch_max(~state[2].all()), refine, lambda x: x, state)

    rewards = laplacian.solve(graph.divergence(weights * logits))
    harmless = eps ** (1 / 3) * _largest(rewards) <= laplacian.evenness * size

    def rough() -> tuple[Array, Array]:
        return rewards, logits - gradient(rewards)

    def refined() -> tuple[Array, Array]:
        *found, settled = jax.lax.fori_loop(0, _ROUNDS, unless_settled, (*rough(), harmless))
        return jax.tree.map(lambda x: jnp.where(settled[None], x, jnp.nan), tuple(found))

    found, residual = jax.lax.cond(batch_max(~harmless.all()), refined, rough)
    return centre(found, component), residual


def _eps(x: Float[Array, "..."]) -> float:
    return float(jnp.finfo(x.dtype).eps)


def _largest(x: Float[Array, "size *batch"]) -> Float[Array, "*batch"]:
    return jnp.max(jnp.abs(jax.lax.stop_gradient(x)), axis=0, initial=0)


def as_field(
    B: Incidence, logits: Float[ArrayLike, " m"], weights: Float[ArrayLike, " m"] | None
) -> Field:
    """Checks and masks the arguments of a public function."""
    graph = as_graph(B)
    logits, weights = as_float(logits, graph.real if weights is None else weights)
    chex.assert_equal_shape([graph.head, logits, weights])
    observed = observed_edges(graph, weights)
    weighted = jnp.all(jnp.isfinite(weights) & (weights > 0) | ~observed) & graph.valid
    observed &= weighted
    finite = batch_finite(logits)
    usable = jax.lax.cond(finite, lambda: True, lambda: jnp.all(jnp.isfinite(logits) | ~observed))
    weights = jnp.where(observed, weights, 0)
    return Field(graph, logits, weights, observed, weighted & usable, finite)
