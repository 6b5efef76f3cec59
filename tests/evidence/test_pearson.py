import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from btjax.evidence.statistics import pearson


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize("run", [pearson, jax.jit(pearson)])
def test_it_agrees_with_scipy_and_ignores_a_pair_that_cannot_vary(run):
    wins, votes, p = np.array([7, 2, 0.0]), np.array([10, 5, 0.0]), np.array([0.6, 0.3, 0.5])
    table, expected = np.r_[wins[:2], (votes - wins)[:2]], np.r_[votes * p, votes * (1 - p)]
    statistic = stats.chisquare(table, expected[expected > 0]).statistic
    residual, variance = wins - votes * p, votes * p * (1 - p)
    assert_allclose(run(residual, variance), statistic)
    assert_allclose(run(np.c_[residual, 2 * residual], variance), [statistic, 4 * statistic])
