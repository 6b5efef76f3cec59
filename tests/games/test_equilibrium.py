import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import softmax, xlogy

import btjax
from benchmarks.games import linear_programme
from tests.cases import slow

pytestmark = pytest.mark.usefixtures("strict")
RPS = np.array([[0.5, 0, 1], [1, 0.5, 0], [0, 1, 0.5]])


def padded(P, n=8):
    return np.pad(P, (0, n - len(P)), constant_values=np.nan)


def test_a_three_cycle():
    P = np.full((3, 3), np.nan)
    P[[0, 1, 2], [1, 2, 0]] = 0.6, 0.9, 0.75
    policy = btjax.maximal_lottery(padded(P)).policy
    assert_allclose(policy, np.pad([0.4, 0.25, 0.1], (0, 5)) / 0.75, atol=1e-6)


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-3), ("f8", 1e-6)])
def test_a_clone_shares_its_weight(dtype, tolerance):
    found = btjax.maximal_lottery(padded(RPS[np.ix_([0, 1, 2, 2], [0, 1, 2, 2])]).astype(dtype))
    assert found.policy.dtype == dtype
    assert_allclose(found.policy[:4], [1 / 3, 1 / 3, 1 / 6, 1 / 6], atol=tolerance)


@given(st.integers(0, 10**6))
def test_among_many_lotteries_it_has_most_entropy(seed):
    upper = np.triu(np.random.default_rng(seed).choice([-0.5, 0, 0, 0.5], (8, 8)), 1)
    M = upper - upper.T
    constraints = (
        dict(type="ineq", fun=lambda x: -M @ x),
        dict(type="eq", fun=lambda x: x.sum() - 1),
    )
    start = linear_programme(0.5 + M)
    best = minimize(
        lambda x: xlogy(x, x).sum(), start, bounds=[(0, 1)] * 8, constraints=constraints, tol=1e-12
    )
    policy = np.asarray(btjax.maximal_lottery(0.5 + M).policy)
    assert np.max(M @ policy) < 1e-6
    assert xlogy(policy, policy).sum() <= best.fun + 1e-4


@pytest.mark.parametrize("dtype", [slow("f4"), "f8"])
def test_random_games_agree_with_linear_programming(dtype):
    rng = np.random.default_rng(0)
    games = [rng.random((n, n)) for n in range(2, 51)]
    found = btjax.map_prompts(btjax.maximal_lottery)(
        np.array([padded(P, 50) for P in games], dtype)
    )
    found = jax.device_get(found)
    for P, policy, gap in zip(games, np.float64(found.policy), found.gap, strict=True):
        exploitability = np.max((P - P.T) / 2 @ policy[: len(P)])
        assert exploitability < 1e-4
        assert_allclose([gap / 2, policy[: len(P)].sum()], [exploitability, 1], atol=1e-6)
        assert_allclose(policy[: len(P)], linear_programme(P), atol=1e-3 if dtype == "f8" else 0.05)


def test_the_nash_policy_is_its_own_soft_reply_and_has_a_derivative():
    rng = np.random.default_rng(0)
    P, reference = rng.random((8, 8)), np.append(rng.dirichlet(np.ones(7)), 0)
    for temperature in (0.01, 0.3, 100.0):
        found = btjax.nash_policy(P, temperature, reference)
        reply = softmax(np.log(reference[:7]) + ((P - P.T) / 2 @ found.policy)[:7] / temperature)
        assert_allclose(found.policy, np.append(reply, 0), atol=1e-8)
        assert found.gap < 1e-9

    def first(x):
        return btjax.nash_policy(x[0], x[1], reference).policy[0]

    step = 1e-5 * rng.normal(size=(8, 8))
    slopes = jax.grad(first)((P, 0.1))
    difference = first((P + step, 0.1 + 1e-5)) - first((P - step, 0.1 - 1e-5))
    assert_allclose(np.sum(slopes[0] * step) + 1e-5 * slopes[1], difference / 2, rtol=1e-4)


def test_unobserved_pairs_and_bad_input():
    P = padded(np.array([[9, 0.8, np.nan], [np.nan, 9, 0.6], [np.nan, 0.2, 9]]))
    assert_allclose(btjax.borda_scores(P)[:4], [0.65, 0.45, 0.4, np.nan])
    assert_allclose(btjax.exploitability(P, np.eye(8)[2]), 0.2)
    assert np.isnan([btjax.exploitability(P, x) for x in (np.eye(8)[5], np.zeros(8))]).all()
    lotteries = jax.vmap(btjax.maximal_lottery)(jnp.array([P, P + 1]))
    assert_allclose(lotteries.policy[0, :3], [0.5, 0, 0.5], atol=1e-6)
    assert_allclose(lotteries.coverage[0], 2 / 3)
    assert np.isnan(lotteries.policy[1]).all()
    assert np.isnan(btjax.nash_policy(P, 0.0, np.ones(8)).gap)
