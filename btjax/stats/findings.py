"""What votes and probabilities both lead to, as arrays. NaN stands for what does not apply."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from btjax.codes import Verdict
from btjax.fitting.result import FALLBACK_RIDGE
from btjax.kernels.exact_test import Decision
from btjax.kernels.prompts import PromptFit
from btjax.notices import Notice
from btjax.stats.estimate import Estimate
from btjax.stats.recurring_pairs import PairSurplus
from btjax.table.ragged import PromptGraphs
from btjax.table.table import Kind, Table


class TestedField(NamedTuple):
    """The graphs that were tested, where their `pairs` lie in the table, and the field on them."""

    graphs: PromptGraphs
    pairs: Int[np.ndarray, " tested"]
    logits: Float[np.ndarray, " tested"]
    weights: Float[np.ndarray, " tested"]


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
    statistics: Float[np.ndarray, " tables"] | None = None  # Summed X²: observed, and then drawn.
    probabilities: Float[np.ndarray, " pairs"] | None = None  # A judge's, with the orders merged.

    def obstructed(self) -> Int[np.ndarray, " obstructed"]:
        return np.flatnonzero(self.each.verdict == Verdict.obstructed)

    def components(self, table: Table) -> Int[np.ndarray, " prompts"]:
        """Those of the graph that was tested, where a response with only ties stands alone."""
        return self.fits.cycles - self.fits.edges + table.responses.sizes

    def disconnected(self, table: Table) -> Bool[np.ndarray, " prompts"]:
        """Which prompts have rewards in more than one component."""
        return table.responses.count(self.fits.component > 0) > 0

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
    if (separated := np.sum(~fits.finite_mle)) and table.kind is not Kind.probabilities:
        notices.append(Notice("fallback_ridge", prompts=separated, ridge=FALLBACK_RIDGE))
    if disconnected := findings.disconnected(table).sum():
        notices.append(Notice("disconnected_prompts", prompts=disconnected))
    if stuck := np.sum(~fits.converged):
        notices.append(Notice("prompts_not_converged", prompts=stuck))
    return notices
