"""Exact tests, corrected for voters who cast several votes.

Voters with cycles of their own would fool the exact test, so its rejection must also stand out from
the scatter between voters. Tastes make it blind, so a second test has half the level.
"""

from dataclasses import replace
from typing import NamedTuple

from jaxtyping import ArrayLike, Bool, Float, Int

from btjax.evidence.between_voters import BetweenVoters
from btjax.evidence.variance_ratio import Noise
from btjax.evidence.verdict import ExactTest
from btjax.numerics import AnyArray, array_module, divide, total

FOLLOWED = 1024  # Voters are followed from prompt to prompt in this many groups.
COUNTLESS = 1e6  # The number of units, where the noise is known and not estimated from them.

# The studies `scalar_voters` and `cyclic_voters` measure the level and the power under these three.
_MANY_VOTES = 8  # On a pair. With fewer, the products between voters are too far from normal.
_LEAST_NOISE = 0.1  # Of independent votes'. Rankings that all go round one way would show none.
_FIT_BIAS = 1.5  # The fit makes tastes seem stronger, by less than this over the votes a pair.


class Corrected(NamedTuple):
    """The test of each prompt; and the p-value and the noise of their summed X²."""

    each: ExactTest
    p_value: Float[AnyArray, ""]
    noise: Noise


def allow_for_voters(
    tests: ExactTest,
    p_value: Float[ArrayLike, ""],
    between: BetweenVoters,
    linked: Bool[AnyArray, " prompts"],
    lasting: Float[ArrayLike, ""] = 1.0,
    second: Float[ArrayLike, ""] | None = None,
) -> Corrected:
    """Moves the null mean of X² by what voters' own votes add, and tests in two ways.

    Args:
        tests: A batch, which took the votes as independent.
        p_value: That of all its prompts together.
        between: The sums of each `linked` prompt, and zeros for the others.
        linked: The prompts with a free cycle, and a voter who casts other votes too.
        lasting: As `lasting_tastes` gives it.
        second: The p-value of a test that tastes cannot blind, if the caller has one.
    """
    xp, dtype = array_module(tests.statistic), tests.statistic.dtype
    null_mean = xp.maximum(tests.null_mean + between.shift, 0)
    mean = xp.maximum(null_mean, _LEAST_NOISE * tests.null_mean)
    excess, several = tests.statistic - mean, between.voters > 1
    voters = xp.where(several, between.voters.astype(dtype), COUNTLESS)

    # The variance of the excess is estimated twice: from the draws, scaled; and from the voters.
    scaled = xp.where(linked, divide(mean, tests.null_mean) ** 2, 1) * tests.null_variance
    by_draws, by_voters = (x * voters / (voters - 1) for x in (scaled, between.variance))
    variance = xp.maximum(by_draws, by_voters)
    each_p = xp.maximum(tests.p_value, Noise(mean, variance, voters).p_value(excess))

    summed = xp.maximum(by_draws.sum(), lasting * xp.where(several, by_voters, by_draws).sum())
    typical = xp.round(1 / xp.average(1 / voters, weights=mean + 1e-12))
    noise = Noise(mean.sum(), summed, typical)
    combined = xp.maximum(p_value, noise.p_value(excess.sum()))
    if second is None:
        second = _without_tastes(tests, between, linked, excess, noise)
    either = xp.minimum(2 * xp.minimum(combined, second), 1)
    combined = xp.where(xp.isnan(second), combined, either)
    combined = xp.where(linked.any(), combined, p_value)

    each_p = xp.where(xp.sum(tests.df > 0) == 1, combined, each_p)
    each = replace(
        tests,
        p_value=xp.where(linked, each_p, tests.p_value),
        null_mean=null_mean,
        excess_variance=xp.maximum(variance, tests.null_variance),
    )
    return Corrected(each, combined, noise)


def _without_tastes(
    tests: ExactTest,
    between: BetweenVoters,
    linked: Bool[AnyArray, " prompts"],
    excess: Float[AnyArray, " prompts"],
    noise: Noise,
) -> Float[AnyArray, ""]:
    """The p-value of the excess, less all that the fit or one upset could add. NaN if too few."""
    xp = array_module(excess)
    bias = _FIT_BIAS * divide(xp.maximum(-between.shift, 0), between.votes)
    least = xp.minimum(total(excess - bias, linked), between.cross.sum())
    votes = divide(xp.sum(between.votes * tests.information), tests.information.sum())
    return xp.where((votes >= _MANY_VOTES) & (least != 0), noise.p_value(least), xp.nan)


def couple_numbers(voter: Int[AnyArray, "prompts blocs"]) -> Int[AnyArray, " couples"]:
    """For each entry of the prompts' kinships, a number that is the same for the same voters."""
    group = voter % FOLLOWED
    return (group[:, :, None] * FOLLOWED + group[:, None]).ravel()


def lasting_tastes(
    by_couple: Float[AnyArray, " numbers"], squares: Float[ArrayLike, ""]
) -> Float[AnyArray, ""]:
    """How much more a sum over prompts varies for tastes that last, from the summed kinships.

    If the same voters agree on prompt after prompt, their kinships add up where they would
    otherwise cancel. The prompts are then less evidence than their number suggests. `squares` is
    the sum of the squares of all the prompts' own kinships.
    """
    xp = array_module(by_couple)
    return xp.maximum(divide(xp.einsum("i,i", by_couple, by_couple), squares), 1)
