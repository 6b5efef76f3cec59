"""Maximum-likelihood rewards from votes on pairs."""

import functools
from typing import get_args

import chex
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Float

from btjax import limits
from btjax.errors import InputError, listed
from btjax.fitting.estimate import maximise
from btjax.fitting.observations import Observations
from btjax.fitting.result import Fit
from btjax.graphs.incidence import Incidence, as_graph
from btjax.models.paired_outcomes import TIE_MODELS, TieModel
from btjax.numerics import as_float
from btjax.tensors import takes_tensors


@takes_tensors
@functools.partial(
    jax.jit, static_argnames=("tie_model", "position", "firth", "optimizer", "max_steps")
)
def fit(
    B: Incidence,
    wins: Float[ArrayLike, " m"],
    losses: Float[ArrayLike, " m"],
    *,
    ridge: Float[ArrayLike, ""] = 0.0,
    ties: Float[ArrayLike, " m"] | None = None,
    tie_model: TieModel = "half",
    position: bool = False,
    covariates: Float[ArrayLike, "m *k"] | None = None,
    firth: bool = False,
    optimizer: optax.GradientTransformation | None = None,
    max_steps: int | None = None,
) -> Fit:
    """Fits one reward to each response by maximum likelihood.

    A finite MLE exists only where every response can be reached from every other along a chain
    of wins (Ford's condition). At `ridge=0`, a component that fails it is fitted with a ridge of
    0.01 and reported as `no_finite_mle`, while the others keep their exact MLE. That switch is not
    continuous, so for training pass `ridge > 0`.

    The result is differentiable with respect to the counts, `covariates` and `ridge`, in either
    mode, implicitly at the solution. Arguments that are not arrays are static under `jit`.

    Args:
        B: The incidence matrix.
        wins: Wins of each edge's +1 end. Fractions are soft labels.
        losses: Wins of its −1 end.
        ridge: Adds `ridge/2 · ‖r‖²` to the summed negative log-likelihood.
        ties: Tied votes.
        tie_model: `half` counts a tie as half a win each way, and `drop` ignores it. `davidson` and
            `rao-kupper` model it, with one more effect.
        position: Adds an effect: the advantage of each edge's +1 end, as shown first or at home.
        covariates: Adds an effect for each column, which holds the +1 end's value less the other's.
            Effects are biased if each reward has few votes; `audit` conditions instead.
        firth: Firth's penalty, which removes most bias and keeps the rewards finite. It does not
            combine with a model of ties, or with another optimiser.
        optimizer: Any optax optimiser, in place of damped Newton.
        max_steps: By default 200 for Newton and 10,000 for others.

    Examples:
        >>> import btjax
        >>> result = btjax.fit(btjax.incidence([(0, 1)], 2), [7], [3])
        >>> print(f"{result.rewards[0] - result.rewards[1]:.4f}")
        0.8473
    """
    check_model(tie_model, firth)
    if firth and optimizer is not None:
        raise InputError("firth needs the default optimiser.")
    graph, (wins, losses) = as_graph(B), as_float(wins, losses)
    if firth:
        graph.require_at_most(limits.MAX_INVERTED, "Firth's penalty")

    def cast(x: ArrayLike | None) -> Array | None:
        return None if x is None else jnp.asarray(x, wins.dtype)

    ties, covariates = cast(ties), cast(covariates)
    chex.assert_equal_shape([graph.head, wins, losses, *([] if ties is None else [ties])])
    if covariates is not None:
        covariates = covariates[:, None] if covariates.ndim == 1 else covariates
        chex.assert_shape(covariates, (len(wins), None))
    data = Observations(graph, wins, losses, ties, covariates, position, tie_model, firth)
    return maximise(Fit, data, ridge, optimizer, max_steps)


def check_model(tie_model: str, firth: bool) -> None:
    """Refuses a model that does not exist."""
    if tie_model not in get_args(TieModel):
        raise InputError(f"There is no tie model {tie_model!r}, only {listed(get_args(TieModel))}.")
    if firth and tie_model in TIE_MODELS:
        raise InputError("Firth's penalty does not combine with a model of ties. Use a ridge.")
