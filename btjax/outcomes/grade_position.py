"""What the order of the two sides does to grades, seen on pairs that were shown in both."""

from dataclasses import replace

import numpy as np
import scipy

from btjax.inference.estimate import Estimate, normal_tail
from btjax.inference.position import voter_inflation
from btjax.models.graded import scores, step
from btjax.table.ragged import sum_by
from btjax.table.table import Table

_FURTHEST = 50  # Logits.


def position_in_grades(table: Table, independent: bool, unit: float = 1.0) -> Estimate | None:
    """The advantage of being shown first, which may change a grade and not who wins.

    If a pair's two orders got grades whose scores differ by `d`, the odds that the order favours
    the higher one are `exp(2 · effect · d)`, whatever the rewards and thresholds. On two grades,
    the estimate is Mantel and Haenszel's. The test permutes each pair's votes between its orders.
    A logit of the model counts as one `unit`.
    """
    both = table.shown().all(axis=1) & ~table.fractional
    if not (table.origin.ordered and both.any()):
        return None
    rows = table.rows().only(both[table.rows().pair])
    counts, score = rows.oriented_grades(), scores(len(rows.grades))
    pair = (np.cumsum(both) - 1)[rows.pair]
    cells = sum_by(2 * pair + rows.swapped, counts, 2 * int(both.sum())).reshape(-1, 2, len(score))
    shown, votes = cells.sum(axis=2), cells.sum(axis=(1, 2))
    errors = score - (cells.sum(axis=1) @ score / votes)[:, None]
    squares = np.sum(cells.sum(axis=1) * errors**2, axis=1)
    if not (variance := np.sum(shown.prod(axis=1) * squares / (votes * (votes - 1)))) > 1e-9:
        return None
    if not independent and table.rows().several_voters():
        variance *= voter_inflation(table, rows, counts, score) ** 2

    couples, d = cells[:, 0].T @ (cells[:, 1] / votes[:, None]), np.subtract.outer(score, score)
    distance = max(abs(np.sum(couples * d)) - step(len(score)) / 2, 0)
    for side in (d > 0, d < 0):  # If an order never did better, half a pair keeps this finite.
        couples[side] += 0.25 / side.sum() * (not couples[side].any())

    def slope(effect: float) -> float:
        return float(np.sum(couples * d * scipy.special.expit(-2 * effect * d)))

    effect = scipy.optimize.root_scalar(slope, bracket=(-_FURTHEST, _FURTHEST)).root
    information = np.sum(couples * d**2 / np.cosh(np.minimum(np.abs(effect * d), 300)) ** 2)
    found = Estimate.of(unit * effect, unit * np.sqrt(variance) / information)
    return replace(found, p_value=2 * normal_tail(distance / variance**0.5))
