import jax
import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from btjax.evidence.variance_ratio import Noise, f_tail


def test_the_tail_in_float32_agrees_with_scipy():
    above, others, tail = np.meshgrid(
        [1, 3.5, 40, 99, 101, 1e3, 1e5], [1, 5, 31], [0.5, 0.05, 1e-3]
    )
    ratio, below = stats.f.isf(tail, above, above * others), above * others
    assert_allclose(jax.jit(f_tail)(ratio, above, below), tail, rtol=0.02)


def test_normal_units_give_the_f_test_of_their_mean():
    """The sum of 6 units' errors in 4 dimensions, against their scatter about their mean."""
    errors = np.random.default_rng(0).normal(0.5, size=(6, 4))
    total, noise = np.sum(errors.sum(axis=0) ** 2), 6 * errors.var(axis=0, ddof=1).sum()
    variance = 2 * noise**2 / 4 * 6 / 5
    assert_allclose(
        Noise(noise, variance, 6).p_value(total - noise), stats.f.sf(total / noise, 4, 20)
    )
