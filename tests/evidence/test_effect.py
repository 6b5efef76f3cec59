import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from btjax.evidence.effect import noncentrality_bound

pytestmark = pytest.mark.usefixtures("strict")


@pytest.mark.parametrize("z", [1.645, 2.5, 3.9])
def test_the_noncentral_bound_agrees_with_scipy(z):
    df, excess = (x.ravel() for x in np.meshgrid([1.0, 2, 10, 300, 1e5], [0.0, 1, 10, 1e3, 1e5]))
    exact = [
        optimize.brentq(
            lambda nc, d=d, x=x: stats.ncx2.cdf(d + x, d, nc) - stats.norm.sf(z),
            x + 1e-6,
            2 * x + 5e3,
        )
        for d, x in zip(df, excess, strict=True)
    ]
    on_host = noncentrality_bound(excess, df, z)
    assert isinstance(on_host, np.ndarray)
    assert_allclose(on_host, exact, rtol=0.03)
    assert_allclose(jax.jit(noncentrality_bound)(excess, df, z), on_host, rtol=1e-9)
