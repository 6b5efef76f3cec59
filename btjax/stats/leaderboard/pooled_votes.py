"""A table's rows as the edges of one fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy  # Its parts load when they are first used.
from jaxtyping import Float, Int

from btjax.batching.padding import buckets
from btjax.graphs.incidence import Graph
from btjax.kernels.leaderboard import Edges, PooledFit, fit_pooled
from btjax.models.paired_outcomes import TIE_MODELS
from btjax.stats.leaderboard.residuals import FittedRows
from btjax.table.pooling import Cells, Pooled, merge_rows
from btjax.table.table import Rows, Table


@dataclass(frozen=True)
class PooledVotes:
    """The rows, the cells that they merge into, and those as the arguments of a fit."""

    items: int  # How many there are.
    pairs: Int[np.ndarray, "pairs 2"]  # The pairs of items that met.
    rows: Rows  # The table's distinct rows.
    cells: Cells  # The edges of the fit.
    edges: Edges  # The same, padded.

    @classmethod
    def of(
        cls, table: Table, pooled: Pooled, position: bool, ridge: float, **model: Any
    ) -> "PooledVotes":
        """Pads to a few shapes, so that like tables share their compiled functions."""
        rows, pairs, items = table.rows(), pooled.table.edges, len(pooled.table.names)
        cells = merge_rows(rows, pooled.pair[rows.pair], position)
        m = len(cells.pair)
        ((n, _),) = buckets(np.array([max(items, 16)]), np.array([m]))
        padding = (0, max(256, 1 << (m - 1).bit_length()) - m), (0, 0)
        arrays = pairs[cells.pair], cells.counts, cells.design
        ends, counts, design = (np.pad(x, padding) for x in arrays)
        edges = Edges(Graph(*ends.T, n=n), counts, design, np.float64(ridge), **model)
        return cls(items, pairs, rows, cells, edges)

    @property
    def ends(self) -> Int[np.ndarray, "cells 2"]:
        """Each cell's two items."""
        return self.pairs[self.cells.pair]

    def counted(self, counts: Float[np.ndarray, "rows 3"]) -> Float[np.ndarray, "rows 3"]:
        """Wins, losses and ties, without the ties if the model drops them."""
        return counts * [1, 1, self.edges.tie_model != "drop"]

    def with_counts(self, counts: Float[np.ndarray, "cells 3"]) -> Edges:
        """The edges, with other votes on them."""
        padding = (0, len(self.edges.counts) - len(counts)), (0, 0)
        return replace(self.edges, counts=np.pad(counts, padding))

    def win_graph(self, counts: Float[np.ndarray, "cells 3"]) -> Int[np.ndarray, "arcs 2"]:
        """An arc from each item to those that it has beaten, or tied with, in these votes."""
        wins, losses = (counts[:, :2] + counts[:, 2:] > 0).T
        return np.concatenate([self.ends[wins], self.ends[losses, ::-1]])

    def strong_parts(self, arcs: Int[np.ndarray, "arcs 2"]) -> Int[np.ndarray, " n"]:
        """A label for each set of items that all reach one another."""
        n = self.edges.graph.n
        beats = scipy.sparse.csr_array((np.ones(len(arcs)), tuple(arcs.T)), (n, n))
        return scipy.sparse.csgraph.connected_components(beats, connection="strong")[1]


def ranking(votes: PooledVotes, pooled: PooledFit) -> list[Int[np.ndarray, "..."]]:
    """The items of each component, best first, and the largest component first."""
    fit, n = pooled.fit, votes.items
    order = np.lexsort((-fit.rewards[:n].round(12), fit.component[:n]))
    order = order[fit.observed[order]]
    groups = np.split(order, np.flatnonzero(np.diff(fit.component[order])) + 1)
    return sorted(groups, key=lambda group: -len(group))


def decisive_fit(votes: PooledVotes, pooled: PooledFit) -> FittedRows:
    """The rows without their ties. With none, every model of ties is Bradley–Terry."""
    cells, decisive = votes.cells, votes.cells.counts * [1, 1, 0]
    if cells.counts[:, 2].any():
        pooled = fit_pooled(votes.with_counts(decisive))
    # Between strongly connected parts the fit is perfect in the limit, so those rows say nothing.
    head, tail = votes.strong_parts(votes.win_graph(decisive))[votes.ends[cells.of_row]].T
    counts, cell = votes.rows.oriented()[:, :2] * (head == tail)[:, None], cells.of_row
    return FittedRows(
        votes.pairs, cells.pair[cell], counts, pooled.logits[cell], cells.design[cell]
    )


def residual_df(votes: PooledVotes, pooled: PooledFit, groups: list[np.ndarray]) -> int:
    """The deviance's degrees of freedom: the cells' free probabilities, less the parameters."""
    counts = votes.counted(votes.cells.counts)
    outcomes = 3 if votes.edges.tie_model in TIE_MODELS and counts[:, 2].any() else 2
    parameters = sum(len(group) - 1 for group in groups) + pooled.known[votes.edges.graph.n :].sum()
    return int(counts.any(axis=1).sum() * (outcomes - 1) - parameters)
