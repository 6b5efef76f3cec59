"""The pairs of names that meet on several prompts, and sums over those prompts."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from btjax import limits
from btjax.table.pooling import Pooled, pool
from btjax.table.ragged import Runs
from btjax.table.table import Table

_MOST = 20_000  # Only this many are followed: those on the most prompts.


class RecurringResiduals(NamedTuple):
    """How far the wins are from what scalar rewards would give."""

    each: Float[np.ndarray, " pairs"]  # For every pair of every prompt.
    variance: Float[np.ndarray, " recurring"]  # That of its sum over the prompts.
    tables: Float[np.ndarray, "recurring tables"] | None = None  # That sum: observed, then drawn.

    @classmethod
    def of(
        cls, each: Float[np.ndarray, " pairs"], sums: Float[np.ndarray, "recurring tables"]
    ) -> "RecurringResiduals":
        """From the recurring pairs' wins in each table, up to a constant."""
        return cls(each, sums.var(axis=1), sums - sums.mean(axis=1, keepdims=True))


class RecurringPairs(NamedTuple):
    """Ties a table's pairs to those of its pooled graph."""

    pooled: Pooled  # All prompts as one graph.
    places: Int[np.ndarray, " recurring"]  # Where the recurring pairs lie in that.
    number: Int[np.ndarray, " pairs"]  # Each pair's index in `places`, or −1 if it does not recur.
    pairs: Runs  # Where each prompt's pairs lie in the table.

    @classmethod
    def of(cls, table: Table) -> "RecurringPairs | None":
        """None unless the prompts are about the same few names."""
        names = len(set(table.names))
        if len(table) < 2 or names > min(limits.MAX_TESTED, len(table.names) / 2):
            return None
        pooled = pool(table)
        prompts = np.bincount(pooled.pair)
        places = np.sort(np.argsort(-prompts, kind="stable")[: min(np.sum(prompts > 1), _MOST)])
        number = np.full(len(prompts), -1, np.int32)
        number[places] = np.arange(len(places))
        return cls(pooled, places, number[pooled.pair], table.pairs)

    def sum(self, values: Float[np.ndarray, " pairs"]) -> Float[np.ndarray, " recurring"]:
        """For each recurring pair, over the prompts."""
        return np.bincount(self.number + 1, values, len(self.places) + 1)[1:]


Recurring = RecurringPairs | None
