"""The effects of position and covariates, and the cycles that are left once they are taken off."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float

from btjax import limits
from btjax.analyses.adjusted_means import adjust_means
from btjax.evidence.effect import theta
from btjax.evidence.few_clusters import FEWEST, cluster_variance
from btjax.evidence.monte_carlo import either_p
from btjax.inference.counted import tests_of
from btjax.inference.decision import Case
from btjax.inference.distinct_prompts import DistinctPrompts
from btjax.inference.draws import Draws, Statistics, blocks_for, draw
from btjax.inference.estimate import Estimate
from btjax.inference.exact_tests import Tests
from btjax.inference.findings import Findings
from btjax.inference.law_kernels import draw_adjusted, null_law
from btjax.inference.recurring_pairs import RecurringResiduals
from btjax.inference.shared_residuals import field_gram
from btjax.numerics import divide
from btjax.outcomes.probabilities import assess_table
from btjax.outcomes.rounding import allow_for_rounding
from btjax.table.pooling import Cells, merge_rows
from btjax.table.probabilities import mean_logits, row_logits
from btjax.table.ragged import PromptGraphs, Runs, sum_by
from btjax.table.table import Table

_NEWTON_STEPS = 12


class Adjusted(NamedTuple):
    """The effects, each None if the rewards absorb it; and what is left once they are taken off."""

    effects: list[Estimate | None]
    case: Case
    residuals: RecurringResiduals | None


def _cell_graphs(table: Table, cells: Cells) -> PromptGraphs:
    """With an edge for each cell, so that those of one pair are parallel."""
    sizes = np.bincount(table.pairs.prompts()[cells.pair], minlength=len(table))
    return PromptGraphs(table.responses, Runs.of(sizes), table.edges[cells.pair])


def _pseudo_inverse(covariance: np.ndarray, information: float) -> np.ndarray:
    """Zero along a covariate that the rewards absorb, as they do a response's own length."""
    values, vectors = np.linalg.eigh(covariance)
    free = values > 1e-9 * (1 + information)
    return vectors[:, free] / values[free] @ vectors[:, free].T


def adjust_votes(findings: Findings, position: bool) -> Adjusted | None:
    """Estimates the effects by conditional likelihood, and tests for cycles under them.

    Returns None if the votes could not be tested as they are, if some prompt is too large or has
    fractional votes, or if an effect is infinite.
    """
    table, study = findings.evidence.counted, findings.study
    alpha, runner = study.rules.alpha, study.runner
    rows = table.rows()
    cells = merge_rows(rows, rows.pair, position)
    prompt, graphs = table.pairs.prompts()[cells.pair], _cell_graphs(table, cells)
    if (
        table.fractional.any()
        or table.reweighted()
        or np.isnan(findings.overall.p_value) & findings.evidence.testable.any()
        or graphs.pairs.sizes.max() > limits.MAX_ADJUSTED_ROWS
        or graphs.responses.sizes.max() > limits.MAX_TESTED
    ):
        return None

    counts, pair = cells.counts[:, :2], (cells.pair - table.pairs.starts[prompt]).astype(np.int32)
    scale = np.sqrt(counts.sum(axis=1) @ cells.design**2 / max(counts.sum(), 1))
    scale[scale == 0] = 1
    design = cells.design / scale
    every = np.ones(len(table), bool)

    def draw_under(effects: np.ndarray, blocks: int) -> tuple[Draws, float]:
        laws, fields = runner.run(null_law, graphs, counts=counts, tilt=design @ effects)
        arrays = dict(law=laws, pair=pair, design=design)
        statistics = Statistics(
            draw_adjusted, 3 + len(effects), DistinctPrompts.all(graphs), arrays
        )
        return draw(statistics, every, blocks, study), float(fields["information"].sum())

    start = np.zeros(len(scale))
    start[: int(position)] = (
        findings.evidence.position.estimate if findings.evidence.position else 0
    )
    blocks = blocks_for(alpha, len(table), len(counts) // 2, most=100)  # A pair has two cells.
    if (solved := _most_likely(draw_under, start, blocks)) is None:
        return None
    effects, draws, information = solved
    statistics, totals = draws.sums[:3], draws.sums[3:]

    # An effect has run off if no draw lies on one side of its total, or if none moves any more.
    rises, falls = (np.any(side * totals > 1e-9, axis=1) for side in (1, -1))
    if np.any(rises != falls) or np.any(~rises & (np.abs(effects) > 1e-6)):
        return None

    curvature = np.atleast_2d(np.cov(totals[:, 1:]))
    covariance = _pseudo_inverse(curvature, information)
    errors, fixed = np.sqrt(np.diag(covariance)), np.diag(covariance @ curvature) > 0.999
    found = zip(effects / scale, errors / scale, fixed, strict=True)
    estimates = [Estimate.of(x, se) if known else None for x, se, known in found]
    tests = tests_of(findings.evidence)
    p_value, effect = _regression_adjusted(statistics, totals, information, tests)
    if tests.repeated and not np.isnan(p_value):
        p_value, effect = adjust_means(findings, position, effects / scale, errors / scale, p_value)
    case = Case.tested(True, p_value, p_value=p_value, effect=effect)
    return Adjusted(estimates, case, draws.residuals)


def _most_likely(
    draw_under: Callable[[np.ndarray, int], tuple[Draws, float]], effects: np.ndarray, blocks: int
) -> tuple[np.ndarray, Draws, float] | None:
    """Newton's method on the conditional likelihood, whose slope and curvature the draws give.

    It uses one block of draws until it is close, and ends on all of them.
    """
    used = 1
    for _ in range(_NEWTON_STEPS):
        draws, information = draw_under(effects, used)
        totals = draws.sums[3:, 1:]
        covariance = _pseudo_inverse(np.atleast_2d(np.cov(totals)), information)
        step = -covariance @ totals.mean(axis=1)
        effects = effects + step / max(1, np.abs(step).max())
        if np.all(np.abs(step) <= 0.3 * np.sqrt(np.diag(covariance))):
            if used == blocks:
                return effects, draws, information
            used = blocks
    return None


def _regression_adjusted(
    statistics: Float[np.ndarray, "3 t"],
    totals: Float[np.ndarray, "k t"],
    information: float,
    tests: Tests,
) -> tuple[float, float]:
    """The p-value and θ, from the statistics less their regression on the totals.

    That frees them, to first order, of the error in the effects. Both are NaN if X² cannot vary.
    """
    centred = (totals - totals.mean(axis=1, keepdims=True)) / np.sqrt(totals.shape[1])
    slopes = statistics @ centred.T @ _pseudo_inverse(centred @ centred.T, information)
    square, quartic, products = statistics - slopes @ centred
    if np.ptp(square) < 1e-6:
        return np.nan, np.nan
    p_value, excess = float(either_p(square, quartic)), square[0] - square[1:].mean()
    if dependence := tests.dependence:
        excess -= dependence.shift
        p_value = max(p_value, float(dependence.noise.p_value(excess)))
    of_voters = np.sum(tests.draws.sizes[:, 0, 0] - tests.each.excess)
    exposure = np.sum(tests.each.exposure)
    size = theta(products[0] - products[1:].mean() - of_voters, exposure)
    return p_value, float(size) if exposure else np.nan


def adjust_judge(findings: Findings, position: bool) -> Adjusted:
    """Fits the effects to the cyclic part of the logits, by weighted least squares.

    One order a pair will do, unless being shown first is itself a gradient. Logits that are
    infinite or were cut off are left out of that fit.
    """
    table, study = findings.evidence.counted, findings.study
    rows = table.rows()
    cells = merge_rows(rows, rows.pair, position)
    logits = row_logits(rows)
    copies = rows.counts.sum(1)
    censored = findings.evidence.censored
    side = np.where(rows.swapped, -1, 1)
    soft = copies * (~censored.cut() if censored else np.isfinite(logits))
    sums = np.column_stack([soft, soft * side * np.where(soft > 0, logits, 0)])
    judged, total = sum_by(cells.of_row, sums, len(cells.pair)).T
    mean, scale = divide(total, judged), np.abs(cells.design).max(axis=0) + 1e-300
    weights = (judged > 0) * scipy.special.expit(mean) * scipy.special.expit(-mean)
    fields = np.column_stack([cells.design / scale, mean])
    graphs = _cell_graphs(table, cells)
    grams = np.asarray(study.runner.run(field_gram, graphs, weights=weights, fields=fields))

    gram = grams.sum(axis=0)
    inverse = _pseudo_inverse(gram[:-1, :-1], weights.sum())
    effects, fixed = inverse @ gram[:-1, -1], np.diag(inverse @ gram[:-1, :-1]) > 0.999
    pulls = grams[:, :-1] @ np.append(-effects, 1) @ inverse
    estimates = [
        _estimate(effects[k] / scale[k], pulls[:, k] / scale[k], grams[:, k, k]) if known else None
        for k, known in enumerate(fixed)
    ]

    explained = side * (cells.design / scale @ effects)[cells.of_row]
    merged = mean_logits(logits - explained, copies, 2 * rows.pair + rows.swapped, len(table.edges))
    adjusted = replace(study, table=replace(table, logits=merged))
    after = assess_table(adjusted, censored and censored.less(explained))
    if findings.evidence.rounded_to:
        after = allow_for_rounding(findings.evidence.rounded_to, after, study)
    spare = len(cells.pair) - len(table.edges) + after.fits.cycles.sum() - fixed.sum()
    effect = after.whole.effect if spare > 0 else np.nan
    # As for the table itself, one prompt that is still obstructed is enough.
    named = after.each.at_least[findings.obstructed()]
    at_least = np.fmax.reduce(named, initial=after.whole.at_least) if spare > 0 else 0.0
    return Adjusted(estimates, Case(True, effect, at_least=at_least), after.residuals)


def _estimate(effect: float, pulls: np.ndarray, information: np.ndarray) -> Estimate:
    """With an interval from how far each prompt pulls it, if enough of them say anything."""
    variance, df = cluster_variance(pulls, information)
    return (
        Estimate.of(effect, np.sqrt(variance), df) if df >= FEWEST - 1 else Estimate(float(effect))
    )
