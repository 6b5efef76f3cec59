"""The regret of many prompts' top scores from votes, with bounds that allow for a doubtful top.

A *contender* is a response that may be the true top. Whichever one is, the least of their
cross-fitted regrets errs low, and the largest margin observed against any of them errs high.
"""

import numpy as np
import scipy
from jaxtyping import Float, Int

from btjax.analyses.rivals import Contests, Rivals, Tops, first_largest
from btjax.batching.padding import Indices
from btjax.evidence.few_clusters import FEWEST
from btjax.games.regret import FOLDS, cross_fitted, deal
from btjax.inference.estimate import Estimate, clustered_mean
from btjax.models.bradley_terry import probabilities
from btjax.numerics import divide
from btjax.table.ragged import row_sums

# The votes are dealt afresh until so many records have been, but at most so often. The study
# `regret_seeds` measures what is left to chance.
_RECORDS, _MOST_DEALS = 2**12, 64
# How many standard errors behind the top a contender may be, and a close one. The study
# `regret_bounds` measures the error rates, and `regret_power` what this doubt costs.
_DOUBT, _CLOSE = 1.5, 1.0


def regret_of_votes(
    contests: Contests, tops: Tops, cyclic: bool, rng: np.random.Generator
) -> Estimate:
    """The lower bound is 0 unless the votes are known to be `cyclic`.

    Over many prompts the least regret of the contenders is far too low, since wrong tops err both
    ways. So it must only be shown to be above 0. The bound itself is then that of the fitted tops,
    or among a few prompts, of contenders who share out the doubt.
    """
    behind, size = _behind(contests, tops), len(tops.response)
    close = max(_CLOSE, _DOUBT / size)
    leaders = np.flatnonzero(behind <= close) if cyclic else tops.response
    rivals, of_top = contests.rivals(leaders), np.searchsorted(tops.response, contests.top[leaders])
    parts, picked = _cross_fitted(rivals, rng)
    regrets = np.bincount(rivals.of_leader.prompts(), parts)
    fitted = np.searchsorted(leaders, tops.response)

    def least(doubt: float) -> Indices:
        return first_largest(np.where(behind[leaders] <= doubt, -regrets, -np.inf), of_top, size)

    def bound(chosen: Indices) -> float:
        return _mean(rivals, tops, chosen, regrets[chosen], picked).lower or 0.0

    estimate, lower = np.sum(regrets[fitted] * tops.weight), 0.0
    if cyclic and bound(least(close)) > 0:
        lower = bound(fitted if size >= FEWEST else least(_DOUBT / size))
    upper = _upper(contests, tops, np.flatnonzero(behind <= _DOUBT))
    return Estimate(*np.clip([estimate, lower, max(estimate, upper)], 0, 0.5).tolist())


def _upper(contests: Contests, tops: Tops, leaders: Indices) -> float:
    """A rival with few votes may be the best though its share is not, so each has its error added.

    That is its part of the mean's margin of error, which at an even chance is `1 / √votes` in all.
    """
    rivals, size = contests.rivals(leaders), len(tops.response)
    of_leader, votes = rivals.of_leader.prompts(), row_sums(rivals.sums)
    margins, errors = rivals.leads() / (2 * votes), 1 / np.sqrt(votes * size)
    of_top = np.searchsorted(tops.response, contests.top[leaders])
    worst = first_largest(margins + errors, of_top[of_leader], size)
    picked = np.bincount(worst, minlength=len(votes)).astype(float)
    found = _mean(rivals, tops, of_leader[worst], np.maximum(margins, -errors)[worst], picked)
    return 0.5 if found.upper is None else found.upper


def _behind(contests: Contests, tops: Tops) -> Float[np.ndarray, " responses"]:
    """How far each reward is below its top's, in rough standard errors, which need no solve."""
    votes, top, rewards = contests.cast, contests.top, np.nan_to_num(contests.rewards)
    p, _ = probabilities(np.subtract(*rewards[contests.ends.T]))
    p = (votes * p + 0.5) / (votes + 1)  # Or an unbeaten top would have no known lead at all.
    information = np.bincount(contests.ends.ravel(), np.repeat(votes * p * (1 - p), 2), len(top))
    precision = divide(information * information[top], information + information[top])
    contends = contests.playing & np.isin(top, tops.response)
    return np.where(contends, (rewards[top] - rewards) * np.sqrt(precision), np.inf)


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
    tops: Tops,
    leader: Int[np.ndarray, " tops"],
    values: Float[np.ndarray, " tops"],
    picked: Float[np.ndarray, " rivals"],
) -> Estimate:
    """That of values which rest on one leader's votes each, as far as its rivals are `picked`.

    A prompt's noise is that of a picked rival on an even pair, however a voter's votes go
    together. Across prompts, each voter answers for how far their own votes moved the values.
    """
    of_rival, counts, voter = rivals.votes
    top = np.full(len(rivals.of_leader.sizes), -1)
    top[leader] = np.arange(len(leader))
    top, votes = rivals.of_leader.spread(top), row_sums(rivals.sums)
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
