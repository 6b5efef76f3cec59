import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

import btjax
from benchmarks.designs.synthetic import complete
from tests.cases import TRIANGLE, matrix

KEY = jax.random.key(0)


@pytest.mark.slow
def test_training_any_module_on_ragged_prompts_reaches_the_mle():
    class Table(eqx.Module):
        rewards: jax.Array

        def __call__(self, x):
            return (self.rewards @ x)[None]

    B = np.array([matrix([(0, 1)], 3, 3), matrix(TRIANGLE, 3, 3)])
    features = np.array([np.eye(3), np.eye(3)])
    features[0, 2] = np.nan
    wins, losses = np.array([[4.0, 0, 0], [3, 6, 2]]), np.array([[1.0, 0, 0], [2, 4, 5]])
    exact = btjax.fit(B[1], wins.sum(axis=0), losses.sum(axis=0)).rewards
    least = -btjax.log_likelihood(B[1], exact, wins.sum(axis=0), losses.sum(axis=0)) / 27
    for optimizer, batch_size, tolerance in (
        (optax.lbfgs(), 2, 1e-3),
        (optax.sgd(optax.cosine_decay_schedule(0.1, 2000)), 1, 0.05),
    ):
        data = B, features, wins, losses
        steps = 10 if batch_size == 2 else 2000
        model, history = btjax.train(
            KEY, Table(jnp.zeros(3)), optimizer, *data, steps=steps, batch_size=batch_size
        )
        assert_allclose(model.rewards, exact, atol=tolerance)
        assert_allclose(
            history[-500:].mean() if batch_size == 1 else history[-1], least, atol=tolerance
        )


@pytest.mark.slow
def test_a_scalar_head_has_no_obstruction_and_a_judge_can_be_trained_out_of_one():
    B, x = matrix(complete(5)), jax.random.normal(KEY, (8, 3)).at[5:].set(jnp.nan)
    Z = btjax.cycle_basis(B)

    def energy(head, x):
        return btjax.cyclic_energy(
            B, btjax.judge_logits(lambda a, b: head(a) - head(b) + 0.3, B, x)
        )

    head = btjax.ScalarHead(3, depth=1, key=KEY)
    assert_allclose(btjax.obstruction(Z, btjax.pair_logits(head, B, x)), 0, atol=1e-6)
    slopes = eqx.filter_jit(eqx.filter_grad(lambda both: energy(*both)))((head, x))
    assert max(np.abs(leaf).max() for leaf in jax.tree.leaves(slopes)) < 1e-5
    assert (
        btjax.cyclic_energy(B, btjax.pair_logits(btjax.CyclicHead(3, planes=2, key=KEY), B, x))
        > 0.01
    )

    def field(W, x):
        return btjax.judge_logits(lambda a, b: a @ W @ b, B, x)

    W = jax.random.normal(KEY, (3, 3))
    Ω = jax.jit(jax.jacobian(lambda W: btjax.obstruction(Z, field(W, x))))(W)
    outer = np.einsum("ea,eb->eab", *(np.asarray(x)[end] for end in complete(5).T))
    assert_allclose(
        Ω, np.einsum("ec,eab->cab", Z[:10], outer - outer.swapaxes(1, 2)) / 2, atol=1e-5
    )
    penalty = jax.jit(jax.value_and_grad(lambda W: btjax.cyclic_energy(B, field(W, x))))
    before = penalty(W)[0]
    for _ in range(300):
        W -= 0.03 * penalty(W)[1]
    assert penalty(W)[0] < 0.01 * before


def test_a_model_of_pairs_learns_a_cycle_on_ragged_prompts():
    class Judge(eqx.Module):
        W: jax.Array

        def __call__(self, first, second):
            return first @ self.W @ second + 5  # Its liking for the first position cancels.

    cycle = matrix([(0, 1), (1, 2), (2, 0)], 4, 4)
    features = np.array([np.eye(4, 3), np.full((4, 3), np.nan)])
    features[0, 3] = np.nan
    wins, losses = np.array([[[9.0, 8, 7, 0], [0] * 4], [[1.0, 2, 3, 0], [0] * 4]])
    data = optax.adam(0.05), cycle, features, wins, losses
    judge, history = btjax.train(KEY, Judge(jnp.zeros((3, 3))), *data, steps=400, pairwise=True)
    W, H = np.asarray(judge.W), np.array([0.9, 0.8, 0.7])
    assert_allclose((W - W.T)[[0, 1, 2], [1, 2, 0]] / 2, np.log(H / (1 - H)), atol=1e-3)
    assert_allclose(history[-1], -np.mean(H * np.log(H) + (1 - H) * np.log(1 - H)), atol=1e-4)
