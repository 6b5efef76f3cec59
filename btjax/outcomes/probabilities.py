"""From a judge's probabilities to verdicts. They have no sampling noise, and so need no test."""

from typing import Any

import equinox as eqx
import numpy as np

from btjax import limits
from btjax.analyses.guessing import guessing_in_probabilities, sum_links
from btjax.batching.runner import Runner
from btjax.codes import Status, Verdict
from btjax.evidence.effect import theta
from btjax.inference.decision import Decision
from btjax.inference.distinct_prompts import Alike
from btjax.inference.estimate import Estimate
from btjax.inference.findings import Findings, TestedField
from btjax.inference.prompt_kernels import PromptFit, assess_logits, doubt_certainties
from btjax.inference.recurring_pairs import PairSurplus, Recurring
from btjax.notices import Notice
from btjax.table.table import Table


def verdicts_of_probabilities(
    table: Table, tolerance: float, runner: Runner, recurring: Recurring, may_vote: bool = False
) -> Findings:
    """Assesses every prompt. The table's effect averages their θ² by information.

    If the judge `may_vote`, a 0 or 1 may be a sampled vote, and no obstruction may rest on those.
    """
    tolerances = np.full(len(table), tolerance)
    found: Any = runner.run(assess_logits, table, logits=table.logits, tolerance=tolerances)
    (each, pairs), edges = found, table.pairs.sizes
    each = _doubting_certainties(each, table, tolerance, runner) if may_vote else each
    cycles = edges - table.responses.sizes + each.components
    fit = each.rewards, each.component, each.finite_mle, each.status != Status.max_steps
    fits = PromptFit(*fit, edges, each.components, cycles, each.coverage)
    testable = np.isin(each.verdict, (Verdict.scalar, Verdict.obstructed))
    weight = np.where(testable, each.information, 0)
    effects = np.where(testable, each.effect, np.nan)

    verdict, effect = Verdict.inconclusive if cycles.any() else Verdict.unidentifiable, np.nan
    if weight.any():
        effect = float(theta(np.nansum(weight * effects**2), weight.sum()))
        verdict = Verdict.obstructed if effect > tolerance else Verdict.scalar
    decisions = Decision(each.verdict, effects, *np.full((3, len(table)), np.nan))
    whole = Decision(verdict, effect, np.nan, np.nan, np.nan)

    position, notices, surplus = None, [], None
    if each.both_orders.any() and table.origin.ordered:
        position = Estimate(float(np.average(each.position_bias, weights=each.both_orders)))
        if abs(position.estimate) > tolerance:
            notices.append(Notice("judge_position", estimate=position.estimate))
    field = TestedField(table, np.arange(len(table.edges)), pairs["logits"], pairs["weights"])
    gaps, weights = table.gaps(fits.rewards), field.weights
    errors = weights * (field.logits - gaps)
    if recurring and np.any(each.verdict == Verdict.obstructed):
        surplus = PairSurplus(errors, recurring.sum(weights))

    guessing = None
    if verdict == Verdict.obstructed and table.responses.sizes.max() <= limits.MAX_TESTED:
        fit = dict(gaps=gaps, weights=weights, surplus=errors, counts=table.decisive())
        sums = sum_links(Alike.none(table), np.flatnonzero(testable), runner, **fit)
        guessing = guessing_in_probabilities(sums, weight.sum(), cycles[testable].sum(), tolerance)
    found = fits, decisions, whole, testable, weight, position, field, surplus, notices, table
    return Findings(*found, guessing=guessing, probabilities=pairs["probabilities"])


def _doubting_certainties(each: Any, table: Table, tolerance: float, runner: Runner) -> Any:
    """The assessments, without the obstructions that sampled votes would explain."""
    certain = each.clipped > 0
    if not len(unsure := np.flatnonzero(certain & (each.verdict == Verdict.obstructed))):
        return each
    arrays = dict(logits=table.logits, tolerance=np.full(len(table), tolerance))
    arrays["among"] = np.full(len(table), float(certain.sum()))
    falls = runner.run(doubt_certainties, table, unsure, **arrays)
    verdict = np.where(falls, Verdict.inconclusive, each.verdict)
    return eqx.tree_at(lambda x: x.verdict, each, verdict)
