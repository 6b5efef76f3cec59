"""What a judge can be asked, and what it has answered.

A question is a pair in one order: twice the pair's index, plus 1 if its `j` is shown first.
"""

import enum
import functools
import hashlib
import json
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from btjax.graphs.incidence import complete_edges
from btjax.table.ragged import PromptGraphs, Runs

Questions = Int[np.ndarray, " questions"]


@dataclass(frozen=True)
class Responses(PromptGraphs):
    """Every pair of each prompt that has three or more, in the order that a table has."""

    prompts: list[str]
    names: list[str]
    texts: list[str]

    @classmethod
    def of(cls, prompts: list[str], names: list[str], texts: list[str], runs: Runs) -> "Responses":
        """`runs` says where each prompt's names and texts lie."""
        sizes = runs.sizes.tolist()
        pairs = {n: complete_edges(n) for n in set(sizes) if n > 2}
        edges = [pairs.get(n, np.zeros((0, 2), np.int32)) for n in sizes]
        counts = Runs.of(np.array(list(map(len, edges))))
        return cls(runs, counts, np.concatenate(edges), prompts, names, texts)

    @functools.cached_property
    def digest(self) -> str:
        """Of all the prompts, names and texts."""
        content = json.dumps([self.prompts, self.responses.sizes.tolist(), self.names, self.texts])
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def shown(self, questions: Questions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The prompt, and the first and the second response, counted over all prompts."""
        pair, swapped = np.divmod(questions, 2)
        prompt = np.searchsorted(self.pairs.starts, pair, "right") - 1
        start = self.responses.starts[prompt]
        return prompt, start + self.edges[pair, swapped], start + self.edges[pair, 1 - swapped]

    def texts_of(self, questions: Questions) -> tuple[list[str], list[str], list[str]]:
        """What a judge is given: the prompts, the first responses and the second ones."""
        prompt, *sides = (x.tolist() for x in self.shown(questions))
        firsts, seconds = ([self.texts[i] for i in side] for side in sides)
        return [self.prompts[p] for p in prompt], firsts, seconds

    def names_of(self, question: int) -> tuple[str, str, str]:
        """The prompt, and the names of the first response and the second."""
        prompt, first, second = (x.item() for x in self.shown(np.array([question])))
        return self.prompts[prompt], self.names[first], self.names[second]

    def questions(self, first: Questions, second: Questions) -> Questions:
        """The inverse of `shown`."""
        size = len(self.names)
        codes = np.minimum(first, second) * size + np.maximum(first, second)
        return 2 * np.searchsorted(self.ends() @ [size, 1], codes) + (first > second)


class Failure(enum.IntEnum):
    """Why a reply holds no answer. A log has the name."""

    none = 0
    skipped = 1
    empty = 2
    error = 3
    unreadable = 4
    out_of_range = 5
    unmatched = 6  # Its call returned too few replies, or too many.


class Reply(NamedTuple):
    """What a judge gave for one question."""

    p: float  # That the first wins: ½ for a tie, and NaN for any failure.
    text: str  # As it was given; or empty, where `p` is just that.
    failure: Failure = Failure.none
    error: BaseException | None = None


class Answers(NamedTuple):
    """In the order in which they were given."""

    question: Int[np.ndarray, " answers"]
    p: Float[np.ndarray, " answers"]  # That the first wins: ½ for a tie, NaN for a failure.
    round: Int[np.ndarray, " answers"]  # From 1.
    failure: Int[np.ndarray, " answers"]

    @classmethod
    def none(cls) -> "Answers":
        return cls(np.zeros(0, int), np.zeros(0), np.zeros(0, int), np.zeros(0, int))

    def given(self) -> "Answers":
        """Without the failures."""
        return Answers(*(x[~np.isnan(self.p)] for x in self))

    def rounds(self) -> int:
        return int(self.round.max(initial=0))

    def repeated(self) -> Bool[np.ndarray, " answers"]:
        """Those to a question that had been answered before."""
        again = np.ones(len(self.p), bool)
        again[np.unique(self.question, return_index=True)[1]] = False
        return again
