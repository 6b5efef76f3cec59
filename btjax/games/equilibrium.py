"""Policies that no other policy beats: the maximal lottery, and its regularised kin."""

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from btjax.games.game import Game, as_game
from btjax.games.interior_point import Problem, interior_point
from btjax.numerics import as_scalar, divide, matmul
from btjax.tensors import takes_tensors


class Equilibrium(eqx.Module):
    """A policy, and the proof of how good it is.

    Attributes:
        policy: A probability for each response.
        gap: The duality gap of the game that was solved: 0 at its exact solution. For a lottery,
            it is twice the `exploitability`.
        coverage: The share of pairs that were judged. The others were taken to be even.
    """

    policy: Float[Array, " n"]
    gap: Float[Array, ""]
    coverage: Float[Array, ""]


@takes_tensors
@jax.jit
def maximal_lottery(P: Float[ArrayLike, "n n"]) -> Equilibrium:
    """The policy that wins at least half the time against every response, and so every policy.

    It exists whether or not a scalar reward does. Where there are several, this is the one of most
    entropy, found as `nash_policy` at a temperature of 2e-8 times the largest margin, or 2e-5 in
    float32. Margins smaller than that count as even.

    Args:
        P: `P[i, j]` is the probability that `i` beats `j`. The two orders are averaged, and the
            diagonal is ignored. NaN means not judged: a pair with neither order counts as even,
            and a response with no pair gets no weight. From votes, use `shrunk_preferences`: a
            lottery on their raw shares follows the noise.

    Examples:
        >>> import btjax
        >>> P = [[0.5, 0.6, 0.3], [0.4, 0.5, 0.6], [0.7, 0.4, 0.5]]
        >>> print(btjax.maximal_lottery(P).policy.round(2))
        [0.25 0.5  0.25]
    """
    game = as_game(P)
    uniform = jnp.zeros_like(game.margins[0])
    largest = jnp.max(game.margins, initial=0)
    scaled = game._replace(margins=divide(game.margins, 2 * largest))
    policy = _solve(scaled, uniform, 1e-5 if uniform.dtype == jnp.float32 else 1e-8)
    gap = jnp.maximum(2 * game.best_reply(policy), 0)
    return Equilibrium(game.or_nan(policy), game.or_nan(gap), game.coverage)


@takes_tensors
@jax.jit
def nash_policy(
    P: Float[ArrayLike, "n n"],
    temperature: Float[ArrayLike, ""],
    reference: Float[ArrayLike, " n"] | None = None,
) -> Equilibrium:
    """The equilibrium when each player pays `temperature · KL(policy ‖ reference)`.

    It is the fixed point `π ∝ reference · exp((P − ½)π / temperature)`, which is unique, and is
    differentiated implicitly.

    Args:
        P: As for `maximal_lottery`.
        temperature: Positive; otherwise the result is NaN.
        reference: Probabilities, uniform by default. A response with 0 is never played.

    Examples:
        >>> import btjax
        >>> print(f"{btjax.nash_policy([[0.5, 0.7], [0.3, 0.5]], 0.2).policy[0]:.3f}")  # σ(1)
        0.731
    """
    margins, playing, valid, coverage = as_game(P)
    temperature = as_scalar(temperature, margins.dtype)
    prior = jnp.asarray(jnp.ones(len(margins)) if reference is None else reference, margins.dtype)
    chex.assert_equal_shape([playing, prior])
    valid &= (temperature > 0) & jnp.all(prior >= 0) & jnp.any(playing & (prior > 0))
    game = Game(margins, jnp.where(valid, playing & (prior > 0), True), valid, coverage)
    temperature = jnp.where(valid, temperature, 1)
    prior = jnp.log(jnp.where(game.playing & valid, prior, 1))
    prior = jnp.where(game.playing, jax.nn.log_softmax(prior, where=game.playing), 0)

    policy = _solve(game, prior, temperature)
    best = jax.nn.logsumexp(prior + matmul(margins, policy) / temperature, where=game.playing)
    divergence = jnp.sum(policy * (jnp.log(jnp.where(policy > 0, policy, 1)) - prior))
    gap = jnp.maximum(2 * temperature * (best + divergence), 0)
    return Equilibrium(game.or_nan(policy), game.or_nan(gap), coverage)


def _solve(game: Game, prior: Float[Array, " n"], temperature: Float[ArrayLike, ""]) -> Array:
    ones = game.playing.astype(prior.dtype)
    margins = game.margins * ones[:, None] * ones[None, :]
    problem = Problem(margins, prior, jnp.asarray(temperature, prior.dtype), ones)
    policy = ones * interior_point(problem)[0]
    return policy / policy.sum()
