"""Whether more votes were collected where the first ones disagreed.

The exact test takes each pair's number of votes as fixed. If a disagreement calls for more, the
pairs with few votes all have a clear winner and the others seldom do, and that reads as cycles.
"""

import numpy as np
from jaxtyping import Float, Int

from btjax.evidence.monte_carlo import monte_carlo_p
from btjax.numerics import divide
from btjax.table.ragged import PerPair, PromptGraphs

_LEVEL, _OTHER_LEVEL = 0.01, 0.1  # One sum must stand out at the first, the other at the second.
_FAR, _BESIDE_FAR = 4, 0.3  # Or at this, if the pairs with fewer votes lie so many deviations out.


def extra_votes(graphs: PromptGraphs, votes: PerPair) -> Int[np.ndarray, " pairs"]:
    """+1 on the pairs with more votes than their prompt's mean, and −1 on those with fewer.

    A prompt whose pairs all have as many is compared with the other prompts.
    """
    pairs = graphs.pairs
    mean = divide(np.bincount(pairs.prompts(), votes, len(graphs)), pairs.sizes)
    uneven = pairs.count(votes != pairs.spread(mean)) > 0
    usual = pairs.spread(np.where(uneven, mean, divide(votes.sum(), len(votes))))
    return (votes > usual).astype(np.int32) - (votes < usual)


def follow_outcomes(clear: Float[np.ndarray, "2 tables"]) -> bool:
    """From the `clarity` of the pairs with more votes, and with fewer: observed, then drawn.

    Cycles raise both sums, and tastes or guessing lower both, so it takes one of each.
    """
    more, fewer = clear
    too_few, too_many = monte_carlo_p(-more[0], -more[1:]), monte_carlo_p(fewer[0], fewer[1:])
    far = fewer[0] - fewer[1:].mean() > _FAR * fewer[1:].std()
    weaker = _BESIDE_FAR if far else _OTHER_LEVEL
    return bool(min(too_few, too_many) <= _LEVEL and max(too_few, too_many) <= weaker)
