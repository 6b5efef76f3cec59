"""What the rounding of a judge's probabilities adds to the effect and to the floor."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from btjax.evidence.effect import theta
from btjax.inference.decision import Case
from btjax.inference.estimate import Estimate
from btjax.inference.evidence import Evidence
from btjax.inference.study import Study
from btjax.models.bradley_terry import moments
from btjax.notices import Notice
from btjax.numerics import divide, root
from btjax.table.ragged import row_sums

ROUND_GRIDS = 4, 5, 10, 20, 50, 100  # Those to which a judge, or a print, would round.


def allow_for_rounding(grid: int, exact: Evidence, study: Study) -> Evidence:
    """Rounding to steps of `1 / N` adds `1 / 12N²` to a probability's variance.

    What the rewards do not absorb of that comes off θ². One prompt's few values may all err by the
    whole half step, so it is `obstructed` only beyond that.
    """
    table, weights, testable = study.table, exact.field.weights, exact.testable
    assert table.logits is not None
    assert exact.probabilities is not None
    prompt, counted = table.pairs.prompts(), (weights > 0) & table.pairs.spread(testable)
    spread = np.maximum(exact.probabilities * (1 - exact.probabilities), 0.25 / grid)
    typical, worst = (counted * (spread * x) ** 2 for x in _errors(table.logits, grid))
    typical *= divide(exact.fits.cycles, table.pairs.count(counted))[prompt]
    typical_sums, worst_sums = (4 * np.bincount(prompt, x) for x in (typical, worst))

    def less(case: Case, noise: np.ndarray, most: np.ndarray | None) -> Case:
        effect = root(case.effect**2 - noise**2)
        return case._replace(effect=effect, at_least=effect if most is None else case.effect - most)

    each = (theta(x, exact.weight) for x in (typical_sums, worst_sums))
    noise, most = (theta(x.sum(), exact.weight.sum()) for x in (typical_sums, worst_sums))
    added = np.sum(typical / spread) / 2 / len(weights)
    return replace(
        exact,
        each=less(exact.each, *each),
        whole=less(exact.whole, noise, most if testable.sum() == 1 else None),
        floor=exact.floor and _floor_less(exact.floor, added, exact.fits.cycles[testable].sum()),
        rounded_to=grid,
    ).noting(Notice("rounded_grid", grid=grid))


def _errors(logits: Float[np.ndarray, "pairs 2"], grid: int) -> tuple[np.ndarray, np.ndarray]:
    """The standard error that rounding gives to the mean logit of each pair, and the most error."""
    shown = ~np.isnan(logits)
    # A 0 or 1 is only a bound, and is taken to err no more than the step beside it.
    slopes = np.maximum(moments(np.nan_to_num(logits), 1, 0)[1], 1 / (grid + 1))
    steps = shown / (2 * grid * slopes * row_sums(1.0 * shown)[:, None])
    worst = row_sums(steps)
    mirrored = np.isclose(logits[:, 0], -logits[:, 1])  # Then both orders may share one error.
    return np.where(mirrored, worst, np.sqrt(row_sums(steps**2))) / np.sqrt(3), worst


def _floor_less(floor: Estimate, noise: float, cycles: int) -> Estimate:
    """The interval is a noncentral χ²'s, widened since the noise is known only roughly.

    The study `judges_floor` measures how often it holds.
    """
    assert floor.upper is not None
    margin = 2 * np.sqrt((4 * floor.estimate + 2 * noise) * noise / max(cycles, 1)) + noise / 2
    ends = floor.estimate - noise, floor.estimate - noise - margin, floor.upper - noise + margin
    return Estimate(*(max(float(x), 0.0) for x in ends))
