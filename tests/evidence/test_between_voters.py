import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import complete, dense
from btjax.evidence.voter_correction import between_voters, product_variance

pytestmark = pytest.mark.usefixtures("strict")
EDGES, LOGITS = complete(3), np.array([0.3, 1.0, 0.7])
WEIGHTS = 3 * expit(LOGITS) * expit(-LOGITS)


def of_votes(won):
    """For a batch of pairs × voters."""
    counts = np.stack([won, ~won], axis=2).astype(np.int32)
    graph = btjax.incidence(EDGES, 3, sparse=True)
    sums = jax.jit(jax.vmap(between_voters, (None, None, None, None, 0)))
    return sums(graph, LOGITS, WEIGHTS, np.full(3, 4 / 3), counts)


def test_the_shift_is_what_dependence_adds_to_the_cyclic_energy():
    """Three voters, each of whom casts any of the eight patterns with a chance of its own."""
    patterns = np.array(list(itertools.product([False, True], repeat=3)))
    chance = np.random.default_rng(0).dirichlet(np.ones(8))
    cast = np.array(list(itertools.product(range(8), repeat=3)))
    found = of_votes(patterns[cast].swapaxes(1, 2))

    B, covariance = dense(EDGES), np.cov(patterns.T, aweights=chance, ddof=0)
    cyclic = np.diag(1 / WEIGHTS) - B.T @ np.linalg.pinv(B * WEIGHTS @ B.T) @ B
    weights, mean = chance[cast].prod(axis=1), chance @ patterns - expit(LOGITS)
    between_pairs = covariance - np.diag(np.diag(covariance))
    assert_allclose(weights @ np.asarray(found.shift), 3 * np.sum(cyclic * between_pairs))
    assert_allclose(weights @ np.asarray(found.cross), 6 * mean @ cyclic @ mean)


def test_a_cycle_common_to_all_adds_no_variance():
    errors, present = np.random.default_rng(0).normal(size=(6, 9)), np.ones(6, bool)
    plain, moved = (product_variance(errors @ errors.T + x, present) for x in (0, 5))
    assert_allclose(moved, plain)


def test_one_dissenter_leaves_the_scatter():
    """Where each of six takes a side by a coin, the sum of their products has variance 60."""
    sides = np.array([1.0, 1, 1, 1, 1, -1])
    assert_allclose(product_variance(np.outer(sides, sides), np.ones(6, bool)), 60, rtol=0.05)
