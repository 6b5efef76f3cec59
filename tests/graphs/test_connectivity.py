import jax
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_array_equal

import btjax
from btjax.graphs.connectivity import strong_components, survey
from tests.cases import N, cases

pytestmark = pytest.mark.usefixtures("strict")


@given(cases())
def test_components_agree_with_networkx(case):
    smallest = {i: min(part) for part in nx.connected_components(case.graph) for i in part}
    assert_array_equal(btjax.components(case.B, case.weights), [smallest[i] for i in range(N)])


@pytest.mark.parametrize("n", [32, 33, 700])
@pytest.mark.parametrize("one_way", [0, 0.05, 0.5])
def test_parts_of_shuffled_rings_agree_with_networkx(n, one_way):
    rng = np.random.default_rng(0)
    rings = np.split(rng.permutation(n), [1, n // 8, n // 2])
    edges = np.concatenate([np.column_stack([ring, np.roll(ring, 1)]) for ring in rings])
    forward, backward = (rng.random((2, n)) >= one_way) & (edges[:, 0] != edges[:, 1])
    beats = nx.DiGraph([*map(tuple, edges[forward]), *map(tuple, edges[backward, ::-1])])
    beats.add_nodes_from(range(n))

    def smallest(parts):
        first = {i: min(part) for part in parts for i in part}
        return np.array([first[i] for i in range(n)])

    weak = smallest(nx.weakly_connected_components(beats))
    strong = smallest(nx.strongly_connected_components(beats))
    args = btjax.incidence(edges, n, sparse=True), forward, backward
    observed, component, divided = jax.jit(survey)(*args)
    assert_array_equal(jax.jit(strong_components)(*args), strong)
    assert_array_equal(component, weak)
    assert_array_equal(observed, [beats.degree[i] > 0 for i in range(n)])
    assert_array_equal(divided, np.isin(weak, weak[strong != weak]))
