import numpy as np
import pytest
from numpy.testing import assert_allclose

from btjax.games.dense import solve


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize("k", [2, 9, 21])
def test_systems_that_need_pivoting(k):
    rng = np.random.default_rng(k)
    matrix, x = rng.normal(size=(k, k, 6)), rng.normal(size=(k, 6))
    matrix[..., 0], matrix[0, 0] = np.eye(k)[::-1], 0
    assert_allclose(solve(matrix, np.einsum("ijl,jl->il", matrix, x)), x, atol=1e-10)
