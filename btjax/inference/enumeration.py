"""Null laws that many prompts share, and that are small enough to enumerate and not draw."""

import numpy as np

from btjax.batching.runner import Stream
from btjax.inference.distinct_prompts import DistinctPrompts
from btjax.inference.draws import Draws, Statistics
from btjax.inference.law_kernels import BLOCK, enumerate_statistics
from btjax.inference.recurring_pairs import RecurringResiduals
from btjax.inference.study import Study
from btjax.table.ragged import PerPair, PerPrompt

_MOST_LAWS = 2**14
_ENDLESS = 2**50  # An exact p-value is held as a count among so many draws.


def enumerable(distinct: DistinctPrompts, cycles: PerPrompt, votes: PerPair) -> PerPrompt:
    """Marks the commonest prompts whose `cycles` leave at most one block of tables to try."""
    most, chosen = np.zeros(len(cycles), votes.dtype), np.zeros(len(cycles), bool)
    if distinct.merges:
        np.maximum.at(most, distinct.graphs.pairs.prompts(), votes)
        small = np.flatnonzero((cycles > 0) & (cycles * np.log2(most + 1) <= np.log2(BLOCK)))
        chosen[small[np.argsort(-distinct.copies()[small], kind="stable")[:_MOST_LAWS]]] = True
    return chosen


def draw_enumerated(statistics: Statistics, marked: PerPrompt, blocks: int, study: Study) -> Draws:
    """Exact p-values and moments for the copies of the marked prompts, and draws of their sums.

    Copies share a law, but never a draw. How many of them take each table is multinomial.
    """
    (_, rows, distinct, arrays), runner, recurring = statistics, study.runner, study.recurring
    graphs, chosen, size = distinct.graphs, np.flatnonzero(marked), blocks * BLOCK
    own, mean_change = np.zeros((len(graphs), 8)), np.zeros(len(graphs.edges))
    sums = np.zeros((rows, 1 + size))
    number = distinct.take(recurring.number) if recurring else np.full(len(graphs.edges), -1)
    changes = np.zeros((1 + (len(recurring.places) if recurring else 0), 1 + size))
    copies, rng = distinct.copies(), runner.rng(Stream.enumerated_tables)

    for chunk, found in runner.stream(enumerate_statistics, graphs, chosen, **arrays):
        own[chunk.prompts] = np.column_stack([*found[2:5], found.sizes.reshape(-1, 4)])
        for p, values, probability, changed in zip(
            chunk.prompts, found.statistics, found.probability, found.changes, strict=True
        ):
            possible, pairs = np.flatnonzero(probability), graphs.pairs[p]
            probability, moves = probability[possible], changed[: len(number[pairs]), possible]
            takers = rng.multinomial(copies[p], probability, size).T
            sums[:, 0] += copies[p] * values[:, 0]
            sums[:, 1:] += values[:, 1 + possible] @ takers
            mean_change[pairs] = moves @ probability
            changes[1 + number[pairs], 1:] += moves @ takers

    own = own[distinct.of_prompt]
    moments = own[:, 2], own[:, 3], own[:, 4:].reshape(-1, 2, 2)
    residuals = (
        RecurringResiduals.of(distinct.on_pairs(-mean_change), changes[1:]) if recurring else None
    )
    return Draws(
        sums, _ENDLESS * marked[distinct.of_prompt], _ENDLESS * own[:, :2], *moments, residuals
    )
