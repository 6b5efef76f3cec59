"""The result of a fit, and what can be derived from it."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from btjax.fitting.estimate import BaseFit, of_each
from btjax.fitting.observations import Observations
from btjax.models.bradley_terry import moments, working_logits
from btjax.models.likelihood import deviance
from btjax.models.paired_outcomes import PairedOutcomes


class Fit(BaseFit):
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

    _data: Observations  # pyright: ignore[reportIncompatibleVariableOverride]

    @property
    @of_each
    def deviance(self) -> Float[Array, "*batch"]:
        """Twice the log-likelihood lost against free probabilities for each edge."""
        model, parameters = model_of(self)
        predictors, counts = model.predictors(parameters), model.counts
        expected = counts.sum(axis=0, keepdims=True) * jnp.exp(model.log_probabilities(predictors))
        if model.tie_model is not None:
            return deviance(counts, expected, counts - expected)
        votes = self._data.votes()
        residual, _ = moments(predictors[0], votes.wins, votes.losses)
        halves = jnp.stack([votes.wins, votes.losses])
        return deviance(halves, expected[:2], jnp.stack([residual, -residual]))

    @property
    def logits(self) -> Float[Array, "*batch m"]:
        """The field of the votes, `Bᵀr + (y − kp)/w`, which is finite even on unanimous pairs."""
        return _field(self)[0]

    @property
    def weights(self) -> Float[Array, "*batch m"]:
        """That field's weights, `w = kp(1 − p)`. At an MLE its cyclic energy is Pearson's X²."""
        return _field(self)[1]


def model_of(fit: Fit) -> tuple[PairedOutcomes, Float[Array, " parameters"]]:
    """The likelihood of a single fit, and the parameters that maximise it."""
    data = fit._data
    likelihood = data.paired(data.graph.real & data.votes().valid)
    return likelihood, jnp.concatenate([fit.rewards, fit.effects])


@of_each
def _field(fit: Fit) -> tuple[Array, Array]:
    model, parameters = model_of(fit)
    predictors, votes = model.predictors(parameters), fit._data.votes()
    if model.tie_model is None:
        residual, weights = moments(predictors[0], votes.wins, votes.losses)
    else:
        residual, weights = -model.slopes(predictors)[0], model.derivatives(parameters)[1].weights
    return working_logits(model.graph.difference(fit.rewards), residual, weights), weights
