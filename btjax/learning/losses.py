"""Losses in optax's manner: one value for each element, for the caller to reduce."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from btjax.models.bradley_terry import cross_entropy
from btjax.numerics import as_float

Batch = Float[ArrayLike, "*#batch"]


def bradley_terry_loss(
    logits: Batch, wins: Batch = 1.0, losses: Batch | None = None
) -> Float[Array, "*batch"]:
    """`−wins · log σ(logits) − losses · log σ(−logits)`. With no votes it is 0, whatever the logit.

    Args:
        logits: `r_a − r_b`, or the logit of any other model that `a` wins.
        wins: Votes for `a`, or a soft label. By default `a` is the chosen one.
        losses: Votes for `b`; by default `1 − wins`.

    Examples:
        >>> import btjax
        >>> print(f"{btjax.bradley_terry_loss(0.0, 7, 3):.3f}")
        6.931
    """
    logits, wins = as_float(logits, wins)
    losses = 1 - wins if losses is None else jnp.asarray(losses, logits.dtype)
    # A logit that is not finite rules out an outcome. That costs nothing if it has no votes.
    ruled_out = jnp.where(logits > 0, losses, jnp.where(logits < 0, wins, wins + losses))
    free = ~jnp.isfinite(logits) & (ruled_out == 0)
    return jnp.where(free, 0, cross_entropy(jnp.where(free, 0, logits), wins, losses))


def dpo_loss(
    policy_chosen: Batch,
    policy_rejected: Batch,
    reference_chosen: Batch,
    reference_rejected: Batch,
    *,
    beta: Batch = 0.1,
    label: Batch = 1.0,
) -> Float[Array, "*batch"]:
    """Direct preference optimisation (Rafailov et al., 2023), from whole log-probabilities.

    It is the Bradley–Terry loss of the reward `β log(policy / reference)`, so it has the floor of
    any scalar reward. No gradient reaches the reference. `label` is the probability that the
    chosen response is the better.

    Examples:
        >>> import btjax
        >>> print(f"{btjax.dpo_loss(-10.0, -30.0, -15.0, -25.0):.3f}")  # softplus(−1)
        0.313
    """
    chosen, rejected, *reference, beta = as_float(
        policy_chosen, policy_rejected, reference_chosen, reference_rejected, beta
    )
    for_chosen, for_rejected = jax.lax.stop_gradient(reference)
    return bradley_terry_loss(beta * ((chosen - for_chosen) - (rejected - for_rejected)), label)
