import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from btjax.evidence.few_clusters import cluster_variance

pytestmark = pytest.mark.usefixtures("strict")


def test_equal_clusters_give_the_sample_variance():
    values = np.random.default_rng(0).normal(size=(12, 3))
    variance, df = cluster_variance(values - values.mean(axis=0), np.ones(12))
    assert_allclose([*variance, df], [*12 * values.var(axis=0, ddof=1), 11])


def test_uneven_clusters_give_an_unbiased_variance_and_padding_adds_nothing():
    """Each has as many independent votes of variance 1 as its weight."""
    weights = np.array([40.0, 10, 5, 2, 1, 0])
    totals = np.sqrt(weights) * np.random.default_rng(0).normal(size=(40_000, 6))
    errors = totals - np.outer(totals.sum(axis=1), weights / weights.sum())
    variance, df = jax.jit(jax.vmap(cluster_variance, (0, None)))(errors, weights)
    assert_allclose(np.mean(variance), weights.sum(), rtol=0.02)
    assert_allclose([variance[0], df[0]], cluster_variance(errors[0, :5], weights[:5]))
