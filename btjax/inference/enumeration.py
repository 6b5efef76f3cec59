"""Null laws that many prompts share, and that are small enough to be listed in place of drawn."""

import numpy as np

from btjax.batching.runner import Runner
from btjax.evidence.null_law import NullLaw
from btjax.inference.distinct_prompts import Alike
from btjax.inference.draws import Draws
from btjax.inference.law_kernels import BLOCK, ROWS, list_statistics
from btjax.inference.recurring_pairs import PairSurplus, Recurring
from btjax.table.ragged import PerPair, PerPrompt

_MOST_KINDS = 2**14
_ENDLESS = 2**50  # An exact p-value is held as a count among so many draws.


def listable(alike: Alike, cycles: PerPrompt, votes: PerPair) -> PerPrompt:
    """Marks the commonest kinds whose `cycles` leave at most one block of tables to try."""
    most, listed = np.zeros(len(cycles), votes.dtype), np.zeros(len(cycles), bool)
    if alike.merges:
        np.maximum.at(most, alike.graphs.pairs.prompts(), votes)
        small = np.flatnonzero((cycles > 0) & (cycles * np.log2(most + 1) <= np.log2(BLOCK)))
        listed[small[np.argsort(-alike.copies()[small], kind="stable")[:_MOST_KINDS]]] = True
    return listed


def draw_from_lists(
    alike: Alike,
    kinds: PerPrompt,
    blocks: int,
    runner: Runner,
    recurring: Recurring,
    *,
    law: NullLaw,
    extra: PerPair,
) -> Draws:
    """Exact p-values and moments for the prompts of the marked kinds, and draws of their sums.

    Like prompts share a law, but never a draw. How many of them take each table is multinomial.
    """
    graphs, listed, size = alike.graphs, np.flatnonzero(kinds), blocks * BLOCK
    own, mean_change = np.zeros((len(graphs), 4)), np.zeros(len(graphs.edges))
    sums = np.zeros((ROWS, 1 + size))
    number = alike.take(recurring.number) if recurring else np.full(len(graphs.edges), -1)
    changes = np.zeros((1 + (len(recurring.places) if recurring else 0), 1 + size))
    copies, rng = alike.copies(), runner.rng(stream=7)

    for chunk, found in runner.stream(list_statistics, graphs, listed, law=law, extra=extra):
        own[chunk.prompts] = np.column_stack(found[2:5])
        for kind, statistics, probability, changed in zip(
            chunk.prompts, found.statistics, found.probability, found.changes, strict=True
        ):
            possible, pairs = np.flatnonzero(probability), graphs.pairs[kind]
            probability, moves = probability[possible], changed[: len(number[pairs]), possible]
            takers = rng.multinomial(copies[kind], probability, size).T
            sums[:, 0] += copies[kind] * statistics[:, 0]
            sums[:, 1:] += statistics[:, 1 + possible] @ takers
            mean_change[pairs] = moves @ probability
            changes[1 + number[pairs], 1:] += moves @ takers

    tails, mean, variance = own[alike.kind, :2], *own[alike.kind, 2:].T
    surplus = PairSurplus.of(alike.on_pairs(-mean_change), changes[1:]) if recurring else None
    return Draws(sums, _ENDLESS * kinds[alike.kind], _ENDLESS * tails, mean, variance, surplus)
