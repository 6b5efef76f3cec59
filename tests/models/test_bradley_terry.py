import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import binom

import btjax
from tests.cases import N
from tests.examples import CITATIONS

pytestmark = pytest.mark.usefixtures("strict")


def test_the_model():
    assert_allclose(btjax.preference_probability(np.log(3), 0.0), 0.75)
    B, wins, losses = CITATIONS
    rewards = np.linspace(-1, 1, N)
    expected = binom.logpmf(wins, wins + losses, expit(B.T @ rewards)) - binom.logpmf(
        wins, wins + losses, 0.5
    )
    at = [btjax.log_likelihood(B, r, wins, losses) for r in (rewards, 0 * rewards)]
    assert_allclose(at[0] - at[1], expected.sum())
    slope = jax.grad(btjax.log_likelihood, 1)(B, btjax.fit(*CITATIONS).rewards, wins, losses)
    assert_allclose(slope, 0, atol=1e-7)
