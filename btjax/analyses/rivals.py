"""Responses' records against those that they met, for what the top score loses."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from btjax.analyses.adjustment import adjustment
from btjax.batching.padding import Indices
from btjax.inference.capability import Capability
from btjax.inference.estimate import significant
from btjax.inference.findings import Findings
from btjax.numerics import divide
from btjax.table.ragged import PromptGraphs, Runs, row_sums, sum_by
from btjax.table.table import Rows


class Votes(NamedTuple):
    """Those on each of some pairs, end to end: a row for each voter, or one row for all."""

    of_pair: Runs
    counts: Float[np.ndarray, "rows 3"]  # Wins, losses and ties.
    voter: Int[np.ndarray, " rows"] | None = None

    @classmethod
    def summed(cls, counts: Float[np.ndarray, "pairs 3"]) -> "Votes":
        return cls(Runs(np.arange(len(counts) + 1)), counts)

    def sums(self) -> Float[np.ndarray, "pairs 3"]:
        if self.voter is None:
            return self.counts
        return sum_by(self.of_pair.prompts(), self.counts, len(self.of_pair.sizes))


class Rivals(NamedTuple):
    """Every response that each of some leaders met, in the order of the leaders."""

    of_leader: Runs
    response: Int[np.ndarray, " rivals"]
    votes: Votes  # As the rival sees them.
    sums: Float[np.ndarray, "rivals 3"]  # Over the voters.
    sway: Float[np.ndarray, " rivals"]  # What the order shown adds to its lead, for each vote.

    def leads(self) -> Float[np.ndarray, " rivals"]:
        """Wins less losses, had no order been favoured."""
        wins, losses, _ = self.sums.T
        return np.clip(wins - losses - self.sway * (wins + losses), -wins - losses, wins + losses)

    def best(self, scores: Float[np.ndarray, " rivals"]) -> Int[np.ndarray, " leaders"]:
        """Each leader's rival with the highest score."""
        return first_largest(scores, self.of_leader.prompts(), len(self.of_leader.sizes))


@dataclass(frozen=True)
class Contests:
    """Some of a table's prompts. A *group* is a component, and is named by its first response."""

    graphs: PromptGraphs
    response: Int[np.ndarray, " responses"]  # Each one's place in the whole table.
    rewards: Float[np.ndarray, " responses"]
    group: Int[np.ndarray, " responses"]
    votes: Votes  # An exact probability is that fraction of one win.
    sway: Float[np.ndarray, " pairs"]

    @classmethod
    def of(cls, findings: Findings, prompts: Indices) -> "Contests":
        """With the audit's own rewards, and the votes that it counted."""
        evidence, table = findings.evidence, findings.evidence.counted
        response, pair = (_places(x, prompts) for x in (table.responses, table.pairs))
        responses, pairs = (Runs.of(x.sizes[prompts]) for x in (table.responses, table.pairs))
        group = responses.spread(responses.starts[:-1]) + evidence.fits.component[response]
        if Capability.counts not in evidence.supports:
            assert evidence.probabilities is not None
            p, sway = evidence.probabilities[pair], np.zeros(len(pair))
            votes = Votes.summed(np.nan_to_num(np.column_stack([p, 1 - p, sway])))
        else:
            votes, by_order = Votes.summed(table.tallies[pair]), table.counts[pair]
            if evidence.unit == "voter":
                votes, by_order = _mean_votes(findings, pair)
            first, second = by_order[..., 0].T + by_order[..., 1].T
            sway = np.tanh(_position(findings) / 2) * divide(first - second, first + second)
        graphs = PromptGraphs(responses, pairs, table.edges[pair])
        return cls(graphs, response, evidence.fits.rewards[response], group, votes, sway)

    @functools.cached_property
    def ends(self) -> Int[np.ndarray, "pairs 2"]:
        return self.graphs.ends()

    @functools.cached_property
    def cast(self) -> Float[np.ndarray, " pairs"]:
        """The number of votes. Those between two groups, which the fit left out, count as none."""
        return row_sums(self.votes.sums()) * np.equal(*self.group[self.ends.T])

    @functools.cached_property
    def playing(self) -> Bool[np.ndarray, " responses"]:
        """Which have a rival."""
        return np.bincount(self.ends[self.cast > 0].ravel(), minlength=len(self.group)) > 0

    @functools.cached_property
    def top(self) -> Int[np.ndarray, " responses"]:
        """For each response, the one with the highest reward in its group."""
        rewards = np.nan_to_num(self.rewards.round(12))
        return first_largest(rewards, self.group, len(rewards))[self.group]

    def rivals(self, leaders: Indices) -> Rivals:
        """Of these responses, which are in order and `playing`."""
        number, ends = np.full(len(self.rewards), -1), self.ends
        number[leaders] = np.arange(len(leaders))
        pair, side = np.divmod(np.flatnonzero((number[ends] >= 0) & (self.cast > 0)[:, None]), 2)
        order = np.argsort(ends[pair, side], kind="stable")
        pair, side = pair[order], side[order]

        row, of_pair = _places(self.votes.of_pair, pair), Runs.of(self.votes.of_pair.sizes[pair])
        counts, voter = self.votes.counts[row], self.votes.voter
        counts = np.where(of_pair.spread(side)[:, None], counts, counts[:, [1, 0, 2]])
        votes = Votes(of_pair, counts, None if voter is None else voter[row])
        return Rivals(
            of_leader=Runs.of(np.bincount(number[ends[pair, side]], minlength=len(leaders))),
            response=ends[pair, 1 - side],
            votes=votes,
            sums=votes.sums(),
            sway=self.sway[pair] * (2 * side - 1),
        )


class Tops(NamedTuple):
    """One for each group that has a cycle, in order."""

    response: Int[np.ndarray, " tops"]
    prompt: Int[np.ndarray, " tops"]
    weight: Float[np.ndarray, " tops"]  # Those of one prompt share equally, and all sum to 1.

    @classmethod
    def of(cls, contests: Contests) -> "Tops":
        top = contests.top
        edges = np.bincount(top[contests.ends[:, 0]], contests.cast > 0, len(top))
        cyclic = edges >= np.maximum(np.bincount(top, minlength=len(top)), 1)
        response = np.flatnonzero(cyclic & contests.playing)
        prompt = contests.graphs.responses.prompts()[response]
        weight = 1 / np.bincount(prompt)[prompt]
        return cls(response, prompt, divide(weight, weight.sum()))


def first_largest(values: Float[np.ndarray, " n"], group: Indices, size: int) -> Indices:
    """Where each group's largest value first stands."""
    most, place = np.full(size, -np.inf), np.full(size, len(values))
    np.maximum.at(most, group, values)
    best = np.flatnonzero(values == most[group])
    np.minimum.at(place, group[best], best)
    return place


def _places(runs: Runs, listed: Indices) -> Indices:
    return runs.take(np.arange(runs.starts[-1]), listed)


def _mean_votes(findings: Findings, pair: Indices) -> tuple[Votes, Float[np.ndarray, "pairs 2 3"]]:
    """Each voter's votes on these pairs count as one together. Then the same, summed by order.

    The test may have picked one of a voter's repeats by chance. Here all serve, so that the seed
    matters little, unless they came in rounds, where they may have followed the outcome.
    """
    table, number = findings.study.table, np.full(len(findings.study.table.edges), -1)
    number[pair] = np.arange(len(pair))
    rows, every = (x.rows() for x in (findings.evidence.counted, table))
    repeated = rows.counts.sum() < every.counts.sum() and not (table.ballots or len(table.rounds))
    rows = rows.only(number[rows.pair] >= 0)
    if repeated:
        every = every.only(number[every.pair] >= 0)
        rows = every.only(np.isin(_pair_and_voter(every), _pair_and_voter(rows)))

    pairs, voter, cell = rows.by_pair_and_voter
    share = 1 / np.maximum(np.bincount(cell, row_sums(rows.counts)), 1)[cell, None]
    of_pair = Runs.of(np.bincount(number[pairs], minlength=len(pair)))
    votes = Votes(of_pair, sum_by(cell, share * rows.oriented(), len(pairs)), voter)
    by_order = sum_by(2 * number[rows.pair] + rows.swapped, share * rows.counts, 2 * len(pair))
    return votes, by_order.reshape(-1, 2, 3)


def _pair_and_voter(rows: Rows) -> Int[np.ndarray, " rows"]:
    assert rows.voter is not None
    return rows.pair * (len(rows.voters) + 1) + rows.voter


def _position(findings: Findings) -> float:
    """The advantage of being shown first, if the audit found one."""
    adjusted = adjustment(findings).value
    for found in findings.evidence.position, adjusted and adjusted.effects.get("position"):
        if found and significant(found, findings.study.rules.alpha):
            return found.estimate
    return 0.0
