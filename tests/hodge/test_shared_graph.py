"""A batch that shares its graph takes other paths than one prompt, to the same results."""

import chex
import jax
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import btjax
from benchmarks.designs.synthetic import complete, dense, ring
from tests.cases import M, N, cases

pytestmark = pytest.mark.usefixtures("strict")
BATCH = 16  # A smaller one takes the paths of one prompt.


def everything(B, logits, weights):
    functions = btjax.potential, btjax.cyclic_energy, btjax.sensitivity, btjax.decompose
    return [fn(B, logits, weights) for fn in functions]


shared = jax.jit(jax.vmap(everything, (None, 0, None)))
own = jax.jit(jax.vmap(everything))


@pytest.mark.slow
@given(cases())
def test_bad_logits_spoil_only_their_own_prompt(case):
    logits = case.rng.normal(size=(BATCH, M))
    clean = jax.device_get(shared(case.B, logits, case.weights))
    assert_allclose(clean[0][0], case.least_squares(logits[0])[0], atol=1e-9)
    logits[1, ~case.observed], logits[2, 0], logits[3, -1] = np.nan, np.nan, np.inf
    found = jax.device_get(shared(case.B, logits, case.weights))
    each = own(np.stack([case.B] * BATCH), logits, np.stack([case.weights] * BATCH))
    spoilt = np.zeros(BATCH, bool)
    spoilt[2:4] = case.observed[[0, -1]]
    for x, before, alone in zip(*map(jax.tree.leaves, (found, clean, each)), strict=True):
        assert_allclose(x, alone, atol=1e-8)
        assert np.isnan(x[spoilt]).all()
        assert_array_equal(x[~spoilt], before[~spoilt])


@pytest.mark.slow
@pytest.mark.parametrize("orders", [0, 1, 2, 3, 7])
@pytest.mark.parametrize("edges", [complete(12), ring(66)], ids=["complete", "ring"])
def test_float32_keeps_its_digits_under_uneven_weights(edges, orders):
    rng, B = np.random.default_rng(orders), dense(np.asarray(edges))
    logits = np.float32(rng.normal(size=(BATCH, 66)))
    weights = np.float32(10 ** rng.uniform(0, orders, 66))
    root = np.sqrt(np.float64(weights))
    exact = np.linalg.lstsq((B * root).T, (logits * root).T)[0].T
    found = jax.vmap(btjax.potential, (None, 0, None))(B, logits, weights)
    assert found.dtype == np.float32
    assert_allclose(found, exact, atol=1e-4)


@pytest.mark.slow
@given(cases())
def test_derivatives_in_a_shared_weight_and_in_each_logit(case):
    logits = np.where(case.observed, case.rng.normal(size=(BATCH, M)), np.nan)
    found = slopes(case.B, logits, case.weights, True)
    chex.assert_trees_all_close(found, slopes(case.B, logits, case.weights, False), atol=1e-8)


@jax.jit(static_argnums=3)
def slopes(B, logits, weights, together):
    def total(logits, weights):
        def one(x):
            return jax.numpy.sin(btjax.potential(B, x, weights)).sum()

        return (jax.vmap(one)(logits) if together else jax.lax.map(one, logits)).sum()

    return jax.grad(total, (0, 1))(logits, weights)


@given(cases())
def test_a_bad_value_reaches_only_the_sums_that_use_it(case):
    def sums(x, matrix):
        with np.errstate(invalid="ignore"):
            return np.where(matrix != 0, x[:, :, None] * matrix, 0).sum(axis=1)

    values = [np.nan, np.inf, -np.inf, *case.rng.normal(size=12)]
    rewards, logits = case.rng.choice(values, (BATCH, N)), case.rng.choice(values, (BATCH, M))
    Z = np.asarray(btjax.cycle_basis(case.B, size=M))
    found = jax.vmap(btjax.edge_logits, (None, 0))(case.B, rewards)
    assert_allclose(found, sums(rewards, case.B), atol=1e-12)
    assert_allclose(jax.vmap(btjax.obstruction, (None, 0))(Z, logits), sums(logits, Z), atol=1e-12)


@given(cases())
def test_slopes_on_padding_need_not_be_finite(case):
    idle, padding = ~case.B.any(axis=1), ~case.B.any(axis=0)
    rewards, logits = case.rng.normal(size=(BATCH, N)), case.rng.normal(size=(BATCH, M))
    wild = np.where(idle, np.nan, rewards), np.where(padding, np.inf, logits)
    forward, backward, moved = linear_maps(case.B, case.weights, rewards, logits, *wild)
    assert_allclose(forward, rewards @ case.B, atol=1e-12)
    assert_allclose(backward, logits @ case.B.T, atol=1e-12)
    assert_allclose(moved[0], case.least_squares(logits[0])[0], atol=1e-9)


@jax.jit
def linear_maps(B, weights, rewards, logits, by_rewards, by_logits):
    gaps = jax.vmap(lambda x: btjax.edge_logits(B, x))
    return (
        jax.jvp(gaps, (rewards,), (by_rewards,))[1],
        jax.vjp(gaps, rewards)[1](by_logits)[0],
        jax.jvp(jax.vmap(lambda x: btjax.potential(B, x, weights)), (logits,), (by_logits,))[1],
    )


@pytest.mark.slow
def test_no_matrix_is_made_where_it_would_not_repay():
    B, logits = btjax.incidence(ring(200), 200, sparse=True), np.ones((32, 2, 200))

    def memory(fn, *args):
        return jax.jit(fn).lower(*args).compile().memory_analysis().temp_size_in_bytes

    def solved(logits, weights):
        return jax.vmap(lambda x, w: btjax.potential(B, x, w))(logits, weights)

    def in_pairs(logits, weights):
        return jax.vmap(jax.vmap(lambda x, w: btjax.potential(B, x, w), (0, None)))(logits, weights)

    one = logits[:, 0]
    usual = memory(solved, one, one)
    assert memory(in_pairs, logits, one) < 2 * usual
    assert memory(jax.grad(lambda w, x: (solved(x, w) ** 2).sum()), one, one) < 3 * usual
