"""What an audit's pictures and sentences need beyond its public fields."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from btjax.analyses.witnesses import Witness
from btjax.inference.findings import Findings


class ResidualField(NamedTuple):
    """One prompt's tested pairs, with the part of each logit that the rewards leave unexplained."""

    names: list[str]
    edges: Int[np.ndarray, "m 2"]  # Indices into `names`.
    logits: Float[np.ndarray, " m"]
    weights: Float[np.ndarray, " m"]
    residuals: Float[np.ndarray, " m"]


@dataclass(frozen=True)
class AuditDetails:
    """The report's only view of an audit's table and findings."""

    _findings: Findings
    _witnesses: Mapping[int, Witness]
    # X² and the fourth power, summed over the prompts: observed, and then drawn. None if the
    # p-value allows for the differences between voters, which no drawn table has.
    statistics: Float[np.ndarray, "2 tables"] | None

    @classmethod
    def of(cls, findings: Findings, witnesses: Mapping[int, Witness]) -> "AuditDetails":
        """It keeps no more of the findings than a result needs."""
        tests = findings.evidence.tests
        statistics = None if tests and tests.dependence else findings.evidence.statistics()
        return cls(findings.to_keep(), witnesses, statistics)

    @property
    def e_values(self) -> Float[np.ndarray, " rounds"]:
        """The table's, after each round. Empty unless the votes came in rounds."""
        found = self._findings.evidence.e_values
        return found.by_round if found else np.zeros(0)

    @property
    def counted_votes(self) -> float:
        """How many votes were left once each voter counted only once on a pair or a set."""
        return float(self._findings.evidence.counted.counts.sum())

    @property
    def rounding_grid(self) -> int | None:
        """The `N` of probabilities that were taken as rounded to multiples of `1 / N`."""
        return self._findings.evidence.rounded_to

    @property
    def most_responses(self) -> int:
        """The size of the largest prompt."""
        return int(self._findings.study.table.responses.sizes.max())

    @property
    def balanced_orders(self) -> bool:
        """Whether every pair was shown as often in one order as in the other."""
        shown = self._findings.study.table.counts.sum(axis=2)
        return bool(np.all(shown[:, 0] == shown[:, 1]))

    def residual_field(self, prompt: str | None) -> ResidualField:
        """That of an obstructed prompt, by its name."""
        table, field = self._findings.study.table, self._findings.evidence.field
        p = table.prompts.index(prompt)
        own = field.graphs.pairs[p]
        seen = field.weights[own] > 0
        return ResidualField(
            names=table.names[table.responses[p]],
            edges=table.edges[field.pairs[own][seen]],
            logits=field.logits[own][seen],
            weights=field.weights[own][seen],
            residuals=self._witnesses[p].residuals[seen],
        )
