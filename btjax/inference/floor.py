"""The floor of a table's votes: the loss that no scalar reward can remove, with its interval."""

import math

import numpy as np

from btjax.evidence.effect import excess_bound, upset_bound
from btjax.evidence.verdict import ExactTest
from btjax.inference.estimate import Estimate
from btjax.inference.exact_tests import Tests
from btjax.numerics import divide

_Z = 1.959963984540054  # Either end of the interval fails with a chance of 2.5%.
_LARGEST = math.log(2)  # Equal rewards lose no more than this on a vote.


def floor_of(tests: Tests, whole: ExactTest) -> Estimate | None:
    """Half the deviance less its null mean, in nats for each vote on a cycle, as in `loss_parts`.

    With few votes a pair that is biased, either way. So the upper end counts the votes as the bound
    on θ does, and the lower end is Pinsker's `θ² / 8`. The study `floors` measures the coverage.
    The upper end can be low where a few upsets overturn a ranking that is otherwise unanimous.
    """
    if not whole.replication > 0 or np.isnan(whole.p_value):
        return None
    each, drawn, laws = tests.each, tests.draws, tests.laws
    own = laws.statistics.distinct.of_prompt
    votes, checked = laws.fields["repeated"][own], laws.fields["checked"][own]

    # Voters add to the deviance about what they add to X², but for the votes' own squares.
    added = each.null_mean - drawn.mean
    shift = added * divide(checked, votes)
    excess, variance = np.where(votes[:, None] > 0, drawn.sizes[:, 1], 0).T
    excess, variance = excess - shift, variance.sum()
    if tests.dependence:
        variance *= max(divide(tests.dependence.noise.variance, drawn.variance.sum()), 1)
    prompts = np.count_nonzero(votes)
    scatter = np.sum((excess - votes * excess.sum() / votes.sum()) ** 2)
    widest = np.maximum(variance, scatter * divide(prompts, prompts - 1))
    most = excess.sum() + max(np.sum(shift - added), 0)
    bounds = excess_bound(most, widest, variance / 2, _Z), upset_bound(most, whole.swing, _Z)
    upper = max(bounds) / checked.sum()

    least = whole.excess - _Z * np.sqrt(whole.excess_variance + 4 * max(whole.excess, 0))
    lower = max(least, 0) / votes.sum()
    ends = max(excess.sum() / votes.sum(), lower), lower, max(upper, lower)
    return Estimate(*(min(float(x) / 2, _LARGEST) for x in ends))
