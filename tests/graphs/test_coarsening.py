"""Long graphs, and weights that span seven orders of magnitude, in both precisions."""

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.linalg import splu
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import path
from btjax import Status
from btjax.batching.kept import kept
from btjax.graphs import laplacian
from btjax.graphs.coarsening import Coarsening
from tests.cases import slow

GAP = np.log(7 / 3)
SHAPES = ["chain", "shuffled", "tree", "ring", "chords", "ladder", "grid"]
SIZES = [slow(300, "f4"), slow(3000, "f4"), (3000, "f8")]  # The first is eliminated.
TOLERANCE = dict(f4=5e-3, f8=1e-9)


def edges_of(shape, n, rng):
    chain = path(n)

    def grid(width):
        across = chain[chain[:, 1] % width > 0]
        return np.concatenate([across, chain[: n - width] + np.array([0, width - 1])])

    return dict(
        chain=chain,
        shuffled=rng.permutation(n)[chain],
        tree=np.column_stack([rng.integers(0, chain[:, 1]), chain[:, 1]]),
        ring=np.concatenate([chain, [(n - 1, 0)]]),
        chords=np.concatenate([chain, rng.choice(n, (4, 2), replace=False)]),
        ladder=grid(2),
        grid=grid(30),
    )[shape]


def padded(edges, n, dtype, *values):
    """One shape for each size, with a response that is never compared."""
    room = 2 * n - len(edges)
    B = btjax.incidence(np.pad(edges, ((0, room), (0, 0))), n + 1, sparse=True)
    return B, *(np.pad(x, (0, room)).astype(dtype) for x in values)


def gaps(edges, rewards):
    return -np.diff(np.asarray(rewards, float)[edges])[:, 0]


def differences(edges):
    m = len(edges)
    return csr_array((np.tile([1.0, -1.0], m), edges.ravel(), np.arange(0, 2 * m + 1, 2)))


def residual(edges, logits, weights):
    """By SciPy's sparse LU, with the first response held at 0."""
    X = differences(edges)[:, 1:]
    factors = splu((X.T @ diags_array(weights) @ X).tocsc())
    for _ in range(3):
        logits = logits - X @ factors.solve(X.T @ (weights * logits))
    return logits


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("n", "dtype"), SIZES)
def test_potential_and_energy(n, dtype, shape):
    rng = np.random.default_rng(0)
    edges = edges_of(shape, n, rng)
    logits, weights = rng.normal(1, 1, len(edges)), 10 ** rng.uniform(0, 7, len(edges))
    left = residual(edges, logits, weights)
    with jax.enable_x64(dtype == "f8"):
        rewards, energy = potential_and_energy(*padded(edges, n, dtype, logits, weights))
    assert_allclose(gaps(edges, rewards), logits - left, atol=TOLERANCE[dtype])
    assert_allclose(energy, weights @ left**2, rtol=1e-5, atol=1e-4)


@jax.jit
def potential_and_energy(*field):
    return btjax.potential(*field), btjax.cyclic_energy(*field)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("n", "dtype"), SIZES)
def test_fit(n, dtype, shape):
    """The wins differ from the expected ones by a flow round cycles, which moves no reward."""
    rng = np.random.default_rng(0)
    edges = edges_of(shape, n, rng)
    true, votes = gaps(edges, rng.normal(0, 0.5, n)), 10 ** rng.uniform(1, 7.5, len(edges))
    weights = votes * expit(true) * expit(-true)
    swirl = residual(edges, rng.normal(size=len(edges)), weights)
    wins = votes * expit(true) + weights * swirl / max(np.abs(swirl).max(), 1)
    with jax.enable_x64(dtype == "f8"):
        result = btjax.fit(*padded(edges, n, dtype, wins, votes - wins))
    assert result.status == Status.converged
    assert_allclose(gaps(edges, result.rewards), true, atol=TOLERANCE[dtype])


@pytest.mark.parametrize(("n", "dtype"), SIZES)
def test_chains_in_several_components_with_only_the_lightest_and_heaviest_counts(n, dtype):
    rng = np.random.default_rng(0)
    edges = np.delete(edges_of("shuffled", n, rng), [1, n // 3], axis=0)
    votes = rng.choice([10, 1e8], len(edges))
    with jax.enable_x64(dtype == "f8"):
        result = btjax.fit(*padded(edges, n, dtype, 0.7 * votes, 0.3 * votes))
    assert result.status == Status.converged
    assert_allclose(gaps(edges, result.rewards), GAP, atol=TOLERANCE[dtype])


@pytest.mark.slow
@jax.enable_x64()
def test_a_ring_whose_lightest_pair_gives_way_by_thousands_of_logits():
    """At the fit, every pair of a ring has the same surplus of wins."""
    rng = np.random.default_rng(0)
    edges, votes = edges_of("ring", 3000, rng), 10 ** rng.uniform(1, 7, 3000)
    result = btjax.fit(*padded(edges, 3000, "f8", 0.7 * votes, 0.3 * votes))
    assert result.status == Status.converged
    assert_allclose(votes * (0.7 - expit(gaps(edges, result.rewards))), 0.7 * votes.min(), 1e-5)


@pytest.mark.slow
def test_the_gradient_of_a_potential_under_vmap():
    """On a chain, the gap between the ends is the sum of the logits, whatever the weights."""
    rng = np.random.default_rng(0)
    B = btjax.incidence(edges_of("chain", 600, rng), 600, sparse=True)
    weights = np.stack([10 ** rng.uniform(0, 7, 599), np.ones(599)])

    def span(logits, weights):
        rewards = btjax.potential(B, logits, weights)
        return rewards[0] - rewards[-1]

    found, slopes = jax.jit(jax.vmap(jax.value_and_grad(span), (None, 0)))(np.ones(599), weights)
    assert_allclose(found, 599, rtol=1e-5)
    assert_allclose(slopes, 1, atol=1e-2)


@jax.jit
def coarse_solve(B, weights, b):
    coarse = Coarsening.of(B, weights, np.zeros(B.n))
    return coarse.precondition(b), coarse.round


@pytest.mark.parametrize("shape", ["chain", "shuffled", "ring"])
@jax.enable_x64()
def test_coarsening_solves_a_chain_or_ring_exactly_in_few_rounds(shape):
    rng = np.random.default_rng(0)
    edges, rewards = edges_of(shape, 3000, rng), rng.normal(size=3000)
    X, weights = differences(edges), 10 ** rng.uniform(0, 3, len(edges))
    b = np.append(X.T @ (weights * (X @ rewards)), 0)
    found, rounds = jax.device_get(coarse_solve(*padded(edges, 3000, "f8", weights), b))
    assert_allclose(gaps(edges, found), X @ rewards, atol=1e-8)
    assert np.sum(rounds > 30) == 2  # The last response, and the one that is never compared.


def chain_of_votes(n):
    votes, names = 10 ** np.random.default_rng(0).integers(0, 7, n - 1), np.arange(n) + 1000
    return pd.DataFrame(dict(a=names[:-1], b=names[1:], wins_a=7 * votes, wins_b=3 * votes))


@pytest.mark.slow
def test_a_leaderboard_of_a_chain():
    board = btjax.leaderboard(chain_of_votes(600))
    assert_allclose(-np.diff([item.reward for item in board.items]), GAP, atol=1e-7)


@pytest.mark.slow
def test_an_audit_of_a_chain():
    rewards = btjax.audit(chain_of_votes(600)).to_frame("rewards").sort_values("response").reward
    assert_allclose(-np.diff(rewards), GAP, atol=1e-7)


def forget_programs():
    jax.clear_caches()
    kept.cache_clear()


@pytest.mark.slow
def test_a_solve_that_fails_is_reported(monkeypatch, request):
    solve = laplacian.conjugate_gradients
    monkeypatch.setattr(laplacian, "conjugate_gradients", lambda *x: solve(*x[:5], max_steps=2))
    forget_programs()
    request.addfinalizer(forget_programs)
    votes = chain_of_votes(600)
    B = btjax.incidence(votes[["a", "b"]].to_numpy() - 1000, 600, sparse=True)
    assert np.isnan(btjax.potential(B, np.ones(599))).all()
    assert btjax.fit(B, *votes[["wins_a", "wins_b"]].to_numpy(float).T).status == Status.max_steps
    for work in (btjax.leaderboard, btjax.audit):
        with pytest.raises(btjax.InputError, match="did not converge"):
            work(votes)


@pytest.mark.slow
@pytest.mark.parametrize("ridge", [0.01, 100.0])
def test_a_chain_under_a_ridge(ridge):
    """A further Newton step, by SciPy in float64, moves no gap."""
    rng = np.random.default_rng(0)
    edges, votes = edges_of("chain", 3000, rng), 10 ** rng.uniform(1, 7, 2999)
    result = btjax.fit(*padded(edges, 3000, "f4", 0.7 * votes, 0.3 * votes), ridge=ridge)
    X, rewards = differences(edges), np.asarray(result.rewards[:-1], float)
    p = expit(X @ rewards)
    hessian = X.T @ diags_array(votes * p * (1 - p)) @ X + ridge * eye_array(3000)
    step = splu(hessian.tocsc()).solve(X.T @ (votes * (0.7 - p)) - ridge * rewards)
    assert_allclose(X @ step, 0, atol=1e-3)
