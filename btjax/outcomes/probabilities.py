"""A judge's probabilities. Those on a coarse grid were rounded or sampled, and have noise."""

from dataclasses import replace

import numpy as np

from btjax.evidence.monte_carlo import monte_carlo_p
from btjax.inference.counted import tests_of
from btjax.inference.decision import Case
from btjax.inference.evidence import Evidence
from btjax.inference.study import Study
from btjax.notices import Notice
from btjax.numerics import divide, root
from btjax.outcomes.logit_fields import SUPPORTS, assess_table
from btjax.outcomes.wins import Wins
from btjax.table.probabilities import as_samples, distinct_values, grid_of

_ROUND_GRIDS = 4, 5, 10, 20, 50, 100  # Those to which a judge, or a print, would round.


class Probabilities:
    """They are measured, not tested, unless they could be shares of samples."""

    name, likelihood, supports = "probabilities", "bradley-terry", SUPPORTS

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
