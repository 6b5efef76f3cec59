"""An approximate elimination, which preconditions a solve on a long or uneven graph."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

from btjax.graphs.incidence import Graph, sum_at, take
from btjax.numerics import count, divide

_BLOCKS = 64  # A solve visits at most one response in so many at a time.


class Coarsening(NamedTuple):
    """Gaussian elimination that never adds an edge.

    A response is removed as if it had only its two heaviest neighbours, which is exact along a
    chain. Its other edges pass to the heavier of the two. Each round removes about a third of the
    responses, so the number of rounds grows with the logarithm of their number.
    """

    order: Int[Array, " n"]  # The responses, by round.
    round: Int[Array, " n"]  # In which each was removed. The last of a component stays, and has n.
    neighbours: Int[Array, "2 n"]
    shares: Float[Array, "2 n"]  # How closely it follows each of those.
    resistance: Float[Array, " n"]  # From it to all that remained.

    @classmethod
    def of(
        cls, graph: Graph, weights: Float[Array, " m"], ridge: Float[Array, " n"]
    ) -> "Coarsening":
        """Removes responses until no edge is left."""
        n, own = graph.n, jnp.arange(graph.n, dtype=jnp.int32)

        def remove(state: _State) -> _State:
            found, graph, weights, ground, rounds, _ = state
            neighbours, links, others = _heaviest_two(graph, weights)
            going = _independent(neighbours, links, others, rounds)
            near = jnp.where(going, links.sum(axis=0) + ground, 0)
            shares = divide(links, near[None])
            found = found._replace(
                round=jnp.where(going, rounds, found.round),
                neighbours=jnp.where(going[None], neighbours, found.neighbours),
                shares=found.shares + shares,
                resistance=jnp.where(going, divide(1.0, near + others), found.resistance),
            )
            heir, kept = jnp.where(going, neighbours[0], own), jnp.where(going, shares[0], 1)
            weights *= take(kept, graph.head) * take(kept, graph.tail)
            graph = Graph(take(heir, graph.head), take(heir, graph.tail), n)
            ground = ground.at[neighbours].add(shares * ground[None])
            weights = jnp.where(graph.real, weights, 0)
            return _State(found, graph, weights, ground, rounds + 1, going.any())

        zeros = jnp.zeros_like(weights, shape=(2, n))
        empty = cls(own, jnp.full_like(own, n), jnp.stack([own, own]), zeros, zeros[0])
        edges = Graph(graph.head, graph.tail, n)
        start = _State(empty, edges, weights, ridge, jnp.int32(0), jnp.array(True))
        found = jax.lax.while_loop(lambda state: state.shrinking, remove, start).found
        return found._replace(order=jax.lax.sort_key_val(found.round, own)[1])

    def precondition(self, residual: Float[Array, " n"]) -> Float[Array, " n"]:
        """Hands each residual on to the neighbours, and then their moves back."""
        n = len(residual)

        def hand_on(state: tuple[Array, Array]) -> tuple[Array, Array]:
            place, b = state
            who, neighbours, shares, size = self._block(place, 1)
            return place + size, b.at[neighbours].add(shares * b[who][None])

        def hand_back(state: tuple[Array, Array]) -> tuple[Array, Array]:
            place, x = state
            who, neighbours, shares, size = self._block(place, -1)
            return place - size, x.at[who].add(jnp.sum(shares * x[neighbours], axis=0))

        _, b = jax.lax.while_loop(lambda s: s[0] < n, hand_on, (jnp.int32(0), residual))
        last = jnp.int32(n - 1), b * self.resistance
        return jax.lax.while_loop(lambda s: s[0] >= 0, hand_back, last)[1]

    def _block(self, first: Int[Array, ""], direction: int) -> tuple[Array, Array, Array, Array]:
        """The next responses in `order`, with shares for those of one round, and their number."""
        n = len(self.order)
        places = first + direction * jnp.arange(-(-n // _BLOCKS), dtype=jnp.int32)
        inside = jnp.clip(places, 0, n - 1)
        who = take(self.order, inside)
        rounds = take(self.round, who)
        live = (places == inside) & (rounds == rounds[0])
        shares = jnp.where(live[None], self.shares[:, who], 0)
        return who, self.neighbours[:, who], shares, count(live)


class _State(NamedTuple):
    found: Coarsening
    graph: Graph  # Among the responses that remain. Its other edges have become padding.
    weights: Float[Array, " m"]
    ground: Float[Array, " n"]
    rounds: Int[Array, ""]
    shrinking: Bool[Array, ""]


def _heaviest_two(
    graph: Graph, weights: Float[Array, " m"]
) -> tuple[Int[Array, "2 n"], Float[Array, "2 n"], Float[Array, " n"]]:
    """Each response's two neighbours, or itself; its weight to each; and that to all others."""
    n, own = graph.n, jnp.arange(graph.n, dtype=jnp.int32)
    source = jnp.concatenate([graph.head, graph.tail])
    target = jnp.concatenate([graph.tail, graph.head])

    def take_heaviest(left: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
        best = (left > 0) & (left == take(jax.ops.segment_max(left, source, n), source))
        neighbour = jax.ops.segment_min(jnp.where(best, target, n), source, n)
        taken = jnp.where(target == take(neighbour, source), left, 0)
        return left - taken, (jnp.where(neighbour < n, neighbour, own), sum_at(n, (source, taken)))

    left, (neighbours, links) = jax.lax.scan(take_heaviest, jnp.tile(weights, 2), length=2)
    return neighbours, links, sum_at(n, (source, left))


def _independent(
    neighbours: Int[Array, "2 n"],
    links: Float[Array, "2 n"],
    others: Float[Array, " n"],
    seed: Int[Array, ""],
) -> Bool[Array, " n"]:
    """Responses of which none follows another. Those with one or two neighbours come first."""
    crowd = (links[1] > 0).astype(jnp.uint32) + (others > 0).astype(jnp.uint32)
    rank = crowd << 30 | _shuffled(len(others), seed)
    followers = rank.at[neighbours].min(rank[None])
    return (links[0] > 0) & (rank == jnp.minimum(followers, rank[neighbours].min(axis=0)))


def _shuffled(n: int, seed: Int[Array, ""]) -> UInt32[Array, " n"]:
    """Distinct numbers of 30 bits, in no order. Each step of this hash is one to one."""
    x = jnp.arange(n, dtype=jnp.uint32) + seed.astype(jnp.uint32) * n
    x = x * 0x1E3779B9 % 2**30
    return (x ^ x >> 15) * 0x05EBCA6B % 2**30
