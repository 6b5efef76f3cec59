from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.designs.graders import FIVE, SEVEN, adjacent, chances, cut, graded_table, scores
from benchmarks.designs.synthetic import complete, dense, draw
from benchmarks.designs.tables import findings_of
from btjax import Verdict
from btjax.analyses.witnesses import explain_pairs
from btjax.batching.runner import Runner
from btjax.inference.position import position_within_pairs
from btjax.inference.study import Rules
from btjax.outcomes.grade_noise import Scatter
from btjax.outcomes.grade_position import position_in_grades
from btjax.outcomes.grade_thresholds import Scale


@pytest.fixture(autouse=True)
def _float64():
    with jax.enable_x64():
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def audit(table, independent=False):
    return findings_of(table, Runner(), Rules(independent=independent))


def codes(found):
    return [x.code for x in found.evidence.notices]


def gaps(rng, prompts, votes, cyclic=0.0):
    return np.repeat(draw(rng, complete(5), 1, prompts, cyclic).logits[..., None], votes, axis=2)


def counted(grade, grades):
    return np.eye(grades)[grade].sum(axis=2).reshape(-1, grades)


def test_two_votes_a_pair_give_the_thresholds_whatever_the_cycles(rng):
    scale = Scale.of(counted(adjacent(rng, gaps(rng, 5000, 2, cyclic=1.0), SEVEN), 7))
    assert_allclose(scale.thresholds, SEVEN - SEVEN[0], atol=0.05)
    assert scale.determinism == 0


def test_the_scatter_has_the_mean_and_variance_that_it_states(rng):
    logits = gaps(rng, 4000, 3)
    counts = counted(adjacent(rng, logits, SEVEN), 7)
    scatter = Scatter.of(counts, logits[..., 0].ravel(), Scale(SEVEN, 0.0))
    assert abs(scatter.excess.sum()) < 3 * np.sqrt(scatter.variance.sum())
    assert_allclose(np.mean(scatter.excess**2), scatter.variance.mean(), rtol=0.05)


@pytest.mark.parametrize("strays", [0, 4])
def test_sizes_show_an_obstruction_where_the_winners_agree(strays):
    """a ≫ b and b ≫ c, but a is only slightly over c."""
    grade = np.repeat([[[0], [1], [0]]], 30, axis=2)
    grade[0, :, :strays] = [[1], [0], [1]]
    table = graded_table(grade, 5)
    found = audit(table)
    assert not table.tallies[:, 1].any()
    assert found.overall.verdict == Verdict.obstructed
    witness = explain_pairs(found)[0]
    assert witness.witness == table.names


def test_many_grades_from_the_model_are_scalar_and_give_its_rewards_in_logits_of_winning(rng):
    rewards = rng.normal(size=(4, 5))
    logits = np.repeat((rewards @ dense(complete(5)))[..., None], 2000, axis=2)
    found = audit(graded_table(adjacent(rng, logits, FIVE), 5))
    assert found.overall.verdict == Verdict.scalar
    strong, mild = chances(np.array(1e-4), FIVE).reshape(-1)[[[0, 4], [1, 3]]]
    slope = np.log(np.divide(*(strong + mild))) / 1e-4  # Of the log-odds of winning.
    centred = (rewards.T - rewards.mean(axis=1)).T.ravel()
    assert_allclose(found.evidence.fits.rewards, slope * centred, atol=0.12)


def test_a_grader_who_only_rounds_scalar_gaps_is_not_obstructed(rng):
    found = audit(graded_table(cut(gaps(rng, 30, 3), [0.15, 1.5]), 5))
    assert found.overall.verdict == Verdict.inconclusive


def test_grades_that_nobody_gave_change_nothing(rng):
    grade = adjacent(rng, gaps(rng, 3, 4, cyclic=1.0), FIVE)
    short, long = audit(graded_table(grade, 5)), audit(graded_table(grade + 2, 9))
    np.testing.assert_equal(tuple(short.overall), tuple(long.overall))
    assert_allclose(short.evidence.fits.rewards, long.evidence.fits.rewards)


def test_a_voter_counts_once_on_a_pair_unless_votes_are_independent(rng):
    table = graded_table(np.tile(adjacent(rng, gaps(rng, 30, 3), FIVE), 4), 5, voters=True)
    rows = table.rows()
    table = table.with_rows(replace(rows, voter=rows.voter % 3, voters=rows.voters[:3]))
    found = audit(table)
    assert (found.evidence.unit, found.evidence.counted.counts.sum()) == ("voter", 900)
    assert found.overall.verdict != Verdict.obstructed
    assert audit(table, independent=True).overall.verdict == Verdict.obstructed


def test_one_vote_a_pair_tests_only_who_won(rng):
    table = graded_table(adjacent(rng, gaps(rng, 30, 1), FIVE), 5)
    found = audit(table)
    plain = audit(table.who_won())
    assert "sizes_untested" in codes(found)
    assert found.overall.p_value == plain.overall.p_value


def test_graders_who_are_called_after_a_disagreement_are_set_aside(rng):
    grade = adjacent(rng, gaps(rng, 30, 4), FIVE)
    kept = (np.ptp(grade[..., :2], axis=2) > 1)[..., None] | (np.arange(4) < 2)
    found = audit(graded_table(grade, 5, kept=kept))
    assert (codes(found), found.overall.p_value > 0.05) == (["tie_breakers"], True)
    assert np.all(found.evidence.counted.grade_counts().sum(axis=1) == 2)
    found = audit(
        graded_table(grade, 5, kept=kept & (np.arange(4) < rng.choice([2, 4, 4], (30, 10, 1))))
    )
    assert (codes(found), found.overall.verdict) == (["added_votes"], Verdict.inconclusive)


def test_weights_move_the_rewards_and_leave_no_test(rng):
    grade = adjacent(rng, gaps(rng, 2, 40), FIVE)
    table = graded_table(grade, 5)
    rows = table.rows()
    weight = np.where((rows.pair == 0) & (rows.grade < 2), 5.0, 1.0)
    plain, found = audit(table), audit(table.with_rows(replace(rows, weight=weight)))
    assert "weighted" in codes(found)
    assert np.isnan(found.each.p_value).all()
    assert found.evidence.fits.rewards[0] > plain.evidence.fits.rewards[0]
    assert_allclose(found.evidence.fits.rewards[5:], plain.evidence.fits.rewards[5:])


def test_a_position_effect_on_the_sizes_alone_blocks_scalar(rng):
    swapped = np.arange(2000) % 2 == 1
    grade = adjacent(rng, gaps(rng, 2, 2000) / 2, FIVE)
    stronger = (rng.random(grade.shape) < 0.2) & (grade == np.where(swapped, 3, 1))
    weaker = (rng.random(grade.shape) < 0.2) & (grade == np.where(swapped, 0, 4))
    moved = grade + (stronger | weaker) * np.where(swapped, 1, -1)
    assert audit(graded_table(grade, 5, swapped=swapped)).overall.verdict == Verdict.scalar
    assert np.array_equal(np.sign(scores(5)[moved]), np.sign(scores(5)[grade]))
    found = audit(graded_table(moved, 5, swapped=swapped))
    assert (codes(found), found.overall.verdict) == (["position_effect"], Verdict.inconclusive)


def test_on_two_grades_the_position_effect_is_mantel_and_haenszels(rng):
    swapped = rng.random((30, 10, 12)) < 0.5
    grade = adjacent(rng, gaps(rng, 30, 12) + np.where(swapped, -0.2, 0.2), np.zeros(2))
    table = graded_table(grade, 2, voters=True, swapped=swapped)
    found, plain = position_in_grades(table, False), position_within_pairs(table, False)
    assert_allclose([found.estimate, found.p_value], [plain.estimate, plain.p_value], rtol=1e-6)
    assert_allclose([found.lower, found.upper], [plain.lower, plain.upper], atol=0.01)
