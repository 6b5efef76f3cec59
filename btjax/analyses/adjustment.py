"""Whether an obstruction remains once position and covariates are accounted for."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from btjax import limits
from btjax.batching.runner import Runner
from btjax.codes import Verdict
from btjax.evidence.effect import theta
from btjax.evidence.monte_carlo import either_p
from btjax.inference.distinct_prompts import Alike
from btjax.inference.draws import Draws, Statistics, blocks_for, draw
from btjax.inference.estimate import Estimate, VoterNoise
from btjax.inference.findings import Findings
from btjax.inference.law_kernels import draw_adjusted, null_law
from btjax.inference.recurring_pairs import PairSurplus, Recurring
from btjax.table.pooling import Cells, merge_rows
from btjax.table.ragged import PromptGraphs, Runs
from btjax.table.table import Kind, Table

_NEWTON_STEPS = 12


class Adjusted(NamedTuple):
    """The effects, each None if the rewards absorb it; and the test under them, if any is left."""

    effects: list[Estimate | None]
    verdict: Verdict
    p_value: float | None
    effect: float | None
    surplus: PairSurplus | None


def adjust(
    findings: Findings, position: bool, alpha: float, runner: Runner, recurring: Recurring
) -> Adjusted | None:
    """Estimates the effects by conditional likelihood, and tests for cycles under them.

    Returns None if the votes could not be tested as they are, if some prompt is too large or has
    fractional votes, or if an effect is infinite.
    """
    table = findings.counted
    rows = table.rows()
    cells = merge_rows(rows, rows.pair, position)
    prompt, graphs = table.pairs.prompts()[cells.pair], cell_graphs(table, cells)
    if (
        table.kind is not Kind.votes
        or table.reweighted()
        or np.isnan(findings.overall.p_value) & findings.testable.any()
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
        draws = draw(statistics, Alike.none(graphs), every, blocks, runner, recurring)
        return draws, float(fields["information"].sum())

    start = np.zeros(len(scale))
    start[: int(position)] = findings.position.estimate if findings.position else 0
    blocks = blocks_for(alpha, len(table), len(counts) // 2, most=100)  # A pair has two cells.
    if (solved := _maximise(draw_under, start, blocks)) is None:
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
    estimates = [Estimate.normal(x, se) if known else None for x, se, known in found]
    p_value, effect = _regression_adjusted(statistics, totals, information, findings.noise)
    verdict = Verdict.obstructed if p_value and p_value <= alpha else Verdict.inconclusive
    return Adjusted(estimates, verdict, p_value, effect, draws.surplus)


def cell_graphs(table: Table, cells: Cells) -> PromptGraphs:
    """With an edge for each cell, so that those of one pair are parallel."""
    sizes = np.bincount(table.pairs.prompts()[cells.pair], minlength=len(table))
    return PromptGraphs(table.responses, Runs.of(sizes), table.edges[cells.pair])


def _maximise(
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
    noise: VoterNoise | None,
) -> tuple[float | None, float | None]:
    """The p-value and θ, from the statistics less their regression on the totals.

    That frees them, to first order, of the error in the effects. Both are None if X² cannot vary.
    """
    centred = (totals - totals.mean(axis=1, keepdims=True)) / np.sqrt(totals.shape[1])
    slopes = statistics @ centred.T @ pseudo_inverse(centred @ centred.T, information)
    square, quartic = statistics - slopes @ centred
    if np.ptp(square) < 1e-6:
        return None, None
    p_value, excess = float(either_p(square, quartic)), square[0] - square[1:].mean()
    if noise:
        p_value, excess = max(p_value, noise.p_value(excess)), excess - noise.shift
    return p_value, float(theta(excess, information))


def pseudo_inverse(covariance: np.ndarray, information: float) -> np.ndarray:
    """Zero along a covariate that the rewards absorb, as they do a response's own length."""
    values, vectors = np.linalg.eigh(covariance)
    free = values > 1e-9 * (1 + information)
    return vectors[:, free] / values[free] @ vectors[:, free].T
