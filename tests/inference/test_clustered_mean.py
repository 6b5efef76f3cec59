import numpy as np
import scipy
from numpy.testing import assert_allclose

from btjax.inference.estimate import clustered_mean

VALUES, ONES = np.random.default_rng(0).normal(0.3, size=60), np.ones(60)


def test_equal_clusters_give_the_t_test_of_their_means_and_the_widest_way_counts():
    ways = [np.arange(60), np.argsort(np.argsort(VALUES)) // 5]
    found = clustered_mean(VALUES, ONES, ways, 0.0)
    test = scipy.stats.ttest_1samp(np.sort(VALUES).reshape(12, 5).mean(axis=1), 0)
    assert_allclose(
        [found.lower, found.upper, found.p_value], [*test.confidence_interval(), test.pvalue]
    )


def test_two_ways_add_their_variances():
    prompt, voter = np.indices((40, 40)).reshape(2, -1)
    effects = np.random.default_rng(0).normal(size=(2, 40))
    found = clustered_mean(
        effects[0, prompt] + effects[1, voter], np.ones(1600), [prompt, voter], 0
    )
    margin = scipy.stats.t.ppf(0.975, 39) * np.hypot(*scipy.stats.sem(effects, axis=1))
    assert_allclose(found.upper - found.estimate, margin, rtol=0.02)


def test_one_cluster_gives_no_interval():
    assert clustered_mean(VALUES, ONES, [np.zeros(60, int)], 1.0).lower is None
