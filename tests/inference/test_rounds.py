import itertools
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import btjax
from benchmarks.designs.collectors import Collection, chasing
from benchmarks.designs.electorates import strangers, with_tiebreakers
from benchmarks.designs.synthetic import complete, draw
from benchmarks.simulations.rounds import looks, named_by_look
from btjax import Verdict
from btjax.inference.martingale import Martingales
from btjax.inference.round_votes import matched_orders
from tests.examples import counts, run, said

ROUND = dict(
    cyclic=[("x", "y", 4, 1, 0), ("y", "z", 4, 1, 0), ("z", "x", 4, 1, 0)],
    fair=[("x", "y", 3, 2, 0), ("y", "z", 2, 3, 0), ("x", "z", 3, 3, 1)],
)


def in_rounds(rounds, votes=ROUND):
    return pd.concat(counts(**votes).assign(day=each) for each in rounds)


def test_evidence_builds_up_and_names_the_prompt(write):
    early = btjax.audit(in_rounds([1]), round="day")
    assert (early.summary.verdict, early.summary.anytime.rounds) == (Verdict.inconclusive, 1)
    file = write(in_rounds(range(8)).to_csv(index=False))
    printed = json.loads(run("audit", file, "--round", "day", "--json").stdout)
    summary, (cyclic, fair) = printed["summary"], printed["prompts"]
    assert (summary["verdict"], summary["anytime"]["rounds"]) == ("obstructed", 8)
    assert (cyclic["verdict"], fair["verdict"]) == ("obstructed", "inconclusive")
    assert cyclic["e_value"] > 1000 > 1 > fair["e_value"]
    assert_allclose(cyclic["q_value"], 2 / cyclic["e_value"], rtol=1e-6)
    assert_allclose(summary["p_value"], 1 / summary["anytime"]["e_value"], rtol=1e-6)


def test_rounds_go_by_number_or_date_whatever_the_order_of_the_rows():
    votes = pd.concat([in_rounds([9]), in_rounds([10, 11], dict(cyclic=ROUND["fair"]))])
    dated = votes.assign(day=votes.day.map({9: "2024-9-30", 10: "2024-10-01", 11: "2025-01-01"}))
    expected = btjax.audit(votes, round="day").summary
    for same in (dated, votes.astype(dict(day=str))[::-1]):
        assert btjax.audit(same, round="day").summary == expected
    backwards = btjax.audit(votes.assign(day=-votes.day), round="day").summary
    assert backwards.anytime.e_value != expected.anytime.e_value


@pytest.mark.parametrize("day", ["Monday", "01/02/2024", None])
def test_a_round_with_no_order_is_refused(day):
    with pytest.raises(btjax.InputError, match="Rounds need an order"):
        btjax.audit(in_rounds(["1", day]), round="day")


def test_a_rejection_stands_when_the_evidence_falls_back():
    backwards = dict(cyclic=[(a, b, 1, 4, 0) for a, b, *_ in ROUND["cyclic"]])
    found = btjax.audit(
        pd.concat([in_rounds(range(5)), in_rounds(range(5, 10), backwards)]), round="day"
    )
    assert (found.summary.verdict, found.summary.anytime.e_value < 1) == (Verdict.obstructed, True)
    assert "in round 5, which stands" in said(found)


def test_scalar_takes_more_votes_than_at_one_look():
    def verdicts(size):
        even = [(a, b, size + k, size, 0) for a, b, k in zip("xyz", "yzx", (2, 2, 1), strict=True)]
        votes = in_rounds(range(8), dict(q=even))
        return [btjax.audit(votes, round=x).summary.verdict for x in (None, "day")]

    assert verdicts(19) == [Verdict.scalar, Verdict.inconclusive]
    assert verdicts(400) == [Verdict.scalar, Verdict.scalar]


def test_a_single_cycle_with_no_misfit_has_a_bound_that_allows_for_the_looks():
    votes = in_rounds(range(8), dict(q=[(a, b, 19, 19, 0) for a, b in ("xy", "yz", "zx")]))
    once, often = (btjax.audit(votes, round=x, independent=True).summary for x in (None, "day"))
    assert once.effect_upper < 0.2 < often.effect_upper
    assert (once.verdict, often.verdict) == (Verdict.scalar, Verdict.inconclusive)


def test_a_voter_who_returns_to_a_pair_adds_no_evidence():
    once = pd.DataFrame(dict(a=list("xyz"), b=list("yzx"), winner="a"))
    votes = pd.concat(once.assign(voter=who, day=day) for who in "vw" for day in range(10))
    found = btjax.audit(votes, round="day")
    assert found.summary.anytime.e_value < 3
    assert "One who returns counts on new pairs only, which sets 54 votes aside" in said(found)
    assert btjax.audit(votes, round="day", independent=True).summary.verdict == Verdict.obstructed


def test_a_cycle_that_new_voters_share_stands_out_from_their_scatter():
    rng = np.random.default_rng(0)
    votes = strangers(rng, np.array([[1.0, -1, 1]]), 3, 80).frame(rng)
    found = btjax.audit(votes.assign(day=votes.voter // 8), round="day")
    assert (found.summary.unit, found.prompts[0].verdict) == ("voter", Verdict.obstructed)


def test_rounds_that_close_no_cycle_are_no_evidence_and_say_so():
    votes = counts(q=[(a, b, 30, 0, 0) for a, b in ("xy", "yz", "zx")]).assign(day=[1, 2, 3])
    found = btjax.audit(votes, round="day")
    assert found.summary.verdict == Verdict.inconclusive
    assert_allclose(found.summary.anytime.e_value, 1)
    assert "no one round does" in said(found)


def test_tie_breakers_are_no_cycle_in_a_round_of_their_own_and_are_set_aside_in_the_first():
    rng = np.random.default_rng(0)
    votes = with_tiebreakers(rng, strangers(rng, draw(rng, complete(4), 1, 300).logits, 4, 5))
    apart = btjax.audit(votes.assign(day=votes.voter // 2 > 0).astype(dict(day=int)), round="day")
    assert (apart.summary.verdict, apart.summary.anytime.e_value < 5) == (
        Verdict.inconclusive,
        True,
    )
    mixed = btjax.audit(votes.assign(day=votes.prompt // 299), round="day")
    assert mixed.summary.p_value > 0.2
    assert mixed._details.counted_votes == np.sum((votes.voter < 2) | (votes.prompt == 299))
    assert "the first 2 on each pair" in said(mixed)
    some = votes[(votes.voter < 2) | (votes.prompt % 2 == 0)].drop(columns="voter")
    unknown = btjax.audit(some.assign(day=some.prompt // 299), round="day")
    assert (unknown.summary.verdict, unknown.summary.p_value) == (Verdict.inconclusive, None)


def test_slips_under_one_ranking_are_told_from_a_cycle_of_majorities():
    slips = [(a, b, 90, 10, 0) for a, b in itertools.combinations("wxyz", 2)]
    found = btjax.audit(
        in_rounds(range(4), ROUND | dict(slips=slips)), round="day", independent=True
    )
    assert found.summary.verdicts["obstructed"] == 2
    assert "In 1 obstructed prompt the majorities agree with one ranking" in said(found)


def test_votes_matched_across_the_orders_have_twice_the_logit_whatever_the_position_effect():
    votes = pd.DataFrame(dict(a=["x", "y"], b=["y", "x"], day=1))
    size, p = np.array([10**6, 10**5]), expit(2 + np.array([0.5, -0.5]))
    votes = votes.assign(wins_a=(size * p).round(), wins_b=(size * (1 - p)).round())
    table = btjax.audit(votes, round="day")._details.table
    ((wins, losses),) = matched_orders(table, np.random.default_rng).decisive()
    assert_allclose(np.log(wins / losses), 1, atol=0.05)


def test_sheets_that_would_fake_a_cycle_are_refused_or_read_by_voter(write):
    first = write(in_rounds([1, 2]).to_csv(index=False))
    sheet = btjax.suggest(first, 24, round="day").to_frame().assign(winner="a")

    def saved(name, rows):
        return write(rows.to_csv(index=False), name)

    half, whole = saved("half.csv", sheet[:12]), saved("whole.csv", sheet)
    with pytest.raises(btjax.InputError, match=r"in 'half.csv' is in 'whole.csv' too"):
        btjax.audit([first, whole, half], round="day")
    with pytest.raises(btjax.InputError, match="round 2, which does not follow"):
        btjax.audit([first, saved("early.csv", sheet.assign(btjax_round=2))], round="day")
    files = [first, half, saved("named.csv", sheet.assign(voter="v"))]
    assert btjax.audit(files, round="day").summary.unit == "voter"
    assert "voter" in btjax.suggest(files[2], 3).to_frame()


def test_a_models_loss_is_not_split_and_its_gain_has_no_interval():
    scores = pd.DataFrame(dict(a=list("xyz"), b=list("yzx"), p_a=0.7))
    found = btjax.audit(in_rounds(range(3)), round="day", scores=scores).summary.scores
    assert (found.loss > 0, found.floor, found.excess) == (True, None, None)
    assert (found.pairwise.gain.lower, found.pairwise.beats_scalar) == (None, False)


@pytest.mark.parametrize(
    ("outcome", "columns", "reading"),
    [
        ("rankings", dict(ranking=["x > y > z"]), {}),
        ("rankings", dict(voter=1, response=list("xyz"), rank=[1, 2, 3]), {}),
        ("choices", dict(options=[list("xyz")], choice="x"), {}),
        ("grades", dict(a=["x"], b="y", winner="A+"), dict(grades="A++,A+,B+,B++")),
    ],
)
def test_ballots_and_grades_have_no_test_in_rounds(outcome, columns, reading):
    with pytest.raises(btjax.InputError, match=f"no test for {outcome}"):
        btjax.audit(pd.DataFrame(columns | dict(day=1)), round="day", **reading)


def test_the_studies_see_at_each_look_what_an_audit_would():
    rng = np.random.default_rng(0)
    votes = Collection.of(rng, draw(rng, complete(4), 1, 4, [2, 2, 0, 0]), chasing, 12)
    seed = int(np.random.default_rng(1).integers(2**31))
    seen = list(looks(np.random.default_rng(1), votes))
    for look in (3, 12):
        audit, found = btjax.audit(votes.table(look), seed=seed), seen[look - 1]
        assert_allclose(
            [p.e_value for p in audit.prompts], found.evidence.e_values.by_prompt, rtol=1e-6
        )
        assert_allclose(audit.summary.effect_upper, found.overall.effect_upper, rtol=1e-6)
    assert_allclose(seen[-1].evidence.e_values.by_round[:3], seen[2].evidence.e_values.by_round)
    log_e = np.log(found.evidence.e_values.by_prompt)[:, None] * np.ones(16)
    (named,) = named_by_look(Martingales(np.arange(4), np.zeros(4, int), log_e), 4, 1)
    assert named.any()
    assert named.tolist() == [p.verdict == Verdict.obstructed for p in audit.prompts]


def test_sheet_after_sheet_finds_the_cycle_unasked(tmp_path, write):
    files = [write("a,b,winner\nx,y,a\ny,z,a\n")]
    for number in (2, 3, 4):
        (sheet := btjax.suggest(files, 9)).write(path := tmp_path / f"{number}.csv")
        assert sheet.round == number
        rows = pd.read_csv(path)
        won = (rows.a + rows.b).isin(["xy", "yz", "zx"])
        rows.assign(winner=np.where(won, "a", "b")).to_csv(path, index=False)
        files.insert(0, path)
    found = btjax.audit(files).summary
    assert (found.verdict, found.anytime.rounds, found.votes) == (Verdict.obstructed, 4, 29)

    # A sheet that has no number was chosen after the first votes, and before any numbered one.
    pd.read_csv(path).drop(columns="btjax_round").to_csv(path, index=False)
    assert btjax.audit(files)._details.table.rounds.tolist() == [1, 1.5, 2, 3]
