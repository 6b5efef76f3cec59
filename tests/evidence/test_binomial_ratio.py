import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from btjax.evidence.binomial_ratio import FEW, log_binomial_ratio, log_ratio_of_few

pytestmark = pytest.mark.usefixtures("strict")


@pytest.mark.parametrize("scale", [3, 50, 300, 10**4, 10**8])
def test_the_acceptance_ratio(scale):
    rng = np.random.default_rng(0)
    won, lost = rng.integers(0, scale, (2, 500), np.int32)
    step = np.int32(np.round(np.sqrt(scale) * rng.normal(size=500)))
    k = np.float64(won + lost)
    exact = stats.binom.logpmf(won + step, k, 0.5) - stats.binom.logpmf(won, k, 0.5)
    assert_allclose(
        jax.jit(log_binomial_ratio)(won, lost, step), exact, rtol=1e-5, atol=2e-5 * np.sqrt(scale)
    )


@pytest.mark.parametrize("votes", range(FEW + 1))
def test_every_ratio_of_few_votes(votes):
    won, step = np.int32(np.mgrid[: FEW + 1, -FEW - 1 : FEW + 2])
    won = np.minimum(won, votes)  # One shape for any number of votes.
    exact = stats.binom.logpmf(won + step, votes, 0.5) - stats.binom.logpmf(won, votes, 0.5)
    assert_allclose(jax.jit(log_ratio_of_few)(won, np.int32(votes), step), exact, atol=3e-6)
