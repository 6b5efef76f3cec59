import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import entropy

import btjax
from benchmarks.designs.synthetic import complete, dense, draw, newton
from tests.cases import TRIANGLE, matrix, padded

KEY = jax.random.key(0)


@pytest.mark.usefixtures("strict")
def test_the_exact_split_is_a_sum_of_divergences():
    edges = complete(5)
    H = expit(draw(np.random.default_rng(0), edges, 1, 1, 0.8).logits)
    best, model = expit(newton(dense(edges), H, 1 - H) @ dense(edges))[0], np.arange(8) / 4
    B, wins, losses = padded(edges, H[0], 1 - H[0])
    parts, slope = jax.jvp(
        lambda r: btjax.loss_parts(None, B, wins, losses, r), (model,), (np.eye(8)[0],)
    )
    H, best, guess = ([p, 1 - p] for p in (H[0], best, expit(model[:5] @ dense(edges))))
    expected = entropy(H), entropy(H, best), entropy(best, guess)
    assert_allclose(
        [parts.entropy, parts.floor, parts.excess], np.mean(expected, axis=1), atol=1e-8
    )
    assert_allclose([slope.floor, slope.excess], [0, slope.loss], atol=1e-10)


@pytest.mark.slow
def test_votes_that_cannot_show_a_floor_say_so():
    wins, losses = (
        np.array([[1, 1, 1], [7, 3, 0], [2, 2, 2], [0.5, 1, 1]]),
        np.array([[0, 0, 0], [3, 7, 0], [0, 0, 0], [1, 1, 1]]),
    )
    split = btjax.map_prompts(btjax.loss_parts, (None, None, 0, 0, None))
    parts = split(KEY, matrix(TRIANGLE, 3, 3), wins, losses, np.zeros(3))
    assert parts.measured.tolist() == [False, False, True, False]
    assert_allclose(parts.floor[np.array([0, 1, 3])], [0, 0, np.nan])
    assert parts.floor[2] > 0.3


@pytest.mark.usefixtures("strict")
def test_a_model_of_pairs_gains_what_the_best_scalar_reward_loses():
    H = expit(draw(np.random.default_rng(0), complete(4), 1, 1, 0.8).logits)
    B, model = dense(complete(4)), np.linspace(-1, 1, 6)
    best = expit(newton(B, H, 1 - H) @ B)[0]
    split = jax.jit(lambda x: btjax.loss_parts(None, B, H[0], 1 - H[0], logits=x))
    slope, parts = jax.grad(lambda x: ((y := split(x)).gain, y), has_aux=True)(model)
    truth, best, guess = ([p, 1 - p] for p in (H[0], best, expit(model)))
    gain = np.mean(entropy(truth, best) - entropy(truth, guess))
    assert_allclose([parts.gain, -parts.excess], gain, atol=2e-4)
    assert_allclose(parts.entropy, np.mean(entropy(truth)))
    assert_allclose(slope, (H[0] - expit(model)) / 6)


@pytest.mark.slow
def test_noise_is_not_taken_for_the_gain_of_a_model_of_pairs():
    sample, B = draw(np.random.default_rng(0), complete(4), 20, 1000, 0.7), dense(complete(4))
    H = expit(sample.logits)
    best = newton(B, H, 1 - H) @ B
    floor = np.mean(entropy([H, 1 - H], expit(np.array([best, -best]))))
    gains = jax.jit(jax.vmap(lambda y, x: btjax.loss_parts(KEY, B, y, 20 - y, logits=x).gain))
    # Without the allowance for noise, both would be 0.0125 lower.
    found = [gains(sample.wins, logits).mean() for logits in (sample.logits, best)]
    assert_allclose(found, [floor, 0], atol=0.003)


@pytest.mark.parametrize("model", [{}, dict(rewards=np.zeros(3), logits=np.zeros(3))])
def test_a_model_is_given_in_just_one_form(model):
    with pytest.raises(btjax.InputError, match="either rewards"):
        btjax.loss_parts(None, matrix(TRIANGLE, 3, 3), np.ones(3), np.ones(3), **model)
