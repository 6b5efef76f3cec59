"""What an audit computes for one prompt of graded votes, at the table's thresholds."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from btjax.batching.kernel import kernel
from btjax.evidence.graded_law import condition_grades
from btjax.evidence.null_law import NullLaw
from btjax.fitting.estimate import FALLBACK_RIDGE
from btjax.fitting.loop import minimise
from btjax.fitting.objective import Objective
from btjax.graphs.connectivity import centre, survey
from btjax.graphs.incidence import Graph
from btjax.graphs.laplacian import Laplacian
from btjax.graphs.topology import Topology
from btjax.inference.law_kernels import LAW, stored
from btjax.inference.prompt_fits import PromptFit
from btjax.models.graded import GradedRewards, in_steps
from btjax.numerics import count

Counts = Float[Array, "m grades"]
Thresholds = Float[Array, " grades"]


@kernel("Fitting rewards", pairs="counts", responses="rewards component")
def fit_grades(graph: Graph, counts: Counts, thresholds: Thresholds) -> PromptFit:
    """A component with no finite MLE gets the ridge that `fit` would give it."""
    won, lost = in_steps(counts).T
    edges = won + lost > 0
    observed, component, diverges = survey(graph, won > 0, lost > 0)
    ridge = jnp.where(diverges, FALLBACK_RIDGE, jnp.zeros(graph.n, counts.dtype))
    solution = minimise(Objective(GradedRewards(graph, counts.T, thresholds), ridge, component))
    topology = Topology.of(graph, edges, component)
    return PromptFit(
        rewards=jnp.where(observed, centre(solution.parameters, component), jnp.nan),
        component=component,
        finite_mle=~diverges.any(),
        converged=solution.converged,
        edges=count(edges),
        components=topology.cycles - count(edges) + count(observed),
        cycles=topology.cycles,
        coverage=topology.coverage(counts.dtype),
    )


@kernel("Conditioning", pairs=f"counts gaps slack {LAW}", responses="component")
def graded_law(
    graph: Graph, counts: Counts, thresholds: Thresholds
) -> tuple[tuple[NullLaw, dict[str, Any]], dict[str, Array]]:
    """As `null_law`; then each pair's fitted gap, and its `1 − leverage` if it is free."""
    law, gaps = jax.lax.optimization_barrier(condition_grades(graph, counts.T, thresholds))
    laplacian = Laplacian.of(graph, law.variance)
    slack = jnp.maximum(1 - laplacian.leverage(laplacian.green()), 0)
    return stored(law), dict(gaps=gaps, slack=jnp.where(law.free, slack, 0))
