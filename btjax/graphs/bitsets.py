"""Reachability in small graphs, with each set of responses held in the bits of one word."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, UInt

from btjax.graphs.incidence import Graph
from btjax.vmap_rules import batch_last

WORD = 32


def holds(graph: Graph) -> bool:
    """Whether a word has a bit for each response. Where JAX allows them, words have 64 bits."""
    return graph.n <= (2 * WORD if jax.config.jax_enable_x64 else WORD)


@batch_last
def strong_components(
    graph: Graph, forward: Bool[Array, "m *batch"], backward: Bool[Array, "m *batch"]
) -> Int[Array, "n *batch"]:
    """Two responses reach each other exactly when they reach the same set."""
    arcs = graph.matrix(*(x.astype(jnp.uint32) for x in jnp.broadcast_arrays(forward, backward)))
    reach = _closure(_pack(arcs))
    other = jax.lax.broadcasted_iota(jnp.int32, arcs.shape, 0)
    return jnp.min(jnp.where(reach[:, None] == reach[None, :], other, graph.n), axis=0)


@batch_last
def survey(
    graph: Graph, forward: Bool[Array, "m *batch"], backward: Bool[Array, "m *batch"]
) -> tuple[Bool[Array, "n *batch"], Int[Array, "n *batch"], Bool[Array, "n *batch"]]:
    """A component is strongly connected if each of its responses reaches the whole of it."""
    arcs = graph.matrix(*(x.astype(jnp.uint32) for x in jnp.broadcast_arrays(forward, backward)))
    steps = _pack(arcs)
    both = _closure(jnp.stack([steps, steps | _pack(arcs.swapaxes(0, 1))], axis=1))
    reach, linked, own = both[:, 0], both[:, 1], _bits(steps.shape)
    stuck = jnp.sum(jnp.where(reach == linked, 0, own), axis=0, keepdims=True, dtype=own.dtype)
    first = jax.lax.population_count(~linked & (linked - 1)).astype(jnp.int32)
    return linked != own, first, linked & stuck != 0


@batch_last
def on_a_cycle(graph: Graph, edges: Bool[Array, "m *batch"]) -> Bool[Array, "m *batch"]:
    """Edge `(i, j)` is if doubled, or if `j` reaches another neighbour of `i` without `i`."""
    links = graph.matrix(edges.astype(jnp.uint32), edges.astype(jnp.uint32))
    neighbours = _pack(links)
    own = _bits(neighbours.shape)
    without = _closure(neighbours[:, None] & ~own[None, :])
    detour = without & neighbours[None, :] & ~own[:, None] != 0
    return edges & graph.entries(detour | (links > 1))


def _word(n: int) -> Any:
    return jnp.uint32 if n <= WORD else jnp.uint64


def _bits(shape: tuple[int, ...]) -> UInt[Array, "n *rest"]:
    """Response `i` as a set."""
    return 1 << jax.lax.broadcasted_iota(_word(shape[0]), shape, 0)


def _pack(arcs: UInt[Array, "n n *rest"]) -> UInt[Array, "n *rest"]:
    """The set of nonzero entries in each row."""
    own = _bits(arcs.shape[1:])[None]
    return jnp.sum(jnp.minimum(arcs, 1).astype(own.dtype) * own, axis=1, dtype=own.dtype)


def _closure(steps: UInt[Array, "n *rest"]) -> UInt[Array, "n *rest"]:
    """All that each response reaches, itself included, by Warshall's algorithm."""

    def through(k: Array, reach: Array) -> Array:
        return reach | (-(reach >> k & 1) & reach[None, k])

    word, start = _word(len(steps)), steps | _bits(steps.shape)
    return jax.lax.fori_loop(word(0), word(len(steps)), through, start)
