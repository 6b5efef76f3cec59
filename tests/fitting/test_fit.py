import chex
import choix
import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import optax
import pytest
import statsmodels.api as sm
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import dense, draw, ring
from btjax import Status
from tests.cases import TRIANGLE, M, N, cases, matrix, pad, padded, slow
from tests.examples import CITATIONS, baseball, gap

pytestmark = pytest.mark.usefixtures("strict")


def larger(B, *counts):
    """Padded to a second shape, for the graphs that do not fit into the usual one."""
    B = np.asarray(B, float)
    return np.pad(B, ((0, 15 - len(B)), (0, 42 - B.shape[1]))), *(pad(x, 42) for x in counts)


def test_citations():
    result = btjax.fit(*CITATIONS)
    assert result.status == Status.converged
    assert_allclose(result.rewards[1:4] - result.rewards[0], [-2.9491, -0.4796, 0.2690], atol=5e-5)
    assert_allclose(result.deviance, 4.293, atol=5e-4)


def test_baseball():
    milwaukee, boston, baltimore = 0, 4, 6
    result = btjax.fit(*larger(*baseball()))
    assert_allclose(gap(result, boston, baltimore), [1.1077, 0.3339], atol=5e-5)
    assert_allclose(gap(result, milwaukee, baltimore), [1.5814, 0.3433], atol=5e-5)
    assert_allclose(result.deviance, 44.053, atol=5e-4)


def test_a_pair_is_not_moved_by_an_unrelated_one():
    alone = btjax.fit(*padded([(0, 1)], [7], [3]))
    assert_allclose(gap(alone, 0, 1), [0.8473, 0.6901], atol=5e-5)
    for losses, status in ((2, Status.converged), (0, Status.no_finite_mle)):
        both = btjax.fit(*padded([(0, 1), (2, 3)], [7, 50], [3, losses]))
        assert_allclose(gap(both, 0, 1), gap(alone, 0, 1), rtol=1e-10)
        assert_array_equal(both.component[:4], [0, 0, 2, 2])
        assert both.status == status


def test_a_soft_label():
    assert_allclose(gap(btjax.fit(*padded([(0, 1)], [0.7], [0.3])), 0, 1)[0], 0.8473, atol=5e-5)


def test_an_unbeaten_response():
    votes = padded([(0, 1), (0, 2), (1, 2)], [1, 1, 1], [0, 0, 1])
    result = btjax.fit(*votes)
    assert result.status == Status.no_finite_mle
    assert result.rewards.argmax() == 0
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(result))
    assert np.isposinf(result.standard_errors).all()
    ridged = btjax.fit(*votes, ridge=0.01)
    assert ridged.status == Status.converged
    assert_allclose(ridged.rewards, result.rewards, atol=1e-9)
    assert np.isfinite(ridged.standard_errors[:3]).all()


def test_a_chain_of_fifteen():
    B = btjax.incidence([(i, i + 1) for i in range(14)], 15)
    result = jax.device_get(btjax.fit(*larger(B, np.ones(14), np.zeros(14))))
    assert result.status == Status.no_finite_mle
    assert_allclose(result.rewards, -result.rewards[::-1], atol=1e-9)
    assert np.all(np.diff(result.rewards) < 0)


def test_a_response_that_was_never_compared():
    result = btjax.fit(*padded([(0, 1), (1, 2)], [7, 0], [3, 0]))
    assert result.status == Status.converged
    assert_array_equal(result.observed[:3], [True, True, False])
    assert_array_equal(np.isfinite(result.standard_errors[:3]), [True, True, False])


def test_a_clone_has_the_same_standard_error():
    errors = btjax.fit(*padded([(0, 1), (0, 2), (1, 2)], [8, 8, 5], [2, 2, 5])).standard_errors
    assert_allclose(errors[1], errors[2])


def test_agrees_with_statsmodels_and_choix():
    edges, (wins,), (losses,), _ = draw(np.random.default_rng(1), ring(8, (0, 3), (2, 6)), 30, 1)
    glm = sm.GLM(np.c_[wins, losses], dense(edges).T[:, 1:], family=sm.families.Binomial()).fit(
        tol=1e-13
    )
    result = btjax.fit(*padded(edges, wins, losses))
    assert_allclose([gap(result, i, 0) for i in range(1, 8)], np.c_[glm.params, glm.bse], rtol=1e-6)
    assert_allclose(result.deviance, glm.deviance)
    assert_allclose(
        btjax.cyclic_energy(matrix(edges), result.logits, result.weights), glm.pearson_chi2
    )

    beats = np.zeros((8, 8))
    beats[*edges.T], beats[*edges.T[::-1]] = wins, losses
    assert_allclose(
        result.rewards, choix.ilsr_pairwise_dense(beats, tol=1e-12, max_iter=1000), atol=1e-8
    )


@given(cases())
def test_ford_and_the_score_equations(case):
    wins, losses = case.rng.poisson(1.2, (2, M)) * case.observed * 1.0
    result = jax.device_get(btjax.fit(case.B, wins, losses))
    beats = nx.DiGraph(
        [*map(tuple, case.edges[wins > 0]), *map(tuple, case.edges[losses > 0, ::-1])]
    )
    finite = np.zeros(N, bool)
    for part in map(list, nx.weakly_connected_components(beats)):
        finite[part] = nx.is_strongly_connected(beats.subgraph(part))
        assert_allclose(result.rewards[part].sum(), 0, atol=1e-9)
    assert_array_equal(result.finite_mle, finite)
    assert result.status == (
        Status.converged if finite.sum() == len(beats) else Status.no_finite_mle
    )
    score = case.B @ (wins - (wins + losses) * expit(case.B.T @ result.rewards))
    assert_allclose(score, np.where(finite, 0, 0.01 * result.rewards), atol=1e-8)


@given(cases())
def test_orientation_relabelling_and_padding_change_nothing(case):
    wins, losses = case.rng.poisson(2, (2, M)) * 1.0
    flip, names = case.rng.random(M) < 0.5, case.rng.permutation(N)
    B = np.pad(np.where(flip, -case.B, case.B)[names], ((0, 7), (0, 14)))
    votes = (np.append(x, [np.nan] * 14) for x in np.where(flip, [losses, wins], [wins, losses]))
    old, new = jax.device_get((btjax.fit(case.B, wins, losses), btjax.fit(B, *votes)))
    assert_allclose(new.rewards[:N], old.rewards[names], atol=1e-9)
    assert (new.status, new.steps) == (old.status, old.steps)
    assert_allclose(new.deviance, old.deviance, atol=1e-9)


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-3), slow("f8", 1e-8)])
def test_converges_on_extreme_counts(dtype, tolerance):
    rng = np.random.default_rng(0)
    edges = ring(8, (0, 4))
    rewards, votes = rng.normal(scale=4, size=(200, 8)), 10 ** rng.uniform(0, 6, (200, M))
    logits = rewards @ matrix(edges)
    wins, losses = (np.asarray(votes * expit(x), dtype) for x in (logits, -logits))
    result = btjax.map_prompts(btjax.fit, (None, 0, 0))(matrix(edges), wins, losses)
    assert result.rewards.dtype == result.standard_errors.dtype == dtype
    assert_array_equal(result.status, Status.converged)
    assert_allclose(result.rewards, rewards - rewards.mean(axis=1, keepdims=True), atol=tolerance)


@pytest.mark.parametrize("scale", [1e-60, 1e-20, 1e20, 1e60])
def test_counts_beyond_the_range_of_float32(scale):
    B, wins, losses = padded([*TRIANGLE, (2, 3)], [5, 2, 3, 1e6], [1, 1, 2, 4])
    result = btjax.fit(B, scale * wins, scale * losses)
    assert result.status == Status.converged
    assert_allclose(result.rewards, btjax.fit(B, wins, losses).rewards, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", [optax.adam(0.1), optax.lbfgs()], ids=["adam", "lbfgs"])
def test_other_optimisers(optimizer):
    B, wins, losses = CITATIONS
    batch = np.stack([wins, losses + 1]), np.stack([losses, wins])
    with jax.numpy_dtype_promotion("standard"):  # optax's own optimisers need it.
        result = jax.vmap(lambda w, x: btjax.fit(B, w, x, optimizer=optimizer))(*batch)
    assert_array_equal(result.status, Status.converged)
    for row in range(2):
        newton = btjax.fit(B, batch[0][row], batch[1][row])
        assert_allclose(result.rewards[row], newton.rewards, atol=1e-8)
        assert result.steps[row] > newton.steps


def test_a_stalled_optimiser_is_no_success():
    result = btjax.fit(*CITATIONS, optimizer=optax.sgd(1e-12), max_steps=5)
    assert (result.status, result.steps) == (Status.max_steps, 5)


def test_one_bad_prompt_does_not_spoil_a_batch():
    B = np.stack([matrix(TRIANGLE)] * 4 + [matrix([(2, 5)]), 3 * matrix(TRIANGLE)])
    wins = np.stack([pad([x, 2, 3]) for x in (1, -1, np.nan, np.inf, 1, 1)])
    result = jax.vmap(btjax.fit)(B, wins, np.ones_like(wins))
    assert_array_equal(result.status == Status.invalid_input, [0, 1, 1, 1, 0, 1])
    assert np.isnan(result.rewards[1:4]).all()
    assert not result.steps[1:4].any()
    for row in (0, 4):
        alone = btjax.fit(B[row], wins[row], np.ones(M))
        chex.assert_trees_all_close(
            jax.tree.map(lambda x, row=row: x[row], result), alone, atol=1e-12
        )
    assert btjax.fit(*CITATIONS, ridge=-1.0).status == Status.invalid_input


@pytest.mark.parametrize("mode", [slow(jax.jacfwd), jax.jacrev])
def test_implicit_derivatives(mode):
    B, wins, losses = padded([*TRIANGLE, (2, 3), (4, 5)], [5, 2, 3, 1, 2], [1, 0, 2, 4, 0])

    def outputs(wins, losses, ridge):
        result = btjax.fit(B, wins, losses, ridge=ridge)
        return jnp.append(result.rewards, result.deviance)

    ridges = np.array([0.0, 0.3])
    jacobians = jax.jit(jax.vmap(mode(outputs, (0, 1, 2)), (None, None, 0)))(wins, losses, ridges)
    for ridge, *by in zip(ridges.tolist(), *jax.device_get(jacobians), strict=True):
        steps = 1e-5 * wins * np.sin(np.arange(M)), -1e-5 * losses, 1e-5 * ridge
        up, down = (
            outputs(wins + s * steps[0], losses + s * steps[1], ridge + s * steps[2])
            for s in (1, -1)
        )
        assert_allclose(sum(map(np.dot, by, steps)), (up - down) / 2, atol=1e-10)


@pytest.mark.slow
def test_second_derivatives():
    B = btjax.incidence([(0, 1)], 2)
    curvature = jax.hessian(lambda wins: 2 * btjax.fit(B, wins, jnp.array([3.0])).rewards[0])
    assert_allclose(jax.jit(curvature)(np.array([7.0])), [[-1 / 49]])  # The gap is log(wins / 3).
