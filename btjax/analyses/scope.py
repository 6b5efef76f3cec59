"""What a verdict of `scalar` speaks for."""

from dataclasses import dataclass

import numpy as np

from btjax.analyses.analysis import Finding, analysis
from btjax.codes import Verdict
from btjax.inference.capability import Capability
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
    """None under any other verdict."""
    if findings.overall.verdict != Verdict.scalar:
        return Finding()
    table = findings.study.table
    approved = _bounded_pairs(findings.evidence)
    prompts, pairs = int(np.count_nonzero(table.pairs.count(approved))), int(approved.sum())
    votes = row_sums(table.counts)
    inside, outside = (whole(votes.sum(where=x)) for x in (approved, ~approved))
    return Finding(Scope(prompts, pairs, inside, len(table) - prompts, len(votes) - pairs, outside))


def _bounded_pairs(evidence: Evidence) -> PerPair:
    """Marks those that the effect is about: the pairs on a cycle, but none with a single vote."""
    field, counted = evidence.field, evidence.counted
    bounded = np.zeros(len(counted.edges), bool)
    on_cycle = field.weights > 0
    if (tests := evidence.tests) and Capability.pair_cycles in evidence.supports:
        on_cycle = tests.laws.statistics.distinct.on_pairs(np.asarray(tests.laws.law.cast) > 0)
    bounded[field.pairs] = on_cycle & field.graphs.pairs.spread(evidence.weight > 0)
    graded = counted.distinct_rows and counted.distinct_rows.grades  # Then a tie is a vote too.
    votes = counted.tallies if graded else counted.decisive()
    return bounded & (row_sums(votes) > 1) if evidence.unit else bounded
