import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import binom

import btjax
from benchmarks.designs.contests import Contest, fields
from benchmarks.designs.synthetic import complete, dense, voted
from tests.cases import TRIANGLE, padded

pytestmark = pytest.mark.usefixtures("strict")
KEY, WINS, LOSSES = jax.random.key(0), [900, 800, 700], [100, 200, 300]


def regret(edges, wins, losses):
    return btjax.regret(KEY, *padded(edges, wins, losses))


def test_with_many_votes_it_is_the_best_rivals_margin():
    assert_allclose(regret(TRIANGLE, WINS, LOSSES), 0.2)
    assert regret(TRIANGLE, [900, 800, 100], [100, 200, 900]) == 0


@pytest.mark.parametrize(("won", "lost"), [(1, 0), (2, 1), (5, 3), (4, 4)])
def test_with_few_votes_it_is_the_mean_over_every_deal(won, lost):
    """Only response 2 can be picked, so each of its votes counts if the other folds show a lead."""
    expected = 0.0
    for held in itertools.product(range(won + 1), range(lost + 1)):
        seen = np.subtract((won, lost), held)
        chance = binom.pmf(held, (won, lost), 0.25).prod()
        picked = seen[0] - seen[1] > 0.5 * np.sqrt(seen.sum())
        expected += 4 * chance * picked * (held[0] - held[1]) / (2 * (won + lost))
    votes = padded(TRIANGLE, [1000, 1000, won], [0, 0, lost])
    found = [btjax.regret(jax.random.key(seed), *votes) for seed in range(100)]
    assert_allclose(np.mean(found), expected, atol=0.005)


def test_padding_and_the_order_and_splitting_of_edges_change_nothing():
    plain = regret(TRIANGLE, [19, 15, 6], [1, 5, 4])
    assert plain != 0
    mixed = [(2, 0), (0, 0), (2, 1), (0, 1), (0, 2)], [2, np.nan, 5, 19, 3], [1, -1, 15, 1, 4]
    assert_allclose(regret(*mixed), plain)


def test_components_with_a_cycle_count_equally():
    edges = [*TRIANGLE, (3, 4), (4, 5), (5, 3), (6, 7)]
    assert_allclose(regret(edges, [*WINS, 900, 800, 100, 5], [*LOSSES, 100, 200, 900, 1]), 0.1)


@pytest.mark.parametrize("wins", [[9, 8, 0], [9, 8, -1], [9, 8, np.nan], [9, np.inf, 7]])
def test_a_tree_or_a_bad_count_gives_nan(wins):
    assert np.isnan(regret(TRIANGLE, wins, [1, 2, 0]))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_batch_errs_low_and_matches_each_prompt_alone(dtype):
    rng, edges, keys = np.random.default_rng(0), complete(6), jax.random.split(KEY, 1000)
    B, mapped = dense(edges).astype(dtype), btjax.map_prompts(btjax.regret, (0, None, 0, 0))
    for cyclic, votes, least in (0, 5, -0.15), (1.2, 20, 0.13), (1.2, 200, 0.17):
        sample = voted(rng, edges, fields(rng, edges, 1000, cyclic), votes)
        wins, losses = sample.wins.astype(dtype), sample.losses.astype(dtype)
        found = mapped(keys, B, wins, losses)
        truth = Contest(None, edges, expit(sample.logits)).regrets().mean()
        assert found.dtype == dtype
        assert least < float(found.mean()) < truth + 0.003
    alone = [btjax.regret(keys[p], B, wins[p], losses[p]) for p in range(20)]
    assert_allclose(alone, found[:20], atol=1e-6)
    assert_allclose(
        jax.vmap(btjax.regret, (0, None, 0, 0))(keys, B, wins, losses), found, atol=1e-6
    )
