"""Whether guessing, or another link than the logistic one, would explain an obstruction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from jaxtyping import Float

from btjax import limits
from btjax.analyses.analysis import Finding, analysis
from btjax.batching.runner import Runner
from btjax.codes import Verdict
from btjax.evidence.link_test import CLEAR_GAPS, LinkSums, effect_beyond_links, link_test
from btjax.evidence.monte_carlo import monte_carlo_p
from btjax.inference.capability import Capability
from btjax.inference.decision import Case, decide
from btjax.inference.distinct_prompts import DistinctPrompts
from btjax.inference.exact_tests import Tests
from btjax.inference.findings import Findings
from btjax.inference.law_kernels import LINKS, link_kernel
from btjax.inference.study import Study
from btjax.numerics import divide

# The lower bound lies `_Z` standard errors down, and then loses a fifth more, which with very many
# votes is the estimate's own bias. The study `guessing` measures how often it holds.
_Z, _LEAST_SHARE = 2.5, 0.8
_FEWEST_CYCLES = 10  # Some link would fit any fewer.


@dataclass(frozen=True, slots=True)
class Guessing:
    """The share of coin flips that the residuals suggest; and whether any link leaves cycles."""

    estimate: float
    lower: float | None
    upper: float | None
    p_value: float | None
    verdict: Verdict
    explains: bool  # Whether a link accounts for most of an obstruction.


@analysis(Capability.link)
def guessing(findings: Findings) -> Finding[Guessing]:
    """For any votes that were tested, and for a judge that is obstructed."""
    if tests := findings.evidence.tests:
        return Finding(_in_votes(tests, findings.study) if tests.laws.law.df.any() else None)
    obstructed = findings.overall.verdict == Verdict.obstructed
    return Finding(_in_probabilities(findings) if obstructed else None)


def _in_votes(tests: Tests, study: Study) -> Guessing | None:
    law, each, alpha = tests.laws.law, tests.each, study.rules.alpha
    counts = np.column_stack([law.wins, law.votes - law.wins]).astype(float)
    pairs = dict(gaps=law.logits, weights=law.variance, residual=law.residual, counts=counts)
    sums = _summed(tests.laws.statistics.distinct, np.flatnonzero(law.df), study.runner, **pairs)
    square, linear = tests.draws.sums[0], tests.draws.sums[LINKS]
    scores = linear[1] - linear[1, 1:].mean()
    if not (se := scores[1:].std()) > 1e-6 or not sums.gram[0, 0] > 1e-9:
        return None

    p_value, obstructed = float(monte_carlo_p(scores[0], scores[1:])), tests.p_value <= alpha
    p_cycles, explains = tests.p_value, False
    if obstructed:  # The drawn X² get the mean and the spread that allow for the voters.
        variance = tests.dependence.noise.variance if tests.dependence else 0.0
        spread = np.sqrt(max(divide(variance, np.sum(each.null_variance)), 1))
        drawn = np.sum(each.null_mean) + spread * (square[1:] - square[1:].mean())
        link = link_test(sums, np.append(square[0], drawn), linear)
        if 2 * min(p_value, link.p_link) <= alpha:
            p_cycles, explains = link.p_cycles, bool(link.p_cycles > alpha and link.explains_most)

    upper = _most_guessing(sums.upsets)
    share, lower = (min(_share(x / sums.gram[0, 0]), upper) for x in scores[0] - [0, _Z * se])
    shown = p_value <= 0.025 and (explains or not obstructed)  # Cycles, too, make upsets.
    verdict = Verdict(decide(Case.tested(True, p_cycles), study.rules).verdict)
    return Guessing(
        share, _LEAST_SHARE * lower if shown else 0.0, upper, p_value, verdict, explains
    )


def _in_probabilities(findings: Findings) -> Guessing | None:
    study, evidence = findings.study, findings.evidence
    table, weights = study.table, evidence.field.weights
    cycles = evidence.fits.cycles[evidence.testable].sum()
    if cycles < _FEWEST_CYCLES or table.responses.sizes.max() > limits.MAX_TESTED:
        return None
    gaps = table.gaps(evidence.fits.rewards)
    pairs = dict(gaps=gaps, weights=weights, counts=table.decisive())
    pairs["residual"] = weights * (evidence.field.logits - gaps)
    sums = _summed(
        DistinctPrompts.all(table), np.flatnonzero(evidence.testable), study.runner, **pairs
    )
    if not sums.gram[0, 0] > 1e-9:
        return None
    # A cycle of one size in logits adds `Σ w` to X² for each `16 · mean(w²)` that it adds to θ².
    own = weights[table.pairs.spread(evidence.testable)]
    effect = effect_beyond_links(sums, evidence.weight.sum() * own.sum() / (4 * own @ own), cycles)
    left = Case(True, at_least=min(effect, whole := evidence.whole.at_least))
    verdict = Verdict(decide(left, study.rules).verdict)
    explains = verdict != Verdict.obstructed and bool(2 * effect**2 <= evidence.whole.effect**2)
    if whole <= study.rules.tolerance and not explains:  # The mean says nothing of a few prompts.
        return None
    return Guessing(_share(sums.gram[-1, 0] / sums.gram[0, 0]), None, None, None, verdict, explains)


def _summed(distinct: DistinctPrompts, listed: Any, runner: Runner, **pairs: Any) -> LinkSums:
    """Over all copies of the listed prompts. The keywords are the arguments of `link_sums`."""
    chunks, copies = runner.stream(link_kernel, distinct.graphs, listed, **pairs), distinct.copies()
    sums = [[(x.T * copies[chunk.prompts]).T.sum(axis=0) for x in found] for chunk, found in chunks]
    return LinkSums(*map(sum, zip(*sums, strict=True)))


def _share(step: float) -> float:
    """From one linear step, which overshoots since guessing also shrinks the fitted gaps."""
    # Rounded, since the order of the sums behind it depends on the number of devices.
    return round(float(max(step, 0) / (1 + 2 * max(step, 0))), 8)


def _most_guessing(upsets: Float[np.ndarray, "4 2"]) -> float:
    """Half of all guesses go against even the clearest favourite. Clopper and Pearson's bound."""
    against, votes = upsets.T
    level = 1 - 0.025 / len(CLEAR_GAPS)
    bounds = scipy.special.betaincinv(against + 1, np.maximum(votes - against, 1e-9), level)
    return float(min(2 * bounds.min(), 1))
