"""Which prompts an exact test can reach."""

from typing import NamedTuple

import numpy as np

from btjax import limits
from btjax.table.ragged import PerPair, PerPrompt, PromptGraphs
from btjax.table.table import Table


class Reach(NamedTuple):
    """The prompts that are tested; and those that are not, or only in part."""

    tested: PerPrompt
    fractional: PerPrompt
    weighted: PerPrompt
    large: PerPrompt

    @classmethod
    def of(cls, table: Table, cycles: PerPrompt) -> "Reach":
        """For a table of pairs, whose prompts have so many cycles."""
        fractional, has_cycle = table.pairs.count(table.fractional) > 0, cycles > 0
        weighted = has_cycle & table.reweighted()
        large = has_cycle & (table.responses.sizes > limits.MAX_TESTED)
        return cls(has_cycle & ~fractional & ~weighted, fractional, weighted, large)

    def unless_untestable(self, weights: PerPair, graphs: PromptGraphs) -> PerPair:
        """NaN on the prompts whose votes have no null law."""
        return np.where(graphs.pairs.spread(self.fractional | self.weighted), np.nan, weights)
