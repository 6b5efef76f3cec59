"""Whether more votes were collected where the first ones disagreed.

The exact test takes each pair's number of votes as fixed. If a disagreement calls for more, the
pairs with few votes all have a clear winner and the others seldom do, and that reads as cycles.
This is the check for the rules that `without_tie_breakers` cannot undo.
"""

from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int

from btjax.evidence.monte_carlo import monte_carlo_p
from btjax.inference.capability import Capability
from btjax.inference.counted import retested, tests_of
from btjax.inference.evidence import Evidence
from btjax.inference.law_kernels import CLEAR
from btjax.inference.study import Study
from btjax.notices import Notice
from btjax.numerics import divide
from btjax.table.ragged import PerPair, PromptGraphs

# One of the two sums must stand out at the first level, and the other at the second. If the pairs
# with fewer votes lie `_FAR` deviations out, the second level is `_BESIDE_FAR` instead. The study
# `scalar_voters` measures how often tie-breakers then pass for cycles.
_LEVEL, _OTHER_LEVEL = 0.01, 0.1
_FAR, _BESIDE_FAR = 4, 0.3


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


def withheld(evidence: Evidence, study: Study) -> Evidence:
    """With no p-value and nothing to bound the effect, since votes were added in that way."""
    tests, none = tests_of(evidence), np.zeros(len(study.table))
    tests = tests._replace(each=replace(tests.each, replication=none))
    evidence = retested(evidence, tests.with_p_values(none + np.nan, np.nan), study)
    evidence = evidence.without(Capability.link, Capability.loss_split)
    return replace(evidence, residuals=None).noting(Notice("added_votes"))


def allow_for_added_votes(evidence: Evidence, study: Study) -> Evidence:
    """For wins and losses, whose draws come with their `clarity`."""
    added = follow_outcomes(tests_of(evidence).draws.sums[CLEAR])
    return withheld(evidence, study) if added else evidence
