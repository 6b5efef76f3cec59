"""A judge's probabilities. They have no noise, unless they lie on a coarse grid."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy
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
from btjax.models.bradley_terry import probabilities
from btjax.notices import Notice
from btjax.outcomes.rounding import ROUND_GRIDS, allow_for_rounding
from btjax.outcomes.wins import Wins
from btjax.table.censoring import Censored, PairRanges
from btjax.table.probabilities import as_samples, distinct_values, grid_of
from btjax.table.ragged import PerPair, PerPrompt
from btjax.table.table import Table


class Probabilities:
    """They are measured, not tested, unless they could be shares of samples."""

    name, likelihood = "probabilities", "bradley-terry"
    supports = capabilities(*Capability) - {Capability.counts, Capability.rounds}

    def evidence(self, study: Study) -> Evidence:
        grid, may_sample = grid_of(study.table), not study.table.origin.deterministic
        # On a grid, the test of the shares allows for any votes among them.
        exact = assess_table(study, Censored.of(study.table, grid), may_sample and grid is None)
        if grid is None or not exact.fits.cycles.any():
            return exact
        if may_sample:
            return allow_for_sampling(grid, exact, study)
        return allow_for_rounding(grid, exact, study) if grid in ROUND_GRIDS else exact


def allow_for_sampling(grid: int, exact: Evidence, study: Study) -> Evidence:
    """A verdict on the `exact` values must also hold for shares of `grid` samples.

    The estimates are those of the shares, and the upper bounds hold either way. If the values are
    far too regular to be such shares, they were rounded, which is less noise.
    """
    table, rules = study.table, study.rules._replace(independent=True)
    votes = Wins().evidence(replace(study, table=as_samples(table, grid), rules=rules))
    if grid in ROUND_GRIDS and len(distinct_values(table)[0]) <= grid + 1 and _too_regular(votes):
        return allow_for_rounding(grid, exact, study)

    def both(exact: Case, sampled: Case) -> Case:
        upper = np.maximum(exact.at_most, sampled.effect_upper)
        at_least = np.minimum(exact.at_least, sampled.at_least)
        return sampled._replace(
            has_cycle=exact.has_cycle, effect_upper=upper, at_least=at_least, at_most=upper
        )

    floor, rounded = votes.floor, allow_for_rounding(grid, exact, study).floor
    if floor and floor.upper is not None and rounded and rounded.upper is not None:
        floor = replace(floor, upper=max(floor.upper, rounded.upper))
    return replace(
        exact,
        each=both(exact.each, votes.each),
        whole=both(exact.whole, votes.whole),
        floor=floor,
        **{x: getattr(votes, x) for x in ("counted", "supports", "unit", "tests", "residuals")},
    ).noting(Notice("sampled_grid", grid=grid))


def _too_regular(votes: Evidence) -> bool:
    """The study `noisy_judges` measures how often real shares pass for rounded ones."""
    squares = tests_of(votes).draws.sums[0]
    observed, drawn = squares[0], squares[1:]
    return bool(observed < drawn.mean() / 2 and monte_carlo_p(-observed, -drawn) <= 0.01)


@kernel("Assessing", pairs="logits bounds weights fitted", responses="rewards component observed")
def assess_logits(
    graph: Graph,
    logits: Float[Array, "m 2"],
    tolerance: Float[Array, ""],
    bounds: Float[Array, "m 3"] | None,
) -> tuple[Assessment, dict[str, Any]]:
    """`logits` is for the response shown first, in each order. The results have those merged."""
    found, field, fitted = assess_pairs(graph, logits, tolerance, bounds)
    return found, dict(logits=field.logits, weights=field.weights, fitted=fitted)


@kernel("Assessing", pairs="logits")
def doubt_certainties(
    graph: Graph, logits: Float[Array, "m 2"], tolerance: Float[Array, ""], among: Float[Array, ""]
) -> Bool[Array, ""]:
    """Whether the verdict would fall if 0s and 1s were sampled votes, `among` so many prompts."""
    found, field, _ = assess_pairs(graph, logits, tolerance)
    return rests_on_samples(found, field, logits, tolerance, among)


def assess_table(
    study: Study, censored: Censored | None = None, may_vote: bool = False
) -> Evidence:
    """Assesses every prompt. The table's effect and floor are those of all their pairs together.

    Logits that were `censored` are taken as near to the fit as they could be. If the judge
    `may_vote`, a 0 or 1 may be a sampled vote, and no obstruction may rest on those.
    """
    table, tolerance, runner = study.table, study.rules.tolerance, study.runner
    ranges = censored and censored.by_pair(table)
    bounds = None if ranges is None else ranges.bounds()
    arrays = dict(tolerance=np.full(len(table), tolerance), bounds=bounds)
    found: Any = runner.run(assess_logits, table, logits=table.logits, **arrays)
    (each, pairs), edges = found, table.pairs.sizes
    cycles = edges - table.responses.sizes + each.components
    fit = each.rewards, each.component, each.finite_mle, each.status != Status.max_steps
    fits = PromptFit(*fit, edges, each.components, cycles, each.coverage)

    testable = measured = np.isin(each.verdict, (Verdict.scalar, Verdict.obstructed))
    if may_vote:
        testable = measured & ~_rest_on_samples(each, table, tolerance, runner)
    weight = np.where(testable, each.information, 0)
    effects = np.where(testable, each.effect, np.nan)
    field = TestedField(table, np.arange(len(table.edges)), pairs["logits"], pairs["weights"])
    gaps = table.gaps(fits.rewards)

    # What is doubted cannot show cycles, but can keep the table from being cleared of them.
    most, most_floor = each.effect, each.floor
    # If the rewards give every value as it stands, nothing shows that the limit is a real one.
    if ranges and bounds is not None and np.any(np.abs(gaps - bounds[:, 1]) > 1e-3):
        most, most_floor = _if_worst(each, table, ranges, gaps, field.weights > 0)
    most = np.where(measured, most, np.nan)
    cases = (
        _case(cycles > 0, effects, most, bool(ranges)),
        _case(
            cycles.any(),
            _overall(effects, weight),
            _overall(most, each.information * measured),
            bool(ranges),
        ),
    )
    floor, upper = (
        float(np.average(x, weights=edges)) for x in (each.floor * testable, most_floor)
    )

    residuals = None
    if study.recurring and np.any(effects > tolerance):
        errors = field.weights * (field.logits - gaps)
        residuals = RecurringResiduals(errors, study.recurring.sum(field.weights))
    evidence = Evidence(
        *cases,
        testable=testable,
        weight=weight,
        fits=fits,
        field=field,
        counted=table,
        supports=Probabilities.supports,
        residuals=residuals,
        floor=Estimate(floor, floor, upper) if testable.any() else None,
        probabilities=scipy.special.expit(pairs["fitted"]),
        censored=censored,
    )
    if censored:
        could_hide = evidence.whole.effect <= tolerance < evidence.whole.at_most
        evidence = evidence.noting(_cut_off(censored, table, could_hide))
    if not (each.both_orders.any() and table.origin.ordered):
        return evidence
    bias = float(np.average(each.position_bias, weights=each.both_orders))
    bias = bias if ranges is None or ranges.position is None else ranges.position
    evidence = replace(evidence, position=Estimate(bias), swayed=abs(bias) > tolerance)
    return evidence.noting(Notice("judge_position", estimate=bias)) if evidence.swayed else evidence


def _case(has_cycle: Any, effect: Any, most: Any, censored: bool) -> Case:
    """With logits that were cut off the effect is a lower bound, so the upper one is shown too."""
    at_most = np.maximum(effect, most)
    upper = at_most if censored else np.nan
    return Case.measured(has_cycle, effect)._replace(effect_upper=upper, at_most=at_most)


def _overall(effects: PerPrompt, weight: PerPrompt) -> float:
    """θ of all the prompts that have a weight, or NaN if none has."""
    return float(theta(np.nansum(weight * effects**2), weight.sum())) if weight.any() else np.nan


def _if_worst(
    each: Any, table: Table, ranges: PairRanges, gaps: PerPair, on_cycle: PerPair
) -> tuple[PerPrompt, PerPrompt]:
    """Each prompt's effect and floor, were its logits as far from the fit as their ranges allow."""
    cut = np.flatnonzero(on_cycle & ~np.isnan(ranges.stated[:, 0]))
    ends, gaps, prompt = ranges.stated[cut].T, gaps[cut], table.pairs.prompts()[cut]
    H, p = np.array(probabilities(ends)), np.array(probabilities(gaps))[:, None]
    squares, losses = (H[0] - p[0]) ** 2, scipy.special.rel_entr(H, p).sum(axis=0)
    squares, losses = (np.bincount(prompt, x.max(axis=0), len(table)) for x in (squares, losses))
    effect, floor = theta(4 * squares, each.information), losses / table.pairs.sizes
    return np.maximum(effect, each.effect), np.maximum(floor, each.floor)


def _cut_off(censored: Censored, table: Table, could_hide: bool) -> Notice:
    """Says how many values were cut off, and where."""
    rows = round(table.rows().counts[censored.cut()].sum())
    limits = [float(x) for x in censored.limits if np.isfinite(x)]
    if could_hide:
        return Notice("censored_widely", rows=rows, limits=limits)
    return Notice("censored", rows=rows, limits=limits)


def _rest_on_samples(each: Any, table: Table, tolerance: float, runner: Runner) -> PerPrompt:
    """Marks the obstructions that sampled votes would explain; or all, if there are only votes."""
    assert table.logits is not None
    certain = each.clipped > 0
    if certain.any() and not table.logits[np.isfinite(table.logits)].any():
        return np.ones(len(table), bool)
    if not len(unsure := np.flatnonzero(certain & (each.verdict == Verdict.obstructed))):
        return np.zeros(len(table), bool)
    arrays = dict(logits=table.logits, tolerance=np.full(len(table), tolerance))
    arrays["among"] = np.full(len(table), float(certain.sum()))
    return np.asarray(runner.run(doubt_certainties, table, unsure, **arrays))
