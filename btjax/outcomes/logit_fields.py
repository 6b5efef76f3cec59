"""A judge's probabilities, taken as exact. They have no sampling noise, and so need no test."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Float

from btjax.batching.kernel import kernel
from btjax.batching.runner import Runner
from btjax.codes import Status, Verdict
from btjax.evidence.assessment import Assessment, assess_pairs, rests_on_samples
from btjax.evidence.effect import theta
from btjax.graphs.incidence import Graph
from btjax.inference.capability import Capability, capabilities
from btjax.inference.decision import Case
from btjax.inference.estimate import Estimate
from btjax.inference.evidence import Evidence, TestedField
from btjax.inference.prompt_fits import PromptFit
from btjax.inference.recurring_pairs import RecurringResiduals
from btjax.inference.study import Study
from btjax.notices import Notice
from btjax.table.ragged import PerPrompt
from btjax.table.table import Table

SUPPORTS = capabilities(*Capability) - {Capability.counts, Capability.rounds}


@kernel("Assessing", pairs="logits weights probabilities", responses="rewards component observed")
def assess_logits(
    graph: Graph, logits: Float[Array, "m 2"], tolerance: Float[Array, ""]
) -> tuple[Assessment, dict[str, Any]]:
    """`logits` is for the response shown first, in each order. The results have those merged."""
    found, field, probabilities = assess_pairs(graph, logits, tolerance)
    return found, dict(logits=field.logits, weights=field.weights, probabilities=probabilities)


@kernel("Assessing", pairs="logits")
def doubt_certainties(
    graph: Graph, logits: Float[Array, "m 2"], tolerance: Float[Array, ""], among: Float[Array, ""]
) -> Bool[Array, ""]:
    """Whether the verdict would fall if 0s and 1s were sampled votes, `among` so many prompts."""
    found, field, _ = assess_pairs(graph, logits, tolerance)
    return rests_on_samples(found, field, jax.nn.sigmoid(logits), logits, tolerance, among)


def assess_table(study: Study, may_vote: bool = False) -> Evidence:
    """Assesses every prompt. The table's effect averages their θ² by information.

    If the judge `may_vote`, a 0 or 1 may be a sampled vote, and no obstruction may rest on those.
    """
    table, tolerance, runner = study.table, study.rules.tolerance, study.runner
    tolerances = np.full(len(table), tolerance)
    found: Any = runner.run(assess_logits, table, logits=table.logits, tolerance=tolerances)
    (each, pairs), edges = found, table.pairs.sizes
    cycles = edges - table.responses.sizes + each.components
    fit = each.rewards, each.component, each.finite_mle, each.status != Status.max_steps
    fits = PromptFit(*fit, edges, each.components, cycles, each.coverage)

    testable = np.isin(each.verdict, (Verdict.scalar, Verdict.obstructed))
    if may_vote:
        testable &= ~_rest_on_samples(each, table, tolerance, runner)
    weight, effects = (
        np.where(testable, each.information, 0),
        np.where(testable, each.effect, np.nan),
    )
    effect = float(theta(np.nansum(weight * effects**2), weight.sum())) if weight.any() else np.nan

    field = TestedField(table, np.arange(len(table.edges)), pairs["logits"], pairs["weights"])
    residuals = None
    if study.recurring and np.any(effects > tolerance):
        errors = field.weights * (field.logits - table.gaps(fits.rewards))
        residuals = RecurringResiduals(errors, study.recurring.sum(field.weights))
    evidence = Evidence(
        each=Case.measured(cycles > 0, effects),
        whole=Case.measured(cycles.any(), effect),
        testable=testable,
        weight=weight,
        fits=fits,
        field=field,
        counted=table,
        supports=SUPPORTS,
        residuals=residuals,
        probabilities=pairs["probabilities"],
    )
    if not (each.both_orders.any() and table.origin.ordered):
        return evidence
    bias = float(np.average(each.position_bias, weights=each.both_orders))
    evidence = replace(evidence, position=Estimate(bias), swayed=abs(bias) > tolerance)
    return evidence.noting(Notice("judge_position", estimate=bias)) if evidence.swayed else evidence


def _rest_on_samples(each: Any, table: Table, tolerance: float, runner: Runner) -> PerPrompt:
    """Marks the obstructions that sampled votes would explain."""
    certain = each.clipped > 0
    if not len(unsure := np.flatnonzero(certain & (each.verdict == Verdict.obstructed))):
        return np.zeros(len(table), bool)
    arrays = dict(logits=table.logits, tolerance=np.full(len(table), tolerance))
    arrays["among"] = np.full(len(table), float(certain.sum()))
    return np.asarray(runner.run(doubt_certainties, table, unsure, **arrays))
