"""The two statistics of misfit: Pearson's X², and a fourth power that sees long-range patterns."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from btjax.graphs.incidence import Graph
from btjax.numerics import AnyArray, divide, matmul, root

_SMALL = 16  # Up to this many responses, the tables run side by side in SIMD lanes.


def pearson(
    residual: Float[AnyArray, "m *tables"], variance: Float[AnyArray, " m"]
) -> Float[AnyArray, "*tables"]:
    """`Σ (y − kp)² / kp(1 − p)` of each table. A pair that cannot vary adds nothing."""
    precision = divide(1.0, variance).reshape(len(variance), *[1] * (residual.ndim - 1))
    return (precision * residual * residual).sum(axis=0)  # A lopsided pair's square underflows.


def fourth_power(
    graph: Graph, residual: Float[Array, "m tables"], votes: Int[Array, " m"]
) -> Float[Array, " tables"]:
    """`sqrt(tr R⁴)` of each table, where the skew-symmetric `R` holds each `(y − kp) / √k`.

    X² divides by `p(1 − p)`, and so spends its power on upsets. This does not, and it weighs the
    largest singular values of `R`, which are the strongest games of rock, paper, scissors.
    """
    scaled = residual * root(divide(1.0, votes.astype(residual.dtype)))[:, None]
    if graph.n <= _SMALL:
        R = graph.matrix(scaled, -scaled)

        def add_row(sums: Array, row: Array) -> tuple[Array, None]:
            return sums + sum(row[None, k] * R[k] for k in range(graph.n)) ** 2, None

        return root(jax.lax.scan(add_row, jnp.zeros_like(R[0]), R)[0].sum(axis=0))

    def of_table(scaled: Float[Array, " m"]) -> Float[Array, ""]:
        R = graph.matrix(scaled, -scaled)
        return root(jnp.sum(matmul(R, R) ** 2))

    return jax.lax.map(of_table, scaled.T)
