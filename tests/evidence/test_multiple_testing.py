import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import btjax
from btjax.evidence.multiple_testing import benjamini_hochberg

pytestmark = pytest.mark.usefixtures("strict")


@pytest.mark.parametrize("q_values", [btjax.q_values, benjamini_hochberg])
def test_q_values_agree_with_scipy(q_values):
    p = np.random.default_rng(0).random(50).round(2) ** 3
    q = np.asarray(q_values(np.insert(p, 7, np.nan)))
    assert np.isnan(q[7])
    assert_allclose(np.delete(q, 7), stats.false_discovery_control(p))
