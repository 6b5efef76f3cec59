"""Exact tests, corrected for voters who cast several votes.

X² is a sum of products of two votes' errors. The exact test takes every such product to have mean
0. That holds for two voters, but one voter's votes on neighbouring pairs may lean together: as a
taste or a ranking, which hides cycles, or as a cycle of their own, which fakes one. So a rejection
must also stand out from the scatter between voters, and a second test has half the level.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from btjax.evidence.absorption import Absorption
from btjax.evidence.variance_ratio import Noise
from btjax.evidence.verdict import ExactTest
from btjax.graphs.incidence import Graph
from btjax.graphs.laplacian import Laplacian
from btjax.hodge.potential import cyclic_parts
from btjax.models.bradley_terry import moments
from btjax.numerics import AnyArray, array_module, count, divide, matmul, total

FOLLOWED = 1024  # Voters are followed from prompt to prompt in this many groups.
COUNTLESS = 1e6  # The number of units, where the noise is known and not estimated from them.

# The studies `scalar_voters` and `cyclic_voters` measure the level and the power under these three.
_MANY_VOTES = 8  # On a pair. With fewer, the products between voters are too far from normal.
LEAST_NOISE = 0.1  # Of independent votes'. Rankings that all go round one way would show none.
_FIT_BIAS = 1.5  # The fit makes tastes seem stronger, by less than this over the votes a pair.
BLOCS = 32  # More voters than this are merged into so many blocs, which are as independent.


class BetweenVoters(NamedTuple):
    """Of one prompt, or of many. A voter here may be a bloc of several."""

    shift: Float[AnyArray, "*prompts"]  # What the leaning adds to the mean of X².
    cross: Float[AnyArray, "*prompts"]  # The part of X² that pairs different voters.
    variance: Float[AnyArray, "*prompts"]  # That of `cross`, if there is no cycle.
    voters: Int[AnyArray, "*prompts"]  # Those with a vote on a free pair.
    votes: Float[AnyArray, "*prompts"]  # How many a free pair has, as a harmonic mean.
    excess_shift: Float[AnyArray, "*prompts"]  # What the leaning adds to `ExactTest.excess`.
    excess_variance: Float[AnyArray, "*prompts"]  # That of its part which pairs different voters.
    kinship: Any  # For each two voters, how much more their errors agree than others' do.


def between_voters(
    graph: Graph,
    logits: Float[Array, " m"],
    weights: Float[Array, " m"],
    scale: Float[Array, " m"],
    counts: Int[Array, "m 2 voters"],
) -> BetweenVoters:
    """From the null law's fitted logits, variances and scale, and each voter's wins and losses."""
    counts = jnp.where(weights[:, None, None] > 0, counts, 0).astype(weights.dtype)
    votes, precision = counts.sum(axis=1), divide(1.0, weights)[:, None]
    errors, _ = moments(logits[:, None], counts[:, 0], counts[:, 1])
    laplacian = Laplacian.of(graph, weights)
    green, total = laplacian.green(), votes.sum(axis=1, keepdims=True)
    cyclic = cyclic_parts(laplacian, precision * errors, green)

    # A vote's distance from the others, times the same voter's error on another pair, estimates
    # their covariance, and has mean 0 for any independent votes.
    share = divide(votes, total)
    apart = apart_from_others(errors, share)
    # A vote that is alone on its pair has no such distance, and is taken to lean as the others do.
    neighbours = jnp.where(votes > 0, jnp.sum(votes > 0, axis=0) - 1, 0).astype(weights.dtype)
    seen = divide(jnp.sum(neighbours, where=share < 1), neighbours.sum())
    absorbed = Absorption.of(laplacian, green, scale, total[:, 0])
    shift, excess_shift = divide(absorbed.leaning(errors, apart), seen)

    products, present = matmul(errors.T, cyclic), votes.any(axis=0)
    cross, variance = products.sum() - products.trace(), product_variance(products, present)
    mean_votes = divide(weights.sum(), divide(weights, total[:, 0]).sum())
    kinship = centred_products(products, present)
    residuals = weights[:, None] * cyclic
    excess_variance = product_variance(matmul(residuals.T, scale[:, None] * residuals), present)
    return BetweenVoters(
        shift, cross, variance, count(present), mean_votes, excess_shift, excess_variance, kinship
    )


def apart_from_others(
    errors: Float[Array, "m voters"], share: Float[Array, "m voters"]
) -> Float[Array, "m voters"]:
    """How far each voter is from the others on a pair, of whose votes they cast that `share`."""
    return divide(errors - share * errors.sum(axis=1, keepdims=True), 1 - share)


def product_variance(
    products: Float[AnyArray, "units units"], present: Bool[AnyArray, " units"]
) -> AnyArray:
    """The variance of the sum of the inner products between different units, where their mean is 0.

    It is twice the sum of their squares, each less what a cycle common to all would add. Fewer
    than four units cannot show that, and keep their whole products.
    """
    xp, n = array_module(products), present.sum(dtype=products.dtype)
    couples = n * (n - 1) / 2
    unbiased = xp.sum(centred_products(products, present) ** 2) * divide(couples, couples - 1)
    return xp.where(n >= 4, 2 * unbiased, uncentred_variance(products))


def uncentred_variance(products: Float[AnyArray, "*batch units units"]) -> AnyArray:
    """`product_variance` with nothing taken off, so that one dissenter among few still shows."""
    xp, same = array_module(products), np.eye(products.shape[-1], dtype=bool)
    return 2 * xp.where(xp.broadcast_to(same, products.shape), 0, products**2).sum(axis=(-2, -1))


def centred_products(
    products: Float[AnyArray, "units units"], present: Bool[AnyArray, " units"]
) -> Float[AnyArray, "units units"]:
    """Less their mean alone. If each row's went too, a lone dissenter would leave no scatter."""
    xp, n = array_module(products), present.sum(dtype=products.dtype)
    couples = present[:, None] & present[None] & ~np.eye(len(present), dtype=bool) & (n >= 4)
    mean = divide(xp.where(couples, products, 0).sum(), n * (n - 1))
    return xp.where(couples, products - mean, 0)


class Lasting(NamedTuple):
    """How much more a sum over prompts varies, since the same voters return."""

    noise: Float[AnyArray, ""] | float = 1.0  # Where there is no cycle.
    size: Float[AnyArray, ""] | float = 1.0  # Where some voters may always show more of the cycles.

    @classmethod
    def of(cls, by_couple: Float[AnyArray, " numbers"], squares: Float[ArrayLike, ""]) -> "Lasting":
        """From the kinships summed by `couple_numbers`, and the sum of each prompt's squared ones.

        If the same voters agree on prompt after prompt, their kinships add up where they would
        otherwise cancel. The prompts are then less evidence than their number suggests. The `size`
        is Hoeffding's variance of a U-statistic, to which each voter's total adds.
        """
        xp, by_voter = array_module(by_couple), by_couple.reshape(-1, FOLLOWED).sum(axis=1)
        couples, voters = (divide(xp.einsum("i,i", x, x), squares) for x in (by_couple, by_voter))
        noise = xp.maximum(couples, 1)
        return cls(noise, xp.maximum(2 * voters - couples, noise))


class Corrected(NamedTuple):
    """The test of each prompt, and what is known of all together."""

    each: ExactTest
    p_value: Float[AnyArray, ""]
    noise: Noise  # That of the summed X².
    excess_variance: Float[AnyArray, ""]  # That of the summed `excess`.


def correct_tests(
    tests: ExactTest,
    p_value: Float[ArrayLike, ""],
    between: BetweenVoters,
    linked: Bool[AnyArray, " prompts"],
    lasting: Lasting,
    second: Float[ArrayLike, ""] | None = None,
) -> Corrected:
    """Moves the null mean of X² by what voters' own votes add, and tests in two ways.

    Args:
        tests: A batch, which took the votes as independent.
        p_value: That of all its prompts together.
        between: The sums of each `linked` prompt, and zeros for the others.
        linked: The prompts with a free cycle, and a voter who casts other votes too.
        lasting: What their kinships show.
        second: The p-value of a test that tastes cannot blind, if the caller has one.
    """
    xp, dtype = array_module(tests.statistic), tests.statistic.dtype
    null_mean = xp.maximum(tests.null_mean + between.shift, 0)
    mean = xp.maximum(null_mean, LEAST_NOISE * tests.null_mean)
    excess, several = tests.statistic - mean, between.voters > 1
    voters = xp.where(several, between.voters.astype(dtype), COUNTLESS)

    # The variance of the excess is estimated twice: from the draws, scaled; and from the voters.
    scaled = xp.where(linked, divide(mean, tests.null_mean) ** 2, 1) * tests.null_variance
    by_draws, by_voters = (x * voters / (voters - 1) for x in (scaled, between.variance))
    variance = xp.maximum(by_draws, by_voters)
    each_p = xp.maximum(tests.p_value, Noise(mean, variance, voters).p_value(excess))

    scatter = xp.where(several, by_voters, by_draws).sum()
    summed = xp.maximum(by_draws.sum(), lasting.noise * scatter)
    typical = xp.round(1 / xp.average(1 / voters, weights=mean + 1e-12))
    noise = Noise(mean.sum(), summed, typical)
    combined = xp.maximum(p_value, noise.p_value(excess.sum()))
    if second is None:
        second = _without_tastes(tests, between, linked, excess, noise)
    combined = xp.where(linked.any(), share_level(combined, second), p_value)

    of_draws = xp.maximum(divide(by_draws, tests.null_variance), 1) * tests.excess_variance
    tastes = divide(-between.shift, tests.null_mean)
    of_voters = between.excess_variance * voters / (voters - 1)
    each = replace(
        tests,
        p_value=xp.where(linked, each_p, tests.p_value),
        null_mean=null_mean,
        excess=tests.excess - between.excess_shift,
        excess_variance=xp.maximum(of_draws, of_voters),
        replication=tests.replication * seen_of_tastes(tastes, between.votes),
    )
    return Corrected(each, combined, noise, lasting.size * of_voters.sum())


def seen_of_tastes(tastes: Float[AnyArray, "*batch"], votes: Float[AnyArray, "*batch"]) -> AnyArray:
    """The least share of θ² that shows, where `tastes` hide that share of the noise.

    Camps make cycles through the variance of their rewards, and so many `votes` on a pair show
    only `1 − 1 / votes` of a variance. The study `cyclic_voters` measures the bound that follows.
    """
    xp = array_module(tastes, votes)
    return (1 - xp.clip(tastes, 0, 1) / xp.maximum(votes, 2)) ** 2


def share_level(first: Float[AnyArray, "*batch"], second: Any) -> AnyArray:
    """The p-value of two tests with half of the level each. The second may be None, or NaN."""
    xp, second = array_module(first), np.nan if second is None else second
    return xp.where(xp.isnan(second), first, xp.minimum(2 * xp.minimum(first, second), 1))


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


def shuffled_voters(voters: int) -> Int[np.ndarray, " voters"]:
    """Each one's place in the order in which they are dealt into blocs, the same in every prompt.

    Names or rows may be sorted by camp. To deal them in turn would then make the blocs alike, and
    hide the voters' scatter.
    """
    luck = np.random.default_rng(0).random(voters) if voters > BLOCS else np.arange(voters)
    return np.argsort(np.argsort(luck))


def couple_numbers(voter: Int[AnyArray, "prompts blocs"]) -> Int[AnyArray, " couples"]:
    """For each entry of the prompts' kinships, a number that is the same for the same voters."""
    group = voter % FOLLOWED
    return (group[:, :, None] * FOLLOWED + group[:, None]).ravel()
