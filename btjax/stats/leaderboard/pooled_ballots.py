"""A table's ballots as the data of one Plackett–Luce fit."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Float, Int

from btjax.kernels.leaderboard import Blocks, PooledFit
from btjax.stats.ballot_blocks import BallotBlocks
from btjax.stats.leaderboard.pooled_votes import PooledVotes
from btjax.stats.leaderboard.scores import Scores, Units
from btjax.table.ballots import Ballots
from btjax.table.pooling import Pooled, numbered
from btjax.table.ragged import Runs
from btjax.table.table import Table


@dataclass(frozen=True)
class PooledBallots(PooledVotes):
    """The votes are the pairs within ballots. They say who beat whom, and show any cycles."""

    ballots: Ballots  # Of items, in place of responses.
    top: Int[np.ndarray, " ballots"]  # How many places each ranks.
    blocks: BallotBlocks

    @classmethod
    def of(
        cls, table: Table, pooled: Pooled, position: bool, ridge: float, **model: Any
    ) -> "PooledBallots":
        """With items in place of each prompt's responses."""
        votes, ballots = PooledVotes.of(table, pooled, position, ridge, **model), table.ballots
        assert ballots is not None
        ballots = replace(ballots, response=numbered(table.names)[1][ballots.response])
        top = ballots.top()
        blocks = BallotBlocks.of(ballots, top, ballots.weights(), votes.edges.graph.n, ridge)
        return cls(**vars(votes), ballots=ballots, top=top, blocks=blocks)

    @property
    def data(self) -> Blocks:
        return self.blocks.data

    @property
    def halves_ties(self) -> bool:
        return False

    def item_votes(self) -> Float[np.ndarray, " items"]:
        """The ballots that each stands on."""
        return np.bincount(self.ballots.response, minlength=self.items).astype(float)

    def free_probabilities(self) -> int:
        """Each stage of each ballot has one fewer than it has responses to choose from."""
        sizes = self.ballots.entries.sizes
        stages = np.minimum(self.top, sizes - 1)
        return int(np.sum(stages * (2 * sizes - stages - 1)) // 2)

    def scores(self, pooled: PooledFit, singly: bool) -> Scores:
        """A ballot's information is shared evenly among its pairs."""
        rows, ballot = self._rows(), self.ballots.entries.prompts()
        weights = self.data.counts[self.blocks.slot[ballot]]
        surplus, variance = weights * pooled.slopes[:, self.blocks.place]
        information = np.repeat(np.bincount(ballot, variance) / (2 * rows.sizes), rows.sizes)
        return Scores(
            rows.starts[ballot], [self.ballots.response], [surplus], [weights], information
        )

    def units(self, clustered: bool) -> Units:
        rows, slot = self._rows(), self.blocks.slot
        return Units(np.ones(rows.starts[-1]), rows.starts[:-1], slot, self.data.counts[slot])

    def within(self, part: Int[np.ndarray, " n"]) -> Self:
        """Each ballot keeps the items of its largest part, or is left out if that leaves one."""
        ballots, entries = self.ballots, self.ballots.entries
        size = (np.bincount(part)[part] * len(part) + part)[ballots.response]
        kept = size == entries.spread(np.maximum.reduceat(size, entries.starts[:-1]))
        counts = entries.count(kept) > 1
        top = counts * entries.count(kept & (entries.places() < entries.spread(self.top)))
        kept |= entries.spread(~counts)
        cut = Ballots.of(entries.prompts()[kept], ballots.response[kept], 1.0 * ballots.rank[kept])
        ballots = replace(ballots, entries=cut.entries, response=cut.response, rank=cut.rank)
        blocks = BallotBlocks.of(
            ballots, top, ballots.weights(), len(part), float(self.edges.ridge)
        )
        return replace(super().within(part), ballots=ballots, top=top, blocks=blocks)

    def _rows(self) -> Runs:
        """Where each ballot's pairs lie."""
        assert self.rows.ballot is not None
        return Runs.of(np.bincount(self.rows.ballot))
