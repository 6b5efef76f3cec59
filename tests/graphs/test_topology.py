import jax
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import btjax
from benchmarks.designs.synthetic import path
from btjax.graphs.connectivity import strong_components
from btjax.graphs.incidence import as_graph
from btjax.graphs.topology import Topology
from tests.cases import cases


@jax.jit
def on_cycle(graph, chosen):
    return Topology.of(graph, chosen).on_cycle


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize("n", [32, 60])
@given(st.integers(0, 10**6))
def test_connectivity_agrees_with_scipy_and_networkx(n, seed):
    rng = np.random.default_rng(seed)
    edges = rng.integers(0, n, (100, 2))
    graph, forward, backward = (
        btjax.incidence(edges, n, sparse=True),
        *(rng.random((2, 100)) < rng.random()),
    )
    arcs = np.concatenate([edges[forward], edges[backward, ::-1]])
    labels = connected_components(
        coo_array((np.ones(len(arcs)), arcs.T), (n, n)), connection="strong"
    )[1]
    assert_array_equal(
        jax.jit(strong_components)(graph, forward, backward), (labels[:, None] == labels).argmax(1)
    )
    chosen = forward & (edges[:, 0] != edges[:, 1])
    bridges = set(map(frozenset, nx.bridges(nx.MultiGraph(edges[chosen].tolist()))))
    assert_array_equal(
        on_cycle(graph, chosen),
        chosen & [frozenset(e) not in bridges for e in edges],
    )


@pytest.mark.usefixtures("strict")
@given(st.integers(0, 10**6), st.floats(0, 1))
def test_the_bridges_of_a_large_graph_agree_with_networkx(seed, kept):
    """A shuffled chain with gaps, random edges across it, and some pairs twice."""
    rng, n = np.random.default_rng(seed), 600
    edges = path(n)
    edges = np.vstack([edges, edges[:20, ::-1], rng.integers(0, n, (300, 2))])
    chance = np.where(np.arange(len(edges)) < n + 19, kept**0.2, rng.random() ** 4)
    chosen = (rng.random(len(edges)) < chance) & (edges[:, 0] != edges[:, 1])
    order = rng.permutation(len(edges))
    edges, chosen = rng.permutation(n)[edges[order]], chosen[order]
    bridges = set(map(frozenset, nx.bridges(nx.MultiGraph(edges[chosen].tolist()))))
    assert_array_equal(
        on_cycle(btjax.incidence(edges, n, sparse=True), chosen),
        chosen & [frozenset(e) not in bridges for e in edges],
    )


@jax.jit
def described(B, edges):
    topology = Topology.of(as_graph(B), edges)
    counts = topology.components, topology.cycles, topology.coverage(float)
    return counts, topology.spanning_forest().depth


@pytest.mark.usefixtures("strict")
@given(cases())
def test_counts_and_the_forest_agree_with_networkx(case):
    counts, depth = described(case.B, case.observed)
    graph, edges = case.graph, case.observed.sum()
    components = list(nx.connected_components(graph))
    coverage = 1 - len(list(nx.bridges(graph))) / edges if edges else 0
    assert_allclose(counts, [sum(len(x) > 1 for x in components), case.rank, coverage])
    steps = nx.multi_source_dijkstra_path_length(graph, set(map(min, components)))
    assert depth.tolist() == [steps[i] for i in range(len(depth))]
