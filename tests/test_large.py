"""Graphs beyond the bit sets and beyond the direct solve."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

import btjax
from benchmarks.synthetic import Sample, as_table, dense
from btjax import Status, Verdict, limits
from btjax.graphs.connectivity import strong_components
from btjax.graphs.topology import Topology
from tests.graphs import is_simple_cycle

N = 600


def awkward(rng):
    """A dense cluster with a long tail, a ring, a pair, padding and isolated responses."""
    tail = [(i, i + 1) for i in range(399, 500)]
    ring = [(510 + i, 510 + (i + 1) % 40) for i in range(40)]
    edges = np.concatenate([rng.integers(0, 400, (3000, 2)), tail, ring, [(598, 599)]])
    return edges, btjax.incidence(edges, N, sparse=True), dense(edges)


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
        jax.jit(Topology.of)(graph, chosen).on_cycle,
        chosen & [frozenset(e) not in bridges for e in edges],
    )


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 5e-3), ("f8", 1e-7)])
def test_potential_and_its_gradient(dtype, tolerance):
    rng = np.random.default_rng(0)
    edges, B, matrix = awkward(rng)
    logits, weights = np.asarray(
        [rng.normal(size=len(edges)), rng.lognormal(size=len(edges))], dtype
    )
    projector = np.linalg.pinv(matrix * weights @ matrix.T, rcond=1e-10) @ (matrix * weights)
    direction = rng.normal(size=N).astype(dtype)
    found, pull_back = jax.vjp(lambda x: btjax.potential(B, x, weights), logits)
    assert_allclose(found, projector @ logits, atol=tolerance)
    assert_allclose(pull_back(direction)[0], direction @ projector, atol=tolerance)


@pytest.mark.usefixtures("strict")
def test_certify():
    rng = np.random.default_rng(0)
    _, B, matrix = awkward(rng)
    logits = np.array(btjax.edge_logits(B, rng.normal(size=N)))
    assert btjax.certify(B, logits).verdict == Verdict.scalar
    logits[-2] += 1e-3
    certificate = btjax.certify(B, logits)
    assert is_simple_cycle(matrix, np.asarray(certificate.witness))
    assert_allclose([certificate.circulation, np.abs(certificate.witness).sum()], [1e-3, 40])


@pytest.mark.usefixtures("strict")
def test_fit_and_its_derivative():
    rng = np.random.default_rng(0)
    edges, B, matrix = awkward(rng)
    wins, losses = (rng.poisson(3, (2, len(edges))) + 0.5) * matrix.any(axis=0)
    losses[-1], step = 0, 1e-4 * rng.normal(size=len(edges))

    @jax.jit
    def fitted(wins):
        return jax.jvp(lambda w: btjax.fit(B, w, losses), (wins,), (jnp.asarray(step),))

    result, change = fitted(wins)
    rewards = np.asarray(result.rewards)
    assert result.status == Status.no_finite_mle
    assert_array_equal(result.observed & ~result.finite_mle, np.arange(N) >= 598)
    score = matrix @ (wins - (wins + losses) * expit(matrix.T @ rewards))
    assert_allclose(score, np.where(result.finite_mle, 0, 0.01 * rewards), atol=1e-7)
    difference = fitted(wins + step)[0].rewards - fitted(wins - step)[0].rewards
    assert_allclose(change.rewards, difference / 2, atol=1e-8)


@pytest.mark.usefixtures("strict")
def test_fit_under_a_ridge():
    rng = np.random.default_rng(0)
    edges, B, matrix = awkward(rng)
    wins, losses = rng.poisson(3, (2, len(edges))) * matrix.any(axis=0)
    rewards = np.asarray(btjax.fit(B, 1.0 * wins, 1.0 * losses, ridge=2.0).rewards)
    score = matrix @ (wins - (wins + losses) * expit(matrix.T @ rewards))
    assert_allclose(score, 2 * rewards, atol=1e-7)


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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cyclic", "verdict"), [(0, Verdict.inconclusive), (1, Verdict.obstructed)]
)
def test_the_audit_tests_a_core_and_says_so(monkeypatch, cyclic, verdict):
    monkeypatch.setattr(limits, "MAX_SUBGRAPH_PAIRS", 150)
    rng = np.random.default_rng(0)
    edges = np.array([(i, i + step) for i in range(1000) for step in (1, 2, 3) if i + step < 1000])
    logits = dense(edges).T @ rng.normal(size=1000) + cyclic * rng.normal(size=len(edges))
    wins = 1.0 * rng.binomial(500, expit(logits))[None]
    result = btjax.audit(as_table(Sample(edges, wins, 500 - wins, None)))
    (prompt,) = result.prompts
    assert prompt.verdict == result.summary.verdict == verdict
    assert (prompt.cycles, prompt.coverage, prompt.effect_upper) == (len(edges) - 999, 1, None)
    assert any("large graph" in warning for warning in result.summary.warnings)
    rewards = np.array([prompt.rewards[str(i)] for i in range(1000)])
    assert_allclose(dense(edges) @ (wins[0] - 500 * expit(dense(edges).T @ rewards)), 0, atol=1e-5)
    for step in prompt.witness_steps or ():
        e = edges.tolist().index(sorted([int(step.a), int(step.b)]))
        assert {step.wins_a, step.wins_b} == {wins[0, e], 500 - wins[0, e]}
