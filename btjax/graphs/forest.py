"""Spanning forests of shortest paths, and the fundamental cycles that their chords close."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from btjax.graphs.incidence import Graph
from btjax.vmap_rules import batch_max


class Forest(NamedTuple):
    """Each response's step towards its root. A root is its own parent, over edge `m`."""

    parent: Int[Array, " n"]
    edge: Int[Array, " n"]
    depth: Int[Array, " n"]


def best_in_component(score: Float[Array, " n"], component: Int[Array, " n"]) -> Bool[Array, " n"]:
    """Marks the first response with the highest score in each component."""
    n = len(score)
    index = jnp.arange(n, dtype=jnp.int32)
    best = score >= jax.ops.segment_max(score, component, n)[component]
    return index == jax.ops.segment_min(jnp.where(best, index, n), component, n)[component]


def shortest_paths(graph: Graph, lengths: Float[Array, " m"], roots: Bool[Array, " n"]) -> Forest:
    """The forest of shortest paths to the roots, by Bellman–Ford. Infinite edges are absent.

    Ties go to the earlier edge, so neither padding nor orientation changes the forest.
    """
    n, m = graph.n, len(lengths)
    source = jnp.concatenate([graph.head, graph.tail])
    target = jnp.concatenate([graph.tail, graph.head])
    arc_length = jnp.tile(lengths, 2)
    arc_edge = jnp.tile(jnp.arange(m, dtype=jnp.int32), 2)
    index = jnp.arange(n, dtype=jnp.int32)
    ends = jnp.append(graph.head + graph.tail, jnp.int32(0))

    def relax(state: tuple[Array, Forest, Array]) -> tuple[Array, Forest, Array]:
        distance, forest, _ = state
        offer = distance[source] + arc_length
        best = jax.ops.segment_min(offer, target, n)
        via = jax.ops.segment_min(jnp.where(offer == best[target], arc_edge, m), target, n)
        closer = best < distance  # Strictly, or rounding could close a loop of parents.
        edge = jnp.where(closer, via, forest.edge)
        parent = jnp.where(edge < m, ends[edge] - index, index)
        depth = jnp.where(edge < m, forest.depth[parent] + 1, 0)
        moved = jnp.any(closer | (depth != forest.depth))
        return jnp.where(closer, best, distance), Forest(parent, edge, depth), moved

    distance = jnp.where(roots, 0, jnp.inf).astype(lengths.dtype)
    start = Forest(index, jnp.full_like(index, m), jnp.zeros_like(index))
    return jax.lax.while_loop(lambda state: state[2], relax, (distance, start, jnp.array(True)))[1]


def breadth_first(graph: Graph, edges: Bool[Array, " m"], roots: Bool[Array, " n"]) -> Forest:
    """The forest with the fewest steps to the roots."""
    return shortest_paths(graph, jnp.where(edges, jnp.float32(1), jnp.inf), roots)


def chords(forest: Forest, edges: Bool[Array, " m"]) -> Bool[Array, " m"]:
    """The selected edges that the forest does not use. Each closes one cycle."""
    return edges.at[forest.edge].set(False, mode="drop")


Carry = TypeVar("Carry")


class Cycles(NamedTuple):
    """Column `e` lists the cycle that edge `e` closes in a forest, starting with `e` itself.

    `sign` is the cycle's direction along each listed edge. It is 0 past the cycle's `length`,
    which is 0 for an edge that closes none.
    """

    edge: Int[Array, "n m"]
    sign: Int[Array, "n m"]
    length: Int[Array, " m"]


def fold_cycles(
    graph: Graph,
    closes: Bool[Array, " m"],
    forest: Forest,
    visit: Callable[[Carry, Array, Int[Array, " m"], Int[Array, " m"]], Carry],
    carry: Carry,
) -> Carry:
    """Goes round the cycles of the selected chords, all at once and in `O(m)` memory.

    `visit(carry, step, edge, sign)` sees each cycle's next edge and its direction along it, which
    is 0 once the cycle is complete. The chord comes first; then its two ends climb until they meet.
    """
    if len(closes) == 0:
        return carry

    def climb(state: tuple[Array, Array, Array, Carry]) -> tuple[Array, Array, Array, Carry]:
        step, head, tail, carry = state
        apart = head != tail
        from_tail = forest.depth[tail] >= forest.depth[head]
        lower = jnp.where(from_tail, tail, head)
        edge = jnp.where(apart, forest.edge[lower], 0)
        # The cycle goes up the path from the chord's tail, and down the path to its head.
        sign = jnp.where((graph.head[edge] == lower) == from_tail, jnp.int8(1), jnp.int8(-1))
        head = jnp.where(apart & ~from_tail, forest.parent[lower], head)
        tail = jnp.where(apart & from_tail, forest.parent[lower], tail)
        return step + 1, head, tail, visit(carry, step, edge, jnp.where(apart, sign, 0))

    itself = jnp.arange(len(closes), dtype=jnp.int32)
    carry = visit(carry, jnp.uint32(0), itself, closes.astype(jnp.int8))
    state = (jnp.uint32(1), graph.head, jnp.where(closes, graph.tail, graph.head), carry)
    return jax.lax.while_loop(lambda s: batch_max(jnp.any(s[1] != s[2])), climb, state)[3]


def fundamental_cycles(graph: Graph, edges: Bool[Array, " m"], forest: Forest) -> Cycles:
    """Lists the cycle of every chord, in `O(nm)` memory."""

    def record(cycles: Cycles, step: Array, edge: Array, sign: Array) -> Cycles:
        length = cycles.length + jnp.abs(sign).astype(jnp.int32)
        return Cycles(cycles.edge.at[step].set(edge), cycles.sign.at[step].set(sign), length)

    zeros = jnp.zeros((graph.n, len(edges)), jnp.int32)
    empty = Cycles(zeros, zeros.astype(jnp.int8), zeros[0])
    return fold_cycles(graph, chords(forest, edges), forest, record, empty)
