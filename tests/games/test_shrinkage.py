import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import complete, dense, newton
from tests.cases import TRIANGLE, padded

pytestmark = pytest.mark.usefixtures("strict")


def shrunk(edges, wins, losses):
    return np.asarray(btjax.shrunk_preferences(*padded(edges, wins, losses)))


def test_misfit_within_the_noise_leaves_the_fit():
    edges, wins = complete(4)[:5], np.array([7.0, 4, 8, 6, 5])
    (rewards,) = newton(dense(edges), wins[None], 10 - wins[None])
    expected = expit(np.subtract.outer(rewards, rewards))
    assert_allclose(shrunk(edges, wins, 10 - wins)[:4, :4], expected, atol=1e-7)


def test_more_votes_keep_more_of_a_cycle():
    kept = [shrunk(TRIANGLE, [0.7 * k] * 3, [0.3 * k] * 3)[0, 1] for k in (5, 10, 30, 10_000)]
    assert_allclose([kept[0], kept[3]], [0.5, 0.7], atol=1e-3)
    assert kept[0] < kept[1] < kept[2] < kept[3]


def test_the_shrinking_is_that_of_the_true_beta_prior():
    """Chances drawn from Beta(4, 4) have the posterior mean `(wins + 4) / (votes + 8)`."""
    rng, edges = np.random.default_rng(0), complete(8)
    wins = 1.0 * rng.binomial(200, rng.beta(4, 4, len(edges)))
    assert_allclose(shrunk(edges, wins, 200 - wins)[*edges.T], (wins + 4) / 208, atol=0.015)


def test_parallel_edges_are_added_and_what_no_path_joins_is_nan():
    found = shrunk([*TRIANGLE, (1, 0), (4, 5)], [40, 70, 70, 10, 3], [20, 30, 30, 30, 3])
    joined = np.array([0, 0, 0, -1, 1, 1, -1, -1])
    assert np.array_equal(~np.isnan(found), (joined[:, None] == joined) & (joined >= 0))
    assert_allclose(found, shrunk([*TRIANGLE, (4, 5)], [70, 70, 70, 3], [30, 30, 30, 3]), atol=1e-9)
    assert_allclose(found, 1 - found.T)


def test_a_bad_count_gives_nan():
    assert np.isnan(shrunk(TRIANGLE, [1, 2, -1], [1, 1, 1])).all()


@pytest.mark.slow
def test_a_bad_prompt_spoils_no_other_in_a_batch():
    B, wins, losses = padded(TRIANGLE, [70, 80, 90], [30, 20, 10])
    found = jax.vmap(btjax.shrunk_preferences, (None, 0, None))(B, np.stack([wins, -wins]), losses)
    assert_allclose(found[0], btjax.shrunk_preferences(B, wins, losses), atol=1e-9)
    assert np.isnan(found[1]).all()
