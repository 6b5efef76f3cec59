import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import btjax

pytestmark = pytest.mark.usefixtures("strict")


def test_q_values_agree_with_scipy():
    p = np.random.default_rng(0).random(50).round(2) ** 3
    q = np.asarray(btjax.q_values(np.insert(p, 7, np.nan)))
    assert np.isnan(q[7])
    assert_allclose(np.delete(q, 7), stats.false_discovery_control(p))
