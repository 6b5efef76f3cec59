import dataclasses
import itertools
from collections import Counter

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from statsmodels.stats.contingency_tables import StratifiedTable

import btjax
from benchmarks.synthetic import complete, dense, draw, newton, ring
from btjax import Status, Verdict
from btjax.evidence import seeds
from btjax.evidence.effect import noncentrality_bound
from btjax.evidence.metropolis import log_binomial_ratio
from btjax.stats.position import mantel_haenszel
from tests.graphs import TRIANGLE, matrix, pad, padded

pytestmark = pytest.mark.usefixtures("strict")
REPEATS = 64


def repeated(edges, wins, losses):
    """Many tests of one graph, each with its own key. The votes may have a row for each."""
    votes = (np.apply_along_axis(pad, -1, x) * np.ones((REPEATS, 1)) for x in (wins, losses))
    keys = jax.random.split(jax.random.key(0), REPEATS)
    return btjax.map_prompts(btjax.exact_test, (0, None, 0, 0))(keys, matrix(edges), *votes)


def enumerated(edges, wins, losses):
    """The observed X², and the X² and probability of every table with the same totals."""
    B, wins = dense(np.array(edges)), np.array(wins)
    votes = wins + losses
    tables = np.array(list(itertools.product(*(range(k + 1) for k in votes))))
    tables = tables[~np.any((tables - wins) @ B.T, axis=1)]
    weight = special.comb(votes, tables).prod(axis=1)
    p = special.expit(newton(B, wins[None], np.array([losses])) @ B)
    observed, every = (
        np.sum((y - votes * p) ** 2 / (votes * p * (1 - p)), axis=1) for y in (wins, tables)
    )
    return observed[0], every, weight / weight.sum()


@pytest.mark.parametrize(("votes", "p"), [(1, 1), (2, 1 / 5), (3, 1 / 28), (4, 1 / 173)])
def test_a_unanimous_triangle(votes, p):
    tests = repeated(TRIANGLE, [votes] * 3, [0] * 3)
    assert_allclose(
        (1000 * tests.p_value.mean() - 1) / 999, p, atol=4 * np.sqrt(p * (1 - p) / 64e3) + 1e-12
    )


@pytest.mark.parametrize(
    "votes",
    [
        (complete(4), [3, 0, 2, 3, 1, 2], [0, 3, 1, 0, 2, 1]),
        (complete(5), [1, 1, 0, 1, 1, 1, 0, 1, 1, 1], [0, 0, 1, 0, 0, 0, 1, 0, 0, 0]),
        (ring(6), [3, 2, 3, 2, 3, 1], [0, 1, 0, 1, 0, 2]),
        (ring(6, (0, 3)), [2, 2, 1, 2, 1, 0, 1], [0, 0, 1, 0, 1, 2, 2]),
        ([(0, 1), (1, 0)], [30, 16], [10, 24]),
        (TRIANGLE, [58, 19, 2], [2, 1, 38]),
    ],
    ids=["complete", "one vote", "hole", "two holes", "parallel", "lopsided"],
)
def test_the_null_law_is_the_enumerated_one(votes):
    observed, every, probability = enumerated(*votes)
    mean = probability @ every
    variance = probability @ (every - mean) ** 2
    tests = repeated(*votes)
    assert_allclose(tests.statistic, observed, rtol=1e-8)
    assert_allclose(tests.p_value.mean(), probability @ (every > observed - 1e-6), atol=0.015)
    assert_allclose(tests.null_mean.mean(), mean, atol=0.04 * np.sqrt(variance))
    assert_allclose(tests.null_variance.mean(), variance, rtol=0.15)


def test_very_many_votes_follow_chi_square():
    edges, wins, losses, _ = draw(np.random.default_rng(0), complete(6), 10**8, REPEATS)
    tests = repeated(edges, wins, losses)
    assert_allclose(tests.p_value, stats.chi2.sf(tests.statistic, 10), atol=0.08)
    assert_allclose([tests.null_mean.mean(), tests.null_variance.mean()], [10, 20], rtol=0.03)


def test_a_win_graph_without_a_directed_cycle_has_one_table():
    tests = repeated(complete(4), [9] * 6, [0] * 6)
    assert_array_equal(tests.p_value, 1)
    assert_array_equal([tests.cycles[0], tests.df[0]], [3, 0])
    assert np.isnan(tests.effect_upper).all()
    assert_array_equal(tests.verdict(), Verdict.inconclusive)


@pytest.mark.parametrize(
    ("edges", "wins", "losses", "verdict"),
    [
        ([(0, 1)], [7], [3], Verdict.unidentifiable),
        (TRIANGLE, [900, 900, 0], [100, 100, 0], Verdict.unidentifiable),
        (TRIANGLE, [510, 490, 505], [490, 510, 495], Verdict.scalar),
        (TRIANGLE, [3, 2, 2], [2, 3, 3], Verdict.inconclusive),
        (TRIANGLE, [9, 9, 9], [1, 1, 1], Verdict.obstructed),
        ([*TRIANGLE, (2, 3)], [3, 2, 2, 10**6], [2, 3, 3, 10**6], Verdict.inconclusive),
        (TRIANGLE, [10**6, 5, 0], [10**6, 0, 5], Verdict.inconclusive),
        (TRIANGLE, [500, 500, 1], [500, 500, 0], Verdict.inconclusive),
        (complete(8), [500] * 28, [500] * 28, Verdict.inconclusive),
    ],
    ids=[
        "pair",
        "tree",
        "scalar",
        "few",
        "cycle",
        "heavy bridge",
        "fixed cycle",
        "thin cycle",
        "too regular",
    ],
)
def test_verdicts(edges, wins, losses, verdict):
    assert np.mean(repeated(edges, wins, losses).verdict() == verdict) > 0.5


def test_one_vote_a_pair_bounds_nothing():
    edges, wins, losses, _ = draw(np.random.default_rng(0), complete(8), 1, REPEATS)
    combined = btjax.combine_tests(repeated(edges, wins, losses))
    assert np.isnan([combined.effect, combined.effect_upper]).all()
    assert combined.verdict(tolerance=100.0) == Verdict.inconclusive


def test_invalid_counts_are_left_out_of_the_combined_test():
    wins = np.full((REPEATS, 3), 4.0)
    wins[:4, 0] = 0.5, -1, np.nan, 2e9
    tests = repeated(TRIANGLE, wins, np.ones(3))
    assert_array_equal(tests.status == Status.invalid_input, np.arange(REPEATS) < 4)
    assert np.isnan(tests.p_value[:4]).all()
    assert_array_equal(tests.verdict()[:4], Verdict.inconclusive)
    combined = btjax.combine_tests(tests)
    assert_allclose(combined.statistic, 60 * 3 * 1.5**2 / 1.25)
    assert (combined.p_value, combined.cycles, combined.coverage) == (0.001, 60, 1)


def test_padding_batching_and_precision_change_no_draw():
    edges, (wins,), (losses,), _ = draw(np.random.default_rng(2), ring(5, (0, 2)), 7, 1)
    key = jax.random.split(jax.random.key(0), REPEATS)[5]
    batched = jax.tree.map(lambda x: np.asarray(x)[5], repeated(edges, wins, losses))

    def statistic(wins):
        test = btjax.exact_test(key, dense(edges), wins, np.float32(losses))
        return test.statistic, test

    slope, alone = jax.device_get(jax.grad(statistic, has_aux=True)(np.float32(wins)))
    assert alone.p_value.dtype == np.float32
    assert np.isfinite(slope).all()
    chex.assert_trees_all_close(alone, batched, rtol=1e-4, atol=1e-4)


def test_the_statistic_is_the_energy_of_the_field_of_votes():
    votes = complete(4), [3, 0, 2, 3, 1, 2], [0, 3, 1, 0, 2, 1]
    B, *counts = padded(*votes)
    result = btjax.fit(B, *counts)
    assert_allclose(
        btjax.cyclic_energy(B, result.logits, result.weights), repeated(*votes).statistic[0]
    )


@pytest.mark.parametrize("scale", [3, 50, 300, 10**4, 10**8])
def test_the_acceptance_ratio(scale):
    rng = np.random.default_rng(0)
    won, lost = rng.integers(0, scale, (2, 500), np.int32)
    step = np.int32(np.round(np.sqrt(scale) * rng.normal(size=500)))
    k = np.float64(won + lost)
    exact = stats.binom.logpmf(won + step, k, 0.5) - stats.binom.logpmf(won, k, 0.5)
    assert_allclose(
        log_binomial_ratio(won, lost, step), exact, rtol=1e-5, atol=2e-5 * np.sqrt(scale)
    )


def test_the_noise_is_uniform_and_independent():
    seed = seeds.as_seed(jax.random.key(0))
    u = np.asarray(
        seeds.uniform(seeds.fold(seed, jnp.arange(500)[:, None]), jnp.arange(400)[None, :])
    )
    assert stats.kstest(u.ravel(), "uniform").pvalue > 0.001
    for a, b in ((u[::2], u[1::2]), (u[:, ::2], u[:, 1::2])):
        cells = Counter(
            zip((a * 16).astype(int).ravel(), (b * 16).astype(int).ravel(), strict=True)
        )
        assert stats.chisquare(list(cells.values())).pvalue > 0.001


def test_the_noncentral_bound_agrees_with_scipy():
    df, excess = (x.ravel() for x in np.meshgrid([1.0, 2, 10, 300, 1e5], [0.0, 1, 10, 1e3, 1e5]))
    exact = [
        optimize.brentq(
            lambda nc, d=d, x=x: stats.ncx2.cdf(d + x, d, nc) - 0.05, x + 1e-6, 2 * x + 5e3
        )
        for d, x in zip(df, excess, strict=True)
    ]
    assert_allclose(noncentrality_bound(jnp.asarray(excess), jnp.asarray(df)), exact, rtol=0.03)


def test_q_values_agree_with_scipy():
    p = np.random.default_rng(0).random(50).round(2) ** 3
    q = np.asarray(btjax.q_values(np.insert(p, 7, np.nan)))
    assert np.isnan(q[7])
    assert_allclose(np.delete(q, 7), stats.false_discovery_control(p))


def test_position_agrees_with_statsmodels():
    first, second = np.random.default_rng(0).poisson([[[3]], [[2]]], (2, 40, 2)) + 1.0
    strata = StratifiedTable(
        [[[f[0], s[0]], [s[1], f[1]]] for f, s in zip(first, second, strict=True)]
    )
    expected = np.array([strata.logodds_pooled, *strata.logodds_pooled_confint()]) / 2
    assert_allclose(
        dataclasses.astuple(mantel_haenszel(first, second)),
        [*expected, strata.test_null_odds(True).pvalue],
        rtol=1e-6,
    )
