"""Verdicts on probabilities that lie on a coarse grid, and so have noise."""

from dataclasses import replace

import numpy as np

from btjax.batching.runner import Runner
from btjax.codes import Verdict
from btjax.evidence.monte_carlo import monte_carlo_p
from btjax.inference.decision import Decision
from btjax.inference.findings import Findings, Rules
from btjax.inference.recurring_pairs import Recurring
from btjax.notices import Notice
from btjax.numerics import divide, root
from btjax.outcomes.wins import verdicts_of_votes
from btjax.table.probabilities import as_samples, distinct_values
from btjax.table.table import Table

ROUND_GRIDS = 4, 5, 10, 20, 50, 100  # Those to which a judge, or a print, would round.


def allow_for_grid(
    table: Table, exact: Findings, grid: int, rules: Rules, runner: Runner, recurring: Recurring
) -> Findings:
    """Keeps those of the `exact` verdicts that would also hold for shares of `grid` samples.

    If the values are far too regular to be such shares, they were rounded, which is less noise.
    """
    votes = verdicts_of_votes(
        as_samples(table, grid), rules._replace(independent=True), runner, recurring
    )
    if grid in ROUND_GRIDS and len(distinct_values(table)[0]) <= grid + 1 and _too_regular(votes):
        return allow_for_rounding(table, exact, grid, rules.tolerance)

    def both(exact: Decision, sampled: Decision) -> Decision:
        shown = (exact.verdict == Verdict.scalar) & (sampled.effect_upper <= rules.tolerance)
        stands = shown | (exact.verdict == Verdict.unidentifiable)
        stands |= (exact.verdict == Verdict.obstructed) & (sampled.verdict == Verdict.obstructed)
        return sampled._replace(verdict=np.where(stands, exact.verdict, Verdict.inconclusive)[()])

    return replace(
        exact,
        each=both(exact.each, votes.each),
        overall=both(exact.overall, votes.overall),
        notices=[*exact.notices, Notice("sampled_grid", grid=grid)],
        **{x: getattr(votes, x) for x in ("surplus", "counted", "unit", "statistics", "guessing")},
    )


def _too_regular(votes: Findings) -> bool:
    if votes.statistics is None:
        return False
    observed, drawn = votes.statistics[0, 0], votes.statistics[0, 1:]
    return bool(observed < drawn.mean() / 2 and monte_carlo_p(-observed, -drawn) <= 0.01)


def allow_for_rounding(table: Table, exact: Findings, grid: int, tolerance: float) -> Findings:
    """Rounding adds `1 / 12N²` to a probability's variance. That much comes off θ².

    One prompt's few values may all err by the whole half step, which is three times as much.
    """
    weights, prompt = exact.field.weights, table.pairs.prompts()
    noise = np.bincount(prompt, (weights > 0) / np.maximum(weights, 0.25 / grid)) / (12 * grid**2)

    def less(found: Decision, noise: np.ndarray, worst: bool) -> Decision:
        effect = root(found.effect**2 - noise)
        least = found.effect - np.sqrt(3 * noise) if worst else effect
        doubtful = (found.verdict == Verdict.obstructed) & (least <= tolerance)
        verdict = np.where(doubtful, Verdict.inconclusive, found.verdict)[()]
        return found._replace(verdict=verdict, effect=effect)

    mean = divide(noise[exact.testable].sum(), exact.weight.sum())
    whole = less(exact.overall, mean, worst=exact.testable.sum() == 1)
    return replace(
        exact,
        each=less(exact.each, divide(noise, exact.weight), worst=True),
        overall=whole,
        notices=[*exact.notices, Notice("rounded_grid", grid=grid)],
        rounded_to=grid,
        guessing=exact.guessing if whole.verdict == Verdict.obstructed else None,
    )
