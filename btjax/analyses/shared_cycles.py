"""Cycles that prompts share, where the same names meet on many of them."""

from dataclasses import dataclass

import numpy as np
import scipy

from btjax.analyses.adjustment import adjustment
from btjax.analyses.analysis import Finding, analysis
from btjax.analyses.witnesses import Comparison, find_witnesses
from btjax.inference.capability import Capability
from btjax.inference.evidence import TestedField
from btjax.inference.findings import Findings
from btjax.inference.shared_residuals import shared_p_value
from btjax.numerics import divide


@dataclass(frozen=True, slots=True)
class SharedCycles:
    """Whether prompts are cyclic in the same way, and if so round which names."""

    p_value: float
    witness: list[str] | None = None
    witness_steps: list[Comparison] | None = None


@analysis(Capability.pair_cycles)
def shared_cycles(findings: Findings) -> Finding[SharedCycles]:
    """In what position and covariates leave. The witness is a cycle of the pooled graph."""
    study, evidence = findings.study, adjustment(findings).remaining or findings.evidence
    recurring, residuals = study.recurring, evidence.residuals
    if not (recurring and residuals) or (p_value := shared_p_value(evidence, study)) is None:
        return Finding()
    if p_value > study.rules.alpha:
        return Finding(SharedCycles(p_value))

    pooled, places = recurring.pooled.table, recurring.places
    logits, weights = np.zeros((2, len(pooled.edges)))
    logits[places] = divide(recurring.sum(residuals.each), residuals.variance)
    weights[places], judged = residuals.variance, None
    if pooled.logits is not None:
        judged = scipy.special.expit(np.nanmean(pooled.logits * [1, -1], axis=1))
    field = TestedField(pooled, np.arange(len(logits)), logits, weights)
    (witness,) = find_witnesses(pooled, field, np.array([0]), judged, study.runner).values()
    return Finding(SharedCycles(p_value, witness.witness, witness.witness_steps))
