"""Inner products between the cyclic parts of several fields on one graph."""

import jax
from jaxtyping import Array, Float

from btjax.graphs.laplacian import Laplacian
from btjax.numerics import matmul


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
