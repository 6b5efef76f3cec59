"""A fixed test's level, spent over any number of looks."""

import math
from dataclasses import replace

import scipy

from btjax.inference.estimate import Estimate

# The looks within one doubling of the votes are so alike as to count as this many. The studies
# `returning_voters` and `bound_over_looks` measure the error rates that result.
_LOOKS_A_DOUBLING = 4


def share_of_level(rounds: int) -> float:
    """That of the look after so many rounds; or all of it, where there are no rounds.

    The `j`-th doubling of the rounds has `1 / j(j + 1)`, and those shares sum to 1.
    """
    doubling = 1 + math.log2(max(rounds, 1))
    return 1 / (doubling * (doubling + 1) * min(rounds, _LOOKS_A_DOUBLING)) if rounds else 1.0


def critical_z(level: float, rounds: int) -> float:
    """The normal quantile for a one-sided `level` over all looks."""
    return -float(scipy.special.ndtri(level * share_of_level(rounds)))


def over_all_looks(found: Estimate | None, rounds: int) -> Estimate | None:
    """With an interval and a p-value that allow for the earlier looks."""
    if not rounds or found is None or found.p_value is None or found.upper is None:
        return found
    margin = (found.upper - found.estimate) * critical_z(0.025, rounds) / critical_z(0.025, 0)
    p_value = min(found.p_value / share_of_level(rounds), 1.0)
    return replace(
        found, lower=found.estimate - margin, upper=found.estimate + margin, p_value=p_value
    )
