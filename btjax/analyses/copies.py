"""Whether votes that were entered twice would explain an obstruction."""

import numpy as np

from btjax.analyses.analysis import Finding, analysis
from btjax.codes import Verdict
from btjax.inference.capability import Capability
from btjax.inference.counted import tests_of
from btjax.inference.findings import Findings
from btjax.numerics import divide


@analysis(Capability.counts, Capability.link)
def copies(findings: Findings) -> Finding[float]:
    """A share `c` of votes entered twice raises either statistic by `2c / (1 + c)`, up to 1."""
    by_vote = findings.evidence.unit == "vote" and Capability.counts in findings.outcome.supports
    if findings.overall.verdict != Verdict.obstructed or not by_vote:
        return Finding()
    statistics = tests_of(findings.evidence).draws.sums[:2]
    rise = np.max(divide(statistics[:, 0], statistics[:, 1:].mean(axis=1))) - 1
    return Finding(round(float(rise / (2 - rise)), 8) if 0 < rise <= 1 else None)
