import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from statsmodels.stats.contingency_tables import StratifiedTable

from btjax.evidence.position import mantel_haenszel

pytestmark = pytest.mark.usefixtures("strict")
FIRST, SECOND = np.random.default_rng(0).poisson([[[3]], [[2]]], (2, 40, 2)) + 1.0


def test_position_agrees_with_statsmodels():
    strata = StratifiedTable(
        [[[f[0], s[0]], [s[1], f[1]]] for f, s in zip(FIRST, SECOND, strict=True)]
    )
    estimate, error, z = mantel_haenszel(FIRST, SECOND)
    assert_allclose(
        [2 * estimate, 2 * error, 2 * norm.sf(z)],
        [strata.logodds_pooled, strata.logodds_pooled_se, strata.test_null_odds(True).pvalue],
        rtol=1e-6,
    )


def test_padding_and_pairs_in_one_order_add_nothing_under_jit_and_vmap():
    extra = np.array([[0.0, 0], [5, 0]])
    first, second = (
        np.stack([np.vstack([x, extra]), np.tile(extra, (21, 1))]) for x in (FIRST, SECOND)
    )
    padded, empty = np.transpose(jax.jit(jax.vmap(mantel_haenszel))(first, second))
    assert_allclose(padded, mantel_haenszel(FIRST, SECOND))
    assert empty.tolist() == [0, np.inf, 0]
