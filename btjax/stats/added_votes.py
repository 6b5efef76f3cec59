"""Whether more votes were collected where the first ones disagreed.

The exact test takes each pair's number of votes as fixed. If a disagreement calls for more, the
pairs with few votes are all unanimous and the others never are, and that reads as cycles.
"""

import numpy as np
from jaxtyping import Float, Int

from btjax.evidence.monte_carlo import monte_carlo_p
from btjax.table.ragged import PerPair, PromptGraphs

_LEVEL, _OTHER_LEVEL = 0.01, 0.1


def extra_votes(graphs: PromptGraphs, votes: PerPair) -> Int[np.ndarray, " pairs"]:
    """+1 on the pairs with more votes than their prompt's mean, and −1 on those with fewer."""
    prompt = graphs.pairs.prompts()
    total = np.bincount(prompt, votes, len(graphs))
    return np.sign(votes * graphs.pairs.sizes[prompt] - total[prompt]).astype(np.int32)


def follow_outcomes(unanimous: Float[np.ndarray, "2 tables"]) -> bool:
    """From the unanimous pairs among those with more votes, and with fewer: observed, then drawn.

    Cycles raise both counts, and tastes or guessing lower both, so it takes one of each.
    """
    more, fewer = unanimous
    too_few, too_many = monte_carlo_p(-more[0], -more[1:]), monte_carlo_p(fewer[0], fewer[1:])
    return bool(min(too_few, too_many) <= _LEVEL and max(too_few, too_many) <= _OTHER_LEVEL)
