"""Choices as a table of sets × responses, which is a graph with a node for each of both."""

import zlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from btjax import limits
from btjax.inference.subgraphs import subgraphs_to_test
from btjax.table.ballots import Ballots
from btjax.table.ragged import PromptGraphs, Runs
from btjax.table.table import Kind, Table, ballots_of, differ_within


class ChoiceSets(NamedTuple):
    """A *cell* is one response in one set, and is an edge of its prompt's graph.

    A graph's responses come before its sets, and the cells of one set lie together.
    """

    graphs: PromptGraphs
    response: Int[np.ndarray, " cells"]  # An index into the table's `names`.
    set: Int[np.ndarray, " cells"]  # Counted over all prompts.
    cell: Int[np.ndarray, " ballots"]  # The one that each ballot chose, or −1 if it is left out.

    @classmethod
    def of(cls, table: Table) -> "ChoiceSets":
        """The distinct sets of each prompt, in an order that does not depend on who won."""
        ballots = ballots_of(table)
        entries, ballot = ballots.entries, ballots.entries.prompts()
        offered = ballots.response[np.lexsort((ballots.response, ballot))]
        of_ballot, first = _distinct(entries, offered, ballots.prompts(table.responses))

        cells = Runs.of(entries.sizes[first])
        response = offered[entries.starts[first][cells.prompts()] + cells.places()]
        chosen = offered == ballots.response[entries.starts[:-1]][ballot]
        cell = cells.starts[of_ballot] + entries.places()[chosen]

        prompt = table.responses.prompts()[response]
        sets = Runs.of(np.bincount(prompt[cells.starts[:-1]], minlength=len(table)))
        node = table.responses.sizes[prompt] + sets.places()[cells.prompts()]
        edges = np.column_stack([response - table.responses.starts[prompt], node]).astype(np.int32)
        nodes, pairs = table.responses.sizes + sets.sizes, np.bincount(prompt, minlength=len(table))
        graphs = PromptGraphs(Runs.of(nodes), Runs.of(pairs), edges)
        return cls(graphs, response, cells.prompts(), cell)

    def wins(self) -> Int[np.ndarray, " cells"]:
        """How often each cell was chosen."""
        return np.bincount(self.cell[self.cell >= 0], minlength=len(self.set))

    def width(self) -> int:
        """The most responses in any one graph."""
        return int(self.graphs.edges[:, 0].max(initial=0)) + 1

    def core(self) -> "ChoiceSets":
        """Each graph cut down to what can be tested, by what was shown and never by who won."""
        if self.graphs.responses.sizes.max() <= limits.MAX_TESTED:
            return self
        few = self._only(self._most_shown())
        graphs, m = few.graphs, len(few.set)
        shown = np.ones((m, 2, 3)), np.zeros(m, bool)
        whole = Table(graphs.responses, graphs.pairs, graphs.edges, [], [], Kind.choices, *shown)
        names = [""] * int(graphs.responses.starts[-1])
        _, kept = subgraphs_to_test(replace(whole, names=names))
        return few._only(np.isin(np.arange(m), kept))

    def _most_shown(self) -> Bool[np.ndarray, " cells"]:
        """Where a prompt has few responses, all of them, in as many sets as there is room for."""
        prompt, keep = self.graphs.pairs.prompts(), np.ones(len(self.set), bool)
        shown = np.bincount(self.set, self.wins())
        for p in np.flatnonzero(self.graphs.responses.sizes > limits.MAX_TESTED).tolist():
            own = self.graphs.pairs[p]
            if (responses := len(np.unique(self.response[own]))) <= limits.MAX_TESTED // 2:
                sets = np.unique(self.set[prompt == p])
                # Sets lie in order of name, so ties are scrambled to reach every response.
                order = np.lexsort((sets * 0.6180339887498949 % 1, -shown[sets]))
                keep[own] = np.isin(self.set[own], sets[order[: limits.MAX_TESTED - responses]])
        return keep

    def _only(self, kept: Bool[np.ndarray, " cells"]) -> "ChoiceSets":
        """Those cells, and the nodes that they touch."""
        old = self.graphs
        used, ends = np.zeros(old.responses.starts[-1], bool), old.ends()[kept]
        used[ends] = True
        nodes, pairs = Runs.of(old.responses.count(used)), Runs.of(old.pairs.count(kept))
        edges = (np.cumsum(used) - 1)[ends] - nodes.starts[pairs.prompts(), None]
        cell = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[self.cell]
        graphs = PromptGraphs(nodes, pairs, edges.astype(np.int32))
        return ChoiceSets(graphs, self.response[kept], self.set[kept], cell)


def _distinct(
    entries: Runs, offered: Int[np.ndarray, " entries"], prompt: Int[np.ndarray, " ballots"]
) -> tuple[Int[np.ndarray, " ballots"], Int[np.ndarray, " sets"]]:
    """Each ballot's set, numbered by prompt, size and responses; and a ballot of each set."""
    rank = np.zeros(len(prompt), np.int64)
    for size in np.unique(entries.sizes).tolist():
        of_size = np.flatnonzero(entries.sizes == size)
        sets = offered[entries.starts[of_size, None] + np.arange(size)]
        order = np.lexsort(sets.T[::-1])
        rank[of_size[order[1:]]] = np.cumsum(np.diff(sets[order], axis=0).any(axis=1))
    codes = (prompt * (limits.MAX_BALLOT + 1) + entries.sizes) * len(prompt) + rank
    _, first, of_ballot = np.unique(codes, return_index=True, return_inverse=True)
    return of_ballot, first


class Choosers(NamedTuple):
    """Who made each choice. A ballot with no name is a voter of its own."""

    voter: Int[np.ndarray, " ballots"]
    first: Bool[np.ndarray, " ballots"]  # One of each voter's choices from each set, at random.

    @classmethod
    def of(cls, ballots: Ballots, sets: ChoiceSets, rng: np.random.Generator) -> "Choosers":
        """Ballots are sorted by what they say, so nothing here may follow their order."""
        # With the seed alone, all tables of one shape would share one run of luck.
        rng = np.random.default_rng([int(rng.integers(2**32)), zlib.crc32(sets.cell.tobytes())])
        order, named = rng.permutation(len(ballots)), ballots.voter
        voter = len(ballots.voters) + order
        voter = voter if named is None else np.where(named < 0, voter, named)
        codes = sets.set[sets.cell] * (int(voter.max()) + 1) + voter
        first = np.zeros(len(ballots), bool)
        first[order[np.unique(codes[order], return_index=True)[1]]] = True
        return cls(voter, first)


def unevenly_weighted(table: Table, sets: ChoiceSets) -> bool:
    """Whether two choices from one set have different weights. See `Table.reweighted`."""
    weight = ballots_of(table).weight
    return weight is not None and differ_within(weight, sets.set[sets.cell])
