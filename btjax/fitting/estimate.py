"""Maximum likelihood under any model, also where no finite rewards exist."""

import abc
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Shaped

from btjax import limits
from btjax.codes import Status, first_code
from btjax.fitting.loop import Optimizer, minimise
from btjax.fitting.objective import BorderedHessian, Hessian, Objective
from btjax.graphs.connectivity import centre, survey
from btjax.models.bradley_terry import Votes
from btjax.models.likelihood import Likelihood, Parameters
from btjax.numerics import as_scalar, root
from btjax.vmap_rules import value_batch_last

FALLBACK_RIDGE = 0.01
# An effect is not fixed by the votes if its anchor supplies this share of its precision.
_ANCHORED = 0.005


class Outcomes(eqx.Module):
    """What `maximise` needs of the data, and what a `BaseFit` keeps of them."""

    @abc.abstractmethod
    def votes(self) -> Votes:
        """Who beat whom, on the likelihood's graph; and whether the data are valid.

        Only which counts are positive matters. An end has wins if the likelihood would vanish as
        its reward fell ever further below the other's. So a tie gives both ends some.
        """

    @abc.abstractmethod
    def likelihood(self, component: Int[Array, "n *#batch"]) -> Likelihood:
        """The model of the valid outcomes that lie within one component.

        Any others have a count of 0, so leaving them out only zeroes the derivative in that count.
        """

    def idle(self, effects: Shaped[Array, "k *#batch"]) -> Bool[Array, "k *#batch"]:
        """Marks the effects that have nothing to model, and so need not be fixed."""
        return jnp.zeros(effects.shape, bool)

    @property
    def broadcasts(self) -> bool:
        """Whether the methods take the axis that `batch_last` adds."""
        return False

    @property
    def penalised(self) -> bool:
        """Whether Firth's penalty applies."""
        return False


class BaseFit(eqx.Module):
    """The fields of every fit, which `Fit` describes, and its covariance."""

    rewards: Float[Array, " n"]
    effects: Float[Array, " k"]
    status: Int[Array, ""]
    steps: Int[Array, ""]
    observed: Bool[Array, " n"]
    component: Int[Array, " n"]
    finite_mle: Bool[Array, " n"]
    ridge: Float[Array, ""]
    _determined: Bool[Array, " k"]
    _data: Outcomes

    @property
    def covariance(self) -> Float[Array, "*batch n n"]:
        """The inverse Hessian, for the centred rewards.

        The variance of a gap is `C[i, i] + C[j, j] − 2 C[i, j]`. A response that is unobserved
        or held by the fallback ridge has infinite variance.
        """
        n = self.rewards.shape[-1]
        return _covariance(self)[..., :n, :n]

    @property
    def standard_errors(self) -> Float[Array, "*batch n"]:
        """The standard error of each centred reward. Ties as half wins make it too large."""
        return root(jnp.diagonal(self.covariance, axis1=-2, axis2=-1))

    @property
    def effect_errors(self) -> Float[Array, "*batch k"]:
        """The standard error of each effect; infinite if the votes do not fix it."""
        variances = jnp.diagonal(_covariance(self), axis1=-2, axis2=-1)
        return root(variances[..., self.rewards.shape[-1] :])


Fitted = TypeVar("Fitted", bound=BaseFit)
Result = TypeVar("Result")


def maximise(
    kind: type[Fitted],
    data: Outcomes,
    ridge: Float[ArrayLike, "..."] = 0.0,
    optimizer: Optimizer = None,
    max_steps: int | None = None,
) -> Fitted:
    """Tests Ford's condition, holds what fails it by a ridge, fits, and says how that went.

    The result is of the given `kind`: `BaseFit`, or a subclass that adds properties.
    """
    run = functools.partial(_maximise, optimizer=optimizer, max_steps=max_steps)
    if data.broadcasts and optimizer is None:
        run = value_batch_last(run)
    return kind(**run(data, as_scalar(ridge, data.votes().wins.dtype)), _data=data)


def _maximise(
    data: Outcomes, ridge: Float[Array, "*#batch"], optimizer: Optimizer, max_steps: int | None
) -> dict[str, Array]:
    votes = data.votes()
    graph, valid = votes.graph, votes.valid & jnp.isfinite(ridge) & (ridge >= 0)
    votes, ridge = votes.only(valid[None]), jnp.where(valid, ridge, 0)

    observed, component, diverges = survey(graph, votes.wins > 0, votes.losses > 0)
    fallback = diverges & (ridge[None] == 0) & (not data.penalised)
    ridges = jnp.where(fallback, FALLBACK_RIDGE, ridge[None])

    objective = Objective(data.likelihood(component), ridges, component, data.penalised)
    solution = minimise(objective, optimizer, max_steps)
    determined = _determined(*jax.lax.stop_gradient((objective, solution.parameters)))
    rewards, effects = jnp.split(solution.parameters, [graph.n])

    loose = ~(determined | data.idle(determined)).all(axis=0)
    status = first_code(
        (~valid, Status.invalid_input),
        (fallback.any(axis=0) & solution.converged | loose, Status.no_finite_mle),
        (~solution.converged, Status.max_steps),
        default=Status.converged,
    )
    return dict(
        rewards=jnp.where(valid[None], centre(rewards, component), jnp.nan),
        effects=jnp.where(valid[None], effects, jnp.nan),
        status=status,
        steps=solution.steps,
        observed=observed,
        component=component,
        finite_mle=observed & ~diverges,
        ridge=ridge,
        _determined=determined,
    )


def information(fit: BaseFit) -> Hessian:
    """Its inverse is the covariance of the parameters, where they are `known`."""
    ridges = jnp.where(_held(fit) | ~fit.observed, fit.ridge, FALLBACK_RIDGE)
    objective = Objective(fit._data.likelihood(fit.component), ridges, fit.component)
    return objective.information(jnp.concatenate([fit.rewards, fit.effects]))


def known(fit: BaseFit) -> Bool[Array, " parameters"]:
    """Which parameters have a finite variance. An effect that is loose takes the rewards along."""
    fixed = jnp.all(fit._determined | fit._data.idle(fit.effects))
    return jnp.concatenate([fit.observed & _held(fit) & fixed, fit._determined])


def of_each(fn: Callable[[Fitted], Result]) -> Callable[[Fitted], Result]:
    """A function of one fit, for any batch of them."""

    @jax.jit
    @functools.wraps(fn)
    def batched(fit: BaseFit) -> Any:
        return (jax.vmap(batched) if fit.rewards.ndim > 1 else fn)(fit)  # pyright: ignore

    return batched


def _determined(objective: Objective, parameters: Parameters) -> Bool[Array, "k *#batch"]:
    """Which effects the votes fix."""
    hessian = len(objective.anchor) and objective.information(parameters)
    if isinstance(hessian, BorderedHessian):
        return hessian.effect_variances() * objective.anchor < _ANCHORED
    return jnp.ones(parameters[:0].shape, bool)


def _held(fit: BaseFit) -> Bool[Array, " n"]:
    """Which rewards are finite without the fallback ridge."""
    return fit.finite_mle | (fit.ridge > 0) | fit._data.penalised


@of_each
def _covariance(fit: BaseFit) -> Array:
    fit._data.votes().graph.require_at_most(limits.MAX_INVERTED, "The covariance")
    inverse, finite = information(fit).inverse(fit.component), known(fit)
    unknown = jnp.diag(jnp.where(finite, 0, jnp.inf).astype(inverse.dtype))
    return jnp.where(finite[:, None] & finite[None, :], inverse, unknown)
