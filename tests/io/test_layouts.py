"""In every table here, `good` beats `bad`."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import btjax
from btjax.io.layouts.known import LAYOUTS
from tests.examples import chat
from tests.io.forms import crossed

HH = "\n\nHuman: q\n\nAssistant: go on\n\nHuman: more\n\nAssistant:"
SUMMARIES = [dict(text="bad", policy="p"), dict(text="good", policy="p")]
CASES = [
    ("votes", "q", dict(prompt="q", a="bad", b="good", winner="b")),
    ("counts", "q", dict(prompt="q", a="bad", b="good", wins_a=0, wins_b=1)),
    ("probabilities", "q", dict(prompt="q", a="bad", b="good", p_a=0)),
    ("steady", "q", dict(prompt="q", a="bad", b="good", steady_p_a=0)),
    ("arena", "q", dict(question_id="q", model_a="bad", model_b="good", winner="model_b")),
    ("arena-counts", None, dict(model_a="bad", model_b="good", wins_a=0, wins_b=1)),
    (
        "arena-kaggle",
        "q",
        dict(id=7, prompt="q", model_a="bad", model_b="good", winner_model_a=False)
        | dict(winner_model_b=True, winner_tie=0),
    ),
    (
        "fastchat",
        "q",
        dict(
            question_id="q", model_1="bad", model_2="good", g1_winner="error", g2_winner="model_2"
        ),
    ),
    (
        "arena-hard",
        "q",
        dict(uid="q", baseline="bad", model="good", games=[dict(score=None), dict(score="A>>B")]),
    ),
    (
        "alpaca-eval",
        "q",
        dict(instruction="q", generator_1="bad", generator_2="good", preference=2),
    ),
    ("chosen-rejected", "q", dict(prompt="q", chosen="good", rejected="bad")),
    ("chosen-rejected", None, dict(chosen="good", rejected="bad")),
    ("chosen-rejected", "q", dict(chosen=chat("q", "good"), rejected=chat("q", "bad"))),
    ("chosen-rejected", "q", dict(prompt="q", chosen=chat("q", "good"), rejected=chat("q", "bad"))),
    (
        "chosen-rejected",
        "q",
        dict(prompt=chat("q"), chosen=chat("q", "good")[1:], rejected=chat("q", "bad")[1:]),
    ),
    (
        "chosen-rejected",
        "user: q\n\nassistant: r\n\nuser: s",
        dict(chosen=chat("q", "r", "s", "good"), rejected=chat("q", "r", "s", "bad")),
    ),
    ("chosen-rejected", HH, dict(chosen=HH + "good", rejected=HH + "bad")),
    ("openai-summaries", "q", dict(info=dict(id="q", post="…"), summaries=SUMMARIES, choice=1)),
    ("shp", "q", dict(post_id="q", human_ref_A="good", human_ref_B="bad", labels=1)),
    ("shp", "q", dict(post_id="q", human_ref_A="bad", human_ref_B="good", labels=0)),
    (
        "helpsteer2",
        "q",
        dict(prompt="q", response_1="good", response_2="bad", preference_strength=-2),
    ),
    (
        "helpsteer3",
        "q",
        dict(context=chat("q"), response1="bad", response2="good", overall_preference=3),
    ),
    ("ms-swift", "q", dict(messages=chat("q", "good"), rejected_response="bad")),
    (
        "ms-swift-messages",
        "q",
        dict(messages=chat("q", "good"), rejected_messages=chat("q", "bad")),
    ),
    ("evalica", None, dict(left="bad", right="good", winner="right")),
    ("crowd-kit", None, dict(worker="w", left="bad", right="good", label="good")),
    ("winner-loser", None, dict(winner="good", loser="bad")),
]


MATRIX = np.array([[0, 7, 5], [3, 0, 2], [1, 4, 0]])


def test_every_layout_has_a_case():
    assert {name for name, *_ in CASES} == {layout.name for layout in LAYOUTS}


@pytest.mark.parametrize(("case", "form"), crossed(CASES, ["jsonl", "parquet", "frame"]))
def test_direction(write, tmp_path, case, form):
    layout, prompt, row = case
    source = pd.DataFrame([row])
    if form == "jsonl":
        source = write(json.dumps(row), "row.jsonl")
    elif form == "parquet":
        pd.DataFrame([row]).to_parquet(source := tmp_path / "row.parquet")
    read = btjax.read(source)
    assert (read.layout, read.prompts, read.responses) == (layout, [prompt], [["bad", "good"]])
    assert read.counts[0].tolist() == [[0, 1, 0]]


def test_a_matrix_may_be_asked_for(write):
    assert btjax.read(write(",x,y\nx,0,2\ny,1,0\n"), layout="matrix").counts[0][0, 0] == 2


def test_fastchat_shows_the_second_model_first_in_game_two(write):
    header = "question_id,model_1,model_2,g1_winner,g2_winner\n"
    read = btjax.read(write(header + "1,x,y,model_1,model_2\n1,x,y,tie,error\n"))
    assert read._table.counts.tolist() == [[[1, 0, 1], [1, 0, 0]]]
    assert read.skipped_rows == 1


@pytest.mark.parametrize(
    ("preferences", "counts"), [("1 1.5 0 2 2 nan", [1, 2, 2]), ("1.25 0", [1.25, 0.75, 0])]
)
def test_alpaca_eval(write, preferences, counts):
    rows = "".join(f"q,x,y,{each}\n" for each in preferences.split())
    read = btjax.read(write("instruction,generator_1,generator_2,preference\n" + rows))
    assert read.counts[0].tolist() == [counts]


def test_a_margin_of_zero_is_a_tie_and_a_sentinel_is_refused(write):
    text = "prompt,response_1,response_2,preference_strength\nq,x,y,0\n"
    assert btjax.read(write(text)).counts[0].tolist() == [[0, 0, 1]]
    with pytest.raises(btjax.InputError, match="'-100' in row 3"):
        btjax.read(write(text + "q,x,y,-100\n"))


def test_the_layout_can_be_chosen(write):
    path = write("a,b,winner,loser,p_a\nx,y,y,x,0.25\n")
    assert btjax.read(path, layout="probabilities").counts[0].tolist() == [[0.25, 0.75, 0]]
    assert btjax.read(path, layout="winner-loser").counts[0].tolist() == [[0, 1, 0]]
    renamed = btjax.read(write("won,lost\ny,x\n"), layout="winner-loser", a="won", b="lost")
    assert renamed.counts[0].tolist() == [[0, 1, 0]]


def test_named_columns_are_not_taken_for_winner_and_loser(write):
    path = write("home,away,winner,loser\nx,y,y,x\n")
    assert btjax.read(path, a="home", b="away").counts[0].tolist() == [[0, 1, 0]]


@pytest.mark.parametrize(
    "source",
    [
        ",x,y,z\nx,-,7,5\ny,3,-,2\nz,1,4,-\n",
        "Wins\nrow;x;y;z\nz;1;4;99\nx;99;7;5\ny;3;99;2\n",
        ",7,5\n3,,2\n1,4,\n",
        "  0  7  5\n  3  0  2\n  1  4  0\n",
        pd.DataFrame(MATRIX).to_csv(),
        pd.DataFrame(MATRIX).to_csv(index=False),
        MATRIX,
        pd.DataFrame(MATRIX),
        pd.DataFrame(MATRIX, list("xyz"), list("xyz")).iloc[::-1],
    ],
    ids=range(9),
)
def test_a_matrix_of_counts(write, source):
    read = btjax.read(write(source) if isinstance(source, str) else source)
    assert (read.layout, read.skipped_rows) == ("matrix", 0)
    assert read.counts[0].tolist() == [[7, 3, 0], [5, 1, 0], [2, 4, 0]]


def test_a_matrix_of_probabilities(write):
    table = btjax.read(write("0,5;0,9;\n0,2;0,5;0,6\n0,3;0,4;0,5\n"))._table
    assert_allclose(1 / (1 + np.exp(-table.logits)), [[0.9, 0.2], [np.nan, 0.3], [0.6, 0.4]])


@pytest.mark.parametrize("below", [0, 1])
def test_zeros_in_a_matrix_of_probabilities_can_mean_not_judged(below):
    read = btjax.read(np.array([[0, 0.7, 0], [0.3 * below, 0, 0.8], [0, 0.2 * below, 0]]))
    assert_allclose(read.counts[0], np.array([[0.7, 0.3, 0], [0.8, 0.2, 0]]) * (1 + below))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",x,y,Total\nx,,7,7\ny,3,,3\nTotal,3,7,10\n", "'Total'.*totals"),
        ("0,7,5,12\n3,0,2,5\n1,4,0,5\n4,11,7,22\n", "totals"),
        (",x,y\nx,,seven\ny,3,\n", "Row 'x'.*'seven' in column 'y'"),
        (",x,y\nx,,-7\ny,3,\n", "'-7'"),
        (",x,y\nx,,7\nw,3,\n", "no column"),
    ],
)
def test_a_faulty_matrix(write, text, message):
    with pytest.raises(btjax.InputError, match=message):
        btjax.read(write(text))
