import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import dense
from btjax import Status, Verdict
from tests.cases import is_simple_cycle, slow

N = 600


def awkward(rng):
    """A dense cluster with a long tail, a ring, a pair, padding and isolated responses."""
    tail = [(i, i + 1) for i in range(399, 500)]
    ring = [(510 + i, 510 + (i + 1) % 40) for i in range(40)]
    edges = np.concatenate([rng.integers(0, 400, (3000, 2)), tail, ring, [(598, 599)]])
    return edges, btjax.incidence(edges, N, sparse=True), dense(edges)


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize(("dtype", "tolerance"), [slow("f4", 5e-3), ("f8", 1e-7)])
def test_potential_and_its_gradient(dtype, tolerance):
    rng = np.random.default_rng(0)
    edges, B, matrix = awkward(rng)
    logits, weights = np.asarray(
        [rng.normal(size=len(edges)), rng.lognormal(size=len(edges))], dtype
    )
    projector = np.linalg.pinv(matrix * weights @ matrix.T, rcond=1e-10) @ (matrix * weights)
    direction = rng.normal(size=N).astype(dtype)

    @jax.jit
    def both(B, logits, weights):
        found, pull_back = jax.vjp(lambda x: btjax.potential(B, x, weights), logits)
        return found, *pull_back(direction)

    found, slope = both(B, logits, weights)
    assert_allclose(found, projector @ logits, atol=tolerance)
    assert_allclose(slope, direction @ projector, atol=tolerance)


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.usefixtures("strict")
def test_fit_under_a_ridge():
    rng = np.random.default_rng(0)
    edges, B, matrix = awkward(rng)
    wins, losses = rng.poisson(3, (2, len(edges))) * matrix.any(axis=0)
    rewards = np.asarray(btjax.fit(B, 1.0 * wins, 1.0 * losses, ridge=2.0).rewards)
    score = matrix @ (wins - (wins + losses) * expit(matrix.T @ rewards))
    assert_allclose(score, 2 * rewards, atol=1e-7)


@pytest.mark.slow
@pytest.mark.usefixtures("strict")
def test_the_forms_for_an_accelerator_give_the_same_fit(monkeypatch, request):
    B = btjax.incidence([(0, 1), (2, 1), (2, 0), (3, 4), (0, 1), (5, 5)], 6)
    votes = np.random.default_rng(0).uniform(1, 9, (2, 3, 6))
    expected = jax.vmap(btjax.fit, (None, 0, 0))(B, *votes)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    btjax.fit.clear_cache()
    request.addfinalizer(btjax.fit.clear_cache)
    found = jax.vmap(btjax.fit, (None, 0, 0))(B, *votes)
    assert_allclose(found.rewards, expected.rewards, atol=1e-10)
    assert_array_equal(found.steps, expected.steps)
