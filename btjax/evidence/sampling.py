"""Whether what were given as a judge's probabilities could be sampled votes, or shares of them."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from btjax.numerics import AnyArray

_LEVEL = 0.05  # About how often sampling alone may pass either test.
_MOST_SAMPLES = 32


def could_be_a_vote(p: Float[AnyArray, "*batch"]) -> Bool[AnyArray, "*batch"]:
    """Whether each probability is what one loss, tie or win would give."""
    return (p == 0) | (p == 0.5) | (p == 1)


def too_unlikely_for_votes(
    logits: Float[Array, "m 2"], expected: Float[Array, "m 2"], prompts: Float[ArrayLike, ""]
) -> Bool[Array, ""]:
    """Whether some 0 or 1 is too great an upset under the expected logits, by Bonferroni's bound.

    The bound allows for so many `prompts` like this one. An expected logit may be NaN.
    """
    votes = jnp.isinf(logits) & ~jnp.isnan(expected)
    chance = jax.nn.sigmoid(jnp.sign(logits) * expected)
    return jnp.any(votes & (chance * votes.sum(dtype=logits.dtype) * prompts < _LEVEL))


def could_be_shares(
    logits: Float[Array, "m 2"], energy: Float[Array, ""], cycles: Int[Array, ""]
) -> Bool[Array, ""]:
    """Whether all are shares of some number of samples, whose noise explains the cyclic energy.

    With that many votes on each pair, Pearson's X² is the energy times their number.
    """
    sizes = jnp.arange(1, _MOST_SAMPLES + 1, dtype=logits.dtype)
    rarer = jnp.nan_to_num(jax.nn.sigmoid(-jnp.abs(logits)))
    fewer = sizes[:, None] * rarer.reshape(1, -1)  # Nearly 0 or 1 is no share, however near.
    whole = jnp.all(jnp.abs(fewer - fewer.round()) <= 1e-4 * fewer, axis=1)
    df, x = cycles.astype(logits.dtype), -math.log(_LEVEL)
    most = df + 2 * jnp.sqrt(df * x) + 2 * x  # Laurent and Massart's bound on the χ² quantile.
    return whole.any() & (sizes[whole.argmax()] * energy <= most)
