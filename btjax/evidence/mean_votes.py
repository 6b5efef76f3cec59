"""The test and the effect from each voter's mean vote on each pair, where their repeats differ.

The exact test needs whole votes, so it gets one of a voter's votes on a pair, picked at random.
Their mean has the same expectation, with less noise and no luck in it. But no law of its noise is
known, so the squared residuals are compared with the scatter between voters, by an F test.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from btjax.evidence.effect import Exposure
from btjax.evidence.variance_ratio import Noise
from btjax.evidence.voter_correction import (
    LEAST_NOISE,
    Corrected,
    Lasting,
    apart_from_others,
    centred_products,
    product_variance,
    seen_of_tastes,
    share_level,
)
from btjax.graphs.incidence import Graph
from btjax.graphs.laplacian import Laplacian
from btjax.hodge.potential import cyclic_parts
from btjax.models.bradley_terry import moments
from btjax.numerics import AnyArray, array_module, count, divide, matmul, root

PARTS = 256  # Mean votes are fitted as whole numbers of such parts of a vote.

# The study `repeating_voters` measures the level and the power under these four.
_DIFFERING = 0.02  # If no greater share of the picks is a matter of luck, the means add too little.
_SHARED = 1 / 3  # Of a prompt's votes, so many must follow another voter's on their pair.
# Over the votes a pair, the fit adds less than these shares of the noise, and of what tastes hide.
_FIT_BIAS, _TASTE_BIAS = 0.3, 0.7


class BetweenMeans(NamedTuple):
    """Of one prompt, or of many, on the scale of `ExactTest.excess`. A voter may be a bloc."""

    excess: Float[AnyArray, "*prompts"]  # The squared residuals, less `noise`.
    noise: Float[AnyArray, "*prompts"]  # What the scatter between voters adds to them.
    variance: Float[AnyArray, "*prompts"]  # That of `excess`, as the voters show it.
    bias: Float[AnyArray, "*prompts"]  # The most that the fit adds to `excess`.
    binomial: Float[AnyArray, "*prompts"]  # The noise that independent whole votes would have.
    luck: Float[AnyArray, "*prompts"]  # The noise that a pick would add.
    exposure: Float[AnyArray, "*prompts"]  # The mean of `excess` for each unit of θ².
    replication: Float[AnyArray, "*prompts"]  # What a bound on θ may rely on, of that.
    votes: Float[AnyArray, "*prompts"]  # Those on cycles.
    df: Float[AnyArray, "*prompts"]  # The cycles that the totals leave free.
    voters: Int[AnyArray, "*prompts"]  # Those with a vote on one.
    kinship: Any  # As in `BetweenVoters`.


def repeats_differ(differing: Any, votes: Any) -> Any:
    """Whether the means serve, if so many of the picked votes could have come out otherwise."""
    return differing > _DIFFERING * votes


def in_parts(votes: Float[AnyArray, "*shape"]) -> Float[AnyArray, "*shape"]:
    """Whole numbers that have the same fit, and are 0 only where the votes are."""
    xp = array_module(votes)
    return xp.where(votes > 0, xp.maximum(xp.round(PARTS * votes), 1), 0)


def between_means(
    graph: Graph,
    logits: Float[Array, " m"],
    free: Bool[Array, " m"],
    on_cycle: Bool[Array, " m"],
    means: Float[Array, "m 2 voters"],
) -> BetweenMeans:
    """From the null law of the votes `in_parts`, and each voter's shares of wins and of losses."""
    means = jnp.where(on_cycle[:, None, None], means, 0).astype(logits.dtype)
    votes = means.sum(axis=1)
    total = votes.sum(axis=1)
    share = divide(votes, total[:, None])
    crossed = jnp.sum(share * (1 - share), axis=1)  # The share of products that pair two voters.
    scale = divide(4 * crossed, total)

    errors, variances = moments(logits[:, None], means[:, 0], means[:, 1])
    errors, weights = (jnp.where(free[:, None], x, 0) for x in (errors, variances))
    laplacian = Laplacian.of(graph, weights := weights.sum(axis=1))
    green = laplacian.green()
    slack = jnp.where(free, 1 - laplacian.leverage(green), 0)

    def unexplained(errors: Array) -> Array:
        fields = divide(errors, weights[:, None])
        return weights[:, None] * cyclic_parts(laplacian, fields, green)

    # The error of a voter who is alone on a pair all counts as noise.
    apart = jnp.where(share < 1, apart_from_others(errors, share), errors)
    residuals = unexplained(errors)
    noise = scale * jnp.sum(unexplained(apart) * residuals, axis=1)
    unlinked = scale * slack * jnp.sum(apart * errors, axis=1)  # The noise, were there no tastes.
    binomial = jnp.sum(scale * slack * weights)
    plain, hidden = (divide(x, total).sum() for x in (noise, unlinked - noise))

    products = matmul(
        residuals.T, jnp.where(crossed > 0, divide(4.0, total), 0)[:, None] * residuals
    )
    present = jnp.any(votes > 0, axis=0, where=free[:, None])
    exposure, pairs = jnp.sum(crossed * total) / 4, count(on_cycle).astype(total.dtype)
    seen = seen_of_tastes(divide(jnp.sum(unlinked - noise), binomial), divide(total.sum(), pairs))
    return BetweenMeans(
        excess=jnp.sum(scale * residuals.sum(axis=1) ** 2 - noise),
        noise=noise.sum(),
        variance=product_variance(products, present),
        bias=_FIT_BIAS * plain + _TASTE_BIAS * jnp.maximum(hidden, 0),
        binomial=binomial,
        luck=binomial - unlinked.sum(),
        exposure=exposure,
        replication=seen * jnp.minimum(Exposure.of(graph, total).replication, exposure),
        votes=total.sum(),
        df=jnp.round(slack.sum()),
        voters=count(present),
        kinship=centred_products(products, present),
    )


def with_mean_votes(
    picked: Corrected,
    means: BetweenMeans,
    lasting: Lasting,
    second: Float[ArrayLike, ""] | None = None,
) -> Corrected:
    """Gives the prompts on whose pairs voters meet the p-values and effects of their mean votes.

    Args:
        picked: The tests of one vote for each voter on each pair.
        means: The sums of each prompt, with zeros for one that is not tested.
        lasting: What their kinships show.
        second: The p-value of another test of all prompts, if the caller has one.
    """
    tests, xp = picked.each, array_module(means.excess)
    shared, every = 4 * means.exposure > _SHARED * means.votes, means.votes.sum()
    means = BetweenMeans(*(xp.where(shared, x, 0) for x in means[:-1]), kinship=None)
    voters = xp.maximum(means.voters, 2).astype(means.excess.dtype)

    # The variance is at least that of a χ² with this mean.
    mean = xp.maximum(means.noise, LEAST_NOISE * means.binomial)
    least, by_voters = (
        x * voters / (voters - 1) for x in (divide(2 * mean**2, means.df), means.variance)
    )
    noise = Noise(mean, xp.maximum(least, by_voters), voters)
    each_p = _p_value(means, noise, tests.p_value, None)

    summed = BetweenMeans(*(x.sum() for x in means[:-1]), kinship=None)
    whole = Noise(
        mean=xp.maximum(summed.noise, LEAST_NOISE * summed.binomial),
        variance=xp.maximum(least.sum(), lasting.noise * by_voters.sum()),
        units=xp.round(1 / xp.average(1 / voters, weights=mean + 1e-12)),
    )
    p_value = _p_value(summed, whole, picked.p_value, second)

    changed = dict(
        p_value=each_p,
        df=means.df.astype(tests.df.dtype),
        excess=means.excess,
        excess_variance=noise.variance,
        exposure=means.exposure,
        replication=means.replication,
        swing=xp.zeros_like(means.excess),  # That of the picked votes would hang on the pick.
    )
    changed = {name: xp.where(shared, x, getattr(tests, name)) for name, x in changed.items()}
    mostly = 2 * summed.votes > every
    variance = xp.maximum(least.sum(), lasting.size * by_voters.sum())
    return picked._replace(
        each=replace(tests, **changed),
        p_value=xp.where(mostly, p_value, picked.p_value),
        excess_variance=xp.maximum(variance, xp.where(mostly, 0, picked.excess_variance)),
    )


def _p_value(means: BetweenMeans, noise: Noise, picked: Any, second: Any) -> AnyArray:
    """That of the F test, once the fit's bias is allowed for.

    Where few voters judge many cycles, that allowance costs more power than the luck of a pick
    does. The `picked` p-value then decides, between those with and without it.
    """
    xp, excess = array_module(means.excess), means.excess + means.noise - noise.mean
    lowest, highest = (share_level(noise.p_value(excess - x), second) for x in (0, means.bias))
    dear = means.bias * noise.mean > 2 * root(noise.variance) * means.luck
    return xp.where(dear, xp.clip(picked, lowest, highest), highest)
