import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import btjax
from benchmarks.designs.synthetic import complete, ring
from tests.cases import M, N, cases, matrix, pad

pytestmark = pytest.mark.usefixtures("strict")


@given(cases())
def test_orientation_and_relabelling_change_nothing(case):
    flip, names, order = (
        case.rng.choice([-1, 1], M),
        case.rng.permutation(N),
        case.rng.permutation(M),
    )
    before = case.B, case.logits, case.weights
    after = (case.B * flip)[names][:, order], (case.logits * flip)[order], case.weights[order]
    old, new = btjax.decompose(*before), btjax.decompose(*after)
    assert_allclose(new.potential, np.asarray(old.potential)[names], atol=1e-9)
    for part in ("gradient", "curl", "harmonic"):
        assert_allclose(
            getattr(new, part), (np.asarray(getattr(old, part)) * flip)[order], atol=1e-9
        )
    removal = np.asarray(btjax.sensitivity(*before).removal)
    assert_allclose(btjax.sensitivity(*after).removal, removal[order], atol=1e-9)
    old, new = btjax.certify(*before), btjax.certify(*after)
    assert new.verdict == old.verdict
    assert_array_equal(new.covered, np.asarray(old.covered)[order])


@pytest.mark.slow
@given(cases())
def test_padding_changes_nothing(case):
    small = case.B, case.logits, case.weights
    junk = np.full(5, np.nan)
    large = np.pad(case.B, ((0, 3), (0, 5))), *(np.append(x, junk) for x in small[1:])
    for fn in (btjax.decompose, btjax.certify):
        old = fn(*small)
        new = jax.tree.map(lambda a, b: np.asarray(b)[tuple(map(slice, a.shape))], old, fn(*large))
        chex.assert_trees_all_close(old, new, atol=1e-9)


@pytest.mark.slow
def test_gradients_of_a_ragged_batch_agree_with_differences():
    def everything(B, logits, weights):
        parts, certificate = btjax.decompose(B, logits, weights), btjax.certify(B, logits, weights)
        values = (
            parts.potential,
            parts.curl,
            parts.harmonic,
            btjax.sensitivity(B, logits, weights).removal,
        )
        return sum(jnp.sum(jnp.sin(x)) for x in values) + certificate.circulation

    rng = np.random.default_rng(0)
    B = np.stack([matrix(e) for e in (ring(7, (0, 2)), complete(4), [(0, 1), (2, 3)], [])])
    real = B.any(axis=1)
    logits = np.where(real, rng.normal(size=real.shape), np.nan)
    logits[1] = pad(np.zeros(6))  # No residual at all, where the gradient of a norm would be NaN.
    weights = rng.lognormal(size=real.shape) * real
    run = jax.jit(jax.vmap(jax.value_and_grad(everything, (1, 2))))
    _, (by_logit, by_weight) = jax.device_get(run(B, logits, weights))
    assert np.isfinite(by_logit).all()
    assert not by_weight[~real].any()
    step = 1e-6 * rng.normal(size=real.shape) * real
    step[1] = 0
    change = run(B, logits + step, weights + step)[0] - run(B, logits - step, weights - step)[0]
    assert_allclose(
        change / 2, np.sum((by_logit + by_weight) * step, axis=1), rtol=1e-5, atol=1e-13
    )


@pytest.mark.slow
@given(cases())
def test_float32_stays_float32(case):
    for fn in (btjax.decompose, btjax.sensitivity):
        single = fn(case.B, np.float32(case.logits), np.float32(case.weights))
        chex.assert_type(jax.tree.leaves(single), jnp.float32)
        double = fn(case.B, case.logits, case.weights)
        chex.assert_trees_all_close(
            jax.device_get(single), jax.device_get(double), rtol=2e-3, atol=2e-3
        )
