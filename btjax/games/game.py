"""A matrix of preferences as a symmetric zero-sum game, and scores in it."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from btjax.numerics import as_float, divide, matmul, total
from btjax.tensors import takes_tensors


class Game(NamedTuple):
    """The skew matrix of `P − ½`, the responses that take part, whether `P` made sense, and the
    share of their pairs that were judged."""

    margins: Float[Array, "n n"]
    playing: Bool[Array, " n"]
    valid: Bool[Array, ""]
    coverage: Float[Array, ""]

    def best_reply(self, policy: Float[Array, " n"]) -> Float[Array, ""]:
        """The largest margin that any response has over a policy."""
        return jnp.max(jnp.where(self.playing, matmul(self.margins, policy), -jnp.inf))

    def or_nan(self, x: Float[Array, "..."]) -> Float[Array, "..."]:
        """The result, or NaN if the input was invalid."""
        return jnp.where(self.valid, x, jnp.nan)


def as_game(P: Float[ArrayLike, "n n"]) -> Game:
    """The two orders are averaged, as if a coin chose which is shown first.

    A pair that was judged in neither counts as even. A response that was never judged would then
    be unbeatable, so it takes no part.
    """
    (P,) = as_float(P)
    chex.assert_rank(P, 2)
    chex.assert_shape(P, (len(P), len(P)))
    judged = ~jnp.isnan(P) & ~jnp.eye(len(P), dtype=bool)
    lead, orders = jnp.where(judged, P, 0.5), judged.astype(P.dtype)
    valid = (jnp.min(lead, initial=0) >= 0) & (jnp.max(lead, initial=1) <= 1)
    lead, orders = jnp.where(valid, lead, 0.5) - 0.5, orders + orders.T
    rivals = jnp.minimum(orders, 1).sum(axis=1)
    playing = rivals > 0
    players = playing.sum(dtype=P.dtype)
    coverage = divide(rivals.sum(), players * (players - 1))
    return Game(divide(lead - lead.T, orders), playing | ~playing.any(), valid, coverage)


@takes_tensors
@jax.jit
def exploitability(P: Float[ArrayLike, "n n"], policy: Float[ArrayLike, " n"]) -> Float[Array, ""]:
    """How far above ½ the best response's chance against a policy is. A maximal lottery has 0.

    `P` is read as by `maximal_lottery`. The result is NaN unless the policy is a distribution over
    responses that were judged.

    Examples:
        >>> import btjax
        >>> P = [[0.5, 0.9, 0.1], [0.1, 0.5, 0.9], [0.9, 0.1, 0.5]]
        >>> print(f"{btjax.exploitability(P, [1, 0, 0]):.2f}")
        0.40
    """
    P, policy = as_float(P, policy)
    game = as_game(P)
    chex.assert_equal_shape([game.playing, policy])
    whole = jnp.abs(total(policy, game.playing) - 1) < 1e-3
    sound = whole & jnp.all(policy >= 0) & (game.coverage > 0)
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
    game = as_game(P)
    others = game.playing.sum(dtype=game.margins.dtype) - 1
    scores = 0.5 + divide(game.margins.sum(axis=1), others)
    return game.or_nan(jnp.where(game.playing, scores, jnp.nan))
