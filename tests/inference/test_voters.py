import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import btjax
from benchmarks.designs.electorates import (
    contrarians,
    in_sittings,
    partisans,
    rankers,
    repeaters,
    reversed_sides,
    strangers,
    tasteful,
    with_second_rounds,
    with_tiebreakers,
)
from benchmarks.designs.synthetic import complete, draw
from btjax import Verdict
from tests.examples import EVEN, counts, said


def independent(rng, prompts, n, voters):
    return strangers(rng, draw(rng, complete(n), 1, prompts).logits, n, voters)


def evidence(result):
    return result.summary.verdict, result.summary.p_value, result.summary.effect_upper


def test_copies_and_the_other_order_change_no_evidence():
    rng = np.random.default_rng(0)
    once = independent(rng, 30, 5, 5).frame(rng)
    again = pd.concat([once, reversed_sides(once), once.sample(400, random_state=0)])
    result = btjax.audit(again)
    assert evidence(result) == evidence(btjax.audit(once))
    assert (result.summary.unit, result.summary.votes, result.summary.copies) == (
        "voter",
        3400,
        None,
    )
    assert "independent voters. A voter's repeats of a pair weigh as one vote." in said(result)
    assert "sets 400 of the 3,400 votes aside" in said(result)

    declared = btjax.audit(again, independent=True)
    assert evidence(declared) == evidence(btjax.audit(again.drop(columns="voter")))
    assert (declared.summary.unit, declared.summary.verdict) == ("vote", Verdict.obstructed)


def test_the_order_of_the_rows_does_not_choose_the_vote():
    rng = np.random.default_rng(0)
    frame = pd.concat([independent(rng, 12, 4, 6).frame(rng) for _ in range(2)])
    assert (
        btjax.audit(frame).to_dict() == btjax.audit(frame.sample(frac=1, random_state=0)).to_dict()
    )


def test_all_of_a_voters_repeats_serve_whatever_the_seed():
    rng = np.random.default_rng(0)
    sittings = repeaters(rng, 12, 4, 12, times=6, cyclic=0.3)
    frame = in_sittings(rng, sittings)
    first, second = (btjax.audit(frame, seed=x) for x in (0, 1))
    assert evidence(first) == evidence(second)
    assert [x.p_value for x in first.prompts] == [x.p_value for x in second.prompts]
    assert first.summary.p_value < 0.001
    assert_allclose(first.summary.effect, sittings[0].effect(), atol=0.05)
    assert btjax.audit(sittings[0].frame(rng)).summary.p_value > 0.05


@pytest.mark.slow
def test_position_gets_no_credit_for_the_cycles_that_only_mean_votes_show():
    rng = np.random.default_rng(0)
    sittings = repeaters(rng, 12, 4, 12, times=6, cyclic=0.3, position=0.7)
    for kept in 1.0, 0.9:
        summary = btjax.audit(in_sittings(rng, sittings, kept), position=True).summary
        assert summary.verdict == summary.adjusted.verdict == Verdict.obstructed
        assert_allclose(summary.adjusted.effect, summary.effect, atol=0.03)


def test_one_voters_repeats_are_fresh_draws():
    summary = btjax.audit(counts(q=EVEN).assign(voter="judge")).summary
    assert (summary.unit, summary.verdict) == ("vote", Verdict.scalar)


@pytest.mark.slow
def test_the_share_of_copies_is_given_where_no_voter_can_be_checked():
    rng = np.random.default_rng(0)
    frame = independent(rng, 1500, 6, 10).frame(rng).drop(columns="voter")
    result = btjax.audit(pd.concat([frame, frame.sample(frac=0.2, random_state=0)]))
    assert_allclose(result.summary.copies, 0.2, atol=0.05)
    assert "of them were copies, that would explain it" in said(result)


def test_tastes_do_not_hide_a_cycle():
    rng = np.random.default_rng(0)
    voters = tasteful(rng, 100, 6, 10, cyclic=0.35)
    frame = voters.frame(rng)
    assert btjax.audit(frame, independent=True).summary.effect_upper < 0.2 < voters.effect()
    summary = btjax.audit(frame).summary
    assert summary.verdict == Verdict.obstructed
    assert_allclose(summary.effect, voters.effect(), atol=0.05)


@pytest.mark.slow
def test_the_bound_allows_for_what_few_voters_miss_of_camps():
    rng = np.random.default_rng(0)
    voters = rankers(rng, 1500, 4, 12, camps=2, spread=3)
    summary = btjax.audit(voters.frame(rng)).summary
    assert summary.effect < voters.effect() < summary.effect_upper < 1.1 * voters.effect()


def test_mean_votes_are_tested_where_the_picked_ones_leave_no_cycle_free():
    """Both voters prefer x to y to z, but one of them goes against that once in fifty."""
    rows = [(a, b, "a", voter) for voter in "uv" for a, b in ("xy", "yz", "xz")]
    rows += [("x", "z", "a", "u")] * 48 + [("x", "z", "b", "u")]
    summary = btjax.audit(pd.DataFrame(rows, columns=["a", "b", "winner", "voter"])).summary
    assert (summary.testable, summary.verdict, summary.guessing) == (1, Verdict.inconclusive, None)


def test_scalar_rankings_are_admitted():
    rng = np.random.default_rng(0)
    assert btjax.audit(rankers(rng, 200, 5, 12).frame(rng)).summary.verdict == Verdict.scalar


def test_voters_own_cycles_are_not_the_populations():
    rng = np.random.default_rng(0)
    frame = contrarians(rng, 300, 5, 8).frame(rng)
    assert btjax.audit(frame, independent=True).summary.verdict == Verdict.obstructed
    summary = btjax.audit(frame, position=True).summary
    assert Verdict.obstructed not in (summary.verdict, summary.adjusted.verdict)


def test_one_prompt_with_many_voters():
    rng = np.random.default_rng(0)
    camps, one = (
        btjax.audit(rankers(rng, 1, 6, 400, camps=x, spread=x).frame(rng)) for x in (3, 1)
    )
    assert camps.summary.verdict == camps.prompts[0].verdict == Verdict.obstructed
    assert one.summary.verdict == one.prompts[0].verdict == Verdict.scalar


def test_added_votes_that_cannot_be_told_from_the_first_get_no_verdict():
    rng = np.random.default_rng(0)
    voters = independent(rng, 100, 5, 5)
    frame = with_tiebreakers(rng, voters)
    frame = frame[(frame.voter < 2) | (frame.prompt % 3 > 0)]
    result = btjax.audit(frame.drop(columns="voter"), position=True)
    assert evidence(result) == (Verdict.inconclusive, None, None)
    assert result.summary.verdicts["inconclusive"] == 100
    assert result.summary.adjusted is result.summary.guessing is None
    assert "more votes where the first ones disagreed" in said(result)
    at_random = (rng.random((100, 10, 1)) < 0.4) | (np.arange(5) < 2)
    assert btjax.audit(voters.frame(rng, at_random)).summary.p_value is not None


def test_second_rounds_by_voters_with_no_names_get_no_verdict():
    rng = np.random.default_rng(0)
    voters = independent(rng, 300, 4, 11)
    frame = with_second_rounds(rng, voters).drop(columns="voter")
    assert evidence(btjax.audit(frame)) == (Verdict.inconclusive, None, None)


@pytest.mark.parametrize("teams", [False, True])
def test_a_few_voters_lasting_leanings_are_no_shared_cycle(teams):
    frame = partisans(np.random.default_rng(0), 200, 5, teams)
    assert btjax.audit(frame, independent=True).summary.shared_cycles.witness
    summary = btjax.audit(frame).summary
    assert (summary.verdict, summary.shared_cycles.witness) == (Verdict.inconclusive, None)


def test_rows_with_no_voter_are_a_second_voter():
    rng = np.random.default_rng(0)
    frame = independent(rng, 10, 4, 3).frame(rng)
    assert (
        btjax.audit(frame.assign(voter=frame.voter.where(frame.voter == 0))).summary.unit == "voter"
    )


def test_the_loss_is_not_split_where_voters_would_fake_a_floor():
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(dict(response=[f"r{i}" for i in range(5)], score=range(5)))
    frame = contrarians(rng, 500, 5, 8).frame(rng)
    naive = btjax.audit(frame, scores=scores, independent=True).summary.scores
    assert naive.floor > 3 * naive.floor_se
    result = btjax.audit(frame, scores=scores)
    found = result.summary.scores
    assert (found.loss, found.floor, found.excess) == (naive.loss, None, None)
    assert "loss is not split" in said(result)


def test_names_that_sort_by_camp_keep_the_voters_scatter():
    """58 of 100 go round one way, which a coin would match about one time in eight."""
    rows = [(a, b, "ab"[v >= 58], f"v{v:02}") for v in range(100) for a, b in ("xy", "yz", "zx")]
    frame = pd.DataFrame(rows, columns=["a", "b", "winner", "voter"])
    assert btjax.audit(frame, independent=True).summary.p_value < 0.02
    assert btjax.audit(frame).summary.p_value > 0.1
