"""What votes and probabilities both lead to, as arrays. NaN stands for what does not apply."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from btjax.analyses.guessing import Guessing
from btjax.codes import Verdict
from btjax.fitting.estimate import FALLBACK_RIDGE
from btjax.inference.decision import Decision
from btjax.inference.estimate import Estimate, VoterNoise
from btjax.inference.prompt_kernels import PromptFit
from btjax.inference.recurring_pairs import PairSurplus
from btjax.notices import Notice
from btjax.table.ragged import PromptGraphs, row_sums
from btjax.table.table import Kind, Table


class Rules(NamedTuple):
    """What a verdict is held to, and whether a voter's votes count as fresh draws."""

    alpha: float
    tolerance: float
    independent: bool


class TestedField(NamedTuple):
    """The graphs that were tested, where their `pairs` lie in the table, and the field on them."""

    graphs: PromptGraphs
    pairs: Int[np.ndarray, " tested"]
    logits: Float[np.ndarray, " tested"]
    weights: Float[np.ndarray, " tested"]


class Evidence(NamedTuple):
    """E-values: the table's after each round, and each prompt's after the last."""

    by_round: Float[np.ndarray, " rounds"]
    by_prompt: Float[np.ndarray, " prompts"]


@dataclass(frozen=True)
class Findings:
    """The verdict on each prompt and on the table, and what explanations are drawn from."""

    fits: PromptFit
    each: Decision
    overall: Decision
    testable: Bool[np.ndarray, " prompts"]
    weight: Float[np.ndarray, " prompts"]  # Each prompt's part in the table's effect.
    position: Estimate | None
    field: TestedField
    surplus: PairSurplus | None  # If shared cycles can be looked for.
    notices: list[Notice]
    counted: Table  # The votes that were tested, or the probabilities.
    unit: Literal["vote", "voter"] | None = None  # What was taken as independent, if anything.
    # X² and the fourth power, summed over the prompts: observed, and then drawn.
    statistics: Float[np.ndarray, "2 tables"] | None = None
    noise: VoterNoise | None = None
    rounded_to: int | None = None  # The `N` of probabilities that are multiples of `1 / N`.
    copies: float | None = None
    guessing: Guessing | None = None
    probabilities: Float[np.ndarray, " pairs"] | None = None  # A judge's, with the orders merged.
    evidence: Evidence | None = None  # If the votes came in rounds.
    steady_votes: bool = False  # Whether the probabilities stand for votes that never change.

    def obstructed(self) -> Int[np.ndarray, " obstructed"]:
        return np.flatnonzero(self.each.verdict == Verdict.obstructed)

    def components(self, table: Table) -> Int[np.ndarray, " prompts"]:
        """Those of the graph that was tested, where a response with only ties stands alone."""
        return self.fits.components + table.responses.count(np.isnan(self.fits.rewards))

    def disconnected(self, table: Table) -> Bool[np.ndarray, " prompts"]:
        """Which prompts have rewards in more than one component."""
        return table.responses.count(self.fits.component > 0) > 0

    def bounded_pairs(self) -> Bool[np.ndarray, " pairs"]:
        """The table's pairs that the effect is about: those tested, but none with a single vote."""
        field, counted = self.field, self.counted
        bounded = np.zeros(len(counted.edges), bool)
        bounded[field.pairs] = (field.weights > 0) & field.graphs.pairs.spread(self.weight > 0)
        votes = counted.tallies if counted.kind is Kind.grades else counted.decisive()
        return bounded & (row_sums(votes) > 1) if self.unit else bounded

    def coverage(self) -> float:
        """The share of all the edges that lie on a cycle."""
        return float(self.fits.coverage @ self.fits.edges / max(self.fits.edges.sum(), 1))


def caveats(table: Table, findings: Findings) -> list[Notice]:
    """What a verdict of `scalar` does not cover, and which rewards are not what they seem."""
    notices, fits = [], findings.fits
    if findings.overall.verdict == Verdict.scalar:
        if obstructed := len(findings.obstructed()):
            notices.append(Notice("scalar_on_average", prompts=obstructed))
        effective = round(findings.weight.sum() ** 2 / np.sum(findings.weight**2))
        if effective < len(table) / 4:
            notices.append(Notice("scalar_on_few", effective=effective, prompts=len(table)))
    lone_pairs = len(table) > 1 and table.pairs.sizes.max() == 1  # Nobody reads rewards off those.
    separated = np.sum(~fits.finite_mle)
    if separated and table.kind is not Kind.probabilities and not lone_pairs:
        notices.append(Notice("fallback_ridge", prompts=separated, ridge=FALLBACK_RIDGE))
    if disconnected := findings.disconnected(table).sum():
        notices.append(Notice("disconnected_prompts", prompts=disconnected))
    return notices
