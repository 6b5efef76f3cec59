"""What a verdict of `scalar` speaks for."""

from dataclasses import dataclass

import numpy as np

from btjax.analyses.analysis import Finding, analysis
from btjax.codes import Verdict
from btjax.inference.evidence import Evidence
from btjax.inference.findings import Findings
from btjax.table.ragged import PerPair, row_sums
from btjax.values import whole


@dataclass(frozen=True, slots=True)
class Scope:
    """The prompts, pairs and votes that a verdict of `scalar` speaks for; and the others."""

    prompts: int
    pairs: int
    votes: float
    other_prompts: int
    other_pairs: int
    other_votes: float


@analysis()
def scope(findings: Findings) -> Finding[Scope]:
    """A prompt that is obstructed by itself is not approved with the rest."""
    if findings.overall.verdict != Verdict.scalar:
        return Finding()
    table = findings.study.table
    approved = table.pairs.spread(findings.each.verdict != Verdict.obstructed)
    approved &= _bounded_pairs(findings.evidence)
    prompts, pairs = int(np.count_nonzero(table.pairs.count(approved))), int(approved.sum())
    votes = row_sums(table.counts)
    inside, outside = (whole(votes.sum(where=x)) for x in (approved, ~approved))
    return Finding(Scope(prompts, pairs, inside, len(table) - prompts, len(votes) - pairs, outside))


def _bounded_pairs(evidence: Evidence) -> PerPair:
    """Marks those that the effect is about: the tested pairs, but none with a single vote."""
    field, counted = evidence.field, evidence.counted
    bounded = np.zeros(len(counted.edges), bool)
    bounded[field.pairs] = (field.weights > 0) & field.graphs.pairs.spread(evidence.weight > 0)
    graded = counted.distinct_rows and counted.distinct_rows.grades  # Then a tie is a vote too.
    votes = counted.tallies if graded else counted.decisive()
    return bounded & (row_sums(votes) > 1) if evidence.unit else bounded
