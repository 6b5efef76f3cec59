"""What it costs to use one score for each response."""

from dataclasses import dataclass

from btjax.analyses.analysis import Finding, analysis
from btjax.inference.estimate import Estimate
from btjax.inference.findings import Findings


@dataclass(frozen=True, slots=True)
class Cost:
    """Either is None where it cannot be measured.

    Attributes:
        floor: The loss that no scalar reward removes, in nats a vote.
        regret: How far above ½ the best rival's chance against the top score is, in the mean over
            the prompts that have a cycle.
    """

    floor: Estimate | None
    regret: Estimate | None


@analysis()
def cost(findings: Findings) -> Finding[Cost]:
    """Without a cycle, scores can match any preferences, and nothing is said."""
    evidence = findings.evidence
    return Finding(Cost(evidence.floor, None) if evidence.fits.cycles.any() else None)
