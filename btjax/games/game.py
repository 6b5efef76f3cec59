"""A matrix of preferences as a symmetric zero-sum game, and scores in it."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from btjax.games import dense
from btjax.numerics import any_slice, as_float, divide
from btjax.tensors import takes_tensors
from btjax.vmap_rules import value_batch_last


class Game(NamedTuple):
    """The skew matrix of `P − ½`, the responses that take part, whether `P` made sense, and the
    share of their pairs that were judged."""

    margins: Float[Array, "n n *#batch"]
    playing: Bool[Array, "n *#batch"]
    valid: Bool[Array, "*#batch"]
    coverage: Float[Array, "*#batch"]

    def best_reply(self, policy: Float[Array, "n *#batch"]) -> Float[Array, "*#batch"]:
        """The largest margin that any response has over a policy."""
        return jnp.max(jnp.where(self.playing, dense.times(self.margins, policy), -jnp.inf), axis=0)

    def or_nan(self, x: Float[Array, "..."]) -> Float[Array, "..."]:
        """The result, or NaN if the input was invalid."""
        return jnp.where(self.valid, x, jnp.nan)


def as_game(P: Float[ArrayLike, "n n"]) -> Game:
    """The two orders are averaged, as if a coin chose which is shown first.

    A pair that was judged in neither counts as even. A response that was never judged would then
    be unbeatable, so it takes no part.
    """
    return value_batch_last(_game)(_square(P))


def _square(P: Float[ArrayLike, "n n"]) -> Float[Array, "n n"]:
    (P,) = as_float(P)
    chex.assert_rank(P, 2)
    chex.assert_shape(P, (len(P), len(P)))
    return P


def _game(P: Float[Array, "n n *batch"]) -> Game:
    row, column = (jax.lax.broadcasted_iota(jnp.int32, P.shape, axis) for axis in (0, 1))
    judged = ~jnp.isnan(P) & (row != column)
    lead, orders = jnp.where(judged, P - 0.5, 0), judged.astype(P.dtype)
    valid = ~any_slice((judged & ((P < 0) | (P > 1))).reshape(len(P) ** 2, *P.shape[2:]))
    lead, orders = jnp.where(valid[None, None], lead, 0), orders + orders.swapaxes(0, 1)
    rivals = jnp.minimum(orders, 1).sum(axis=0)
    playing = rivals > 0
    players = playing.sum(axis=0, dtype=P.dtype)
    coverage = divide(rivals.sum(axis=0), players * (players - 1))
    margins = (lead - lead.swapaxes(0, 1)) * jnp.where(orders > 1, 0.5, 1)
    return Game(margins, playing | (players == 0)[None], valid, coverage)


@takes_tensors
@jax.jit
def exploitability(P: Float[ArrayLike, "n n"], policy: Float[ArrayLike, " n"]) -> Float[Array, ""]:
    """How far above ½ the best response's chance against a policy is. A maximal lottery has 0.

    `P` is read as by `maximal_lottery`. The result is NaN unless the policy is a distribution over
    responses that were judged. Noise in `P` raises it, so with votes use `regret`.

    Examples:
        >>> import btjax
        >>> P = [[0.5, 0.9, 0.1], [0.1, 0.5, 0.9], [0.9, 0.1, 0.5]]
        >>> print(f"{btjax.exploitability(P, [1, 0, 0]):.2f}")
        0.40
    """
    P, policy = as_float(P, policy)
    chex.assert_shape(policy, (len(_square(P)),))
    return _exploitability(P, policy)


@value_batch_last
def _exploitability(
    P: Float[Array, "n n *#batch"], policy: Float[Array, "n *#batch"]
) -> Float[Array, "*batch"]:
    game = _game(P)
    whole = jnp.abs(jnp.where(game.playing, policy, 0).sum(axis=0) - 1) < 1e-3
    sound = whole & jnp.all(policy >= 0, axis=0) & (game.coverage > 0)
    return game.or_nan(jnp.where(sound, game.best_reply(policy), jnp.nan))


@takes_tensors
@jax.jit
def borda_scores(P: Float[ArrayLike, "n n"]) -> Float[Array, " n"]:
    """Each response's chance against a random other one; NaN if it was never judged.

    `P` is read as by `maximal_lottery`.

    Examples:
        >>> import btjax
        >>> print(btjax.borda_scores([[0.5, 1.0, 0.5], [0.0, 0.5, 0.5], [0.5, 0.5, 0.5]]))
        [0.75 0.25 0.5 ]
    """
    return _borda_scores(_square(P))


@value_batch_last
def _borda_scores(P: Float[Array, "n n *batch"]) -> Float[Array, "n *batch"]:
    game = _game(P)
    others = game.playing.sum(axis=0, dtype=P.dtype, keepdims=True) - 1
    scores = 0.5 - divide(game.margins.sum(axis=0), others)  # Of a skew matrix, by columns.
    return jnp.where(game.playing & game.valid[None], scores, jnp.nan)
