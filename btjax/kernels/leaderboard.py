"""The fit of one pooled graph, and its refits on other votes."""

from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from btjax import limits
from btjax.codes import Status
from btjax.fitting.fit import fit
from btjax.fitting.result import Fit, inverse_hessian, known, model_of
from btjax.graphs.incidence import Graph
from btjax.models.paired_outcomes import TieModel
from btjax.numerics import AnyArray


class Edges(eqx.Module):
    """The arguments of `fit`, padded. Position is a column of `design`, like any covariate."""

    graph: Graph
    counts: Float[AnyArray, "m 3"]
    design: Float[AnyArray, "m k"]
    ridge: Float[AnyArray, ""]
    tie_model: TieModel = eqx.field(static=True)
    firth: bool = eqx.field(static=True)

    def fit(self) -> Fit:
        (wins, losses, ties), covariates = self.counts.T, self.design if self.design.size else None
        model: Any = dict(ridge=self.ridge, tie_model=self.tie_model, firth=self.firth)
        return fit(self.graph, wins, losses, ties=ties, covariates=covariates, **model)


class PooledFit(NamedTuple):
    """A fit and what its intervals need. Parameters are the padded rewards, then the effects."""

    fit: Any  # The fit, with NumPy arrays once it is on the host.
    inverse_hessian: Float[np.ndarray, "p p"] | None  # None if there are too many items.
    known: Bool[np.ndarray, " p"]  # The parameters for which it means something.
    logits: Float[np.ndarray, " m"]  # Each edge's.
    scores: Float[np.ndarray, "3 2 m"]  # By outcome, its log-probability's slope in each predictor.
    deviance: float


def fit_pooled(edges: Edges) -> PooledFit:
    """Fits, and fetches the result."""
    return PooledFit(*jax.device_get(_fit_pooled(edges)))


@jax.jit
def _fit_pooled(edges: Edges) -> tuple[Any, ...]:
    result = edges.fit()
    likelihood, parameters = model_of(result)
    predictors = likelihood.predictors(parameters)
    inverse = inverse_hessian(result) if edges.graph.n <= limits.MAX_INVERTED else None

    def slope(direction: Array) -> Array:
        tangent = jnp.broadcast_to(direction[:, None], predictors.shape)
        return jax.jvp(likelihood.log_probabilities, (predictors,), (tangent,))[1]

    scores = jax.vmap(slope, out_axes=1)(jnp.eye(2))
    if edges.tie_model == "drop":
        scores = scores.at[2].set(0)
    return result, inverse, known(result), predictors[0], scores, result.deviance


def refit(counts: Float[Array, "m 3"], edges: Edges) -> tuple[Array, Array, Array]:
    """The rewards under other votes, which of them mean anything, and their components."""
    result = replace(edges, counts=counts).fit()
    sound = known(result)[: edges.graph.n] & (result.status != Status.max_steps)
    return result.rewards, sound, result.component


@jax.jit
def gap_and_slopes(edges: Edges, items: Int[Array, " 2"]) -> tuple[Array, Array]:
    """The gap between two items, NaN if it means nothing; and its derivative in every count."""

    def gap(counts: Float[Array, "m 3"]) -> tuple[Array, Array]:
        (upper, lower), (sound, _), (one, other) = (x[items] for x in refit(counts, edges))
        return upper - lower, sound & (one == other)

    (value, sound), slopes = jax.value_and_grad(gap, has_aux=True)(edges.counts)
    return jnp.where(sound, value, jnp.nan), slopes
