"""Every table of a small null law, with its probability."""

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln
from jaxtyping import Array, Float, Int

from btjax.evidence.null_law import NullLaw
from btjax.graphs.forest import chords, fold_cycles
from btjax.graphs.topology import Topology


def list_tables(law: NullLaw, size: int) -> tuple[Int[Array, "m size"], Float[Array, " size"]]:
    """The totals and the wins on a forest's chords fix the rest, so every choice of those is tried.

    `size` must be at least the product of `k + 1` over the chords. A choice that is not possible
    has probability 0, and the observed table stands in its place.
    """
    forest = Topology(law.graph, law.free, law.component, law.free).spanning_forest()
    closes, choice = chords(forest, law.free), jnp.arange(size, dtype=jnp.int32)
    options = jnp.where(closes, law.votes + 1, 1)
    so_far, observed = jnp.cumprod(options, dtype=jnp.int32), law.wins[:, None]
    steps = choice[None] // (so_far // options)[:, None] % options[:, None] - observed

    def send(tables: Array, _: Array, edge: Array, sign: Array) -> Array:
        return tables.at[edge].add(sign.astype(jnp.int32)[:, None] * steps)

    wins = fold_cycles(law.graph, closes, forest, send, jnp.broadcast_to(observed, steps.shape))
    losses = law.votes[:, None] - wins
    possible = (choice < so_far[-1]) & jnp.all((wins >= 0) & (losses >= 0), axis=0)
    won, lost = (jnp.maximum(x, 0).astype(law.tilt.dtype) for x in (wins, losses))
    weights = jnp.sum(law.tilt[:, None] * won - gammaln(won + 1) - gammaln(lost + 1), axis=0)
    return jnp.where(possible[None], wins, observed), jax.nn.softmax(weights, where=possible)
