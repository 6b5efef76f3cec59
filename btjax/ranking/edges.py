"""Pooled votes as the arrays that a compiled fit takes. Ballots have `Blocks` in their place."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from btjax.batching.padding import Shape, is_light
from btjax.fitting.estimate import BaseFit, maximise
from btjax.fitting.fit import Fit, fit, model_of
from btjax.fitting.grades import GradedVotes
from btjax.graphs.incidence import Graph
from btjax.models.bradley_terry import vote_information
from btjax.models.graded import Graded, score_moments
from btjax.models.likelihood import deviance
from btjax.models.paired_outcomes import TieModel
from btjax.numerics import AnyArray


class Slopes(NamedTuple):
    """What one more vote on each edge would add to the fit."""

    logits: Float[AnyArray, " m"]
    # Of each outcome's log-probability: in the logit, and then in each parameter of ties or grades.
    scores: Float[AnyArray, "outcomes predictors m"]
    variance: Float[AnyArray, " m"]  # Of the first of those.


class Edges(eqx.Module):
    """The arguments of `fit`, padded. Position is a column of `design`, like any covariate."""

    graph: Graph
    counts: Float[AnyArray, "m outcomes"]
    design: Float[AnyArray, "m k"]
    ridge: Float[AnyArray, ""]
    tie_model: TieModel = eqx.field(static=True)
    firth: bool = eqx.field(static=True)

    @property
    def light(self) -> bool:
        """Whether its fit is too small to repay optimising."""
        return is_light(Shape(self.graph.n, len(self.counts)), 1)

    def fit(self) -> Any:
        (wins, losses, ties), covariates = self.counts.T, self.design if self.design.size else None
        model: Any = dict(ridge=self.ridge, tie_model=self.tie_model, firth=self.firth)
        return fit(self.graph, wins, losses, ties=ties, covariates=covariates, **model)

    def describe(self, result: Any) -> tuple[Array, Slopes]:
        """The deviance of its fit, and the slopes there."""
        assert isinstance(result, Fit)
        likelihood, parameters = model_of(result)
        predictors = likelihood.predictors(parameters)

        def slope(direction: Array) -> Array:
            tangent = tuple(jnp.full_like(predictors[0], x) for x in direction)
            return jax.jvp(likelihood.log_probabilities, (predictors,), (tangent,))[1]

        scores = jax.vmap(slope, out_axes=1)(jnp.eye(2))
        if self.tie_model == "drop":
            scores = scores.at[2].set(0)
        return result.deviance, Slopes(predictors[0], scores, vote_information(predictors[0]))


class GradedEdges(Edges):
    """The same, where `counts` has a column for each grade."""

    def fit(self) -> Any:
        return maximise(BaseFit, GradedVotes(self._model()), self.ridge)

    def describe(self, result: Any) -> tuple[Array, Slopes]:
        model, parameters = self._model(), jnp.concatenate([result.rewards, result.effects])
        chances, scores = model.probabilities(parameters), model.slopes(parameters).swapaxes(0, 1)
        expected = model.counts.sum(axis=0, keepdims=True) * chances
        slopes = Slopes(model.logits(parameters), scores, score_moments(chances)[1])
        return deviance(model.counts, expected, model.counts - expected), slopes

    def _model(self) -> Graded:
        return Graded(self.graph, self.counts.T, self.design.T)
