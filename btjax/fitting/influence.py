"""How each comparison moves what is derived from a fit."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from btjax.fitting.fit import fit
from btjax.fitting.result import Fit
from btjax.graphs.incidence import Incidence
from btjax.numerics import as_float
from btjax.tensors import takes_tensors


class Influence(eqx.Module):
    """A quantity, and its derivative in each count. Removing a vote changes it by minus that.

    Attributes:
        value: The quantity at the fit.
        wins: For one more win of each edge's +1 end.
        losses: For one more win of its −1 end.
        ties: For one more tie.
    """

    value: Float[Array, ""]
    wins: Float[Array, " m"]
    losses: Float[Array, " m"]
    ties: Float[Array, " m"]


@takes_tensors
def influence(
    quantity: Callable[[Fit], Float[Array, ""]],
    B: Incidence,
    wins: Float[ArrayLike, " m"],
    losses: Float[ArrayLike, " m"],
    *,
    ties: Float[ArrayLike, " m"] | None = None,
    **model: Any,
) -> Influence:
    """Differentiates a quantity through the fit, implicitly: one solve serves all comparisons.

    Where a finite MLE is in doubt, pass `ridge > 0`, since the fallback is not continuous.

    Args:
        quantity: A number computed from a fit, such as a gap between two rewards, or
            `cyclic_energy(B, fit.logits, fit.weights)`.
        B: The incidence matrix.
        wins: Wins of each edge's +1 end.
        losses: Wins of its −1 end.
        ties: Tied votes.
        **model: The other keywords of `fit`.

    Examples:
        >>> import btjax
        >>> gap = lambda fit: fit.rewards[0] - fit.rewards[1]
        >>> moves = btjax.influence(gap, btjax.incidence([(0, 1)], 2), [8], [2])
        >>> print(moves.wins.round(3), moves.losses.round(3))  # The gap is log(wins / losses).
        [0.125] [-0.5]
    """

    def measure(wins: Array, losses: Array, ties: Array) -> Array:
        return quantity(fit(B, wins, losses, ties=ties, **model))

    counts = as_float(wins, losses, jnp.zeros_like(jnp.asarray(wins)) if ties is None else ties)
    value, slopes = jax.value_and_grad(measure, (0, 1, 2))(*counts)
    return Influence(value, *(jnp.where(jnp.isnan(value), jnp.nan, x) for x in slopes))
