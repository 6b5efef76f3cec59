"""A batch that shares its graph takes other paths than one prompt, to the same results."""

import chex
import jax
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import btjax
from benchmarks.synthetic import complete, dense, ring
from tests.cases import M, N, cases

pytestmark = pytest.mark.usefixtures("strict")


def everything(B, logits, weights):
    functions = btjax.potential, btjax.cyclic_energy, btjax.sensitivity, btjax.decompose
    return [fn(B, logits, weights) for fn in functions]


shared = jax.jit(jax.vmap(everything, (None, 0, None)))
own = jax.jit(jax.vmap(everything))


@given(cases())
def test_bad_logits_spoil_only_their_own_prompt(case):
    logits = case.rng.normal(size=(4, M))
    clean = jax.device_get(shared(case.B, logits, case.weights))
    assert_allclose(clean[0][0], case.least_squares(logits[0])[0], atol=1e-9)
    logits[1, ~case.observed], logits[2, 0], logits[3, -1] = np.nan, np.nan, np.inf
    found = jax.device_get(shared(case.B, logits, case.weights))
    each = own(np.stack([case.B] * 4), logits, np.stack([case.weights] * 4))
    for x, before, alone in zip(*map(jax.tree.leaves, (found, clean, each)), strict=True):
        assert_allclose(x, alone, atol=1e-8)
        spoilt = np.array([False, False, case.observed[0], case.observed[-1]])
        assert np.isnan(x[spoilt]).all()
        assert_array_equal(x[~spoilt], before[~spoilt])


@pytest.mark.parametrize("orders", [0, 1, 2, 3, 7])
@pytest.mark.parametrize("edges", [complete(12), ring(66)], ids=["complete", "ring"])
def test_float32_keeps_its_digits_under_uneven_weights(edges, orders):
    rng, B = np.random.default_rng(orders), dense(np.asarray(edges))
    logits = np.float32(rng.normal(size=(5, 66)))
    weights = np.float32(10 ** rng.uniform(0, orders, 66))
    root = np.sqrt(np.float64(weights))
    exact = np.linalg.lstsq((B * root).T, (logits * root).T)[0].T
    found = jax.vmap(btjax.potential, (None, 0, None))(B, logits, weights)
    assert found.dtype == np.float32
    assert_allclose(found, exact, atol=1e-4)


@given(cases())
def test_derivatives_in_a_shared_weight_and_in_each_logit(case):
    logits = np.where(case.observed, case.rng.normal(size=(3, M)), np.nan)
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
    rewards, logits = case.rng.choice(values, (6, N)), case.rng.choice(values, (6, M))
    Z = np.asarray(btjax.cycle_basis(case.B, size=M))
    found = jax.vmap(btjax.edge_logits, (None, 0))(case.B, rewards)
    assert_allclose(found, sums(rewards, case.B), atol=1e-12)
    assert_allclose(jax.vmap(btjax.obstruction, (None, 0))(Z, logits), sums(logits, Z), atol=1e-12)
