"""From the exact tests of all prompts to a decision on each, and on the table."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from btjax.batching.padding import rounded_up
from btjax.batching.program import on_host
from btjax.evidence.multiple_testing import benjamini_hochberg, sum_tests
from btjax.evidence.verdict import ExactTest, effect_bound

Mask = Bool[np.ndarray, " prompts"]


class Decision(NamedTuple):
    """A verdict and its evidence, for each prompt or for the table. NaN does not apply."""

    verdict: Any
    effect: Any
    effect_upper: Any
    p_value: Any
    q_value: Any
    z: Any = np.nan
    too_regular: Any = False


def decide(
    tests: ExactTest,
    p_value: float,
    variance: float,
    alpha: float,
    tolerance: float,
    blocked: Mask,
    undecided: Mask,
    z: float,
) -> tuple[Decision, Decision]:
    """The decision on each prompt; and on the table, from its p-value and its least variance.

    A prompt that is `blocked` or `undecided` is not `scalar`, and nor is a table with one blocked.
    The bounds on θ fail with the chance `Φ(−z)`.
    """
    padded = replace(jax.tree.map(rounded_up, tests), p_value=rounded_up(tests.p_value, np.nan))
    numbers = np.array([p_value, variance, alpha, tolerance, z])
    q = benjamini_hochberg(tests.p_value)
    each, whole = _decide(padded, numbers, *map(rounded_up, (q, blocked, undecided)))
    return jax.tree.map(lambda x: x[: len(blocked)], each), jax.tree.map(np.ndarray.item, whole)


@on_host
def _decide(
    tests: ExactTest, numbers: Array, q_values: Array, blocked: Array, undecided: Array
) -> tuple[Decision, Decision]:
    p_value, variance, alpha, tolerance, z = numbers

    def decision(test: ExactTest, q: Array, blocked: Array) -> Decision:
        upper = effect_bound(test, z)
        blocked |= upper > tolerance
        verdict = test.verdict(alpha=alpha, tolerance=tolerance, q_value=q, blocked=blocked)
        evidence = test.effect, upper, test.p_value, q, test.z, test.too_regular
        return Decision(verdict, *evidence)

    whole = sum_tests(tests, p_value)
    whole = replace(whole, excess_variance=jnp.maximum(whole.excess_variance, variance))
    each = decision(tests, q_values, blocked | undecided | whole.too_regular)
    return each, decision(whole, whole.p_value, blocked.any())
