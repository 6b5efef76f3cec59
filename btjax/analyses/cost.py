"""What it costs to use one score for each response: the floor, and the regret of the top score."""

from dataclasses import dataclass

import numpy as np

from btjax.analyses.adjustment import adjustment
from btjax.analyses.analysis import Finding, analysis
from btjax.analyses.regret_bounds import regret_of_votes
from btjax.analyses.rivals import Contests, Tops
from btjax.batching.padding import Indices
from btjax.batching.runner import Stream
from btjax.codes import Verdict
from btjax.inference.capability import Capability
from btjax.inference.estimate import Estimate
from btjax.inference.findings import Findings

# A large table is sampled, by prompt, down to about so many pairs, but to no fewer prompts.
_MOST_PAIRS, _FEWEST_PROMPTS = 30_000, 500


@dataclass(frozen=True, slots=True)
class Cost:
    """Either is None where it cannot be measured.

    Attributes:
        floor: The loss that no scalar reward removes, in nats a vote.
        regret: How far above ½ the best rival's chance against the top score is, in the mean over
            the prompts that have a cycle. From votes, its estimate errs low.
    """

    floor: Estimate | None
    regret: Estimate | None


@analysis()
def cost(findings: Findings) -> Finding[Cost]:
    """Without a cycle, scores can match any preferences, and nothing is said."""
    evidence = findings.evidence
    if not len(prompts := np.flatnonzero(evidence.fits.cycles)):
        return Finding()
    return Finding(Cost(evidence.floor, _regret(findings, prompts)))


def _regret(findings: Findings, prompts: Indices) -> Estimate | None:
    """None for choices, which give a pair no one chance, and for votes that no split is fair to."""
    evidence, table = findings.evidence, findings.study.table
    if Capability.counts not in evidence.supports:
        return _of_probabilities(findings, prompts)
    unfair = table.reweighted() or len(table.rounds) > 1
    if unfair or Capability.pair_cycles not in evidence.supports:
        return None
    rng = findings.study.runner.rng(Stream.folds)
    size = max(int(_MOST_PAIRS / table.pairs.sizes[prompts].mean()), _FEWEST_PROMPTS)
    if size < len(prompts):
        prompts = np.sort(rng.choice(prompts, size, replace=False))
    contests = Contests.of(findings, prompts)
    if not len((tops := Tops.of(contests)).response):
        return None
    return regret_of_votes(contests, tops, _cycles_are_shown(findings), rng)


def _cycles_are_shown(findings: Findings) -> bool:
    """A scalar reward has no regret, so no bound may claim what the tests have not found."""
    adjusted = adjustment(findings).value
    if adjusted and list(adjusted.effects) == ["position"]:
        return adjusted.verdict == Verdict.obstructed
    return findings.overall.verdict == Verdict.obstructed or len(findings.obstructed()) > 0


def _of_probabilities(findings: Findings, prompts: Indices) -> Estimate | None:
    """Exact, but for any rounding, and for prompts whose 0s and 1s may be sampled votes."""
    contests, evidence = Contests.of(findings, prompts), findings.evidence
    if not len((tops := Tops.of(contests)).response):
        return None
    rivals = contests.rivals(tops.response)
    margins = rivals.leads() / 2
    margins, trusted = margins[rivals.best(margins)], evidence.testable[prompts[tops.prompt]]
    step = 0.5 / evidence.rounded_to if evidence.rounded_to else 0.0
    each = margins, np.where(trusted, margins - step, 0), np.where(trusted, margins + step, 0.5)
    return Estimate(*(float(np.sum(np.clip(x, 0, 0.5) * tops.weight)) for x in each))
