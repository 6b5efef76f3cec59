import itertools

import chex
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import btjax
from benchmarks.designs.misfits import giant_killer
from benchmarks.designs.synthetic import complete, dense, draw, newton, ring
from btjax import Status, Verdict
from tests.cases import TRIANGLE, matrix, pad, padded

pytestmark = pytest.mark.usefixtures("strict")
REPEATS = 64


def repeated(edges, wins, losses):
    """Many tests of one graph, each with its own key. The votes may have a row for each."""
    votes = (np.apply_along_axis(pad, -1, x) * np.ones((REPEATS, 1)) for x in (wins, losses))
    keys = jax.random.split(jax.random.key(0), REPEATS)
    return btjax.map_prompts(btjax.exact_test, (0, None, 0, 0))(keys, matrix(edges), *votes)


def enumerated(edges, wins, losses):
    """The observed table, the probability of every one with its totals, and their statistics."""
    B, wins = dense(np.array(edges)), np.array(wins)
    votes = wins + losses
    tables = np.array(list(itertools.product(*(range(k + 1) for k in votes))))
    tables = tables[~np.any((tables - wins) @ B.T, axis=1)]
    weight = special.comb(votes, tables).prod(axis=1)
    p = special.expit(newton(B, wins[None], np.array([losses])) @ B)
    squares = np.sum((tables - votes * p) ** 2 / (votes * p * (1 - p)), axis=1)
    R = np.einsum("te,ie,je->tij", (tables - votes * p) / np.sqrt(votes), B > 0, B < 0)
    quartics = np.linalg.norm(np.linalg.svd(R - R.swapaxes(1, 2))[1] ** 2, axis=1)
    return np.argmax((tables == wins).all(axis=1)), weight / weight.sum(), squares, quartics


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
    observed, probability, every, quartics = enumerated(*votes)
    mean = probability @ every
    variance = probability @ (every - mean) ** 2
    tests = repeated(*votes)
    assert_allclose(tests.statistic, every[observed], rtol=1e-8)
    assert_allclose(tests.fourth_power[:, 0], quartics[observed], atol=1e-8)
    square, quartic = ((x > x[:, None] - 1e-6) @ probability for x in (every, quartics))
    score = np.minimum(square / 0.3, quartic / 0.7)
    assert_allclose(
        tests.p_value.mean(), probability @ (score < score[observed] + 1e-9), atol=0.015
    )
    assert_allclose(tests.null_mean.mean(), mean, atol=0.04 * np.sqrt(variance))
    assert_allclose(tests.null_variance.mean(), variance, rtol=0.15)


def test_very_many_votes_follow_chi_square():
    edges, wins, losses, _ = draw(np.random.default_rng(0), complete(6), 10**8, REPEATS)
    tests = repeated(edges, wins, losses)
    by_pearson = np.mean(tests.null_draws >= tests.statistic[:, None], axis=1)
    assert_allclose(by_pearson, stats.chi2.sf(tests.statistic, 10), atol=0.08)
    assert_allclose([tests.null_mean.mean(), tests.null_variance.mean()], [10, 20], rtol=0.03)


def test_a_win_graph_without_a_directed_cycle_has_one_table():
    tests = repeated(complete(4), [9] * 6, [0] * 6)
    assert_array_equal(tests.p_value, 1)
    assert_array_equal([tests.cycles[0], tests.df[0]], [3, 0])
    assert_array_equal(tests.effect, 0)
    assert_array_equal(tests.verdict(), Verdict.inconclusive)


@pytest.mark.parametrize("votes", [2, 3, 10, 20])
def test_the_bound_of_unanimous_votes_covers_the_upsets_that_they_could_hide(votes):
    truth = giant_killer(8, 1, votes, upsets=1 - 0.05 ** (1 / votes))
    tests = repeated(truth.edges, [votes] * 28, [0] * 28)
    assert 1 <= tests.effect_upper[0] / truth.sizes()[0] < 2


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


@pytest.mark.slow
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
