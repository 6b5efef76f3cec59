import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import complete, dense
from btjax.evidence.mean_votes import between_means, in_parts

pytestmark = pytest.mark.usefixtures("strict")
EDGES, LOGITS, EVERY = complete(3), np.array([0.3, 1.0, 0.7]), np.ones(3, bool)


def of_shares(won, cast):
    """For a batch of pairs × voters."""
    means = np.stack([won, 1 - won], axis=2) * cast[:, None]
    graph, axes = btjax.incidence(EDGES, 3, sparse=True), (None, None, None, None, 0)
    return jax.jit(jax.vmap(between_means, axes))(graph, LOGITS, EVERY, EVERY, means)


@pytest.mark.parametrize("absent", [False, True])
def test_the_excess_is_the_squared_cycle_however_a_voters_means_hang_together(absent):
    """Each of three voters has one of five patterns of mean votes. One may miss a pair."""
    rng, cast = np.random.default_rng(0), np.ones((3, 3))
    cast[0, 0] = not absent
    patterns, chance = rng.integers(0, 4, (5, 3)) / 3, rng.dirichlet(np.ones(5))
    drawn = np.array(list(itertools.product(range(5), repeat=3)))
    found = of_shares(patterns[drawn].swapaxes(1, 2), cast)

    B, k, p = dense(EDGES), cast.sum(axis=1), expit(LOGITS)
    errors, weights = k * (chance @ patterns - p), k * p * (1 - p)
    left = errors - weights * (B.T @ np.linalg.pinv(B * weights @ B.T) @ B @ errors)
    excess = chance[drawn].prod(axis=1) @ np.asarray(found.excess)
    assert_allclose(excess, 4 * np.sum((k - 1) * (left / k) ** 2))
    assert_allclose(found.exposure, np.sum(k - 1) / 4)


def test_a_pair_that_one_voter_has_alone_shows_nothing():
    found = of_shares(np.random.default_rng(0).random((5, 3, 3)), np.eye(3))
    assert_array_equal([found.excess, found.exposure, found.variance], np.zeros((3, 5)))


def test_the_least_share_of_a_win_is_still_a_win():
    assert_array_equal(in_parts(np.array([0, 1e-6, 0.5, 2])), [0, 1, 128, 512])
