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
from btjax.table.ragged import PerPair, PromptGraphs, Runs, row_sums, sum_by
from btjax.table.table import Table


class Votes(NamedTuple):
    """Those on each of some pairs, end to end: a row for each voter, or one row for all."""

    of_pair: Runs
    counts: Float[np.ndarray, "rows 3"]  # Wins, losses and ties.
    voter: Int[np.ndarray, " rows"] | None = None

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
        if Capability.counts in evidence.supports:
            votes = _by_voter(table, pair) if evidence.unit == "voter" else _summed(table, pair)
            first, second = table.counts[pair, :, 0].T + table.counts[pair, :, 1].T
            sway = np.tanh(_position(findings) / 2) * divide(first - second, first + second)
        else:
            assert evidence.probabilities is not None
            p, sway = evidence.probabilities[pair], np.zeros(len(pair))
            counts = np.nan_to_num(np.column_stack([p, 1 - p, sway]))
            votes = Votes(Runs(np.arange(len(pair) + 1)), counts)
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


def _summed(table: Table, pair: PerPair) -> Votes:
    return Votes(Runs(np.arange(len(pair) + 1)), table.tallies[pair])


def _by_voter(table: Table, pair: PerPair) -> Votes:
    """A voter's votes on a pair count as one together."""
    rows, number = table.rows(), np.full(len(table.edges), -1)
    number[pair] = np.arange(len(pair))
    rows = rows.only(number[rows.pair] >= 0) if len(pair) < len(number) else rows
    pairs, voter, cell = rows.by_pair_and_voter
    counts = sum_by(cell, rows.oriented(), len(pairs))
    counts = counts / np.maximum(row_sums(counts), 1)[:, None]
    return Votes(Runs.of(np.bincount(number[pairs], minlength=len(pair))), counts, voter)


def _position(findings: Findings) -> float:
    """The advantage of being shown first, if the audit found one."""
    adjusted = adjustment(findings).value
    for found in findings.evidence.position, adjusted and adjusted.effects.get("position"):
        if found and significant(found, findings.study.rules.alpha):
            return found.estimate
    return 0.0
