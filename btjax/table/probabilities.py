"""A judge's probabilities: how certain ones are averaged, and whether all lie on a coarse grid."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int

from btjax.limits import CLIPPED_LOGIT
from btjax.table.ragged import sum_by
from btjax.table.table import Kind, Rows, Table

_FEWEST_VALUES, _FINEST, _FINEST_MIXED = 10, 128, 32


def mean_logits(
    logits: Float[np.ndarray, " rows"],
    weights: Float[np.ndarray, " rows"],
    cell: Int[np.ndarray, " rows"],
    pairs: int,
) -> Float[np.ndarray, "pairs 2"]:
    """For each pair in each order, which is the `cell`. NaN where there is no row.

    This is the one rule for certainty: an infinite logit counts as `CLIPPED_LOGIT`, and the mean
    is infinite only if all its rows are certain of the same side.
    """
    certain = np.sign(logits) * np.isinf(logits)
    terms = np.stack(
        [np.ones(len(cell)), certain, np.where(certain, certain * CLIPPED_LOGIT, logits)]
    )
    total, side, summed = sum_by(cell, (weights * terms).T, 2 * pairs).T
    with np.errstate(invalid="ignore"):
        unanimous = np.abs(side / total) == 1
        return np.where(unanimous, np.copysign(np.inf, side), summed / total).reshape(-1, 2)


def row_logits(rows: Rows) -> Float[np.ndarray, " rows"]:
    """Those of the first position."""
    with np.errstate(divide="ignore"):
        return np.log(rows.counts[:, 0]) - np.log(rows.counts[:, 1])


def grid_of(table: Table) -> int | None:
    """The least `N` of which every probability could be a share, perhaps rounded for print.

    If the values are all simple fractions, but of different `N`, it is their median.
    """
    if table.kind is not Kind.probabilities or table.counts.sum() < _FEWEST_VALUES:
        return None
    counts = table.rows().counts
    values, times = np.unique((counts[:, 0] / counts.sum(axis=1)).round(9), return_counts=True)
    if len(values) > _FINEST_MIXED**2:
        return None
    sizes = np.arange(1, _FINEST + 1)[:, None]
    nearest = np.round(values * sizes) / sizes
    exact = np.abs(nearest - values) < 1e-6
    printed = [np.abs(nearest.round(digits) - values) < 1e-6 for digits in (2, 3, 4, 5)]
    if (common := np.any([x.all(axis=1) for x in (exact, *printed)], axis=0)).any():
        return int(common.argmax()) + 1
    if exact[:_FINEST_MIXED].any(axis=0).all():
        return int(np.median(np.repeat(exact.argmax(axis=0) + 1, times * (values % 1 > 0))))
    return None


def as_samples(table: Table, samples: int) -> Table:
    """The votes behind the probabilities, if each is a share of so many."""
    rows = table.rows()
    copies = rows.counts.sum(axis=1, keepdims=True).round()
    first = np.round(rows.counts[:, :1] / copies * samples)
    rows = replace(rows, counts=copies * np.hstack([first, samples - first, 0 * first]))
    return replace(table.with_rows(rows), kind=Kind.votes, logits=None, repeated_votes=0)
