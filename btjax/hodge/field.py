"""A weighted logit field on a graph, cleaned once for all the functions that read it."""

import chex
import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from btjax.graphs.incidence import Graph, Incidence, as_graph, observed_edges
from btjax.graphs.laplacian import Laplacian
from btjax.numerics import as_float, divide


class Field(eqx.Module):
    """Logits and weights that are finite, and zero wherever nothing was observed.

    Invalid input becomes the empty field, so that it cannot hold up or spoil a batch.
    """

    graph: Graph
    logits: Float[Array, " m"]
    weights: Float[Array, " m"]
    observed: Bool[Array, " m"]
    valid: Bool[Array, ""]

    def potential(self, component: Int[Array, " n"] | None = None) -> Float[Array, " n"]:
        """A least-squares potential, not centred. Known components save work on a large graph."""
        divergence = self.graph.divergence(self.weights * self.logits)
        return Laplacian.of(self.graph, self.weights, component).solve(divergence)

    def residual(self, component: Int[Array, " n"] | None = None) -> Float[Array, " m"]:
        """`ρ = ℓ − Bᵀr`."""
        gradient = self.graph.difference(self.potential(component))
        return jnp.where(self.observed, self.logits - gradient, 0)

    def as_matrix(self, values: Float[Array, " m"]) -> Float[Array, "n n"]:
        """Values on the edges as a skew matrix, where parallel edges have their weighted mean."""
        flow, weights = self.weights * values, self.weights
        return divide(self.graph.matrix(flow, -flow), self.graph.matrix(weights, weights))

    def or_nan(self, result: Float[Array, "..."]) -> Float[Array, "..."]:
        """The result, or NaN if the input was invalid."""
        return jnp.where(self.valid, result, jnp.nan)


def as_field(
    B: Incidence, logits: Float[ArrayLike, " m"], weights: Float[ArrayLike, " m"] | None
) -> Field:
    """Checks and masks the arguments of a public function."""
    graph = as_graph(B)
    logits, weights = as_float(logits, graph.real if weights is None else weights)
    chex.assert_equal_shape([graph.head, logits, weights])
    observed = observed_edges(graph, weights)
    usable = jnp.isfinite(logits) & jnp.isfinite(weights) & (weights > 0)
    valid = jnp.all(usable | ~observed) & graph.valid
    observed &= valid
    logits, weights = jnp.where(observed, logits, 0), jnp.where(observed, weights, 0)
    return Field(graph, logits, weights, observed, valid)
