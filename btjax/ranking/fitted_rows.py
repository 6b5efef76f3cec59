"""A table's rows against the fit in which their cycles are looked for."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from btjax.models import graded
from btjax.ranking.pooled_fit import PooledFit, fit_pooled
from btjax.ranking.pooled_votes import PooledVotes
from btjax.table.ragged import row_sums

Each = Float[np.ndarray, " rows"]


class FittedRows(NamedTuple):
    """Each row is seen from its pair's first item. All is weighted, and 0 at an infinite fit."""

    ends: Int[np.ndarray, "pairs 2"]  # The two items of each pooled pair.
    pair: Int[np.ndarray, " rows"]
    counts: Float[np.ndarray, "rows 2"]  # Wins and losses. A grade is a share of a win.
    errors: Each  # The sum of its votes' errors.
    squares: Each  # That of their squares.
    variances: Each  # What it tells of its logit.
    design: Float[np.ndarray, "rows k"]  # The effects that were fitted too.
    weight: Each | None
    span: float  # The error of a win, less that of a loss.

    def times(self, samples: int) -> "FittedRows":
        """With each vote cast so many times."""
        sums = "counts", "errors", "squares", "variances"
        return self._replace(**{name: samples * getattr(self, name) for name in sums})


def fitted_rows(votes: PooledVotes, pooled: PooledFit | None) -> FittedRows:
    """Grades under their own model; other votes without their ties, under Bradley–Terry.

    `pooled` is the leaderboard's fit, if there is one, and may save fitting again.
    """
    rows, cell, grades = votes.rows, votes.cells.of_row, len(votes.rows.grades)
    kept = np.ones(grades) if grades else np.array([1, 1, 0])
    counts = votes.cells.counts * kept
    if pooled is None or votes.data is not votes.edges or np.any(counts != votes.cells.counts):
        pooled = fit_pooled(votes.with_counts(counts))
    # Between strongly connected parts the fit is perfect in the limit, so those rows say nothing.
    counts = rows.outcomes() * kept * votes.inside(votes.parts(counts))[cell]

    slopes, size = pooled.slopes.scores[:, 0].take(cell, axis=1), row_sums(counts)
    errors, squares = (np.einsum("ro,or->r", counts, x) for x in (slopes, slopes**2))
    won = np.linspace(1, 0, grades) if grades else np.array([1, 0, 0])
    return FittedRows(
        ends=votes.pairs,
        pair=votes.cells.pair[cell],
        counts=counts @ np.column_stack([won, 1 - won]),
        errors=errors,
        squares=squares if rows.weight is None else rows.weight * squares,
        variances=size * pooled.slopes.variance[cell],
        design=votes.cells.design[cell],
        weight=rows.weight,
        span=float(np.ptp(graded.scores(grades))) if grades else 1.0,
    )
