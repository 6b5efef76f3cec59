"""Votes in rounds: those that are new evidence, and what was known when each was cast.

Nothing here depends on later rounds, so that a later look repeats the earlier ones exactly.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from btjax.inference.voters import chosen_votes
from btjax.table.ragged import PerPair, PromptGraphs, Runs, count_cycles, sum_by
from btjax.table.table import Rows, Table

Chance = Callable[[int], np.random.Generator]  # A round's own, by its place among them.

# One step of a martingale can gain only so much, so a round with many votes a pair is dealt into
# several parts. The study `price_of_looking` measures the power with these.
PARTS, _VOTES_A_PART = 8, 3
_MOST_PAIRS = 2**21  # In the graphs of the increments that are held at once.


def first_votes(table: Table, chance: Chance) -> Table:
    """Of a voter's votes on a pair only one counts, from the first round that has any."""
    if not (rows := table.rows()).several_voters():
        return table
    assert rows.round is not None
    _, voter, cell = rows.by_pair_and_voter
    place, first = np.searchsorted(table.rounds, rows.round), np.full(len(voter), np.inf)
    np.minimum.at(first, cell, place)
    new = (place == first[cell]) | (voter[cell] == len(rows.voters))
    repeats = np.bincount(cell, new * rows.counts.sum(axis=1))[cell] > 1
    counts = np.where(new[:, None], rows.counts, 0)
    for each in np.unique(place[new & repeats]).tolist():
        own = new & (place == each)
        counts[own] = chosen_votes(rows.only(own), chance(each))
    return table.with_rows(replace(rows, counts=counts).only(counts.any(axis=1)))


def matched_orders(table: Table, chance: Chance) -> Table:
    """Within each round, a pair's votes in one order are matched at random with those in the other.

    Where two agree they make one vote. That is Bradley–Terry with twice the rewards, whatever the
    advantage of being shown first. Every round keeps its rows, though they may be empty.
    """
    rows, rounds = table.rows(), len(table.rounds)
    codes = np.searchsorted(table.rounds, rows.round) * len(table.edges) + rows.pair  # type: ignore
    codes, cell = np.unique(codes, return_inverse=True)
    place, pair = np.divmod(codes, len(table.edges))
    votes = sum_by(2 * cell + rows.swapped, rows.oriented()[:, :2], 2 * len(codes))
    votes = np.minimum(votes, 5 * 10**8 - 1).astype(np.int64).reshape(-1, 2, 2)
    counts, runs = np.zeros((len(codes), 3)), Runs.of(np.bincount(place, minlength=rounds))
    for each in range(rounds):
        rng, own = chance(each), votes[runs[each]]
        size = own.sum(axis=2).min(axis=1)
        one, other = rng.hypergeometric(own[..., 0], own[..., 1], size[:, None]).T
        both = rng.hypergeometric(one, size - one, other)
        counts[runs[each], :2] = np.column_stack([both, size - one - other + both])
    return table.with_rows(
        Rows(pair, pair < 0, counts, np.zeros((len(pair), 0)), round=table.rounds[place])
    )


class Increments(NamedTuple):
    """One prompt's votes in one part of a round, for each such that closes a cycle.

    They are in order of prompt, and then of time. A graph holds only what had been seen by then.
    """

    graphs: PromptGraphs
    counts: Float[np.ndarray, "pairs 2"]  # Wins and losses.
    past: Float[np.ndarray, "pairs 2"]  # All the earlier ones.
    prompt: Int[np.ndarray, " increments"]
    step: Int[np.ndarray, " increments"]  # The round's place times `PARTS`, plus the part.


def increments(
    table: Table, graphs: PromptGraphs, pairs: PerPair, chance: Chance, since: int = 0
) -> Iterator[Increments]:
    """From the round in the place `since` on, on `graphs` that hold some of the table's `pairs`."""
    pair, step, counts = _dealt(table, graphs, pairs, chance)
    steps, ends = PARTS * len(table.rounds), graphs.ends()
    codes, summed = pair * steps + step, np.vstack([[0, 0], np.cumsum(counts, axis=0)])
    pair_seen = np.full(len(ends), steps)
    response_seen = np.full(graphs.responses.starts[-1], steps)
    np.minimum.at(pair_seen, pair, step)
    np.minimum.at(response_seen, ends, pair_seen[:, None])

    late = step >= PARTS * since
    every, which = np.unique(
        (graphs.pairs.prompts()[pair] * steps + step)[late], return_inverse=True
    )
    every = every[_closes_a_cycle(ends[pair[late]], which)]
    work = np.cumsum(graphs.pairs.sizes[every // steps]) // _MOST_PAIRS
    for some in np.split(every, np.flatnonzero(np.diff(work)) + 1) if len(every) else ():
        prompt, now = np.divmod(some, steps)
        increment, own = _seen_by(graphs.pairs, prompt, pair_seen, now)
        of, response = _seen_by(graphs.responses, prompt, response_seen, now)
        size, responses = len(response_seen), Runs.of(np.bincount(of))
        edges = np.searchsorted(of * size + response, increment[:, None] * size + ends[own])
        edges = (edges - responses.starts[increment, None]).astype(np.int32)
        start, before, after = (
            summed[np.searchsorted(codes, own * steps + x)]
            for x in (0, now[increment], now[increment] + 1)
        )
        so_far = PromptGraphs(responses, Runs.of(np.bincount(increment)), edges)
        yield Increments(so_far, after - before, before - start, prompt, now)


def _dealt(
    table: Table, graphs: PromptGraphs, pairs: PerPair, chance: Chance
) -> tuple[Int[np.ndarray, " cells"], Int[np.ndarray, " cells"], Float[np.ndarray, "cells 2"]]:
    """The pair, the step, and the wins and losses, in that order. Parts are dealt at random."""
    rows, rounds, number = table.rows(), len(table.rounds), np.full(len(table.edges), -1)
    number[pairs] = np.arange(len(pairs))
    rows = rows.only((number[rows.pair] >= 0) & rows.counts[:, :2].any(axis=1))
    codes = number[rows.pair] * rounds + np.searchsorted(table.rounds, rows.round)  # type: ignore
    codes, cell = np.unique(codes, return_inverse=True)
    pair, place = np.divmod(codes, rounds)
    left = sum_by(cell, rows.oriented()[:, :2], len(codes)).astype(np.int64)
    group = np.unique(graphs.pairs.prompts()[pair] * rounds + place, return_inverse=True)[1]
    mean = np.bincount(group, left.sum(axis=1)) / np.bincount(group)
    parts = np.clip(mean // _VOTES_A_PART, 1, PARTS).astype(int)[group]

    dealt = np.zeros((len(codes), parts.max(initial=1), 2), np.int64)
    for each in np.unique(place[parts > 1]).tolist():
        rng, own = chance(each), np.flatnonzero((place == each) & (parts > 1))
        for part in range(parts[own].max() - 1, 0, -1):
            size = left[own].sum(axis=1) // (part + 1) * (part < parts[own])
            won, lost = np.minimum(left[own], 10**9 - 1).T
            wins = rng.hypergeometric(won, lost, size)
            dealt[own, part] = np.column_stack([wins, size - wins])
            left[own] -= dealt[own, part]
    dealt[:, 0] = left
    cell, part = np.nonzero(dealt.any(axis=2))
    return pair[cell], PARTS * place[cell] + part, dealt[cell, part].astype(float)


def _closes_a_cycle(
    ends: Int[np.ndarray, "pairs 2"], graph: Int[np.ndarray, " pairs"]
) -> Bool[np.ndarray, " graphs"]:
    """For each of some graphs, by its pairs."""
    size = ends.max(initial=0) + 1
    nodes, links = np.unique(graph[:, None] * size + ends, return_inverse=True)
    return count_cycles(links.reshape(-1, 2), nodes // size, graph.max(initial=-1) + 1) > 0


def _seen_by(
    runs: Runs,
    prompt: Int[np.ndarray, " increments"],
    seen: Int[np.ndarray, " entries"],
    step: Int[np.ndarray, " increments"],
) -> tuple[Int[np.ndarray, " known"], Int[np.ndarray, " known"]]:
    """Each increment, and each entry of its prompt that had been seen by its step."""
    every = Runs.of(runs.sizes[prompt])
    increment = every.prompts()
    entry = runs.starts[prompt][increment] + every.places()
    known = seen[entry] <= step[increment]
    return increment[known], entry[known]
