"""Many prompts: one combined test, and p-values that allow for their number."""

from dataclasses import replace

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from btjax.codes import Status, status_of
from btjax.errors import InputError
from btjax.evidence.mean_votes import repeats_differ, with_mean_votes
from btjax.evidence.monte_carlo import either_p
from btjax.evidence.verdict import ExactTest
from btjax.evidence.voter_correction import (
    FOLLOWED,
    Lasting,
    correct_tests,
    couple_numbers,
)
from btjax.evidence.voter_test import VoterTest, choose
from btjax.numerics import AnyArray, array_module, as_float, divide, total
from btjax.tensors import takes_tensors


@jax.jit
def combine_tests(tests: ExactTest) -> ExactTest:
    """Tests that every prompt of a batch is Bradley–Terry, each with its own rewards.

    Each summed statistic is ranked among the sums of the prompts' first draws, second draws and so
    on. That is exact, with no normal approximation, if each prompt had its own key. It finds an
    obstruction too slight to show in any one prompt. Invalid prompts are left out.

    For the results of `voter_test`, the sum must also stand out from the scatter between voters.
    A row is then taken as the same voter in every prompt, and the result keeps no draws.

    Examples:
        >>> import btjax, jax, jax.numpy as jnp
        >>> B = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3)
        >>> keys, wins = jax.random.split(jax.random.key(0), 20), jnp.full((20, 3), 4)
        >>> tests = btjax.map_prompts(btjax.exact_test, (0, None, 0, 0))(keys, B, wins, 5 - wins)
        >>> print(tests.p_value.min() > 0.02, btjax.combine_tests(tests).p_value < 0.002)
        True True
    """
    chex.assert_rank(tests.statistic, 1)
    if not tests.null_draws.shape[-1]:
        raise InputError("These are combined voter tests. Combine those of the prompts instead.")
    valid = tests.status != Status.invalid_input

    def summed(x: Array) -> Array:
        return jax.lax.cond(valid.all(), lambda: x.sum(0), lambda: x.sum(0, where=valid[:, None]))

    squares = jnp.concatenate([summed(tests.statistic[:, None]), summed(tests.null_draws)])
    quartics = summed(tests.fourth_power)
    whole = sum_tests(tests, either_p(squares, quartics))
    if isinstance(tests, VoterTest):
        return _with_voters(tests, whole.p_value)
    return replace(whole, null_draws=squares[1:], fourth_power=quartics)


def _with_voters(tests: VoterTest, p_value: Float[Array, ""]) -> ExactTest:
    """The sum of the tests, corrected for voters who may return from prompt to prompt."""
    valid = tests.status != Status.invalid_input

    def if_valid(x: Array) -> Array:
        return jnp.where(jnp.expand_dims(valid, range(1, x.ndim)), x, jnp.zeros_like(x))

    kept, tests = tests, jax.tree.map(if_valid, tests)

    def lasting(kinship: Array) -> Lasting:
        by_couple = jax.ops.segment_sum(kinship.ravel(), couple_numbers(tests._voter), FOLLOWED**2)
        return Lasting.of(by_couple, jnp.sum(kinship**2))

    between, means = tests._between, tests._means
    independent = replace(tests, null_mean=tests._independent_mean)
    found = correct_tests(
        independent, p_value, between, tests._linked, lasting(between.kinship)
    )._replace(each=kept)
    averaged = with_mean_votes(found, means, lasting(means.kinship))
    found = choose(repeats_differ(tests._differing.sum(), means.votes.sum()), averaged, found)
    whole = sum_tests(found.each, found.p_value)
    variance = jnp.maximum(whole.excess_variance, found.excess_variance)
    return replace(whole, excess_variance=variance)


def sum_tests(tests: ExactTest, p_value: Float[ArrayLike, ""]) -> ExactTest:
    """`combine_tests` without its draws, for a caller who has found the p-value."""
    xp, valid = array_module(tests.statistic), tests.status != Status.invalid_input
    statistic, exposure = total(tests.statistic, valid), tests.exposure.sum()
    variance = total(tests.excess_variance, valid)

    excess = xp.where(valid, tests.excess, 0)
    scatter = xp.sum((excess - tests.exposure * divide(excess.sum(), exposure)) ** 2)
    prompts = xp.sum(tests.exposure > 0, dtype=scatter.dtype)
    edges = tests.edges.astype(scatter.dtype)
    part = xp.where(valid & (tests.exposure > 0), 1 + xp.maximum(excess, 0), 0)

    return ExactTest(
        p_value=xp.where(valid.any(), p_value, xp.nan),
        statistic=statistic,
        null_mean=total(tests.null_mean, valid),
        null_variance=total(tests.null_variance, valid),
        null_draws=xp.zeros(0, statistic.dtype),
        status=status_of(valid.any(), xp.all(tests.status != Status.max_steps)),
        edges=tests.edges.sum(dtype=xp.int32),
        components=tests.components.sum(dtype=xp.int32),
        coverage=divide(xp.sum(tests.coverage * edges), edges.sum()),
        cycles=tests.cycles.sum(dtype=xp.int32),
        df=tests.df.sum(dtype=xp.int32),
        information=tests.information.sum(),
        excess=excess.sum(),
        excess_variance=xp.maximum(variance, scatter * divide(prompts, prompts - 1)),
        exposure=exposure,
        replication=tests.replication.sum(),
        swing=divide(xp.sum(tests.swing * part), part.sum()),
        fourth_power=xp.zeros(1, statistic.dtype),
    )


@takes_tensors
@jax.jit
def q_values(p_values: Float[ArrayLike, " prompts"]) -> Float[Array, " prompts"]:
    """Benjamini–Hochberg adjusted p-values. One outside [0, 1], or NaN, is no test, and gives NaN.

    Of the prompts with `q ≤ alpha`, a share of at most `alpha` is expected to be false alarms.

    Examples:
        >>> import btjax
        >>> print(btjax.q_values([0.01, 0.6, 0.02, 0.9]))
        [0.04 0.8  0.04 0.9 ]
    """
    (p,) = as_float(p_values)
    chex.assert_rank(p, 1)
    return benjamini_hochberg(p)


def benjamini_hochberg(p: Float[AnyArray, " tests"]) -> Float[AnyArray, " tests"]:
    """`q_values`, on the host too, where sorting is many times quicker."""
    xp, tested = array_module(p), (p >= 0) & (p <= 1)
    order = xp.argsort(xp.where(tested, p, xp.inf))
    scaled = p[order] * tested.sum(dtype=p.dtype) / xp.arange(1, len(p) + 1, dtype=p.dtype)
    lowest_so_far = jax.lax.cummin if xp is jnp else np.minimum.accumulate
    q = lowest_so_far(xp.where(tested[order], scaled, 1)[::-1])[::-1]
    return xp.where(tested, q[xp.argsort(order)], xp.nan)
