"""A Markov chain over the tables of votes that share each response's number of wins.

A sweep makes one move on each fundamental cycle of a random forest. Its cycles depend on the
totals alone, so all the draws of one prompt share them and run side by side in SIMD lanes.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from btjax.evidence.metropolis import move
from btjax.evidence.null_law import NullLaw
from btjax.evidence.seeds import Seed, fold, uniform
from btjax.graphs.forest import Cycles, best_in_component, fundamental_cycles, shortest_paths
from btjax.vmap_rules import batch_max

_SWEEPS = 5


def draw_tables(seed: Seed, law: NullLaw, walks: Int[Array, " draws"]) -> Int[Array, "m draws"]:
    """Tables that under the model are exchangeable with the observed one, however the chain mixes.

    This is the parallel method of Besag and Clifford (1989): run the chain backwards to a hub,
    then forwards from it once for each of the numbered `walks`. Another call with the same seed
    and other numbers gives more draws from the same hub.
    """
    start = jnp.broadcast_to(law.wins[:, None], (len(law.wins), len(walks)))
    if len(start) == 0:
        return start
    law = jax.lax.stop_gradient(law)
    forest_seed, back_seed, forth_seed = (fold(seed, i) for i in range(3))

    def sweep(wins: Array, step: tuple[Array, Array]) -> tuple[Array, None]:
        number, backwards = step
        cycles = _random_cycles(fold(forest_seed, number), law)

        def to_hub(wins: Array) -> Array:
            seeds = fold(back_seed[:, None], number)
            return jnp.broadcast_to(_sweep(seeds, law, cycles, wins[:, :1], True), wins.shape)

        def from_hub(wins: Array) -> Array:
            return _sweep(fold(fold(forth_seed, walks), number), law, cycles, wins, False)

        return jax.lax.cond(backwards, to_hub, from_hub, wins), None

    # Each move is reversible, so the same moves in the opposite order are the reversed chain.
    numbers = np.arange(_SWEEPS, dtype=np.uint32)
    steps = np.concatenate([numbers[::-1], numbers]), np.repeat([True, False], _SWEEPS)
    return jax.lax.scan(sweep, start, jax.tree.map(jnp.asarray, steps))[0]


def _sweep(
    seeds: Seed, law: NullLaw, cycles: Cycles, wins: Int[Array, "m draws"], reverse: bool
) -> Int[Array, "m draws"]:
    """Moves round each cycle once. The longest go first, which lines up the prompts of a batch."""
    order = jnp.argsort(-cycles.length, stable=True).astype(jnp.uint32)
    moves = batch_max(jnp.sum(cycles.length > 0, dtype=jnp.uint32))

    def one(i: Array, wins: Array) -> Array:
        i = moves - 1 - i if reverse else i
        noise = uniform(seeds, 2 * i), uniform(seeds, 2 * i + 1)
        return move(law, cycles, order[i], wins, noise)

    return jax.lax.fori_loop(jnp.uint32(0), moves, one, wins)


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
