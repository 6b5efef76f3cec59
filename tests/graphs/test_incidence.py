import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_array_equal

import btjax
from tests.cases import TRIANGLE, N, cases, padded

pytestmark = pytest.mark.usefixtures("strict")


@given(cases())
def test_incidence(case):
    assert_array_equal(btjax.incidence(case.edges, N), case.B)


@pytest.mark.parametrize("edges", [[(0, 3)], [(-1, 0)], [(0.0, 1.0)], [0, 1]])
def test_bad_edges_are_refused_on_the_host(edges):
    with pytest.raises(btjax.InputError, match="edges"):
        btjax.incidence(edges, 3)


@pytest.mark.parametrize("index", [-1, 3])
def test_a_traced_index_neither_wraps_nor_clamps(index):
    B = jax.jit(btjax.incidence, static_argnums=1)(jnp.array([(0, 1), (0, index)]), 3)
    assert_array_equal(np.isnan(B).all(axis=0), [False, True])
    assert np.isnan(btjax.edge_logits(B, np.zeros(3))).all()


def test_a_matrix_that_is_no_incidence_gives_nan():
    B, logits, weights = padded(TRIANGLE, [1, 1, 1], [1, 1, 1])
    assert np.isnan(btjax.cyclic_energy(2 * B, logits, weights))
    assert np.isnan(btjax.cyclic_energy(np.abs(B), logits, weights))


def test_a_graph_without_edges():
    B, nothing = btjax.incidence([], 2), np.zeros(0)
    assert btjax.cycle_basis(B).shape == (0, 0)
    assert btjax.certify(B, nothing).verdict == btjax.Verdict.unidentifiable
    assert not btjax.fit(B, nothing, nothing).observed.any()
