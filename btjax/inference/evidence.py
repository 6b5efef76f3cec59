"""What every outcome leads to before a verdict, as arrays. NaN stands for what does not apply."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from btjax.codes import Verdict
from btjax.inference.capability import Capability
from btjax.inference.decision import Case, decide
from btjax.inference.estimate import Estimate
from btjax.inference.exact_tests import Tests
from btjax.inference.prompt_fits import PromptFit
from btjax.inference.recurring_pairs import RecurringResiduals
from btjax.inference.study import Rules, Study
from btjax.notices import Notice
from btjax.table.censoring import Censored
from btjax.table.ragged import PromptGraphs
from btjax.table.table import Table

Unit = Literal["vote", "voter"]


class TestedField(NamedTuple):
    """The graphs that were tested, where their `pairs` lie in the table, and the field on them."""

    graphs: PromptGraphs
    pairs: Int[np.ndarray, " tested"]
    logits: Float[np.ndarray, " tested"]
    weights: Float[np.ndarray, " tested"]


class EValues(NamedTuple):
    """The table's after each round, and each prompt's after the last."""

    by_round: Float[np.ndarray, " rounds"]
    by_prompt: Float[np.ndarray, " prompts"]


@dataclass(frozen=True)
class Evidence:
    """The case for each prompt and for the table, and what explanations are drawn from."""

    each: Case
    whole: Case
    testable: Bool[np.ndarray, " prompts"]
    weight: Float[np.ndarray, " prompts"]  # Each prompt's part in the table's effect.
    fits: PromptFit
    field: TestedField
    counted: Table  # The votes that were tested, or the probabilities.
    supports: frozenset[Capability]  # Those of that table, less any that a correction took away.
    unit: Unit | None = None  # What was taken as independent, if anything.
    tests: Tests | None = None  # If there were votes to test.
    residuals: RecurringResiduals | None = None  # If shared cycles can be looked for.
    floor: Estimate | None = None  # The loss that no scalar reward removes, in nats a vote.
    position: Estimate | None = None
    swayed: bool = False  # Whether that position effect is shown, and matters.
    notices: tuple[Notice, ...] = ()
    probabilities: Float[np.ndarray, " pairs"] | None = None  # A judge's, with the orders merged.
    censored: Censored | None = None  # If some of its logits were cut off.
    rounded_to: int | None = None  # The `N` of probabilities that are multiples of `1 / N`.
    e_values: EValues | None = None  # If the votes came in rounds.

    def noting(self, *notices: Notice) -> "Evidence":
        """With these after its own."""
        return replace(self, notices=(*self.notices, *notices))

    def without(self, *lost: Capability) -> "Evidence":
        """No analysis that needs one of these will run."""
        return replace(self, supports=self.supports - set(lost))

    def never_scalar(self) -> "Evidence":
        """Neither for a prompt nor for the table."""
        return replace(self, each=self.each.never_scalar(), whole=self.whole.never_scalar())

    def statistics(self) -> Float[np.ndarray, "2 tables"] | None:
        """X² and the fourth power, summed over the prompts: observed, and then drawn.

        None if nothing was tested, or if the p-value comes from e-values and not from those.
        """
        tested = self.tests and self.tests.laws.reach.tested.any() and not self.e_values
        return self.tests.draws.sums[:2] if self.tests and tested else None

    def obstructs(self, rules: Rules) -> bool:
        """Whether the table or any prompt would be `obstructed`, as things stand."""
        verdicts = (decide(case, rules).verdict for case in (self.each, self.whole))
        return any(np.any(verdict == Verdict.obstructed) for verdict in verdicts)


# Each allows for one way in which real data are not what a test assumes.
Correction = Callable[[Evidence, Study], Evidence]


def corrected(evidence: Evidence, study: Study, *corrections: Correction) -> Evidence:
    """By each in turn."""
    for correct in corrections:
        evidence = correct(evidence, study)
    return evidence
