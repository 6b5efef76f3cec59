import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from btjax.evidence.effect import noncentrality_bound

pytestmark = pytest.mark.usefixtures("strict")


def test_the_noncentral_bound_agrees_with_scipy():
    df, excess = (x.ravel() for x in np.meshgrid([1.0, 2, 10, 300, 1e5], [0.0, 1, 10, 1e3, 1e5]))
    exact = [
        optimize.brentq(
            lambda nc, d=d, x=x: stats.ncx2.cdf(d + x, d, nc) - 0.05, x + 1e-6, 2 * x + 5e3
        )
        for d, x in zip(df, excess, strict=True)
    ]
    assert_allclose(noncentrality_bound(jnp.asarray(excess), jnp.asarray(df)), exact, rtol=0.03)
