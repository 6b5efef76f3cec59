"""A judge's logits that were cut off, each of which says only that the true one lies beyond it."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from btjax.limits import CLIPPED_LOGIT
from btjax.numerics import divide
from btjax.table.probabilities import FEWEST_VALUES, row_logits
from btjax.table.ragged import row_sums, sum_by
from btjax.table.table import Table

# An extreme is a limit if it is this far from even, in logits, and so many times as common as any
# of the next few values. The study `cut_off_judges` checks these, and the two that follow.
_NEAREST_LIMIT, _PILE, _NEIGHBOURS = 0.8, 1.5, 3
_TWINS = 40  # Off a grid, so many values show whether equal texts or repeats make others recur.
_FEWEST_PAIRS = 3  # That can show how far the position effect varies.
_MARGIN = 4  # The range of `k` position effects is widened on each side by this over `k` of itself.
_SAME = 1e-5  # Logits that differ by less are one value, as those of 0.95 and 1 − 0.05 are.

# Along its last axis, a range has the least that a logit can be and the most.
OnRows = Float[np.ndarray, "rows 2"]
OnOrders = Float[np.ndarray, "pairs 2 2"]
OnPairs = Float[np.ndarray, "pairs 2"]


class Censored(NamedTuple):
    """The range of the first position's logit, on each row of a table."""

    known: OnRows
    stated: OnRows  # The same, if a 0 or 1 is as certain as it says.
    limits: tuple[float, float]  # Where the judge was cut off, below and above; or infinite.

    @classmethod
    def of(cls, table: Table, grid: int | None) -> "Censored | None":
        """None if nothing was cut off, or if all values could be votes."""
        logits = row_logits(table.rows())
        finite = logits[np.isfinite(logits)]
        if not finite.any():
            return None
        low, high = (side * _pile(side * logits, grid) for side in (-1, 1))
        if abs(finite.min() + finite.max()) < _SAME:  # One value is no pile, but may mirror one.
            low, high = max(low, -high), min(high, -low)
        below, above = logits <= low + _SAME, logits >= high - _SAME
        if not (below.any() or above.any()):
            return None

        def ranges(lowest: float, highest: float) -> OnRows:
            ends = np.nan_to_num(logits, neginf=lowest, posinf=highest)
            return np.column_stack([np.where(below, -np.inf, ends), np.where(above, np.inf, ends)])

        # A judge may round to 1 far sooner than to 0, so each side has its own last logit.
        lowest, highest = (side * _last_logit(side * finite, grid) for side in (-1, 1))
        known = ranges(lowest, highest)
        stated = ranges(min(lowest, -CLIPPED_LOGIT), max(highest, CLIPPED_LOGIT))
        limits = known[below, 1].max(initial=-np.inf), known[above, 0].min(initial=np.inf)
        return cls(known, stated, limits)

    def cut(self) -> Bool[np.ndarray, " rows"]:
        """Marks the rows that were cut off."""
        return self.known[:, 0] < self.known[:, 1]

    def less(self, effects: Float[np.ndarray, " rows"]) -> "Censored":
        """With so much taken off each row's logit."""
        shift = effects[:, None]
        return self._replace(known=self.known - shift, stated=self.stated - shift)

    def by_pair(self, table: Table) -> "PairRanges":
        """For the prompts in which something was cut off."""
        orders = _by_order(table, self.known)
        known = stated = _mean_of_orders(table, orders)
        if not np.array_equal(self.known, self.stated):
            stated = _mean_of_orders(table, _by_order(table, self.stated))
        return PairRanges(known, stated, _mean_position((orders[:, 0] + orders[:, 1]) / 2))


class PairRanges(NamedTuple):
    """The range of the logit of each pair's `i`, over both orders. NaN if its prompt has no cut."""

    known: OnPairs
    stated: OnPairs
    position: float | None  # The mean position effect, if enough pairs show it in full.

    def bounds(self) -> Float[np.ndarray, "pairs 3"]:
        """As `assess_pairs` takes them. The guess is the mildest logit that was stated."""
        least, most = self.known.T
        return np.column_stack([least, np.clip(np.clip(0, *self.stated.T), least, most), most])


def _pile(logits: Float[np.ndarray, " rows"], grid: int | None) -> float:
    """The largest that is finite, if values pile up there; otherwise infinity."""
    top = logits[logits < np.inf].max(initial=0)
    # On a grid that reaches 1, the last steps are the commonest without any limit.
    if len(logits) < FEWEST_VALUES or top < _NEAREST_LIMIT or (grid and logits.max() == np.inf):
        return np.inf
    rest, counts = logits[(logits <= top) & (logits > _SAME - top)], []  # Not its mirror image.
    while len(rest) and len(counts) <= (_NEIGHBOURS if grid else _TWINS) and counts != [1]:
        size, rest = len(rest), rest[rest < rest.max() - _SAME]
        counts.append(size - len(rest))
    others = max(counts[1:], default=1)
    by_chance = _NEIGHBOURS if grid or others > 1 else 0  # Then any value may come a few times.
    return top if counts[0] >= _PILE * others + by_chance else np.inf


def _last_logit(finite: Float[np.ndarray, " finite"], grid: int | None) -> float:
    """What a probability of 1 lies beyond. After the last step of a grid, that is half a step."""
    # With none on this side, the other says how far the judge's logits go.
    largest = finite.max(initial=0) or min(-finite.min(), CLIPPED_LOGIT)
    return max(largest, np.log(2 * grid - 1)) if grid and np.exp(largest) > grid - 1.5 else largest


def _by_order(table: Table, ranges: OnRows) -> OnOrders:
    """The range of each pair's mean logit in each order, or NaN where there is no row."""
    rows, size = table.rows(), 2 * len(table.edges)
    cell, copies = 2 * rows.pair + rows.swapped, row_sums(rows.counts)
    sums, totals = sum_by(cell, copies[:, None] * ranges, size), np.bincount(cell, copies, size)
    return (sums / np.where(totals > 0, totals, np.nan)[:, None]).reshape(-1, 2, 2)


def _mean_of_orders(table: Table, orders: OnOrders) -> OnPairs:
    """It lies in the mean of their ranges, and in each one's less the position effect."""
    prompt, first, second = table.pairs.prompts(), orders[:, 0], orders[:, 1]
    effects = (first + second) / 2
    both, exact = ~np.isnan(effects[:, 0]), effects[:, 0] == effects[:, 1]
    bias = np.tile(_position_range(effects), (len(orders), 1))

    # A pair with one order has its prompt's effect taken off, as it would with nothing cut off.
    measured = table.pairs.count(exact)
    own = divide(np.bincount(prompt[exact], effects[exact, 0], len(table)), measured)
    lone = ~both & ((measured > 0) | (table.pairs.count(both) == 0))[prompt]
    bias[lone] = own[prompt[lone], None]

    mean = (first - second[:, ::-1]) / 2
    ways = np.stack([mean, first - bias[:, ::-1], bias - second[:, ::-1]])
    least, most = np.fmax.reduce(ways[..., 0]), np.fmin.reduce(ways[..., 1])
    ranges = np.where(exact[:, None], mean, np.column_stack([least, np.maximum(least, most)]))
    cut = (first[:, 0] < first[:, 1]) | (second[:, 0] < second[:, 1])
    return np.where((table.pairs.count(cut) > 0)[prompt, None], ranges, np.nan)


def _mean_position(effects: OnPairs) -> float | None:
    """A pair that does not show the effect in full counts as near to the others as it could be."""
    if len(seen := _exact(effects)) < _FEWEST_PAIRS:
        return None
    return float(np.nanmean(np.clip(seen.mean(), *effects.T)))


def _position_range(effects: OnPairs) -> tuple[float, float]:
    """From the pairs that show the effect in full. It is open where another pair lies beyond it."""
    if len(seen := _exact(effects)) < _FEWEST_PAIRS:
        return -np.inf, np.inf
    margin = np.ptp(seen) * _MARGIN / len(seen) + _SAME
    least, most = seen.min() - margin, seen.max() + margin
    lower, higher = np.any(effects[:, 1] < least), np.any(effects[:, 0] > most)
    return -np.inf if lower else least, np.inf if higher else most


def _exact(ranges: OnPairs) -> Float[np.ndarray, " exact"]:
    """The values of the ranges that hold only one."""
    return ranges[ranges[:, 0] == ranges[:, 1], 0]
