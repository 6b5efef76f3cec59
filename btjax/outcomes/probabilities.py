"""A judge's probabilities. They have no noise, unless they lie on a coarse grid."""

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
from btjax.evidence.monte_carlo import monte_carlo_p
from btjax.graphs.incidence import Graph
from btjax.inference.capability import Capability, capabilities
from btjax.inference.counted import tests_of
from btjax.inference.decision import Case
from btjax.inference.estimate import Estimate
from btjax.inference.evidence import Evidence, TestedField
from btjax.inference.prompt_fits import PromptFit
from btjax.inference.recurring_pairs import RecurringResiduals
from btjax.inference.study import Study
from btjax.notices import Notice
from btjax.numerics import divide, root
from btjax.outcomes.wins import Wins
from btjax.table.probabilities import as_samples, distinct_values, grid_of
from btjax.table.ragged import PerPrompt
from btjax.table.table import Table

_ROUND_GRIDS = 4, 5, 10, 20, 50, 100  # Those to which a judge, or a print, would round.


class Probabilities:
    """They are measured, not tested, unless they could be shares of samples."""

    name, likelihood = "probabilities", "bradley-terry"
    supports = capabilities(*Capability) - {Capability.counts, Capability.rounds}

    def evidence(self, study: Study) -> Evidence:
        grid, may_sample = grid_of(study.table), not study.table.origin.deterministic
        # On a grid, the test of the shares allows for any votes among them.
        exact = assess_table(study, may_vote=may_sample and grid is None)
        if grid is None or not exact.fits.cycles.any():
            return exact
        if may_sample:
            return allow_for_sampling(grid, exact, study)
        return allow_for_rounding(grid, exact, study) if grid in _ROUND_GRIDS else exact


def allow_for_sampling(grid: int, exact: Evidence, study: Study) -> Evidence:
    """A verdict on the `exact` values must also hold for shares of `grid` samples.

    If the values are far too regular to be such shares, they were rounded, which is less noise.
    """
    table, rules = study.table, study.rules._replace(independent=True)
    votes = Wins().evidence(replace(study, table=as_samples(table, grid), rules=rules))
    if grid in _ROUND_GRIDS and len(distinct_values(table)[0]) <= grid + 1 and _too_regular(votes):
        return allow_for_rounding(grid, exact, study)

    def both(exact: Case, sampled: Case) -> Case:
        return sampled._replace(
            has_cycle=exact.has_cycle,
            at_least=np.minimum(exact.at_least, sampled.at_least),
            at_most=np.maximum(exact.at_most, sampled.effect_upper),
        )

    return replace(
        exact,
        each=both(exact.each, votes.each),
        whole=both(exact.whole, votes.whole),
        **{x: getattr(votes, x) for x in ("counted", "supports", "unit", "tests", "residuals")},
    ).noting(Notice("sampled_grid", grid=grid))


def _too_regular(votes: Evidence) -> bool:
    """The study `noisy_judges` measures how often real shares pass for rounded ones."""
    squares = tests_of(votes).draws.sums[0]
    observed, drawn = squares[0], squares[1:]
    return bool(observed < drawn.mean() / 2 and monte_carlo_p(-observed, -drawn) <= 0.01)


def allow_for_rounding(grid: int, exact: Evidence, study: Study) -> Evidence:
    """Rounding adds `1 / 12N²` to a probability's variance. That much comes off θ².

    One prompt's few values may all err by the whole half step, which is three times as much.
    """
    weights, prompt = exact.field.weights, study.table.pairs.prompts()
    noise = np.bincount(prompt, (weights > 0) / np.maximum(weights, 0.25 / grid)) / (12 * grid**2)

    def less(case: Case, noise: np.ndarray, worst: bool) -> Case:
        effect = root(case.effect**2 - noise)
        at_least = case.effect - np.sqrt(3 * noise) if worst else effect
        return case._replace(effect=effect, at_least=at_least)

    mean = divide(noise[exact.testable].sum(), exact.weight.sum())
    return replace(
        exact,
        each=less(exact.each, divide(noise, exact.weight), worst=True),
        whole=less(exact.whole, mean, worst=exact.testable.sum() == 1),
        rounded_to=grid,
    ).noting(Notice("rounded_grid", grid=grid))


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
    weight = np.where(testable, each.information, 0)
    effects = np.where(testable, each.effect, np.nan)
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
        supports=Probabilities.supports,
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
