"""A reward model's loss in three parts, of which training can remove only one."""

import functools

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from btjax.codes import Status
from btjax.errors import InputError
from btjax.evidence.chain import draw_tables
from btjax.evidence.null_law import condition
from btjax.evidence.seeds import as_seed
from btjax.fitting.fit import fit
from btjax.graphs.incidence import Incidence
from btjax.graphs.topology import Topology
from btjax.hodge.potential import edge_logits
from btjax.learning.best_scalar import FINITE, best_scalar, scatter_of
from btjax.models.bradley_terry import Votes, as_votes, cross_entropy
from btjax.numerics import as_float, divide
from btjax.tensors import takes_tensors


class LossParts(eqx.Module):
    """`loss = entropy + floor + excess`, in nats for each vote. Average prompts by `votes`.

    Attributes:
        loss: The model's Bradley–Terry loss.
        entropy: That of the preferences themselves, which no model of any kind removes.
        floor: What no scalar reward can remove, since the preferences are cyclic.
        excess: What a better scalar reward could. Corrected for noise, it and `floor` can be
            negative in one prompt. On a tree of single votes it and `entropy` are NaN. A model
            that judges pairs can bring it down to minus the floor.
        votes: How many votes there are.
        measured: Whether the votes can show a floor. If not it is 0, and any lies in `entropy`.
        resolution: From 0 to 1: the share of the model's entropy that a fit to this many votes
            would not explain away. Roughly that share of a true excess is seen.
        gain: With `logits`, the best scalar reward's loss less the model's; otherwise None. It is
            `−excess` on exact probabilities. On votes it errs low, so judge by this whether a
            model beats every scalar reward: its mean must be two standard errors above 0.
    """

    loss: Float[Array, ""]
    entropy: Float[Array, ""]
    floor: Float[Array, ""]
    excess: Float[Array, ""]
    votes: Float[Array, ""]
    measured: Bool[Array, ""]
    resolution: Float[Array, ""]
    gain: Float[Array, ""] | None = None


@takes_tensors
@functools.partial(jax.jit, static_argnames="draws")
def loss_parts(
    key: PRNGKeyArray | None,
    B: Incidence,
    wins: Float[ArrayLike, " m"],
    losses: Float[ArrayLike, " m"],
    rewards: Float[ArrayLike, " n"] | None = None,
    *,
    logits: Float[ArrayLike, " m"] | None = None,
    draws: int = 32,
) -> LossParts:
    """Says whether more training can help a reward model on one prompt.

    Noise alone keeps votes from the best scalar fit, and that fit from the model. So from each
    distance its mean under a null is taken off. For `floor` the null is the exact test's, and for
    `excess` it is votes drawn from the model. So `floor` averages zero on Bradley–Terry votes,
    and `excess` does for a scalar model that is right.

    Args:
        key: A JAX random key; or None if the counts are exact probabilities, with no noise.
        B: The incidence matrix.
        wins: Wins of each edge's +1 end. With a key they must be whole, or the result is NaN.
        losses: Wins of its −1 end.
        rewards: The model's, in logits.
        logits: In place of `rewards`, for a model that judges pairs: its logit on each edge, as
            `pair_logits` or `judge_logits` gives it.
        draws: How many tables to draw for each null. Static under `jit`.

    Examples:
        >>> import btjax
        >>> B = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3)
        >>> parts = btjax.loss_parts(None, B, [0.9] * 3, [0.1] * 3, [0.0, 0.0, 0.0])
        >>> print(f"{parts.entropy:.3f} {parts.floor:.3f} {abs(parts.excess):.3f}")
        0.325 0.368 0.000
        >>> parts = btjax.loss_parts(None, B, [0.9] * 3, [0.1] * 3, logits=[2.0, 2.0, 2.0])
        >>> print(f"{parts.loss:.3f} {parts.gain:.3f}")
        0.327 0.366
    """
    of_pairs, model = rewards is None, logits if rewards is None else rewards
    if model is None or not (of_pairs or logits is None):
        raise InputError(
            "Give either rewards, one for each response, or logits, one for each edge."
        )
    wins, losses, model = as_float(wins, losses, model)
    votes = as_votes(B, wins, losses)
    graph, size, valid = votes.graph, votes.wins + votes.losses, votes.valid
    field = model if of_pairs else edge_logits(graph, model)
    chex.assert_equal_shape([field, size])
    field = jnp.where(votes.observed, field, 0)

    def losses_on(wins: Array, losses: Array) -> Array:
        """The model's loss, the best scalar reward's, and that reward's deviance."""
        best = fit(graph, wins, losses, ridge=FINITE)
        least = cross_entropy(graph.difference(best.rewards), wins, losses).sum()
        return jnp.stack([cross_entropy(field, wins, losses).sum(), least, best.deviance])

    cyclic = Topology.of(graph, votes.observed).cycles > 0
    if key is None:
        loss, least, misfit = losses_on(votes.wins, votes.losses)
        floor, excess, measured, resolution = misfit / 2, loss - least, cyclic, jnp.ones_like(loss)
    else:
        test_key, model_key = jax.random.split(key)
        chance = jnp.nan_to_num(jax.nn.sigmoid(field))
        law = jax.lax.stop_gradient((size[None], chance[None]))  # Draws move only in jumps.
        drawn = jax.random.binomial(model_key, *law, (draws, len(size)), size.dtype)
        tables = jnp.concatenate([votes.wins[None], drawn])
        found = jax.vmap(losses_on)(tables, size[None] - tables)
        (loss, least, _), (null_loss, null_least, _) = found[0], found[1:].mean(axis=0)
        # Where a scalar reward can fit any votes, that difference would measure only calibration.
        blind = ~cyclic & jnp.all(size <= 1)
        excess = jnp.where(blind, jnp.nan, loss - least - (null_loss - null_least))
        if of_pairs:  # On votes drawn from it, such a model beats any scalar by their floor.
            excess -= losses_on(size * chance, size * (1 - chance))[2] / 2
        resolution = jnp.where(blind, 0, jnp.where(null_loss > 0, divide(null_least, null_loss), 1))
        floor, measured, valid = _floor(test_key, votes, jnp.arange(draws, dtype=jnp.int32))

    gain = None
    if of_pairs:
        best = best_scalar(votes, scatter_of(votes.wins, votes.losses) * int(key is not None))
        bound = cross_entropy(best.logits, votes.wins, votes.losses).sum() + best.optimism
        gain = jnp.where(valid, divide(bound - loss, size.sum()), jnp.nan)

    parts = jnp.stack([loss, loss - floor - excess, floor, excess])
    loss, entropy, floor, excess = jnp.where(valid, divide(parts, size.sum()), jnp.nan)
    resolution = jnp.minimum(resolution, 1)
    return LossParts(loss, entropy, floor, excess, size.sum(), measured & valid, resolution, gain)


def _floor(
    key: PRNGKeyArray, votes: Votes, walks: Int[Array, " draws"]
) -> tuple[Array, Array, Array]:
    """Half the deviance less its mean given the totals; whether that can vary; and validity."""
    law = condition(votes)
    tables = jnp.concatenate([law.wins[:, None], draw_tables(as_seed(key), law, walks)], axis=1)
    halves = law.deviance(tables) / 2
    measured = jnp.any(law.votes > 1)
    floor = jnp.where(measured, halves[0] - halves[1:].mean(), 0)
    return floor, measured, law.status != Status.invalid_input
