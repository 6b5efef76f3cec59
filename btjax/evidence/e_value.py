"""Evidence against a scalar reward that may be looked at after every round of votes.

Given a round's totals, its table is exchangeable with those drawn from its null law. So for any
weight `w` that earlier rounds fix, `w(observed) / mean of w over all the tables` has expectation 1,
whichever pairs were chosen. The product over rounds is a martingale, and by Ville's inequality it
ever reaches `1 / alpha` with a chance of at most `alpha`.
"""

import functools

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from btjax.codes import Status, status_of
from btjax.errors import InputError
from btjax.evidence.chain import draw_tables
from btjax.evidence.null_law import condition
from btjax.evidence.seeds import Seed, as_seed, fold
from btjax.fitting.loop import minimise
from btjax.fitting.objective import Objective
from btjax.graphs.incidence import Incidence, as_graph
from btjax.graphs.laplacian import Laplacian
from btjax.models.bradley_terry import BradleyTerry, Votes, as_votes, moments
from btjax.numerics import AnyArray, array_module, as_float, matmul
from btjax.tensors import takes_tensors

# There is one martingale for each size τ, made as if each pair's logit strayed from the rewards by
# N(0, τ²).
SIZES = np.geomspace(0.02, 2.25, 16)
_RIDGE = 0.25  # A prior of N(0, 2²) on the rewards, so that a few earlier votes have a fit.


class EValue(eqx.Module):
    """The evidence against a scalar reward, round by round.

    Attributes:
        log_e: The logarithm of the e-value after each round. Reject at the level `alpha` once it
            reaches `−log(alpha)`. It is NaN from the first invalid round on.
        df: How many cycles each round's totals leave free. A round with none changes nothing.
        status: `Status.converged`; `Status.invalid_input` if a count was not a whole number from
            0 to 10⁹; `Status.max_steps` if a fit did not converge.
    """

    log_e: Float[Array, "*batch rounds"]
    df: Int[Array, "*batch rounds"]
    status: Int[Array, "*batch"]


@takes_tensors
@functools.partial(jax.jit, static_argnames="draws")
def e_value(
    key: PRNGKeyArray,
    B: Incidence,
    wins: Int[ArrayLike, "rounds m"],
    losses: Int[ArrayLike, "rounds m"],
    *,
    draws: int = 255,
) -> EValue:
    """Tests Bradley–Terry on votes that come in rounds, with a look after each.

    Each round's pairs may be chosen by who won in earlier ones, and you may stop when you like.
    Given the earlier rounds, the votes must be independent. A round counts only if its own pairs
    close a cycle. With the same key, more rounds leave the earlier values as they were.

    The e-values of prompts with keys of their own may be multiplied. To name prompts by e-BH, give
    `q_values` the reciprocals of the latest ones, capped at 1.

    Args:
        key: A JAX random key. Give each prompt its own.
        B: The incidence matrix of the pairs of all rounds.
        wins: In each round, the wins of each edge's +1 end. Leave ties out.
        losses: Those of its −1 end.
        draws: How many tables to draw in each round, which can multiply the e-value by at most
            `draws + 1`. Static under `jit`.

    Examples:
        >>> import btjax, jax, jax.numpy as jnp
        >>> B = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3)
        >>> found = btjax.e_value(jax.random.key(0), B, jnp.full((6, 3), 4), jnp.full((6, 3), 1))
        >>> print(found.log_e > jnp.log(1 / 0.05))
        [False  True  True  True  True  True]
    """
    if draws < 2:
        raise InputError(f"draws must be at least 2, not {draws}.")
    graph, seed, (wins, losses) = as_graph(B), as_seed(key), as_float(wins, losses)
    chex.assert_shape([wins, losses], (len(wins), len(graph.head)))

    def one(number: Array, counts: Array, earlier: Array) -> tuple[Array, Array, Array]:
        votes, past = as_votes(graph, *counts), as_votes(graph, *earlier)
        return log_factors(fold(seed, number), past, votes, draws)

    counts = jnp.stack([wins, losses], axis=1)
    earlier = jnp.cumsum(counts, axis=0) - counts
    factors, df, status = jax.vmap(one)(jnp.arange(len(wins), dtype=jnp.int32), counts, earlier)
    valid = status != Status.invalid_input
    log_e = over_sizes(jnp.cumsum(jnp.where(valid[:, None], factors, jnp.nan), axis=0))
    return EValue(log_e, df, status_of(valid.all(), jnp.all(status != Status.max_steps)))


def log_factors(
    seed: Seed, past: Votes, votes: Votes, draws: int
) -> tuple[Float[Array, " sizes"], Int[Array, ""], Int[Array, ""]]:
    """What one round multiplies each martingale by; its free cycles; and a `Status`.

    The weight is the Gaussian predictive density of a table's residual, over its null density.
    """
    law = condition(votes)
    tables = jnp.column_stack([law.wins, draw_tables(seed, law, jnp.arange(draws, dtype="int32"))])
    changes = (tables - tables[:, :1]).astype(law.variance.dtype)
    residual = changes - changes.mean(axis=1, keepdims=True)  # One shift for all, so still exact.

    mean, variance = _posterior(past)
    shrink = 1 / (1 + variance * law.variance[None])
    log_w = matmul(shrink * mean, residual) + matmul(shrink * variance / 2, residual**2)
    return -log_mean_exp(log_w - log_w[:, :1]), law.df, law.status


def _posterior(past: Votes) -> tuple[Float[Array, "sizes m"], Float[Array, "sizes m"]]:
    """The mean and the variance of each pair's stray part, under each size, by Laplace's method."""
    graph, dtype = past.graph, past.wins.dtype
    ridge = jnp.full(graph.n, _RIDGE, dtype)
    rewards = minimise(Objective(BradleyTerry(graph, past.wins, past.losses), ridge)).parameters
    residual, weights = moments(graph.difference(rewards), past.wins, past.losses)

    def under(size: Array) -> tuple[Array, Array]:
        variance = 1 / (size**-2 + weights)
        kept = variance / size**2  # The share of a pair's information that is left for the rewards.
        pull = graph.divergence((kept - 1) * residual)
        refit = graph.difference(Laplacian(graph, kept * weights, ridge).solve(pull))
        return variance * (residual - weights * refit), variance

    return jax.vmap(under)(jnp.asarray(SIZES, dtype))


def over_sizes(
    log_martingales: Float[AnyArray, "*batch sizes"], typical: float = 1.0
) -> Float[AnyArray, "*batch"]:
    """The logarithm of their mixture, under a prior with heavy tails about a `typical` size."""
    return log_mean_exp(log_martingales, (1 + 4 * np.log(SIZES / typical) ** 2) ** -1.5)


def log_mean_exp(
    x: Float[AnyArray, "*batch k"], weights: Float[np.ndarray, " k"] | None = None
) -> Float[AnyArray, "*batch"]:
    """Along the last axis."""
    xp, top = array_module(x), x.max(axis=-1, keepdims=True)
    each = xp.broadcast_to(xp.asarray(1 if weights is None else weights, x.dtype), x.shape)
    return top[..., 0] + xp.log(xp.sum(each * xp.exp(x - top), axis=-1) / xp.sum(each, axis=-1))
