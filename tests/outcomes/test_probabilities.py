import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import (
    as_frame,
    complete,
    dense,
    draw,
    expected_loss,
    newton,
    true_effect,
)
from benchmarks.designs.tables import as_read
from btjax import Verdict
from btjax.table.censoring import Censored
from btjax.table.probabilities import grid_of
from tests.examples import read_comparisons, said

EDGES = complete(6)


def chance(cyclic=0.0):
    return expit(draw(np.random.default_rng(0), EDGES, 1, 30, cyclic).logits)


def shares(samples, cyclic=0.0):
    return np.random.default_rng(1).binomial(samples, chance(cyclic)) / samples


@pytest.mark.parametrize(
    ("values", "grid"),
    [
        (shares(10), 10),
        (shares(1), 1),
        (shares(3).round(2), 3),
        (shares(7).astype(np.float32), 7),
        (shares(np.arange(6, 21)), 10),
        (shares(10).clip(0.01, 0.99), 10),
        ((10 * shares(10) + 0.5) / 11, 10),
        (shares(np.arange(15) % 3 + 8).round(2), 8),
        (shares(np.arange(15) % 5 + 36), 37),
        (chance().round(2), 100),
        ((20 * chance()).round() / 20, 20),
        (chance().round(4), None),
        (np.where(chance() > 0.5, 0.9993, 0.0004), None),
    ],
)
def test_the_grid_is_found(values, grid):
    found = grid_of(read_comparisons(as_frame(EDGES, p_a=values)))
    assert found == (grid and pytest.approx(grid, rel=0.11))


def test_shares_of_a_few_samples_are_not_cycles():
    result = btjax.audit(as_frame(EDGES, p_a=shares(10)))
    assert result.summary.verdicts["inconclusive"] == 30
    assert (result.summary.verdict, result.summary.unit) == (Verdict.inconclusive, "vote")
    assert "shares of 10 samples" in said(result)
    assert btjax.audit(as_frame(EDGES, p_a=shares(10, 0.6))).summary.verdict == Verdict.obstructed


@pytest.mark.parametrize(("cyclic", "verdict"), [(0, Verdict.scalar), (0.35, Verdict.obstructed)])
def test_rounding_is_less_noise_than_sampling(cyclic, verdict):
    result = btjax.audit(as_frame(EDGES, p_a=chance(cyclic).round(1)))
    assert result.summary.verdict == verdict
    assert "rounded to steps of 1/10" in said(result)


def test_a_leaderboard_allows_for_the_grid():
    frame = as_frame(EDGES, p_a=shares(10)[:1]).drop(columns="prompt")
    assert btjax.leaderboard(frame).cyclic_effect.lower == 0


def test_the_noise_of_shares_is_no_floor():
    scores = pd.DataFrame(dict(response=range(6), score=range(6)))
    found = btjax.audit(as_frame(EDGES, p_a=shares(10)), scores=scores).summary.scores
    assert found.votes == pytest.approx(30 * 15)
    assert abs(found.floor) < 3 * found.floor_se < 0.02


def test_a_half_among_votes_may_be_one_tie():
    ties = np.random.default_rng(2).random((30, len(EDGES))) < 0.2
    summary = btjax.audit(as_frame(EDGES, p_a=np.where(ties, 0.5, shares(1)))).summary
    assert (summary.verdict, summary.verdicts["inconclusive"]) == (Verdict.inconclusive, 30)


@pytest.mark.parametrize("samples", [1, 10])
def test_a_mirrored_order_is_no_second_sample(samples):
    p = shares(samples)
    frame = as_frame(np.vstack([EDGES, EDGES[:, ::-1]]), p_a=np.hstack([p, 1 - p]))
    summary = btjax.audit(frame).summary
    assert (summary.verdict, summary.verdicts["inconclusive"]) == (Verdict.inconclusive, 30)


def test_sampled_votes_among_real_probabilities_show_no_cycle():
    rng, (i, j) = np.random.default_rng(0), np.triu_indices(5, 1)
    rewards = rng.normal(size=(100, 5))
    p = 1 / (1 + np.exp(rewards[:, j] - rewards[:, i]))
    p = np.where(rng.random(p.shape) < 0.3, rng.random(p.shape) < p, p)
    columns = dict(prompt=np.repeat(range(100), 10), a=np.tile(i, 100), b=np.tile(j, 100))
    found = btjax.audit(pd.DataFrame(columns | dict(p_a=p.ravel()))).summary
    assert found.verdicts["obstructed"] <= 8
    assert found.verdict != Verdict.obstructed


def floor_of(frame):
    return btjax.audit(frame)._details.findings.evidence.floor


def test_the_effect_and_the_floor_are_those_of_all_pairs():
    sample, B = draw(np.random.default_rng(0), EDGES, 1, 30, 0.5), dense(EDGES)
    H = expit(sample.logits)
    truth = expected_loss(H, newton(B, H, 1 - H) @ B) - expected_loss(H, sample.logits)
    assert_allclose(btjax.audit(as_frame(EDGES, p_a=H)).summary.effect, true_effect(sample))
    exact, rounded = (floor_of(as_frame(EDGES, p_a=x)) for x in (H, H.round(2)))
    assert_allclose([exact.lower, exact.estimate, exact.upper], truth)
    assert truth / 2 < rounded.lower < truth < rounded.upper < 2 * truth


def test_rounding_is_no_floor():
    found = floor_of(as_frame(EDGES, p_a=chance().round(1)))
    assert (found.lower, found.estimate < 0.0005, found.upper < 0.005) == (0, True, True)


@pytest.mark.parametrize("size", [8, 30, 300])
def test_a_confident_judge_is_scalar_if_it_keeps_one_order(size):
    rng = np.random.default_rng(0)
    logits = np.sign(chance() - 0.5) * (size + rng.normal(size=(30, 15)))
    summary = btjax.audit(as_frame(EDGES, logit=logits), logit="logit").summary
    assert (summary.verdicts["scalar"], summary.effect < 100 * np.exp(-size) + 1e-12) == (30, True)


def test_a_few_votes_are_not_scalar():
    summary = btjax.audit(as_frame(complete(3), p_a=np.ones((2, 3)))).summary
    assert summary.verdict == Verdict.inconclusive


def test_cycles_of_0s_and_1s_that_are_doubted_still_keep_a_table_from_scalar():
    p = expit(draw(np.random.default_rng(0), complete(3), 1, 30).logits)
    p[:5] = 1, 0, 1
    summary = btjax.audit(as_frame(complete(3), p_a=p)).summary
    assert (summary.verdict, summary.verdicts["inconclusive"]) == (Verdict.inconclusive, 5)


def test_equal_texts_at_the_extreme_are_no_limit():
    """Off a grid, the largest value comes three times, but some others come twice."""
    logits = np.random.default_rng(0).normal(size=(20, 6))
    logits[0, :3], logits[1:4, :2] = 3.0, [[1.7], [1.4], [1.2]]
    table = as_read(as_frame(complete(4), p_a=expit(logits)))
    assert Censored.of(table, None) is None
    logits[4, :3] = 3.0
    assert Censored.of(as_read(as_frame(complete(4), p_a=expit(logits))), None).cut().sum() == 6
