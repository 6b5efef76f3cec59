"""Counts, voters and the stored names of codes are used, or the work stops."""

import itertools
import math
import random

import datasets
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import btjax
from tests.examples import read_comparisons, refusal, tallies
from tests.io.ballots import cast

PAIR = None, "x", "y"


def test_a_column_called_count_says_how_often_a_row_was_cast(write):
    path = write("a,b,winner,count\nx,y,a,900\nx,y,b,10\nx,z,a,0\n")
    assert tallies(path) == {PAIR: [900, 10, 0]}
    best = btjax.leaderboard(path, reference="y").items[0]
    assert_allclose(best.reward, math.log(90))
    assert round(best.reward, 4) == 4.4998


@pytest.mark.parametrize(
    "name",
    ["votes", "n_votes", "frequency", "Num Votes", "voteCount", "N", "size", "count(*)", "# votes"],
)
def test_any_other_count_stops_the_work(write, name):
    path = write(f"a,b,winner,{name}\nx,y,a,900\nx,y,b,10\n")
    assert "--count" in refusal(path)
    assert tallies(path, count=name) == {PAIR: [900, 10, 0]}
    assert tallies(path, ignore=name) == {PAIR: [1, 1, 0]}


@pytest.mark.parametrize(
    ("text", "reading", "expected"),
    [
        ("winner,loser,n\nx,y,3\nx,y,3\ny,x,2\n", {}, [6, 2, 0]),
        ("a,b,g,n\nx,y,1,3\ny,x,2,2\n", dict(winner="g", grades="1,2,3"), [3, 0, 2]),
        ("a,b,r,s,n\nx,y,5,1,2000000\n" + "x,y,5,1,2000000\n", dict(ratings="r,s"), [4e6, 0, 0]),
        ("a,b,wins_a,wins_b,n\nx,y,2,1,3\n", {}, [6, 3, 0]),
        ("voter,response,rank,n\n1,x,1,4\n1,y,2,4\n", {}, [4, 0, 0]),
        ('chosen,rejected,n\nx,"[""y"", ""z""]",3\n', {}, [3, 0, 0]),
    ],
)
def test_a_count_goes_with_every_kind_of_vote(write, text, reading, expected):
    assert tallies(write(text), count="n", **reading)[PAIR] == expected


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("a,b,winner,weight\nx,y,a,9\nx,y,b,0.5\n", "add --weight weight"),
        ("a,b,wins_a,wins_b,draws\nx,y,1,2,3\n", "--counts wins_a,wins_b,draws"),
        ("winner,loser,is_draw\nx,y,true\n", "If it marks ties"),
        ("a,b,p_a,n\nx,y,0.6,5\n", "add --samples n"),
        ("ranking,voters\nx > y,7\n", "add --count voters"),
        ("count,a,b,winner\n0,x,y,a\n1,x,y,a\n2,x,y,b\n3,x,y,a\n", "seems to number the rows"),
        ("a,b,winner,count\nx,y,a,1.5\n", "--ignore count"),
        ("a,b,winner,judge,user_id\nx,y,a,human,1\nx,y,b,human,2\n", "add --voter user_id"),
    ],
)
def test_other_columns_that_matter(write, text, flag):
    assert flag in refusal(write(text))


@pytest.mark.parametrize(
    "text",
    [
        "a,b,winner,weight,n\nx,y,a,2,1\n",
        "a,b,winner,votes\nx,y,a,few\n",
        "a,b,winner,size,note\nx,y,a,70,hm\n",
        "response,score,votes\nx,5,100\ny,3,20\n",
        "a,b,wins_a,wins_b,n,draws\nx,y,1,0,9,0\n",
    ],
)
def test_columns_that_could_change_nothing_stop_nothing(write, text):
    assert tallies(write(text)) == {PAIR: [1, 0, 0]}


@pytest.mark.parametrize(
    "name", ["annotator", "rater", "worker_id", "user_id", "judgeName", "WorkerId", "Rater ID"]
)
def test_pairs_and_ballots_find_their_voters_by_one_list(write, name):
    for text in (f"a,b,winner,{name}\nx,y,a,1\nx,y,a,2\n", f"ranking,{name}\nx>y,1\nx>y,2\n"):
        assert read_comparisons(write(text)).rows().voters == ["1", "2"]


def test_repeats_by_annotators_show_no_cycle():
    draw = random.Random(0).random
    cells = itertools.product(range(8), range(12), itertools.combinations("wxyz", 2))
    votes = [(prompt, who, *pair, "ab"[draw() < 0.5]) for prompt, who, pair in cells]
    frame = pd.DataFrame(votes * 3, columns=["prompt", "annotator", "a", "b", "winner"])
    found = btjax.audit(frame).summary
    assert (found.unit, found.p_value > 0.05) == ("voter", True)
    assert btjax.audit(frame, ignore="annotator", independent=True).summary.p_value <= 0.001


def test_the_authors_of_replies_are_no_voters(write):
    assert cast(write("parent_id,text,rank,user_id\np,x,0,u\np,y,1,v\n")) == {("p", "x > y"): 1}


def test_beside_texts_a_user_is_no_voter(write):
    assert "--prompt user" in refusal(write("user,chosen,rejected\nWhy?,x,y\nHow?,y,x\n"))


@pytest.fixture
def coded():
    label = datasets.ClassLabel
    columns = dict(a=[0] * 5, b=["y"] * 5, winner=[0, 0, 1, 2, -1])
    found = datasets.Dataset.from_dict(columns).cast_column("a", label(names=["x"]))
    return found.cast_column("winner", label(names=["a", "b", "tie"]))


def test_codes_are_read_by_their_stored_names(coded, tmp_path):
    coded.to_parquet(path := tmp_path / "votes.parquet")
    for source in (path, coded, coded.select(range(4)), coded.data.table):
        assert tallies(source) == {PAIR: [2, 1, 1]}
    assert tallies(path, labels="0,1,2") == {PAIR: [2, 1, 1]}
    btjax.audit(path).write(rows := tmp_path / "rows.csv", "rows")
    assert tallies(rows) == {PAIR: [2, 1, 1]}


def test_stored_names_inside_lists_and_records(tmp_path):
    side, item = datasets.ClassLabel(names=["a", "b"]), datasets.ClassLabel(names=["x", "y"])
    row = dict(a="x", b="y", w=[0, 0, 1], r=[dict(w=0)], m=dict(w=1), shown=[1, 0], pick=0)
    text = datasets.Value("string")
    features = dict(a=text, b=text, w=datasets.List(side), r=[dict(w=side)], m=dict(w=side))
    features |= dict(shown=datasets.List(item), pick=item)
    found = datasets.Dataset.from_list([row], datasets.Features(features))
    found.to_parquet(path := tmp_path / "votes.parquet")
    wins = {x: tallies(path, winner=x)[PAIR][:2] for x in ("w.*", "w.-1", "r.*.w", "m.w")}
    assert wins == {"w.*": [2, 1], "w.-1": [0, 1], "r.*.w": [1, 0], "m.w": [0, 1]}
    assert cast(path, options="shown", choice="pick") == {(None, "x > y"): 1}


def test_ratings_keep_their_codes():
    found = datasets.Dataset.from_dict(dict(response=["x", "y"], rating=[1, 0]))
    found = found.cast_column("rating", datasets.ClassLabel(names=["bad", "good"]))
    assert cast(found) == {(None, "x > y"): 1}


def test_an_unfinished_game_is_skipped_and_counted(write):
    path = write("White,Black,Result\nx,y,1-0\nx,y,0-1\nx,y,1/2-1/2\nx,y,*\n")
    sides = dict(a="White", b="Black", winner="Result")
    assert refusal(path, **sides).endswith("add --labels 1-0,0-1,1/2-1/2")
    games = btjax.read(path, **sides, labels="1-0,0-1,1/2-1/2")
    assert (games.counts[0].tolist(), games.skipped_rows) == ([[1, 1, 1]], 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (20230301, 20240301),
        (202303, 202403),
        (1677628800, 1709251200),
        (1677628800.25, 1709251200.5),
        (1677628800000, 1709251200000),
        (44986, 45352),
    ],
)
def test_a_year_is_not_compared_with_a_date_as_a_number(write, old, new):
    path = write(f"a,b,winner,d\nx,y,a,{old}\nx,y,b,{new}\n")
    assert "--where 'd>=2024-01'" in refusal(path, where="d>=2024")
    assert tallies(path, where="d>=2024-01") == {PAIR: [0, 1, 0]}
    assert tallies(path, where="d<2024-01") == {PAIR: [1, 0, 0]}
    assert tallies(path, where="d>=2024.0") == {PAIR: [1, 1, 0]}
    assert tallies(path, where=f"d>={new}") == {PAIR: [0, 1, 0]}


def test_plain_numbers_are_still_compared_with_one_that_looks_like_a_year(write):
    path = write("a,b,winner,tokens\nx,y,a,40000\nx,y,b,900\n")
    assert tallies(path, where="tokens<=2048") == {PAIR: [0, 1, 0]}
