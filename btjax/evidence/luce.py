"""The exact test of Luce's model, on a graph whose edges lead from responses to their sets.

The model holds when the log-probabilities of the cells have no obstruction on that graph. Given
how often each set was shown and each response chosen, a table of choices `y` then has probability
proportional to `1 / Π y!`, whatever the rewards are.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from btjax import limits
from btjax.evidence.effect import Exposure
from btjax.evidence.null_law import NullLaw, condition
from btjax.graphs.incidence import Graph
from btjax.models.bradley_terry import as_votes
from btjax.numerics import divide, matmul, root

_SIDE_BY_SIDE = 2**12  # Up to this many responses times nodes, all tables are handled at once.


def condition_choices(graph: Graph, chosen: Float[Array, " m"]) -> NullLaw:
    """That law, as the limit of `Π C(k, y)` for very many votes `k` on every cell.

    The tilt is constant for any but huge counts, and so changes nothing there but the fit's start.
    For those it takes out the term `y² / 2k` by which the two laws differ.

    For θ, a choice's squared error is half the sum of its cells'. A set of two is then a pair.
    """
    others = limits.MAX_VOTES - chosen
    tilt = 2 * math.log(limits.MAX_VOTES) - jnp.log(others)
    law = condition(as_votes(graph, chosen, others), tilt)
    shown = jnp.where(law.cast > 0, by_set(graph, chosen)[graph.tail], 0)
    law, p = law._replace(cast=shown, scale=divide(2.0, shown)), divide(fitted_choices(law), shown)
    absorbed = law.absorption(shown)
    towards = absorbed.times(p[:, None], functools.partial(within_sets, graph, graph.n))[:, 0]
    return law._replace(own=law.scale * (1 - 2 * p) + absorbed.diagonal() - 2 * towards)


def within_sets(
    graph: Graph, width: int, inverse: Float[Array, "n n"], errors: Float[Array, "m voters"]
) -> Float[Array, "m voters"]:
    """How a set's errors move the fit of its own cells. The first `width` nodes are responses."""
    across, among = graph.entries(inverse)[:, None], inverse[:width, :width]
    sums, reached = (by_set(graph, x)[graph.tail] for x in (errors, across * errors))

    def of_responses(errors: Float[Array, " m"]) -> Float[Array, " m"]:
        cells = jnp.zeros_like(inverse[:width]).at[graph.head, graph.tail].add(errors)
        return matmul(among, cells)[graph.head, graph.tail]

    of_sets = (inverse.diagonal()[graph.tail, None] - across) * sums - reached
    return jax.vmap(of_responses, 1, 1)(errors) + of_sets


def by_set(graph: Graph, values: Float[Array, "m *rest"]) -> Float[Array, "n *rest"]:
    """Their sum over each set's cells."""
    return jax.ops.segment_sum(values, graph.tail, graph.n)


def fitted_choices(law: NullLaw) -> Float[Array, " m"]:
    """`Np`: how often each free cell is expected to be chosen."""
    return law.nearest.astype(law.remainder.dtype) + law.remainder


def exposure_of_sets(law: NullLaw) -> Exposure:
    """A set counts as one pair, which its cells share."""
    cells = by_set(law.graph, (law.cast > 0).astype(law.cast.dtype))[law.graph.tail]
    return Exposure.of(law.graph, law.cast, divide(1.0, cells))


class Context(NamedTuple):
    """How much more often each response is chosen than its reward says, beside each other one.

    Entry `(i, j)` of its matrix sums the residuals of `i` over the sets that offer `j`, and divides
    by the root of their number of choices. A decoy is a column, similar responses are a symmetric
    block, and a cycle is skew. On sets of two, it is the matrix `R` of `fourth_power`.
    """

    graph: Graph
    offered: Float[Array, "width n"]  # 1 where a response is in a set.
    scale: Float[Array, "width width"]

    @classmethod
    def of(cls, law: NullLaw, width: int) -> "Context":
        """The responses are among the first `width` nodes."""
        graph, dtype = law.graph, law.variance.dtype
        empty = jnp.zeros((min(width, graph.n), graph.n), dtype)
        offered = empty.at[graph.head, graph.tail].add(graph.real.astype(dtype))
        shown = jnp.where(law.free, by_set(graph, law.wins.astype(dtype))[graph.tail], 0)
        together = matmul(empty.at[graph.head, graph.tail].add(shown), offered.T)
        scale = root(divide(1.0, together)) * (1 - jnp.eye(len(offered), dtype=dtype))
        return cls(graph, offered, scale)

    def spread_out(self, cells: Float[Array, " m"]) -> Float[Array, "width n"]:
        """As a matrix of responses × sets."""
        return jnp.zeros_like(self.offered).at[self.graph.head, self.graph.tail].add(cells)

    def matrix(self, residual: Float[Array, " m"]) -> Float[Array, "width width"]:
        """That of one table."""
        return self.scale * matmul(self.spread_out(residual), self.offered.T)

    def fourth_power(self, residual: Float[Array, "m tables"]) -> Float[Array, " tables"]:
        """`sqrt(tr (MMᵀ)²)` of each table's matrix `M`. It needs no set to be shown twice."""

        def of_table(residual: Float[Array, " m"]) -> Float[Array, ""]:
            M = self.matrix(residual)
            return root(jnp.sum(matmul(M, M.T) ** 2))

        if self.offered.size <= _SIDE_BY_SIDE:
            return jax.vmap(of_table)(residual.T)
        return jax.lax.map(of_table, residual.T)
