import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import entropy

import btjax
from benchmarks.synthetic import complete, dense, draw, newton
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
