import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from btjax.batching.padding import buckets

pytestmark = pytest.mark.usefixtures("strict")


@given(st.integers(0, 10**6))
def test_buckets_are_few_and_tight(seed):
    rng = np.random.default_rng(seed)
    n = np.append(rng.integers(2, 17, 500), 300)
    m = rng.integers(1, n * (n - 1) // 2 + 1)
    groups = buckets(n, m)
    assert sorted(np.concatenate(list(groups.values()))) == list(range(501))
    assert len(groups) <= 6
    for shape, members in groups.items():
        assert shape.n != shape.m
        assert np.all((n[members] <= shape.n) & (shape.n <= 2 * n[members]))
        assert np.all((m[members] <= shape.m) & (shape.m <= 4 * np.maximum(m[members], shape.n)))
