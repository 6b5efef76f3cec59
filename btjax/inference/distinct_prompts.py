"""Prompts that are alike in all but their names, so that work on one serves them all.

A million prompts of four responses and three votes a pair hold at most 4,096 distinct tables.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int, Shaped, UInt64

from btjax.table.ragged import PerPair, PerPrompt, PromptGraphs, Runs

_MANY = 1000  # Among fewer prompts, like ones are not looked for.


class Alike(NamedTuple):
    """One prompt of each kind."""

    whole: PromptGraphs  # All the prompts.
    graphs: PromptGraphs  # The first of each kind.
    kind: Int[np.ndarray, " prompts"]  # Each prompt's place among those.
    first: Int[np.ndarray, " kinds"]  # And their places among the prompts.

    @classmethod
    def none(cls, graphs: PromptGraphs) -> "Alike":
        """Each prompt is of its own kind."""
        each = np.arange(len(graphs))
        return cls(graphs, graphs, each, each)

    @classmethod
    def of(cls, graphs: PromptGraphs, *values: PerPair, marks: Any = 0) -> "Alike":
        """Like prompts have one graph, the same `values` on its pairs, and the same mark."""
        if len(graphs) <= _MANY:
            return cls.none(graphs)
        digests = _digests(graphs, values, marks)
        _, first, kind = np.unique(digests, return_index=True, return_inverse=True)
        if 2 * len(first) > len(graphs):
            return cls.none(graphs)
        order = np.argsort(first)
        first, kind = first[order], np.argsort(order)[kind]
        responses, pairs = (Runs.of(x.sizes[first]) for x in (graphs.responses, graphs.pairs))
        distinct = PromptGraphs(responses, pairs, graphs.pairs.take(graphs.edges, first))
        return cls(graphs, distinct, kind, first)

    @property
    def merges(self) -> bool:
        """Whether there are fewer kinds than prompts."""
        return self.graphs is not self.whole

    def take(self, values: PerPair) -> Shaped[np.ndarray, "some ..."]:
        """Those of the first of each kind."""
        return self.whole.pairs.take(values, self.first) if self.merges else values

    def on_pairs(self, values: Shaped[np.ndarray, "some ..."]) -> PerPair:
        """The reverse of `take`: every prompt gets the values of its kind."""
        return self.graphs.pairs.take(values, self.kind) if self.merges else values

    def on_responses(self, values: Shaped[np.ndarray, " some"]) -> Shaped[np.ndarray, " responses"]:
        """The same, for values that belong to responses."""
        return self.graphs.responses.take(values, self.kind) if self.merges else values

    def copies(self) -> Int[np.ndarray, " kinds"]:
        """How many prompts are of each kind."""
        return np.bincount(self.kind, minlength=len(self.graphs))


def _digests(
    graphs: PromptGraphs, values: tuple[PerPair, ...], marks: PerPrompt | int
) -> UInt64[np.ndarray, " prompts"]:
    """Among a million kinds, two share one with a chance of 3 in 10⁸."""
    each = graphs.pairs.places().view(np.uint64)
    for array in (graphs.edges, *values):
        for column in array.reshape(len(each), -1).T:
            each += column.astype(float).view(np.uint64)
            _mix(each)
    sums = np.diff(np.concatenate([np.zeros(1, np.uint64), each.cumsum()])[graphs.pairs.starts])
    return _mix(sums) + (2 * graphs.responses.sizes + marks).astype(np.uint64)


def _mix(x: UInt64[np.ndarray, " n"]) -> UInt64[np.ndarray, " n"]:
    """In place. A float's digits lie in its high bits, so those are brought down first."""
    for _ in range(2):
        x ^= x >> 32
        x *= 0x9E3779B97F4A7C15
    x ^= x >> 29
    return x
