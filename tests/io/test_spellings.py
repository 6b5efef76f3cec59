"""Names that differ only in how they were typed or saved."""

import pandas as pd
import pytest

import btjax
from btjax import Verdict
from btjax.io.reward_scores import read_scores
from tests.examples import pairs, read_comparisons, refusal, tallies
from tests.io.ballots import cast

SHEET = "prompt,a,b,winner,btjax_reason,btjax_round\n"


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("rock", "Rock"),
        ("rock", " rock "),
        ("gpt 4", "GPT4"),
        ("gpt 4", "gpt\xa04"),
        ("café", "cafe\u0301"),
        ("2", "2.0"),
    ],
)
def test_twins_hide_no_cycle(write, name, twin):
    rows = [(name, "s", 45, 5), (name, "s", 44, 6), ("s", "p", 90, 10), ("p", twin, 90, 10)]
    path = write(pairs(*rows).to_csv(index=False))
    audit = btjax.audit(path)
    assert (audit.summary.verdict, set(audit.prompts[0].rewards)) == (
        Verdict.obstructed,
        {name, "s", "p"},
    )
    assert "--exact-names" in audit.summary.warnings[0]
    assert audit.to_frame("rows").btjax_fitted.notna().all()
    assert len(btjax.read(path, exact_names=True).responses[0]) == 4


@pytest.mark.parametrize(
    ("one", "other"),
    [("The answer is 4.", "the answer is 4."), ("x\ny", "X\ny"), ("1.1", "1.10"), ("1 12", "11 2")],
)
def test_whole_texts_and_other_numbers_stay_apart(one, other):
    frame = pd.DataFrame(dict(chosen=[one, "z"], rejected=["z", other]))
    assert len(btjax.read(frame).responses[0]) == 3


def test_twins_that_are_compared_stay_apart(write):
    assert btjax.read(write("winner,loser\nUS,us\nus,x\n")).responses == [["US", "us", "x"]]
    assert cast(write("ranking\nUS > x > us\n")) == {(None, "US > x > us"): 1}


def test_a_name_holds_across_prompts_and_a_text_does_not(write):
    rows = "p,Yes,No\nq,yes,No\nq,yes,No\n"
    names, texts = (
        btjax.read(write(f"prompt,{x}\n{rows}")) for x in ("winner,loser", "chosen,rejected")
    )
    assert (names.responses[0], texts.responses[0]) == (["No", "yes"], ["No", "Yes"])


def test_voters_prompts_and_winners_have_one_spelling(write):
    path = write("prompt,a,b,winner,voter\nq1,x,y,X,ann\nq1,x,y,x,ann\nQ1 ,X,y,X,Ann \n")
    assert tallies(path) == {("q1", "x", "y"): [3, 0, 0]}
    assert read_comparisons(path).rows().voters == ["ann"]
    ballot = write("voter,response,rank\nann,x,1\nAnn,y,2\nann,z,3\n")
    assert cast(ballot) == {(None, "x > y > z"): 1}


def test_leading_zeros_count_within_a_file_and_not_between_files(write):
    one, other = "winner,loser\n007,x\n", "winner,loser\nx,7\nx,7\n"
    assert btjax.read([write(one), write(other, "saved.csv")]).responses == [["007", "x"]]
    assert btjax.read(write(one + other)).responses == [["007", "7", "x"]]


def test_a_sheet_gets_back_the_names_that_a_spreadsheet_changed(write):
    votes = write("prompt,a,b,winner\n01,007,true,a\n")
    sheet = write(SHEET + "1,7,TRUE,b,new,2\n" * 3, "sheet.csv")
    assert tallies([votes, sheet]) == {("01", "007", "true"): [1, 3, 0]}


@pytest.mark.parametrize(
    ("name", "saved"), [("1.50", "1.5"), ("1-2", "02-Jan"), ("12e45", "1.20E+46")]
)
def test_a_name_that_a_spreadsheet_lost_stops_the_work(write, name, saved):
    files = (
        write(f"prompt,a,b,winner\nq,{name},x,a\n"),
        write(f"{SHEET}q,x,{saved},a,new,2\n", "s.csv"),
    )
    assert f"holds {saved!r} in row 2 of 's.csv'" in refusal(list(files))
    assert len(tallies(list(files), exact_names=True)) == 2


def test_scores_are_spelled_as_the_votes_are():
    votes = pairs(("rock", "s", 5, 1), ("rock", "p", 5, 1), ("s", "Rock", 2, 2))
    scores = pd.DataFrame(dict(response=["Rock", "s", "p"], score=[1, 0, 0]))
    table = read_comparisons(votes)
    found = dict(zip(table.names, read_scores(scores, table.origin).of(table), strict=True))
    assert found == dict(rock=1, s=0, p=0)


def test_a_filter_that_misses_only_by_case_is_refused(write):
    path = write("a,b,winner,set\nx,y,a,test\nx,y,b,train\n")
    assert "which holds 'test', 'train'" in refusal(path, where="set!=Test")
