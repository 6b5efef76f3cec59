"""What a graph's shape says before any vote is read: components, bridges and cycles."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, DTypeLike, Float, Int

from btjax.graphs import bitsets, bridges
from btjax.graphs.connectivity import SHORT, components, touched
from btjax.graphs.forest import Forest, breadth_first, chords, fold_cycles
from btjax.graphs.incidence import Graph
from btjax.numerics import count, divide


class Topology(NamedTuple):
    """The shape of some of a graph's edges. Under `jit`, what is not used is not computed."""

    graph: Graph  # The whole graph.
    edges: Bool[Array, " m"]  # Those that count.
    component: Int[Array, " n"]  # The smallest index in each response's component.
    on_cycle: Bool[Array, " m"]  # The other edges are bridges, which nothing can test.

    @classmethod
    def of(
        cls, graph: Graph, edges: Bool[Array, " m"], known: Int[Array, " n"] | None = None
    ) -> "Topology":
        """Finds the bridges, and the components unless they are `known`."""
        component = components(graph, edges) if known is None else known
        # Bit sets take n³ steps, which beyond one short word only a dense graph repays.
        if graph.n <= bitsets.WORD or (bitsets.holds(graph) and graph.n**2 <= 10 * len(edges)):
            return cls(graph, edges, component, bitsets.on_a_cycle(graph, edges))
        if graph.n > SHORT:
            return cls(graph, edges, component, bridges.on_a_cycle(graph, edges))

        def mark(on_cycle: Array, _: Array, edge: Array, sign: Array) -> Array:
            return on_cycle.at[edge].max(sign != 0)

        forest = breadth_first(graph, edges, _firsts(component))
        on_cycle = fold_cycles(graph, chords(forest, edges), forest, mark, jnp.zeros_like(edges))
        return cls(graph, edges, component, on_cycle)

    @property
    def components(self) -> Int[Array, ""]:
        """How many components have an edge."""
        return count(_firsts(self.component) & touched(self.graph, self.edges))

    @property
    def cycles(self) -> Int[Array, ""]:
        """The number of independent cycles, `m − n + components`."""
        return count(self.edges) - count(~_firsts(self.component))

    def coverage(self, dtype: DTypeLike) -> Float[Array, ""]:
        """The share of the edges that lie on a cycle."""
        return divide(count(self.on_cycle).astype(dtype), count(self.edges).astype(dtype))

    def spanning_forest(self, roots: Bool[Array, " n"] | None = None) -> Forest:
        """Breadth first, by default from the first response of each component."""
        roots = _firsts(self.component) if roots is None else roots
        return breadth_first(self.graph, self.edges, roots)


def _firsts(component: Int[Array, " n"]) -> Bool[Array, " n"]:
    return component == jnp.arange(len(component), dtype=jnp.int32)
