import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import btjax
from btjax import Verdict
from tests.cases import M, N, unweighted

pytestmark = pytest.mark.usefixtures("strict")


@given(st.integers(3, N), st.integers(0, 10**6))
def test_a_tree_completes_both_ways(n, seed):
    edges = list(nx.random_labeled_tree(n, seed=seed).edges)
    B, logits, weights = unweighted(edges, np.random.default_rng(seed).normal(size=n - 1))
    assert btjax.certify(B, logits, weights).verdict == Verdict.unidentifiable
    both = btjax.completions(B, logits, weights)
    same_pair = (B.T @ np.asarray(both.incidence) / 2).astype(int)
    for field, verdict in ((both.scalar, Verdict.scalar), (both.cyclic, Verdict.obstructed)):
        assert btjax.certify(both.incidence, field, np.ones(M)).verdict == verdict
        assert_allclose(same_pair @ np.asarray(field), logits)


def test_two_responses_have_no_cyclic_completion():
    assert np.isnan(btjax.completions(*unweighted([(0, 1)], [1])).cyclic).all()
