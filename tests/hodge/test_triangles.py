import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import btjax
from tests.cases import N, cases

pytestmark = pytest.mark.usefixtures("strict")


@given(cases())
def test_triangles_agree_with_enumeration(case):
    mass = np.abs(case.B) * case.weights @ np.abs(case.B).T
    flow = (case.B > 0) * case.weights * case.logits @ (case.B < 0).T
    X = np.divide(flow - flow.T, mass, where=mass > 0, out=np.full((N, N), np.nan))
    every = [abs(X[i, j] + X[j, k] + X[k, i]) for i, j, k in itertools.combinations(range(N), 3)]
    found = jax.device_get(btjax.triangles(case.B, case.logits, case.weights, size=4))
    assert_allclose(found.circulation, -np.sort(-np.nan_to_num(every))[:4], atol=1e-12)
    i, j, k = found.responses.T
    assert_allclose(np.nan_to_num(X[i, j] + X[j, k] + X[k, i]), found.circulation, atol=1e-12)
