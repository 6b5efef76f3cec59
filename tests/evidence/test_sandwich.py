import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.stats.sandwich_covariance import cov_cluster, cov_cluster_2groups

from btjax.evidence.sandwich import ClusterScores, effective_clusters, jackknife_factor, sandwich

ROWS, PARAMETERS = 400, 3
# Beyond G / (G − 1), statsmodels allows for the number of parameters, as in a linear model.
STATSMODELS_FACTOR = (ROWS - 1) / (ROWS - PARAMETERS)
FORMS = pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])


@pytest.fixture(scope="module")
def regression():
    """A logistic fit, its bread, and the labels of 12 prompts and 9 voters that move its slopes."""
    rng = np.random.default_rng(0)
    design, prompt, voter = (
        rng.normal(size=(ROWS, PARAMETERS)),
        *rng.integers([[12], [9]], size=(2, ROWS)),
    )
    slopes = rng.normal(size=(12, PARAMETERS))[prompt] + rng.normal(size=(9, PARAMETERS))[voter]
    fitted = sm.Logit(1.0 * (rng.logistic((design * slopes).sum(axis=1)) > 0), design).fit(disp=0)
    return fitted, np.asarray(fitted.cov_params()), prompt, voter


def summed(fitted, labels, sign=1, form=np.asarray):
    members = 1.0 * (np.unique(labels)[:, None] == labels)
    return ClusterScores(form(members @ fitted.model.score_obs(fitted.params)), len(members), sign)


def two_ways(fitted, prompt, voter, form=np.asarray):
    ways = (prompt, 1), (voter, 1), (9 * prompt + voter, -1)
    return [summed(fitted, labels, sign, form) for labels, sign in ways]


@FORMS
def test_one_way_agrees_with_statsmodels(regression, form):
    fitted, bread, prompt, _ = regression
    found = sandwich(bread, [summed(fitted, prompt, form=form)])
    assert type(found) is np.ndarray
    assert_allclose(STATSMODELS_FACTOR * found, cov_cluster(fitted, prompt), rtol=1e-10)


@FORMS
def test_two_ways_agree_with_statsmodels(regression, form):
    fitted, bread, prompt, voter = regression
    found = sandwich(bread, two_ways(fitted, prompt, voter, form))
    expected, *_ = cov_cluster_2groups(fitted, prompt, voter)
    assert_allclose(STATSMODELS_FACTOR * found, expected, rtol=1e-10)


def test_under_jit_and_vmap_padding_changes_nothing(regression, strict):
    fitted, bread, prompt, voter = regression
    each = summed(fitted, prompt), summed(fitted, voter)
    sums = np.stack([np.pad(x.sums, [(0, 16 - x.clusters), (0, 0)]) for x in each])
    batched = jax.vmap(lambda *term: sandwich(jnp.asarray(bread), [ClusterScores(*term)]))
    found = jax.jit(batched)(sums, np.array([12.0, 9.0]))
    expected = [cov_cluster(fitted, labels) for labels in (prompt, voter)]
    assert_allclose(STATSMODELS_FACTOR * np.asarray(found), expected, rtol=1e-10)


def test_two_ways_under_jit(regression, strict):
    fitted, bread, prompt, voter = regression
    terms = two_ways(fitted, prompt, voter)
    assert_allclose(jax.jit(sandwich)(bread, terms), sandwich(bread, terms), rtol=1e-10)


def test_a_single_cluster_is_not_divided_by_zero():
    assert sandwich(np.eye(1), [ClusterScores(np.array([[3.0]]), 1)]) == 9


def test_the_factor_gives_the_change_in_a_mean_when_a_cluster_is_left_out():
    sizes, totals = np.array([1.0, 4, 15]), np.array([1.0, 1, 12])
    mean, left_out = totals.sum() / 20, (totals.sum() - totals) / (20 - sizes)
    influence = (totals - mean * sizes) / 20
    assert_allclose(influence * jackknife_factor(sizes / 20, 0, 1), mean - left_out)
    assert_allclose(jackknife_factor(sizes / 20, 0.2, 0.5), [1, 1, 0.8 / 0.5])


def test_equal_clusters_count_in_full_and_one_that_has_most_votes_as_about_one():
    shares = np.array([[1 / 8, 0.93, 0], [1 / 8, 0.01, 0]])
    found = effective_clusters(shares, copies=np.array([1.0, 7]))
    assert_allclose(found, [8, 1 / (0.93**2 + 7e-4), 0])
