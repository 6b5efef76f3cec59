"""The regret of trusting the top score, cross-fitted so that noise does not pass for a loss.

The rival with the best record against the top has had luck too. So the votes are dealt into four
folds, and each fold scores the rival that the other three pick. The top itself comes from all the
votes: each of its wins makes it likelier to be the top, so that can only lower the result.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray, Shaped

from btjax.evidence.seeds import Seed, as_seed, fold, uniform
from btjax.fitting.fit import fit
from btjax.graphs.incidence import Incidence
from btjax.models.bradley_terry import as_votes
from btjax.numerics import AnyArray, array_module, divide
from btjax.tensors import takes_tensors

FOLDS = 4
# The study `regret_power` measures how much of the regret these three settings find.
_LEAST_LEAD = 0.5  # In standard errors. If no rival leads by more, none is picked.
_EVEN_VOTES = 4  # Added to each record, so that a short one does not look best.
_DEALS = 64  # How often `regret` deals the votes afresh.
_TIED = 1e-4  # Rewards that are closer differ by rounding, and the first of them is the top.


@takes_tensors
@jax.jit
def regret(
    key: PRNGKeyArray, B: Incidence, wins: Float[ArrayLike, " m"], losses: Float[ArrayLike, " m"]
) -> Float[Array, ""]:
    """How far above ½ the best rival's chance against the top score is, from independent votes.

    Some votes pick the rival, among the responses that the top one met, and the others score it.
    So the result errs low, by less the more votes a pair has. It is noisy and may be negative:
    take its mean over prompts. In a disconnected graph it is the mean over the components that have
    a cycle. It is NaN if none has, or if the input is invalid.

    Args:
        key: A JAX random key. Give each prompt its own.
        B: The incidence matrix. Parallel edges are added together.
        wins: Wins of each edge's +1 end. A tie may count as half a win each way.
        losses: Wins of its −1 end.

    Examples:
        >>> import btjax, jax
        >>> B = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3)
        >>> print(f"{btjax.regret(jax.random.key(0), B, [90, 80, 70], [10, 20, 30]):.2f}")
        0.20
    """
    votes = as_votes(B, wins, losses)
    graph, wins, losses = votes.graph, votes.wins, votes.losses
    fitted = fit(graph, *jax.lax.stop_gradient((wins, losses)))
    component, index = fitted.component, jnp.arange(graph.n, dtype=jnp.int32)

    def largest(x: Array) -> Array:
        return jax.ops.segment_max(x, component, graph.n)[component]

    best = fitted.rewards >= largest(fitted.rewards) - _TIED
    top = index == -largest(jnp.where(best, -index, -graph.n))
    # Each response's record against the top of its component.
    forward, backward = (top[end].astype(wins.dtype) for end in (graph.tail, graph.head))
    won = graph.collect(wins * forward, losses * backward)
    lost = graph.collect(losses * forward, wins * backward)

    seed = fold(as_seed(key)[:, None, None], index[:, None])
    seed = fold(seed, jnp.arange(_DEALS)[None, :])
    won, lost = (
        deal(x[:, None], lambda n, draw, side=side: _heads(fold(fold(seed, side), draw), n))
        for side, x in enumerate((won, lost))
    )
    margins, _ = cross_fitted(won - lost, won + lost, largest)

    seen = votes.observed.astype(wins.dtype)
    spare = jax.ops.segment_sum(graph.collect(seen, 0 * seen) - 1, component, graph.n)
    cyclic = (spare >= 0)[component].astype(wins.dtype)  # A tree has fewer edges than responses.
    tops = jnp.sum(jnp.where(top, cyclic, 0))
    return jnp.where(tops > 0, divide(jnp.sum(cyclic * margins), tops), jnp.nan)


def deal(
    votes: Float[AnyArray, "rivals 1"], heads: Callable[[AnyArray, int], AnyArray]
) -> Float[AnyArray, "rivals deals folds"]:
    """Sends each vote to a random fold. A count that is not whole makes more and lighter votes.

    `heads(n, draw)` tosses `n` coins for each deal, afresh for each number `draw`.
    """
    xp = array_module(votes)
    whole = xp.ceil(votes)
    half = heads(whole, 0)
    first, third = heads(half, 1), heads(whole - half, 2)
    folds = xp.stack([first, half - first, third, whole - half - third], axis=2)
    return folds * divide(votes, whole)[..., None]


def cross_fitted(
    leads: Float[AnyArray, "rivals deals folds"],
    votes: Float[AnyArray, "rivals deals folds"],
    largest: Callable[[Shaped[AnyArray, "rivals ..."]], Shaped[AnyArray, "rivals ..."]],
) -> tuple[Float[AnyArray, " rivals"], Float[AnyArray, " rivals"]]:
    """Each rival's part of its top's regret, and how often it was picked.

    A lead is wins less losses. `largest` gives each rival the maximum over those of the same top.
    """
    xp = array_module(leads, votes)
    total = votes.sum(axis=2, keepdims=True)
    lead, seen = leads.sum(axis=2, keepdims=True) - leads, xp.maximum(total - votes, 0)
    promise = (lead - _LEAST_LEAD * xp.sqrt(seen)) / (seen + _EVEN_VOTES)
    number = xp.arange(len(leads))[:, None, None]
    picked = (promise > 0) & (number == largest(xp.where(promise == largest(promise), number, -1)))
    scored = xp.where(picked, leads, 0).sum(axis=2).mean(axis=1)
    return divide(scored, 2 * total[:, 0, 0]), picked.mean(axis=(1, 2), dtype=leads.dtype)


def _heads(seed: Seed, coins: Float[Array, "rivals #deals"]) -> Float[Array, "rivals deals"]:
    """Exactly binomial for up to 32 coins, which are one word's bits, and normal beyond."""
    unused = jnp.clip(32 - coins, 0, 32).astype(jnp.uint32)
    few: Int[Array, "..."] = jax.lax.population_count(seed[0] >> unused)
    normal = jax.scipy.special.ndtri(uniform(seed, 0)).astype(coins.dtype)
    many = jnp.round((coins + jnp.sqrt(jnp.maximum(coins, 32)) * normal) / 2)
    return jax.lax.stop_gradient(jnp.where(coins > 32, many, few.astype(coins.dtype)))
