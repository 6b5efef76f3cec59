"""A Markov chain over the tables of votes that share each response's number of wins.

A sweep makes one move on each fundamental cycle of a random forest. Its cycles depend on the
totals alone, so all the draws of one prompt share them and run side by side in SIMD lanes.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, Num, UInt32

from btjax.evidence.metropolis import move
from btjax.evidence.null_law import NullLaw
from btjax.evidence.seeds import Seed, fold, uniform
from btjax.graphs.forest import Cycles, best_in_component, fundamental_cycles, shortest_paths
from btjax.vmap_rules import batch_max, in_turn

_SWEEPS = 5
_MOST_KEPT = 2**17  # Responses times edges.
_Moves = tuple[Cycles, UInt32[Array, " m"]]  # The cycles of a sweep, and the order of their chords.


def draw_tables(
    seed: Seed,
    law: NullLaw,
    walks: Int[Array, " draws"],
    summary: Callable[[NullLaw, Array], Array] = lambda _, tables: tables,
) -> Num[Array, "rows draws"]:
    """Tables that under the model are exchangeable with the observed one, however the chain mixes.

    This is the parallel method of Besag and Clifford (1989): run the chain backwards to a hub,
    then forwards from it once for each of the numbered `walks`. Another call with the same seed
    and other numbers gives more draws from the same hub. A `summary` takes the tables' place, so
    that a batch need not hold them all. No derivative passes through the result.
    """
    law, (forests, back, forth) = jax.lax.stop_gradient(law), (fold(seed, i) for i in range(3))
    if len(law.wins) == 0:
        return summary(law, jnp.zeros((0, len(walks)), law.wins.dtype))
    kept = None  # The moves of a large graph are found again when needed, to save memory.
    if law.graph.n * len(law.wins) <= _MOST_KEPT:
        numbers = jnp.arange(_SWEEPS, dtype=jnp.uint32)
        kept = jax.lax.map(lambda number: _random_moves(fold(forests, number), law), numbers)
    hub = _run(back[:, None], forests, law, kept, law.wins[:, None], reverse=True)

    @in_turn
    def from_hub(seeds: Seed, forests: Seed, law: NullLaw, kept: Any, hub: Array) -> Array:
        return summary(law, _run(seeds, forests, law, kept, hub, reverse=False))

    return from_hub(fold(forth, walks), forests, law, kept, hub)


def _run(
    seeds: Seed,
    forests: Seed,
    law: NullLaw,
    kept: Any,
    start: Int[Array, "m 1"],
    *,
    reverse: bool,
) -> Int[Array, "m draws"]:
    """Each move is reversible, so the same moves in the opposite order are the reversed chain."""

    def sweep(wins: Array, step: tuple[Array, _Moves | None]) -> tuple[Array, None]:
        number, moves = step
        moves = moves or _random_moves(fold(forests, number), law)
        return _sweep(fold(seeds, number), law, moves, wins, reverse), None

    wins = jnp.broadcast_to(start, (len(start), seeds.shape[1]))
    steps = jnp.arange(_SWEEPS, dtype=jnp.uint32), kept
    return jax.lax.scan(sweep, wins, steps, reverse=reverse)[0]


def _sweep(
    seeds: Seed, law: NullLaw, moves: _Moves, wins: Int[Array, "m draws"], reverse: bool
) -> Int[Array, "m draws"]:
    """Moves round each cycle once."""
    cycles, order = moves
    count = batch_max(jnp.sum(cycles.length > 0, dtype=jnp.uint32))

    def one(i: Array, wins: Array) -> Array:
        i = count - 1 - i if reverse else i
        noise = uniform(seeds, 2 * i), uniform(seeds, 2 * i + 1)
        return move(law, cycles, order[i], wins, noise)

    return jax.lax.fori_loop(jnp.uint32(0), count, one, wins)


def _random_moves(seed: Seed, law: NullLaw) -> _Moves:
    """The longest cycles go first, which lines up the prompts of a batch."""
    cycles = _random_cycles(seed, law)
    return cycles, jnp.argsort(-cycles.length, stable=True).astype(jnp.uint32)


def _random_cycles(seed: Seed, law: NullLaw) -> Cycles:
    """The cycles of a forest of shortest paths from a random root, under random lengths.

    An edge is about as long as its precision, so cycles avoid the edges that have little room to
    move. Any forest may come up, so any cycle may, and the chain can reach every table.
    """
    graph, precision = law.graph, law.precision.astype(jnp.float32)
    luck = uniform(fold(seed, 0), jnp.arange(graph.n, dtype=jnp.int32))
    roots = best_in_component(luck, law.component)
    stretch = uniform(fold(seed, 1), jnp.arange(len(precision), dtype=jnp.int32))
    stretch = jax.lax.rsqrt(jnp.sqrt(stretch))
    lengths = jnp.where(law.free, precision * stretch, jnp.inf)
    return fundamental_cycles(graph, law.free, shortest_paths(graph, lengths, roots))
