"""The bridges of a large graph, in a number of rounds that grows with the logarithm of its size.

A search would take a round for every link of a chain or a ring.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, UInt32

from btjax.graphs.connectivity import components
from btjax.graphs.incidence import Graph


def on_a_cycle(graph: Graph, edges: Bool[Array, " m"]) -> Bool[Array, " m"]:
    """Which of the selected edges are not bridges.

    Each chord of a spanning forest gets 64 random bits. An edge of the forest cuts its tree in two,
    and is a bridge if no chord crosses the cut. The signed bits at the chords' ends on one side
    then cancel, which otherwise they do with a chance of 2⁻⁶⁴.
    """
    n, m = graph.n, len(edges)
    if m == 0:
        return edges
    forest = _spanning_forest(graph, edges)
    closes = edges & ~forest
    bits = jax.random.bits(jax.random.key(0, impl="threefry2x32"), (m, 2), jnp.uint32)
    bits = jnp.where(closes[:, None], bits, 0)
    at_ends = jnp.zeros((n, 2), jnp.uint32).at[graph.head].add(bits).at[graph.tail].add(-bits)

    (listed,) = jnp.nonzero(forest, size=n, fill_value=m)
    head, tail = (x.at[listed].get(mode="fill", fill_value=n) for x in (graph.head, graph.tail))
    crossed = _sum_on_one_side(head, tail, at_ends).any(axis=1)
    return closes.at[listed].set(crossed, mode="drop")


def _spanning_forest(graph: Graph, edges: Bool[Array, " m"]) -> Bool[Array, " m"]:
    """Borůvka's: in each round, every tree takes the first edge that leaves it."""
    m = len(edges)

    def grow(state: tuple[Array, Graph]) -> tuple[Array, Graph]:
        forest, trees = state
        leaving = jnp.where(edges & trees.real, jnp.arange(m, dtype=jnp.int32), m)
        first = jnp.full(graph.n, m, jnp.int32)
        first = first.at[trees.head].min(leaving).at[trees.tail].min(leaving)
        joined = components(Graph(trees.head[first], trees.tail[first], graph.n), first < m)
        trees = Graph(joined[trees.head], joined[trees.tail], graph.n)
        return forest.at[first].set(True, mode="drop"), trees

    start = jnp.zeros_like(edges), Graph(graph.head, graph.tail, graph.n)
    return jax.lax.while_loop(lambda state: jnp.any(edges & state[1].real), grow, start)[0]


def _sum_on_one_side(
    head: Int[Array, " n"], tail: Int[Array, " n"], values: UInt32[Array, "n k"]
) -> UInt32[Array, "n k"]:
    """For each edge of a forest, over the responses beyond it. Padding has both ends at `n`.

    An Euler tour goes along each edge once each way, and in between it visits just one side. Each
    arc sums the next 1, 2, 4, … arcs of its tour, until it comes to the tour's first arc.
    """
    n = len(head)
    arcs, source = jnp.arange(2 * n, dtype=jnp.int32), jnp.concatenate([head, tail])
    by_source, order = jax.lax.sort_key_val(source, arcs)
    first = jax.ops.segment_min(arcs, source, n + 1)
    more = jnp.roll(by_source, -1) == by_source
    beside = arcs.at[order].set(jnp.where(more, jnp.roll(order, -1), first[by_source]))
    following = jnp.roll(beside, n)  # Go back along the arc, and turn to the next one there.

    def jump(_: Array, state: tuple[Array, Array, Array, Array]) -> tuple[Array, ...]:
        ahead, total, least, before_least = state
        lower = least[ahead] < least
        before_least = jnp.where(lower[:, None], total + before_least[ahead], before_least)
        return ahead[ahead], total + total[ahead], jnp.minimum(least, least[ahead]), before_least

    # A response's value goes with one of the arcs that lead to it.
    own = jnp.roll(jnp.where((arcs == first[source])[:, None], values[source], 0), n, axis=0)
    start = following, own, arcs, jnp.zeros_like(own)
    to_first = jax.lax.fori_loop(0, (2 * n).bit_length(), jump, start)[3]
    return to_first[:n] - to_first[n:]
