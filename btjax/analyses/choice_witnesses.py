"""Why a prompt's choices are obstructed.

Under Luce's model the odds of one response against another are the same in every set, and so in
any group of sets. A witness is a cycle of such odds whose product is far from 1. It may have only
two steps: the same two responses, in different company.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy
from jaxtyping import Bool, Float, Int

from btjax.analyses.witnesses import (
    BLAMED,
    Comparison,
    Witness,
    blame_pairs,
    find_witnesses,
    head_to_tail,
    with_tops,
)
from btjax.inference.findings import Findings
from btjax.models.bradley_terry import working_logits
from btjax.numerics import divide
from btjax.outcomes.choice_kernels import choice_law
from btjax.outcomes.choice_sets import ChoiceSets

_SEARCHED = 64  # Responses among which one is sought that sways the odds of two others.


def explain_choices(findings: Findings) -> dict[int, Witness]:
    """For each obstructed prompt, the strongest of three kinds of cycle.

    Its steps are counted over all sets, or each in one set, or with and without a third response.
    """
    if not len(prompts := findings.obstructed()):
        return {}
    table, runner = findings.study.table, findings.study.runner
    evidence, counted = findings.evidence, findings.evidence.counted
    pooled = find_witnesses(counted, evidence.field, prompts, None, runner)
    sets = ChoiceSets.of(counted)
    core, wins = sets.core(), sets.wins()
    runner = runner.suited_to(core.graphs)
    laws, *_ = runner.run(choice_law, core.graphs, prompts, chosen=core.wins().astype(float))
    residual, weights = np.asarray(laws.residual), np.asarray(laws.variance)
    logits = working_logits(np.zeros_like(weights), residual, weights)
    found = runner.run(blame_pairs, core.graphs, prompts, logits=logits, weights=weights)

    # The core's results, on all the cells.
    codes, kept = (x.set * len(table.names) + x.response for x in (sets, core))
    standardised, flow = np.zeros((2, len(wins)))
    standardised[tested := np.searchsorted(codes, kept)] = divide(residual, np.sqrt(weights))
    flow[tested] = found.witness

    def witness(prompt: int) -> Witness:
        own = sets.graphs.pairs[prompt]
        number = sets.set[own] - sets.set[own.start]
        offered = table.responses[prompt]
        names, response = table.names[offered], sets.response[own] - offered.start
        cells, found = _Cells(names, response, number, wins[own], standardised[own]), pooled[prompt]
        steps = found.witness_steps or ()
        overall = [cells.step(names.index(x.a), names.index(x.b)) for x in steps]
        cycle = max(overall, cells.cycle(flow[own]), cells.swayed(), key=_strength)
        return found._replace(blame=cells.blame()).along(cycle, _circulation(cycle))

    return with_tops(findings, {prompt: witness(prompt) for prompt in prompts.tolist()})


class _Cells(NamedTuple):
    """Those of one prompt, with its sets numbered from 0."""

    names: list[str]
    response: Int[np.ndarray, " cells"]
    set: Int[np.ndarray, " cells"]
    wins: Int[np.ndarray, " cells"]
    standardised: Float[np.ndarray, " cells"]  # The residual whose square is its part of X².

    def offering(self, response: int) -> Bool[np.ndarray, " sets"]:
        return np.bincount(self.set, self.response == response) > 0

    def step(self, a: int, b: int, among: np.ndarray | bool = True, **company: Any) -> Comparison:
        """Counted over those of the sets `among` that offer both. A single set is named."""
        sets = self.offering(a) & self.offering(b) & among
        inside = sets[self.set]
        won, lost = (int(self.wins[inside & (self.response == x)].sum()) for x in (a, b))
        share = float(divide(np.sum(self.standardised[inside] ** 2), np.sum(self.standardised**2)))
        if sets.sum() == 1:
            company = dict(options=[self.names[i] for i in self.response[inside]])
        return Comparison(self.names[a], self.names[b], won, lost, None, share, **company)

    def within(self, number: int, ahead: Float[np.ndarray, " cells"]) -> Comparison:
        """In one set, from the response that is furthest `ahead` to the one furthest behind."""
        own = np.flatnonzero(self.set == number)
        a, b = self.response[own[[ahead[own].argmax(), ahead[own].argmin()]]].tolist()
        return self.step(a, b, np.arange(self.set[-1] + 1) == number)

    def cycle(self, flow: Float[np.ndarray, " cells"]) -> list[Comparison]:
        """A cycle of the graph enters and leaves each of its sets once."""
        return head_to_tail([self.within(number, flow) for number in self.set[flow > 0]])

    def blame(self) -> list[Comparison]:
        """The sets with the largest parts of X²."""
        misfit = np.bincount(self.set, self.standardised**2).round(9)
        worst = np.argsort(-misfit, kind="stable")[:BLAMED]
        return [self.within(number, self.standardised) for number in worst if misfit[number] > 0]

    def swayed(self) -> list[Comparison]:
        """The two responses whose odds depend most, by X², on whether a third is offered."""
        names, name = np.unique(self.response, return_inverse=True)
        shown = np.bincount(name, np.bincount(self.set, self.wins)[self.set])
        kept = np.sort(np.argsort(-shown, kind="stable")[:_SEARCHED])
        offered = scipy.sparse.csr_array((np.ones(len(name), bool), (self.set, name)))
        offered = offered[:, kept].toarray()

        def wins_among(a: int) -> Float[np.ndarray, "b c"]:
            own = (name == a) & (self.wins > 0)
            sets = offered[self.set[own]].astype(float)
            return (sets.T * self.wins[own]) @ sets

        beside = np.stack([wins_among(a) for a in kept])  # Of `a`, where `b` and `c` are offered.
        without = beside.diagonal(axis1=1, axis2=2)[:, :, None] - beside
        lost, lost_without = beside.swapaxes(0, 1), without.swapaxes(0, 1)
        margins = beside + lost, without + lost_without, beside + without, lost + lost_without
        lead = without * lost - beside * lost_without
        score = divide((margins[0] + margins[1]) * lead * abs(lead), np.prod(margins, axis=0))
        if score.max() <= 0:
            return []
        a, b, c = names[kept[list(np.unravel_index(score.argmax(), score.shape))]].tolist()
        there, third = self.offering(c), self.names[c]
        return [self.step(a, b, ~there, without=third), self.step(b, a, there, beside=third)]


def _votes(cycle: list[Comparison]) -> Float[np.ndarray, "2 steps"]:
    return np.array([(step.wins_a, step.wins_b) for step in cycle], float).reshape(-1, 2).T


def _circulation(cycle: list[Comparison]) -> float:
    """The sum of the steps' log-odds, with half a choice added to each side."""
    won, lost = _votes(cycle) + 0.5
    return float(np.log(won / lost).sum())


def _strength(cycle: list[Comparison]) -> float:
    """X² of its steps alone, whose fit moves so many choices back that the odds multiply to 1."""
    won, lost = _votes(cycle)
    if not cycle or won.min() == 0:
        return -1.0
    low, high = 0.0, won.min()
    for _ in range(40):
        moved = (low + high) / 2
        ahead = np.log((won - moved) / (lost + moved)).sum() > 0
        low, high = (moved, high) if ahead else (low, moved)
    moved = (low + high) / 2
    return round(float(moved**2 * np.sum(1 / (won - moved) + 1 / (lost + moved))), 4)
