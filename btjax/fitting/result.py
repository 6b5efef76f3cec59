"""The result of a fit, and what can be derived from it."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from btjax import limits
from btjax.fitting.objective import Objective
from btjax.fitting.observations import Observations
from btjax.models.bradley_terry import moments, working_logits
from btjax.models.likelihood import deviance
from btjax.models.paired_outcomes import PairedOutcomes
from btjax.numerics import root

FALLBACK_RIDGE = 0.01
Result = TypeVar("Result")


class Fit(eqx.Module):
    """A Bradley–Terry fit. Its properties are computed when asked for, and work on batches too.

    Attributes:
        rewards: In natural-log units, centred in each component.
        effects: Those asked for, in this order: position; each covariate's; and the parameter of
            ties, which is Davidson's `log ν` or Rao and Kupper's `log θ`.
        status: A `Status`. It is also `no_finite_mle` if the votes do not fix some effect.
        steps: How many steps the optimiser took.
        observed: Whether each response has a vote. One without has reward 0, which means nothing.
        component: The smallest index in each response's component. Compare rewards only within one.
        finite_mle: Whether the response's component has a finite unpenalised MLE.
        ridge: The ridge that was asked for.
    """

    rewards: Float[Array, " n"]
    effects: Float[Array, " k"]
    status: Int[Array, ""]
    steps: Int[Array, ""]
    observed: Bool[Array, " n"]
    component: Int[Array, " n"]
    finite_mle: Bool[Array, " n"]
    ridge: Float[Array, ""]
    _determined: Bool[Array, " k"]
    _data: Observations

    @property
    def deviance(self) -> Float[Array, "*batch"]:
        """Twice the log-likelihood lost against free probabilities for each edge."""
        return _deviance(self)

    @property
    def logits(self) -> Float[Array, "*batch m"]:
        """The field of the votes, `Bᵀr + (y − kp)/w`, which is finite even on unanimous pairs."""
        return _field(self)[0]

    @property
    def weights(self) -> Float[Array, "*batch m"]:
        """That field's weights, `w = kp(1 − p)`. At an MLE its cyclic energy is Pearson's X²."""
        return _field(self)[1]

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


def model_of(fit: Fit) -> tuple[PairedOutcomes, Float[Array, " parameters"]]:
    """The likelihood of a single fit, and the parameters that maximise it."""
    data = fit._data
    likelihood = data.likelihood(data.graph.real & data.votes().valid)
    return likelihood, jnp.concatenate([fit.rewards, fit.effects])


def inverse_hessian(fit: Fit) -> Float[Array, "parameters parameters"]:
    """The covariance of the parameters, where they are `known`."""
    likelihood, parameters = model_of(fit)
    ridges = jnp.where(_held(fit) | ~fit.observed, fit.ridge, FALLBACK_RIDGE)
    objective = Objective(likelihood, ridges, fit.component)
    return objective.information(parameters).inverse(fit.component)


def known(fit: Fit) -> Bool[Array, " parameters"]:
    """Which parameters have a finite variance. An effect that is loose takes the rewards along."""
    fixed = jnp.all(fit._determined | fit._data.idle(fit.effects))
    return jnp.concatenate([fit.observed & _held(fit) & fixed, fit._determined])


def _held(fit: Fit) -> Bool[Array, " n"]:
    """Which rewards are finite without the fallback ridge."""
    return fit.finite_mle | (fit.ridge > 0) | fit._data.firth


def _of_each(fn: Callable[[Fit], Result]) -> Callable[[Fit], Result]:
    """A function of one fit, for any batch of them."""

    @jax.jit
    @functools.wraps(fn)
    def batched(fit: Fit) -> Any:
        return (jax.vmap(batched) if fit.rewards.ndim > 1 else fn)(fit)

    return batched


@_of_each
def _field(fit: Fit) -> tuple[Array, Array]:
    model, parameters = model_of(fit)
    predictors, votes = model.predictors(parameters), fit._data.votes()
    if model.tie_model is None:
        surplus, weights = moments(predictors[0], votes.wins, votes.losses)
    else:
        surplus, weights = -model.slopes(predictors)[0], model.derivatives(parameters)[1].weights
    return working_logits(model.graph.difference(fit.rewards), surplus, weights), weights


@_of_each
def _deviance(fit: Fit) -> Array:
    model, parameters = model_of(fit)
    predictors, counts = model.predictors(parameters), model.counts
    expected = counts.sum(axis=0, keepdims=True) * jnp.exp(model.log_probabilities(predictors))
    if model.tie_model is not None:
        return deviance(counts, expected, counts - expected)
    votes = fit._data.votes()
    surplus, _ = moments(predictors[0], votes.wins, votes.losses)
    halves = jnp.stack([votes.wins, votes.losses])
    return deviance(halves, expected[:2], jnp.stack([surplus, -surplus]))


@_of_each
def _covariance(fit: Fit) -> Array:
    fit._data.graph.require_at_most(limits.MAX_INVERTED, "The covariance")
    inverse, finite = inverse_hessian(fit), known(fit)
    unknown = jnp.diag(jnp.where(finite, 0, jnp.inf).astype(inverse.dtype))
    return jnp.where(finite[:, None] & finite[None, :], inverse, unknown)
