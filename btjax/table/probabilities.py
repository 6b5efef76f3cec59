"""A judge's probabilities: how certain ones are averaged, and whether all lie on a coarse grid."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from btjax.evidence.sampling import could_be_a_vote
from btjax.limits import CLIPPED_LOGIT
from btjax.models.bradley_terry import probabilities
from btjax.numerics import divide
from btjax.table.ragged import sum_by
from btjax.table.table import Kind, Rows, Table

FEWEST_VALUES = 10  # Fewer can show neither a grid nor a limit.
_FEWEST_STEPS, _FINEST, _COINCIDENCE = 5, 128, 1e-4
_FAR = 13  # In logits. Beyond it a probability is 0 or 1 to five decimals.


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


class PairLogits(NamedTuple):
    """A model's logit of the response shown first: with a pair's `i` there, then with its `j`."""

    by_order: Float[np.ndarray, "pairs 2"]  # NaN if not judged, and infinite if certain.

    def merged(self) -> Float[np.ndarray, " pairs"]:
        """That of `i`, with the orders averaged so that position cancels. NaN if in neither."""
        logits = np.nan_to_num(self.by_order, posinf=CLIPPED_LOGIT, neginf=-CLIPPED_LOGIT)
        orders = np.sum(~np.isnan(self.by_order), axis=1)
        return np.where(orders, divide(logits[:, 0] - logits[:, 1], orders), np.nan)


def row_logits(rows: Rows) -> Float[np.ndarray, " rows"]:
    """Those of the first position."""
    with np.errstate(divide="ignore"):
        return np.log(rows.counts[:, 0]) - np.log(rows.counts[:, 1])


def distinct_values(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities that occur, in order, and on how many distinct rows."""
    counts = table.rows().counts
    return np.unique((counts[:, 0] / counts.sum(axis=1)).round(9), return_counts=True)


def has_far_logits(table: Table) -> bool:
    """Whether probabilities that print as 0 or 1 have more logits than clipping would give them."""
    logits = row_logits(table.rows())
    return len(np.unique(logits[np.isfinite(logits) & (np.abs(logits) > _FAR)].round(3))) > 2


def grid_of(table: Table) -> int | None:
    """The least `N` of which every probability could be a share, perhaps rounded for print.

    The shares may have been kept off 0 and 1, by clipping or by adding up to half a win each way.
    """
    if table.kind is not Kind.probabilities or table.counts.sum() < FEWEST_VALUES:
        return None
    values, times = distinct_values(table)
    if len(values) > _FINEST**2 / 3:  # There are not so many fractions.
        return None
    if has_far_logits(table):
        return None
    grids, margin = [_grid(values, times)], min(values[0], 1 - values[-1])
    if margin > 0 and len(values) >= _FEWEST_STEPS:
        extreme = np.minimum(values, 1 - values) < margin + 1e-9
        for shares in (
            np.where(extreme, values.round(), values),
            (values - margin) / (1 - 2 * margin),
        ):
            if (grid := _grid(shares, times)) and margin * grid < 0.5:
                grids.append(grid)
    return min(filter(None, grids), default=None)


def _grid(values: Float[np.ndarray, " values"], times: Int[np.ndarray, " values"]) -> int | None:
    """Their common denominator; or the median one, if all are simpler fractions than by chance."""
    sizes, found = np.arange(1, _FINEST + 1)[:, None], []
    nearest = np.round(values * sizes) / sizes
    for digits in (2, 3, 4, 5, 9):
        fits = np.abs(nearest.round(digits) - values) < 1e-6
        found += sizes[fits.all(axis=1), 0].tolist()
        if fits.any(axis=0).all():
            least = fits.argmax(axis=0) + 1
            # About 0.3 N² fractions have a denominator up to N.
            chance = min(0.3 * least.max() ** 2 * max(10.0**-digits, 2e-6), 1)
            if (
                chance ** len(values) < _COINCIDENCE
                and not fits.all(axis=1)[: 2 * least.max()].any()
            ):
                found.append(int(np.median(np.repeat(least, times * (least > 1)))))
    return min(found, default=None)


def as_samples(table: Table, samples: int) -> Table:
    """The fewest votes that could lie behind the probabilities, if each is a share of so many.

    Among 0s and 1s, ½ could be one tie. And if the two orders of every pair add up to 1, one of
    them could be a copy of the other.
    """
    rows, both = table.rows(), np.logical_and(*table.shown().T)
    if both.any() and _mirrored(table, both):
        rows = rows.only(~(rows.swapped & both[rows.pair]))
    copies = rows.counts.sum(axis=1, keepdims=True).round()
    share = rows.counts[:, :1] / copies
    if could_be_a_vote(share.round(9)).all():
        counts = share.round(9) == [1, 0, 0.5]
    else:
        first = np.round(share * samples)
        counts = np.hstack([first, samples - first, 0 * first])
    rows = replace(rows, counts=copies * counts)
    return replace(table.with_rows(rows), kind=Kind.votes, logits=None, repeated_votes=0)


def _mirrored(table: Table, pairs: Bool[np.ndarray, " pairs"]) -> bool:
    """Whether the probabilities of these pairs' two orders add up to 1, as far as prints show."""
    assert table.logits is not None
    return np.allclose(probabilities(table.logits[pairs])[0].sum(axis=1), 1, atol=1e-3)
