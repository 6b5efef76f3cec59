"""The law of one prompt's grades at known thresholds, given each response's total grade.

It is a `NullLaw` whose wins are steps of the scale: a vote gives the two ends of its edge as many
as lie below and above its grade. Its `logits` are those of the fitted share of the steps.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from btjax.codes import status_of
from btjax.evidence.grade_sums import GradeSums
from btjax.evidence.null_law import FreeVotes, NullLaw
from btjax.fitting.loop import minimise
from btjax.fitting.objective import Objective
from btjax.graphs.incidence import Graph
from btjax.models.bradley_terry import as_votes, moments
from btjax.models.graded import GradedRewards, grade_probabilities, in_steps, score_moments, step
from btjax.numerics import AnyArray, divide


class GradedFit(NamedTuple):
    """The fitted gaps, and how much of each pair's squared error the fit leaves."""

    gaps: Float[AnyArray, " m"]
    slack: Float[AnyArray, " m"]  # In X²: `1 − leverage`.
    kept: Float[AnyArray, " m"]  # In the law's `products`.


def condition_grades(
    graph: Graph, counts: Float[Array, "grades m"], thresholds: Float[Array, " grades"]
) -> tuple[NullLaw, GradedFit]:
    """The law, still without its table of `log_weights`; and its fit."""
    free = FreeVotes.of(as_votes(graph, *in_steps(counts.T).T))
    steps, unit = free.votes, step(len(counts))
    counts = jnp.where(steps.observed[None], counts, 0)
    likelihood = GradedRewards(graph, counts, thresholds)
    solution = minimise(Objective(likelihood, jnp.zeros(graph.n, counts.dtype)))
    gaps, votes = graph.difference(solution.parameters), counts.sum(axis=0)

    probabilities = grade_probabilities(gaps, thresholds)
    won, lost = jnp.maximum(in_steps(probabilities.T).T, jnp.finfo(gaps.dtype).tiny)
    logits = jnp.log(won) - jnp.log(lost)
    errors, of_one = score_moments(probabilities)
    variance = votes * of_one / unit**2
    dispersion = divide(variance, moments(logits, steps.wins, steps.losses)[1])
    dispersion = jnp.where(dispersion > 0, dispersion, 1)

    span = jnp.int32(len(counts) - 1)
    sums = GradeSums(span, dispersion, logits / dispersion - unit * gaps, None)
    law = NullLaw.of(free, logits, status_of(steps.valid, solution.converged))
    cast = law.cast / (len(counts) - 1)
    scale = divide(1.0, cast * largest_variance(thresholds))
    law = law._replace(votes=law.votes // span, variance=variance, scale=scale, grades=sums)

    # A grade's variance follows its mean, at a rate that is its third cumulant over its second.
    rate = divide(jnp.sum(probabilities * errors**3, axis=0), unit * of_one)
    absorbed = law.absorption(law.cast)
    kept = jnp.where(law.free, scale + absorbed.diagonal(), 0)
    slack = jnp.where(law.free, jnp.maximum(1 - absorbed.laplacian.leverage(absorbed.green), 0), 0)
    return law._replace(cast=cast, own=rate * kept), GradedFit(gaps, slack, kept)


def largest_variance(thresholds: Float[AnyArray, " grades"]) -> Float[AnyArray, ""]:
    """That of one grade at any gap, in squared steps. On most scales it is an even pair's."""
    gaps = np.linspace(0, 16, 65, dtype=thresholds.dtype)
    variances = score_moments(grade_probabilities(gaps, thresholds))[1]
    return variances.max() / step(len(thresholds)) ** 2
