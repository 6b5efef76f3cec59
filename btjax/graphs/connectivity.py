"""Connected and strongly connected components."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from btjax.graphs import bitsets
from btjax.graphs.incidence import (
    IN_BOUNDS,
    Graph,
    Incidence,
    as_graph,
    observed_edges,
    sum_at,
    take,
)
from btjax.tensors import takes_tensors
from btjax.vmap_rules import batch_max

SHORT = 512  # Up to this many responses, a search may as well move one edge at a time.


@takes_tensors
@jax.jit
def components(B: Incidence, weights: Float[ArrayLike, " m"] | None = None) -> Int[Array, " n"]:
    """Labels each response with the smallest index in its connected component.

    Rewards can be compared only within a component. An edge of weight 0 joins nothing.

    Examples:
        >>> import btjax
        >>> print(btjax.components(btjax.incidence([(0, 1), (3, 4)], 5)))
        [0 0 2 3 3]
    """
    graph = as_graph(B)
    return labels(graph, observed_edges(graph, weights))


def labels(graph: Graph, observed: Bool[Array, "m *batch"]) -> Int[Array, "n *batch"]:
    """The `components` of some edges. Up to `bitsets.WORD` responses, it takes a trailing batch."""
    if bitsets.holds(graph):
        return bitsets.strong_components(graph, observed, observed)

    # An edge relabels the label at its end, not the end, so that whole groups join in one step.
    def join(state: tuple[Array, Array]) -> tuple[Array, Array]:
        old = state[0]
        ends = take(old, graph.head), take(old, graph.tail)
        lower = jnp.where(observed, jnp.minimum(*ends), graph.n)
        new = old.at[jnp.maximum(*ends)].min(lower, **IN_BOUNDS)
        new = take(new, take(new, take(new, new)))
        return new, jnp.any(new != old) & jnp.any(new > 0)

    start = jnp.arange(graph.n, dtype=jnp.int32), jnp.array(True)
    return jax.lax.while_loop(lambda state: state[1], join, start)[0]


def strong_components(
    graph: Graph, forward: Bool[Array, " m"], backward: Bool[Array, " m"]
) -> Int[Array, " n"]:
    """Labels each response with the smallest index that it can both reach and be reached from.

    An edge can be crossed from its head if `forward`, and from its tail if `backward`.
    """
    if bitsets.holds(graph):
        return bitsets.strong_components(graph, forward, backward)
    if graph.n <= SHORT:
        return _split_into_parts(graph, forward, backward)
    # Responses that two-way edges join are merged first, since `components` is quick on any shape.
    group = components(graph, forward & backward)
    merged = Graph(take(group, graph.head), take(group, graph.tail), graph.n)
    return take(_split_into_parts(merged, forward, backward), group)


def _split_into_parts(
    graph: Graph, forward: Bool[Array, " m"], backward: Bool[Array, " m"]
) -> Int[Array, " n"]:
    # Within a part, all have the same first ancestor and first descendant. Edges between responses
    # that differ in those are dropped, until every response's two are one and the same.
    def split(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        kept = state[0]
        ancestor = _first_to_reach(graph, forward & kept, backward & kept)
        descendant = _first_to_reach(graph, backward & kept, forward & kept)
        same_class = (graph.difference(ancestor) == 0) & (graph.difference(descendant) == 0)
        return kept & same_class, ancestor, jnp.any(ancestor != descendant)

    start = jnp.ones_like(forward), jnp.zeros(graph.n, jnp.int32), jnp.array(True)
    return jax.lax.while_loop(lambda state: state[2], split, start)[1]


def within_parts(
    graph: Graph, forward: Bool[Array, " m"], backward: Bool[Array, " m"]
) -> Bool[Array, " m"]:
    """Which crossable edges lie inside a strongly connected part. All do if none is one-way."""
    same_class = jax.lax.cond(
        batch_max(jnp.any(forward != backward)),
        lambda: graph.difference(strong_components(graph, forward, backward)) == 0,
        lambda: jnp.ones_like(forward),
    )
    return same_class & (forward | backward)


def survey(
    graph: Graph, forward: Bool[Array, "m *#batch"], backward: Bool[Array, "m *#batch"]
) -> tuple[Bool[Array, "n *#batch"], Int[Array, "n *#batch"], Bool[Array, "n *#batch"]]:
    """For each response: whether it has an edge, its component, and whether that is divided.

    A component is divided if it is not strongly connected, and so fails Ford's condition.
    Up to `bitsets.WORD` responses, it takes a trailing batch.
    """
    if bitsets.holds(graph):
        return bitsets.survey(graph, forward, backward)
    edges = forward | backward
    component = components(graph, edges)
    between = touched(graph, edges & ~within_parts(graph, forward, backward))
    divided = jnp.zeros_like(between).at[component].max(between)[component]
    return touched(graph, edges), component, divided


def _first_to_reach(
    graph: Graph, forward: Bool[Array, " m"], backward: Bool[Array, " m"]
) -> Int[Array, " n"]:
    """The smallest index from which each response can be reached, by passing labels along."""

    def spread(state: tuple[Array, Array]) -> tuple[Array, Array]:
        old = state[0]
        new = old.at[graph.tail].min(jnp.where(forward, old[graph.head], graph.n))
        new = new.at[graph.head].min(jnp.where(backward, new[graph.tail], graph.n))
        new = new[new]
        return new, jnp.any(new != old) & jnp.any(new > 0)

    start = jnp.arange(graph.n, dtype=jnp.int32), jnp.array(True)
    return jax.lax.while_loop(lambda state: state[1], spread, start)[0]


def touched(graph: Graph, edges: Bool[Array, " m"]) -> Bool[Array, " n"]:
    """Which responses lie on one of the selected edges."""
    return graph.collect(edges.astype(jnp.int32), edges.astype(jnp.int32)) > 0


def centre(
    x: Float[Array, "n *batch"], component: Int[Array, "n *#batch"]
) -> Float[Array, "n *batch"]:
    """`x` less its mean in each component."""
    sums, sizes = (sum_at(len(x), (component, v)) for v in (x, jnp.ones_like(x)))
    return x - take(sums / sizes, component)
