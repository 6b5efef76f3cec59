import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import btjax
from benchmarks.designs.synthetic import complete
from tests.cases import cases, unweighted

pytestmark = pytest.mark.usefixtures("strict")


@pytest.mark.parametrize("n", range(3, 9))
def test_a_transitive_tournament_is_partly_cyclic(n):
    m = len(complete(n))
    assert_allclose(
        btjax.cyclic_energy(*unweighted(complete(n), np.ones(m))) / m, (n - 2) / (3 * n)
    )


@given(cases())
def test_potential_and_energy_agree_with_least_squares(case):
    rewards, residual = case.least_squares()
    logits = np.where(case.observed, case.logits, np.nan)
    assert_allclose(btjax.potential(case.B, logits, case.weights), rewards, atol=1e-9)
    energy = btjax.cyclic_energy(case.B, logits, case.weights)
    assert_allclose(energy, case.weights @ residual**2, atol=1e-9)
