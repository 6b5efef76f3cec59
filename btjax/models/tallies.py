"""Ballots among a few responses, reduced to how often each was chosen from each subset.

Without ties, that is all that Plackett–Luce's likelihood depends on. A step of a fit then costs
the same for any number of ballots, and has no indices to follow. Subset `s` holds the responses
whose bits are set in `s`. Arrays broadcast over trailing axes.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from btjax.graphs.incidence import sum_at
from btjax.models.plackett_luce import Places

MAX_TALLIED = 8  # Responses. Seven gaps, each with odds of 10⁸, span less than 130.

Tally = Float[Array, "subsets n ..."]
Matrix = Float[Array, "n n ..."]


def tally(
    response: Int[Array, "k ballots"], places: Places, weights: Float[Array, " ballots"], n: int
) -> Tally:
    """Counts each stage of each ballot as a choice from those at or below its place."""
    bits = jnp.where(places.real, 1 << response, 0)
    subset = jax.lax.associative_scan(jnp.bitwise_or, bits, reverse=True)
    counts = jnp.where(places.chosen, weights[None], 0)
    return sum_at(2**n * n, ((subset * n + response).ravel(), counts.ravel())).reshape(2**n, n)


def against(x: Tally) -> Matrix:
    """At `[j, i]`, `x[:, i]` summed over the subsets that hold `j`. Of a tally, `j`'s losses."""
    # Fused with the reshape for this product, `x` would not be vectorised on a CPU.
    return _dot(_members(x).T, jax.lax.optimization_barrier(x))


def tally_moments(rewards: Float[Array, "n ..."], chosen: Tally) -> tuple[Matrix, Matrix]:
    """For every two responses, the first's residual against the second, and its weight.

    A win counts by the loser's probability of being chosen, a form that stays accurate where
    choices are lopsided. The weights are those of `plackett_luce.moments`. In float32, rewards
    that span more than about 130 overflow, and the fit ends unconverged.
    """
    fixed = jax.lax.stop_gradient(rewards)
    middle = (fixed.max(axis=0, keepdims=True) + fixed.min(axis=0, keepdims=True)) / 2
    strength = jnp.exp(rewards - middle)
    members = _members(chosen)
    # Nothing is chosen from the empty set, so any total will do for it.
    share = 1 / _dot(members.at[0].set(1), strength)[:, None]
    probability = jnp.expand_dims(members, range(2, share.ndim)) * strength[None] * share
    expected = chosen.sum(axis=1, keepdims=True) * probability
    lost, weights = (strength[:, None] * against(x * share) for x in (chosen, expected))
    return lost.swapaxes(0, 1) - lost, weights


def _members(like: Tally) -> Float[Array, "subsets n"]:
    subsets, n = like.shape[:2]
    return jnp.asarray(np.arange(subsets)[:, None] >> np.arange(n) & 1, like.dtype)


def _dot(matrix: Array, x: Array) -> Array:
    return jnp.tensordot(matrix, x, 1, precision="highest")
