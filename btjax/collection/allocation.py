"""Sharing a budget of comparisons among a table's prompts."""

import functools
import math
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from btjax.batching.kernel import Kernel, kernel
from btjax.batching.runner import Runner, Stream
from btjax.fitting.fit import fit
from btjax.graphs.incidence import Graph
from btjax.graphs.topology import Topology
from btjax.inference.capability import Capability
from btjax.models.bradley_terry import half_wins, vote_information
from btjax.notices import Notice
from btjax.outcomes.kinds import outcome_of
from btjax.planning.next_pairs import Goal, NextPairs, Reason, next_pairs
from btjax.planning.power import design_totals
from btjax.table.ragged import Runs
from btjax.table.table import Table


@dataclass(frozen=True, slots=True)
class Suggestion:
    """One comparison to collect, with `a` shown first."""

    prompt: str | None
    a: str
    b: str
    reason: str


def allocate(
    table: Table, budget: int, goal: Goal, runner: Runner
) -> tuple[list[Suggestion], list[Notice]]:
    """The best over all prompts, the most useful first. Fewer than the budget, if no more help."""
    prompt, pairs, reason = _best_offers(table, budget, goal, runner)
    ends = pairs + table.responses.starts[prompt, None]

    # A pair that comes again changes sides, so that position cancels and can be measured.
    turn = np.argsort(np.lexsort(ends.T)) + (next_round(table) or 0)
    swapped = (
        runner.rng(Stream.sides).integers(0, 2, len(table.names))[ends].sum(axis=1) + turn
    ) % 2
    shown = np.where(swapped[:, None], ends[:, ::-1], ends)
    rows = zip(prompt.tolist(), shown.tolist(), reason.tolist(), strict=True)
    names, reasons = table.names, [each.name.replace("_", " ") for each in Reason]
    chosen = [Suggestion(table.prompts[p], names[a], names[b], reasons[r]) for p, (a, b), r in rows]

    notices = [Notice("few_useful", comparisons=len(ends))] if len(ends) < budget else []
    adaptive = np.sum(reason > Reason.closes_a_cycle)
    if adaptive and goal == "rank" and _is_tested_once(table):
        notices.append(Notice("adaptive_choice", comparisons=adaptive))
    return chosen, notices


def next_round(table: Table) -> int | None:
    """Its number, for a kind of table that can be tested in rounds. Any without them is round 1."""
    if Capability.rounds not in outcome_of(table).supports:
        return None
    return math.floor(table.rounds[-1]) + 1 if len(table.rounds) else 2


def _is_tested_once(table: Table) -> bool:
    """Whether old and new votes will be tested together, which a choice by who won would void."""
    return Capability.counts in outcome_of(table).supports and next_round(table) is None


def _best_offers(table: Table, budget: int, goal: Goal, runner: Runner) -> tuple[np.ndarray, ...]:
    """Every prompt offers its best few. Those whose every offer is taken are asked for more."""
    counts = half_wins(table.tallies) if goal == "rank" else table.decisive()
    if goal == "test" and _is_tested_once(table):
        counts = np.tile(counts.mean(axis=1, keepdims=True), 2)
    repeats = np.full(len(table), Capability.counts in outcome_of(table).supports)
    arrays = dict(counts=counts, n=table.responses.sizes, repeats=repeats)
    as_round = goal == "test" and next_round(table) is not None
    offers: list = [None] * len(table)
    asked = np.arange(len(table))
    size = 8 ** math.ceil(math.log(max(2 * budget / len(asked), 2), 8))
    while True:
        size = min(size, max(64, 1 << budget.bit_length()))
        for chunk, found in runner.stream(best_pairs(size, goal, as_round), table, asked, **arrays):
            for p, *offer in zip(chunk.prompts, found.pairs, found.gain, found.reason, strict=True):
                offers[p] = offer
        pairs, gain, reason = map(np.concatenate, zip(*offers, strict=True))
        runs = Runs.of(np.array([len(offer[0]) for offer in offers]))
        prompt = runs.prompts()
        # A triangle's sides have one gain, and stay together in the place of the first.
        leads = reason != Reason.completes_a_triangle
        place = runs.places()[leads][np.cumsum(leads) - 1]
        order = np.lexsort((place, -gain.round(12)))[: np.sum(gain > 0)]
        best = order[:budget]
        asked = np.flatnonzero(np.bincount(prompt[best], minlength=len(table)) == runs.sizes)
        if size > budget or not len(asked):
            whole = np.flatnonzero(np.append(leads[order], True)[: budget + 1])[-1]
            # A triangle that the budget cuts gives way to repeats.
            best = np.resize(best[: whole or None], len(best))
            return prompt[best], pairs[best], reason[best]
        size *= 8


@functools.cache
def best_pairs(size: int, goal: Goal, as_round: bool) -> Kernel[NextPairs]:
    """The kernel that chooses so many votes among a prompt's `n` responses."""

    @kernel("Choosing", pairs="counts")
    def choose(
        graph: Graph, counts: Float[Array, "m 2"], n: Int[Array, ""], repeats: Bool[Array, ""]
    ) -> NextPairs:
        among = dict(responses=jnp.arange(graph.n) < n, repeats=repeats)
        return next_pairs(graph, *counts.T, size, goal=goal, as_round=as_round, **among)

    return choose._replace(searches=True, most=max(8192 // size, 1))


@kernel("Planning", pairs="counts")
def current_design(graph: Graph, counts: Float[Array, "m 2"]) -> Float[Array, " 4"]:
    """The `design_totals` of the pairs compared so far, at shrunk rewards."""
    gaps = graph.difference(fit(graph, *counts.T, ridge=0.5).rewards)
    return design_totals(Topology.of(graph, counts.sum(axis=1) > 0), vote_information(gaps))
