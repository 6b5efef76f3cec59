"""The law of one prompt's grades at known thresholds, given each response's total grade.

It is a `NullLaw` whose wins are steps of the scale: a vote gives the two ends of its edge as many
as lie below and above its grade. Its `logits` are those of the fitted share of the steps.
"""

import jax.numpy as jnp
from jaxtyping import Array, Float

from btjax.codes import status_of
from btjax.evidence.grade_sums import GradeSums
from btjax.evidence.null_law import NullLaw, free_votes
from btjax.fitting.loop import minimise
from btjax.fitting.objective import Objective
from btjax.graphs.incidence import Graph
from btjax.models.bradley_terry import as_votes, moments
from btjax.models.graded import GradedRewards, grade_probabilities, in_steps, score_moments, step
from btjax.numerics import divide


def condition_grades(
    graph: Graph, counts: Float[Array, "grades m"], thresholds: Float[Array, " grades"]
) -> tuple[NullLaw, Float[Array, " m"]]:
    """The law, still without its table of `log_weights`; and the fitted gaps."""
    steps, topology = free_votes(as_votes(graph, *in_steps(counts.T).T))
    counts, unit = jnp.where(steps.observed[None], counts, 0), step(len(counts))
    likelihood = GradedRewards(graph, counts, thresholds)
    solution = minimise(Objective(likelihood, jnp.zeros(graph.n, counts.dtype)))
    gaps, votes = graph.difference(solution.parameters), counts.sum(axis=0)

    probabilities = grade_probabilities(gaps, thresholds)
    won, lost = jnp.maximum(in_steps(probabilities.T).T, jnp.finfo(gaps.dtype).tiny)
    logits = jnp.log(won) - jnp.log(lost)
    variance = votes * score_moments(probabilities)[1] / unit**2
    dispersion = divide(variance, moments(logits, steps.wins, steps.losses)[1])
    dispersion = jnp.where(dispersion > 0, dispersion, 1)

    span = jnp.int32(len(counts) - 1)
    sums = GradeSums(span, dispersion, logits / dispersion - unit * gaps, None)
    law = NullLaw.of(steps, topology, logits, status_of(steps.valid, solution.converged))
    return law._replace(votes=law.votes // span, variance=variance, grades=sums), gaps
