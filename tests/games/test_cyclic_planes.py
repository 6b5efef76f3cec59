import numpy as np
import pytest
from numpy.testing import assert_allclose

import btjax
from benchmarks.designs.synthetic import complete, dense

pytestmark = pytest.mark.usefixtures("strict")


def test_cyclic_planes_recover_a_planted_one():
    rng, (i, j) = np.random.default_rng(0), complete(7).T
    x, y = (z - z.mean() for z in rng.normal(size=(2, 7)))
    B, swirl = dense(complete(7)), x[i] * y[j] - y[i] * x[j]
    planes = btjax.cyclic_planes(B, swirl + rng.normal(size=7) @ B, size=4)
    x, y = np.asarray(planes.coordinates[0]).T
    assert_allclose(x[i] * y[j] - y[i] * x[j], swirl, atol=1e-10)
    assert_allclose(planes.share, [1, 0, 0, 0], atol=1e-10)
    assert_allclose(btjax.cyclic_planes(B, rng.normal(size=21), size=4).share.sum(), 1)
