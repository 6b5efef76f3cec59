import itertools

import choix
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

import btjax
from tests.cases import slow
from tests.examples import by_every_order


@jax.enable_x64()
def test_losses_agree_with_optax():
    logits, labels = np.array([-200.0, -1, 0, 3, 200]), np.array([0.3, 0, 1, 0.5, 1])
    expected = optax.sigmoid_binary_cross_entropy(logits, labels)
    assert_allclose(btjax.bradley_terry_loss(logits, labels), expected, rtol=1e-6)
    assert_allclose(
        btjax.bradley_terry_loss(logits, 4 * labels, 4 - 4 * labels), 4 * expected, rtol=1e-6
    )
    assert_allclose(
        btjax.dpo_loss(logits - 7, -3.0, -5.0, -1.0, beta=1.0, label=labels), expected, rtol=1e-6
    )
    assert_allclose(jax.grad(btjax.dpo_loss, (0, 1, 2, 3))(0.0, 0.0, 0.0, 0.0), [-0.05, 0.05, 0, 0])
    assert jax.value_and_grad(btjax.bradley_terry_loss)(jnp.nan, 0.0, 0.0) == (0, 0)


@jax.jit
@jax.vmap
@jax.value_and_grad
def listwise(rewards, ranks, mask, top):
    return btjax.plackett_luce_loss(rewards, ranks, mask=mask, top=top)


@pytest.mark.usefixtures("strict")
@given(st.integers(0, 2**32), st.sampled_from([1.0, 300.0]))
def test_the_listwise_loss_and_its_gradient_stage_by_stage(seed, scale):
    """Lists in any order, with ties, a top, and NaN on padding, which may be all of a list."""
    rng, shape = np.random.default_rng(seed), (4, 6)
    mask, top = rng.random(shape) < rng.random((4, 1)), rng.integers(1, 7, 4)
    rewards = np.where(mask, rng.normal(0, scale, shape), np.nan)
    ranks = np.where(mask, rng.integers(0, 5, shape), np.nan)
    for i, (loss, slope) in enumerate(zip(*listwise(rewards, ranks, mask, top), strict=True)):
        order = np.argsort(ranks[i])[: mask[i].sum()]
        low, mid, high = (
            np.array(
                [
                    -by_every_order(r, order, ranks[i, order], top[i])
                    for r in rewards[i] + h * np.eye(6)
                ]
            )
            for h in (-1e-4, 0, 1e-4)
        )
        assert_allclose(loss, mid[0], atol=1e-9)
        assert_allclose(slope, (high - low) / 2e-4, atol=1e-6)


@pytest.mark.usefixtures("strict")
def test_the_listwise_loss_is_a_law_and_agrees_with_choix():
    rewards, orders = np.array([0.3, -1.2, 2.0, 0.0]), np.array([*itertools.permutations(range(4))])
    losses = np.asarray(jax.jit(btjax.plackett_luce_loss)(rewards[orders]))
    assert_allclose(np.exp(-losses).sum(), 1)
    assert_allclose(-losses, [choix.log_likelihood_rankings([list(x)], rewards) for x in orders])
    choices = optax.softmax_cross_entropy_with_integer_labels(rewards[orders], np.zeros(24, int))
    assert_allclose(jax.jit(btjax.plackett_luce_loss)(rewards[orders], top=1), choices)


@pytest.mark.usefixtures("strict")
def test_ballots_of_one_form_have_a_law():
    rewards = np.array([0.3, -1.2, 2.0, 0.0, 9.0, -4.0])
    ranks = np.unique([*itertools.permutations([1, 1, 3, 3, 3, 6])], axis=0)
    ranks = np.vstack([np.ones(6, int), ranks])
    loss = jax.jit(btjax.plackett_luce_loss)
    all_tied, *losses = loss(np.tile(rewards, (len(ranks), 1)), ranks).tolist()
    assert_allclose(np.exp(np.negative(losses)).sum(), 1, rtol=1e-9)
    assert all_tied == 0


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize(("dtype", "error"), [slow(np.float32, 1e-4), (np.float64, 1e-9)])
@pytest.mark.parametrize("size", [slow(2), 700])
def test_a_tie_of_equals_has_a_closed_form(size, dtype, error):
    """Above one response of strength `s`, it has the probability `Π j / (j + s)`."""
    gaps, j = np.array([-300, -30, -5, 0, 2, 6, 25.0]), np.arange(1, size + 1)
    last, logs = np.arange(size + 1) == size, np.log(j) + gaps[:, None]

    def loss(gap):
        return btjax.plackett_luce_loss(jnp.where(last, 0, gap), 1 * last)

    found, slope = jax.jit(jax.vmap(jax.value_and_grad(loss)))(dtype(gaps))
    assert found.dtype == dtype
    assert_allclose(found, np.logaddexp(0, -logs).sum(axis=1), rtol=error, atol=error)
    assert_allclose(slope, -expit(-logs).sum(axis=1), rtol=error)


@pytest.mark.slow
@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-4), (np.float64, 1e-7)])
def test_the_hessian_of_ties_in_both_modes(dtype, error):
    ranks = np.array([1, 1, 3, 3, 3, 6])
    rewards = np.random.default_rng(0).normal(size=(4, 6)) * np.array([[0], [1], [8], [200]])

    def written_out(r):
        def tie(members, rest):
            orders = r[np.array([*itertools.permutations(members)])]
            left = jnp.logaddexp(jax.lax.cumlogsumexp(orders, 1), jax.nn.logsumexp(r[rest:]))
            return jax.nn.logsumexp(jnp.sum(orders - left, axis=1))

        return -tie([0, 1], 2) - tie([2, 3, 4], 5)

    expected = jax.jit(jax.vmap(jax.hessian(written_out)))(rewards)
    for mode in jax.jacfwd, jax.jacrev:
        found = jax.jit(jax.vmap(mode(mode(lambda r: btjax.plackett_luce_loss(r, ranks)))))
        assert_allclose(found(dtype(rewards)), expected, atol=error)


@jax.jit
def as_list_and_as_pair(gaps, ranks, label):
    def of_list(gap):
        return btjax.plackett_luce_loss(jnp.stack([gap + 3, 3]), ranks)

    def of_pair(gap):
        return btjax.bradley_terry_loss(gap, label)

    return [jax.vmap(jax.value_and_grad(loss))(gaps) for loss in (of_list, of_pair)]


@pytest.mark.parametrize(("ranks", "label"), [([1, 2], 1.0), ([2, 1], 0.0), ([1, 1], 0.5)])
def test_a_list_of_two_is_a_pair(ranks, label):
    found, expected = as_list_and_as_pair(np.float32([-200, -1, 0, 3, 20, 200]), ranks, label)
    assert_allclose(found[0], expected[0], rtol=1e-5, atol=1e-30)
    assert_allclose(found[1], expected[1], atol=1e-6)


@pytest.mark.usefixtures("strict")
def test_training_on_rankings_reaches_their_fit():
    orders = np.argsort(np.random.default_rng(0).gumbel(size=(30, 4)) + np.arange(4.0))
    slope = jax.jit(jax.grad(lambda r: btjax.plackett_luce_loss(r[orders]).mean()))
    rewards = jnp.zeros(4)
    for _ in range(400):
        rewards -= slope(rewards)
    assert_allclose(rewards, btjax.fit_rankings(orders, 4).rewards, atol=1e-6)
