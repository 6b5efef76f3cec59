import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.special import expit

import btjax
from tests.cases import M, cases

pytestmark = pytest.mark.usefixtures("strict")


@given(cases())
def test_sensitivity_agrees_with_the_closed_forms(case):
    B, w, H = case.B, case.weights, expit(case.logits)
    residual = case.least_squares()[1]
    result = btjax.sensitivity(B, case.logits, w)
    assert_allclose(result.logit, 2 * w * residual, atol=1e-8)
    assert_allclose(result.probability, 2 * w * residual / (H * (1 - H)), atol=1e-7)
    assert_allclose(result.weight, residual**2, atol=1e-8)
    assert_allclose(
        result.leverage, w * np.diag(B.T @ np.linalg.pinv(B * w @ B.T, rcond=1e-10) @ B), atol=1e-8
    )
    without = (case._replace(weights=w * (np.arange(M) != e)) for e in range(M))
    energies = np.array([each.weights @ each.least_squares()[1] ** 2 for each in without])
    assert_allclose(result.removal, w @ residual**2 - energies, atol=1e-7)
