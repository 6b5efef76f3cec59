"""The exact test of votes again, with the effects of position and covariates as its tilt."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float

from btjax import limits
from btjax.analyses.effects import Adjusted, cell_graphs, pseudo_inverse
from btjax.evidence.effect import theta
from btjax.evidence.monte_carlo import either_p
from btjax.inference.counted import tests_of
from btjax.inference.decision import Case
from btjax.inference.distinct_prompts import DistinctPrompts
from btjax.inference.draws import Draws, Statistics, blocks_for, draw
from btjax.inference.estimate import Estimate
from btjax.inference.exact_tests import Dependence
from btjax.inference.findings import Findings
from btjax.inference.law_kernels import draw_adjusted, null_law
from btjax.table.pooling import merge_rows

_NEWTON_STEPS = 12


def adjust_votes(findings: Findings, position: bool) -> Adjusted | None:
    """Estimates the effects by conditional likelihood, and tests for cycles under them.

    Returns None if the votes could not be tested as they are, if some prompt is too large or has
    fractional votes, or if an effect is infinite.
    """
    table, study = findings.evidence.counted, findings.study
    alpha, runner, recurring = study.rules.alpha, study.runner, study.recurring
    rows = table.rows()
    cells = merge_rows(rows, rows.pair, position)
    prompt, graphs = table.pairs.prompts()[cells.pair], cell_graphs(table, cells)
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
        statistics = Statistics(draw_adjusted, 2 + len(effects), arrays)
        draws = draw(statistics, DistinctPrompts.all(graphs), every, blocks, runner, recurring)
        return draws, float(fields["information"].sum())

    start = np.zeros(len(scale))
    start[: int(position)] = (
        findings.evidence.position.estimate if findings.evidence.position else 0
    )
    blocks = blocks_for(alpha, len(table), len(counts) // 2, most=100)  # A pair has two cells.
    if (solved := _most_likely(draw_under, start, blocks)) is None:
        return None
    effects, draws, information = solved
    statistics, totals = draws.sums[:2], draws.sums[2:]

    # An effect has run off if no draw lies on one side of its total, or if none moves any more.
    rises, falls = (np.any(side * totals > 1e-9, axis=1) for side in (1, -1))
    if np.any(rises != falls) or np.any(~rises & (np.abs(effects) > 1e-6)):
        return None

    curvature = np.atleast_2d(np.cov(totals[:, 1:]))
    covariance = pseudo_inverse(curvature, information)
    errors, fixed = np.sqrt(np.diag(covariance)), np.diag(covariance @ curvature) > 0.999
    found = zip(effects / scale, errors / scale, fixed, strict=True)
    estimates = [Estimate.of(x, se) if known else None for x, se, known in found]
    dependence = tests_of(findings.evidence).dependence
    p_value, effect = _regression_adjusted(statistics, totals, information, dependence)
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
        totals = draws.sums[2:, 1:]
        covariance = pseudo_inverse(np.atleast_2d(np.cov(totals)), information)
        step = -covariance @ totals.mean(axis=1)
        effects = effects + step / max(1, np.abs(step).max())
        if np.all(np.abs(step) <= 0.3 * np.sqrt(np.diag(covariance))):
            if used == blocks:
                return effects, draws, information
            used = blocks
    return None


def _regression_adjusted(
    statistics: Float[np.ndarray, "2 t"],
    totals: Float[np.ndarray, "k t"],
    information: float,
    dependence: Dependence | None,
) -> tuple[float, float]:
    """The p-value and θ, from the statistics less their regression on the totals.

    That frees them, to first order, of the error in the effects. Both are NaN if X² cannot vary.
    """
    centred = (totals - totals.mean(axis=1, keepdims=True)) / np.sqrt(totals.shape[1])
    slopes = statistics @ centred.T @ pseudo_inverse(centred @ centred.T, information)
    square, quartic = statistics - slopes @ centred
    if np.ptp(square) < 1e-6:
        return np.nan, np.nan
    p_value, excess = float(either_p(square, quartic)), square[0] - square[1:].mean()
    if dependence:
        excess -= dependence.shift
        p_value = max(p_value, float(dependence.noise.p_value(excess)))
    return p_value, float(theta(excess, information))
