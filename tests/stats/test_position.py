import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.stats.contingency_tables import StratifiedTable

from btjax.inference.position import mantel_haenszel

pytestmark = pytest.mark.usefixtures("strict")


def test_position_agrees_with_statsmodels():
    first, second = np.random.default_rng(0).poisson([[[3]], [[2]]], (2, 40, 2)) + 1.0
    strata = StratifiedTable(
        [[[f[0], s[0]], [s[1], f[1]]] for f, s in zip(first, second, strict=True)]
    )
    expected = np.array([strata.logodds_pooled, *strata.logodds_pooled_confint()]) / 2
    assert_allclose(
        dataclasses.astuple(mantel_haenszel(first, second)),
        [*expected, strata.test_null_odds(True).pvalue],
        rtol=1e-6,
    )
