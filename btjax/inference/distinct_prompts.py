"""The distinct prompts of a table, so that work on one serves all that differ from it only in name.

A million prompts of four responses and three votes a pair hold at most 4,096 distinct tables.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int, Shaped, UInt64

from btjax.table.ragged import PerPair, PerPrompt, PromptGraphs, Runs

_MANY = 1000  # Among fewer prompts, copies are not looked for.


class DistinctPrompts(NamedTuple):
    """The first of each set of copies, and which one each prompt is a copy of."""

    whole: PromptGraphs  # All the prompts.
    graphs: PromptGraphs  # The distinct ones.
    of_prompt: Int[np.ndarray, " prompts"]  # Each prompt's place among those.
    first: Int[np.ndarray, " distinct"]  # And their places among the prompts.

    @classmethod
    def all(cls, graphs: PromptGraphs) -> "DistinctPrompts":
        """Every prompt stands for itself."""
        each = np.arange(len(graphs))
        return cls(graphs, graphs, each, each)

    @classmethod
    def of(cls, graphs: PromptGraphs, *values: PerPair, labels: Any = 0) -> "DistinctPrompts":
        """Copies have one graph, the same `values` on its pairs, and the same label."""
        if len(graphs) <= _MANY:
            return cls.all(graphs)
        digests = _digests(graphs, values, labels)
        _, first, place = np.unique(digests, return_index=True, return_inverse=True)
        if 2 * len(first) > len(graphs):
            return cls.all(graphs)
        order = np.argsort(first)
        first, place = first[order], np.argsort(order)[place]
        responses, pairs = (Runs.of(x.sizes[first]) for x in (graphs.responses, graphs.pairs))
        distinct = PromptGraphs(responses, pairs, graphs.pairs.take(graphs.edges, first))
        return cls(graphs, distinct, place, first)

    @property
    def merges(self) -> bool:
        """Whether any prompt has a copy."""
        return self.graphs is not self.whole

    def take(self, values: PerPair) -> Shaped[np.ndarray, "some ..."]:
        """Those of the distinct prompts."""
        return self.whole.pairs.take(values, self.first) if self.merges else values

    def on_pairs(self, values: Shaped[np.ndarray, "some ..."]) -> PerPair:
        """The reverse of `take`: every copy gets the values of the first."""
        return self.graphs.pairs.take(values, self.of_prompt) if self.merges else values

    def on_responses(self, values: Shaped[np.ndarray, " some"]) -> Shaped[np.ndarray, " responses"]:
        """The same, for values that belong to responses."""
        return self.graphs.responses.take(values, self.of_prompt) if self.merges else values

    def copies(self) -> Int[np.ndarray, " distinct"]:
        """How many prompts each stands for."""
        return np.bincount(self.of_prompt, minlength=len(self.graphs))


def _digests(
    graphs: PromptGraphs, values: tuple[PerPair, ...], labels: PerPrompt | int
) -> UInt64[np.ndarray, " prompts"]:
    """Among a million distinct prompts, two share one with a chance of 3 in 10⁸."""
    each = graphs.pairs.places().view(np.uint64)
    for array in (graphs.edges, *values):
        for column in array.reshape(len(each), -1).T:
            each += column.astype(float).view(np.uint64)
            _mix(each)
    sums = np.diff(np.concatenate([np.zeros(1, np.uint64), each.cumsum()])[graphs.pairs.starts])
    return _mix(sums) + (2 * graphs.responses.sizes + labels).astype(np.uint64)


def _mix(x: UInt64[np.ndarray, " n"]) -> UInt64[np.ndarray, " n"]:
    """In place. A float's digits lie in its high bits, so those are brought down first."""
    for _ in range(2):
        x ^= x >> 32
        x *= 0x9E3779B97F4A7C15
    x ^= x >> 29
    return x
