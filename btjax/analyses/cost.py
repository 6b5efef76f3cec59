"""What it costs to use one score for each response: the floor, and the regret of the top score."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float, Int

from btjax.analyses.adjustment import adjustment
from btjax.analyses.analysis import Finding, analysis
from btjax.analyses.rivals import Contests, Rivals, first_largest
from btjax.batching.padding import Indices
from btjax.batching.runner import Stream
from btjax.codes import Verdict
from btjax.evidence.few_clusters import FEWEST
from btjax.games.regret import FOLDS, cross_fitted, deal
from btjax.inference.capability import Capability
from btjax.inference.estimate import Estimate, clustered_mean
from btjax.inference.findings import Findings
from btjax.models.bradley_terry import probabilities
from btjax.numerics import divide
from btjax.table.ragged import row_sums

_MOST_PAIRS = 30_000  # Beyond, a sample of the prompts serves, though never of fewer than these.
_FEWEST_SAMPLED = 500
# The votes are dealt afresh until so many records have been, but at most so often. The study
# `regret_seeds` measures what is left to chance.
_RECORDS, _MOST_DEALS = 2**13, 128
# A response whose reward is within so many standard errors of the top's may be the true top. The
# study `regret_bounds` measures the error rates, and `regret_power` what this doubt costs.
_DOUBT = 1.5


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
    size = max(int(_MOST_PAIRS / table.pairs.sizes[prompts].mean()), _FEWEST_SAMPLED)
    if size < len(prompts):
        prompts = np.sort(rng.choice(prompts, size, replace=False))
    contests = Contests.of(findings, prompts)
    if not len((tops := _Tops.of(contests)).response):
        return None
    estimate, lower, upper = _of_votes(contests, tops, rng)
    lower = lower if _cycles_are_shown(findings) else 0.0
    return Estimate(*np.clip([estimate, lower, max(estimate, upper)], 0, 0.5).tolist())


def _cycles_are_shown(findings: Findings) -> bool:
    """A scalar reward has no regret, so no bound may claim what the tests have not found."""
    adjusted = adjustment(findings).value
    if adjusted and list(adjusted.effects) == ["position"]:
        return adjusted.verdict == Verdict.obstructed
    return findings.overall.verdict == Verdict.obstructed or len(findings.obstructed()) > 0


class _Tops(NamedTuple):
    """One for each group that has a cycle, in order."""

    response: Int[np.ndarray, " tops"]
    prompt: Int[np.ndarray, " tops"]
    weight: Float[np.ndarray, " tops"]  # Those of one prompt share equally, and all sum to 1.

    @classmethod
    def of(cls, contests: Contests) -> "_Tops":
        top = contests.top
        edges = np.bincount(top[contests.ends[:, 0]], contests.cast > 0, len(top))
        cyclic = edges >= np.maximum(np.bincount(top, minlength=len(top)), 1)
        response = np.flatnonzero(cyclic & contests.playing)
        prompt = contests.graphs.responses.prompts()[response]
        weight = 1 / np.bincount(prompt)[prompt]
        return cls(response, prompt, divide(weight, weight.sum()))


def _of_probabilities(findings: Findings, prompts: Indices) -> Estimate | None:
    """Exact, but for any rounding, and for prompts whose 0s and 1s may be sampled votes."""
    contests, evidence = Contests.of(findings, prompts), findings.evidence
    if not len((tops := _Tops.of(contests)).response):
        return None
    rivals = contests.rivals(tops.response)
    margins = rivals.leads() / 2
    margins, trusted = margins[rivals.best(margins)], evidence.testable[prompts[tops.prompt]]
    step = 0.5 / evidence.rounded_to if evidence.rounded_to else 0.0
    each = margins, np.where(trusted, margins - step, 0), np.where(trusted, margins + step, 0.5)
    return Estimate(*(float(np.sum(np.clip(x, 0, 0.5) * tops.weight)) for x in each))


def _of_votes(contests: Contests, tops: _Tops, rng: np.random.Generator) -> tuple[float, ...]:
    """The estimate, and its two bounds, each of which allows for the top being in doubt.

    Whichever contender is the true top, the least of their cross-fitted regrets errs low, and the
    largest margin observed against any of them errs high. Over many prompts the least is far too
    low, since wrong tops err both ways. So it must only be above 0, and the size of the lower bound
    allows for a doubt that is shared out among the prompts.
    """
    behind, top = _behind(contests), contests.top
    leaders = np.flatnonzero((behind <= _DOUBT) & contests.playing & np.isin(top, tops.response))
    of_top, size = np.searchsorted(tops.response, top[leaders]), len(tops.response)
    rivals = contests.rivals(leaders)
    of_leader, votes = rivals.of_leader.prompts(), row_sums(rivals.votes.sums())

    parts, picked = _cross_fitted(rivals, rng)
    regrets = np.bincount(of_leader, parts)

    def least(among: np.ndarray) -> Estimate:
        chosen = first_largest(np.where(among, -regrets, -np.inf), of_top, size)
        return _mean(rivals, tops, chosen, regrets[chosen], picked)

    fitted, cautious = leaders == top[leaders], least(np.ones(len(leaders), bool))
    estimate = float(regrets[fitted] @ tops.weight[of_top[fitted]])
    lower = 0.0
    if (cautious.lower or 0) > 0:
        lower = least(behind[leaders] <= _DOUBT / size).lower or 0.0

    # A rival with few votes may be the best though its share is not, so each gets its error added.
    margins = rivals.leads() / (2 * votes)
    worst = first_largest(margins + 1 / np.sqrt(votes * size), of_top[of_leader], size)
    marked = np.bincount(worst, minlength=len(votes)).astype(float)
    upper = _mean(rivals, tops, of_leader[worst], np.maximum(margins[worst], 0), marked).upper
    return estimate, lower, 0.5 if upper is None else upper


def _behind(contests: Contests) -> Float[np.ndarray, " responses"]:
    """How far each reward is below its top's, in rough standard errors, which need no solve."""
    votes, ends, top = contests.cast, contests.ends, contests.top
    p, _ = probabilities(np.nan_to_num(contests.graphs.gaps(contests.rewards)))
    p = (votes * p + 0.5) / (votes + 1)  # Or an unbeaten top would have no known lead at all.
    information = np.bincount(ends.ravel(), np.repeat(votes * p * (1 - p), 2), len(top))
    precision = divide(information * information[top], information + information[top])
    return np.nan_to_num(contests.rewards[top] - contests.rewards) * np.sqrt(precision)


def _cross_fitted(rivals: Rivals, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """As `regret` does. If there are voters, all that one of them cast goes to one fold."""
    of_rival, counts, voter = rivals.votes
    size, sway = len(rivals.response), of_rival.spread(rivals.sway)
    deals = int(np.clip(_RECORDS // max(size, len(counts) // 16), 1, _MOST_DEALS))
    leading = np.column_stack([1 - sway, -1 - sway, 0 * sway])
    if voter is None:

        def heads(coins: np.ndarray, _: int) -> np.ndarray:
            return rng.binomial(coins.astype(np.int64), 0.5, (size, deals))

        dealt = {i: deal(x[:, None], heads) for i, x in enumerate(counts.T) if x.any()}
        leads = np.sum([x * leading[:, i, None, None] for i, x in dealt.items()], axis=0)
        votes = np.sum(list(dealt.values()), axis=0)
    else:
        voters, column = np.unique(voter, return_inverse=True)
        folds = rng.permuted(np.tile(np.arange(len(voters)) % FOLDS, (deals, 1)), axis=1).T
        member = np.eye(FOLDS)[folds].reshape(len(voters), -1)
        by_voter = (
            scipy.sparse.csr_array((row_sums(x), column, of_rival.starts), (size, len(voters)))
            for x in (counts * leading, counts)
        )
        leads, votes = ((x @ member).reshape(size, deals, FOLDS) for x in by_voter)

    def largest(x: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(x, rivals.of_leader.starts[:-1])[rivals.of_leader.prompts()]

    return cross_fitted(leads, votes, largest)


def _mean(
    rivals: Rivals,
    tops: _Tops,
    leader: Int[np.ndarray, " tops"],
    values: Float[np.ndarray, " tops"],
    picked: Float[np.ndarray, " rivals"],
) -> Estimate:
    """That of values which rest on one leader's votes each, as far as its rivals are `picked`.

    A prompt's noise is that of a picked rival on an even pair, which no tie among the voters can
    raise. Across prompts, each voter answers for how far their own votes moved the values.
    """
    of_rival, counts, voter = rivals.votes
    top = np.full(len(rivals.of_leader.sizes), -1)
    top[leader] = np.arange(len(leader))
    top, votes = rivals.of_leader.spread(top), row_sums(rivals.votes.sums())
    noise = np.sum((top >= 0) * tops.weight[top] ** 2 * picked / (4 * votes))

    rows = np.flatnonzero(of_rival.spread(top) >= 0)
    rival, cast, lead = of_rival.prompts()[rows], row_sums(counts[rows]), counts[rows] @ [1, -1, 0]
    top, mean_lead = top[rival], np.bincount(rival, lead)[rival] / votes[rival]
    share = cast / np.bincount(top, cast)[top]
    totals = share * values[top] + picked[rival] * (lead - cast * mean_lead) / (2 * votes[rival])

    prompt = tops.prompt[top]
    ways = [prompt] if len(np.unique(tops.prompt)) >= FEWEST else []
    if voter is not None and np.ptp(prompt) and np.ptp(voter[rows]):
        ways.append(np.unique(voter[rows], return_inverse=True)[1])
    size = cast.sum()  # The weights are scaled to the votes, whose number sets degrees of freedom.
    weight = size * tops.weight[top]
    return clustered_mean(weight * totals, weight * share, ways, size**2 * noise)
