import jax
import numpy as np
import pytest

import btjax
from benchmarks.synthetic import Sample, as_table
from btjax import limits


def test_dense_work_on_a_huge_graph_is_refused_at_once(monkeypatch):
    edges = np.column_stack([np.arange(50_000), np.arange(1, 50_001)])
    B, ones = btjax.incidence(edges, 50_001, sparse=True), np.ones(50_000)
    for call in (
        lambda: btjax.incidence(edges, 50_001),
        lambda: btjax.cycle_basis(B),
        lambda: btjax.exact_test(jax.random.key(0), B, ones, ones),
        *(lambda f=f: f(B, ones) for f in (btjax.decompose, btjax.triangles, btjax.completions)),
    ):
        with pytest.raises(btjax.InputError, match=r"at most|too large"):
            call()
    monkeypatch.setattr(limits, "MAX_RESPONSES", 50_000)
    with pytest.raises(btjax.InputError, match="50,001 responses"):
        btjax.audit(as_table(Sample(edges, ones[None], ones[None], None)))
