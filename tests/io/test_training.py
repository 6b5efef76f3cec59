"""TRL takes three plain values or three lists of messages, with the prompt in neither response."""

import json

import datasets
import pandas as pd
import pyarrow.parquet as pq
import pytest

import btjax
from tests.examples import chat, lines
from tests.io.forms import crossed

GOOD, BAD = chat("q", "good")[1:], chat("q", "bad")[1:]
SPOKEN, PLAIN = (chat("q"), GOOD, BAD), ("q", "good", "bad")
SYSTEM = [dict(role="system", content="s")]
CALL = [dict(role="assistant", content=None, tool_calls=[dict(name="f", arguments=dict(n=1))])]
HH = "\n\nHuman: q\n\nAssistant:"
MODELS = dict(model_a="m", model_b="n")
CASES = dict(
    explicit=(dict(prompt=chat("q"), chosen=GOOD, rejected=BAD), SPOKEN),
    implicit=(dict(chosen=chat("q", "good"), rejected=chat("q", "bad")), SPOKEN),
    both=(dict(prompt="q", chosen=chat("q", "good"), rejected=chat("q", "bad")), SPOKEN),
    text_prompt=(dict(prompt="q", chosen=GOOD, rejected=BAD), SPOKEN),
    listed=(dict(prompt=chat("q"), chosen=GOOD, rejected=[GOOD, BAD]), SPOKEN),
    tools=(dict(prompt=chat("q"), chosen=CALL, rejected=BAD), (chat("q"), CALL, BAD)),
    sharegpt=(
        dict(conversations=[{"from": "human", "value": "q"}], system="s")
        | {x: {"from": "gpt", "value": y} for x, y in (("chosen", "good"), ("rejected", "bad"))},
        (SYSTEM + chat("q"), GOOD, BAD),
    ),
    alpaca=(
        dict(instruction="q", input="more", chosen="good", rejected=""),
        ("q\n\nmore", "good", ""),
    ),
    history=(
        dict(instruction="q", history=[["hi", "yes?"]], chosen="good", rejected="bad"),
        (chat("hi", "yes?", "q"), GOOD, BAD),
    ),
    transcript=(dict(chosen=HH + " good", rejected=HH + " bad"), (HH, " good", " bad")),
    templated=(
        dict(system="s", input="q", prompt="<s>q", chosen="good", rejected="bad"),
        ("<s>q", "good", "bad"),
    ),
    no_answer=(
        dict(prompt="q", **MODELS, response_a="good", response_b=None, winner="model_a"),
        ("q", "good", ""),
    ),
    first_turn=(
        dict(question_id=7, turn=1, **MODELS, winner="model_b")
        | {f"conversation_{x}": chat("q", y, "r", "z") for x, y in (("a", "bad"), ("b", "good"))},
        SPOKEN,
    ),
    tokens=(dict(prompt=[1], chosen=[2, 3], rejected=[4]), ([1], [2, 3], [4])),
    helpsteer3=(
        dict(context=chat("q"), response1="bad", response2="good", overall_preference=2),
        SPOKEN,
    ),
    arena=(
        dict(question_id=7, **MODELS, winner="model_b")
        | dict(conversation_a=chat("q", "bad"), conversation_b=chat("q", "good")),
        SPOKEN,
    ),
    fastchat=(
        dict(question_id=7, question="q", model_1="m", model_2="n", answer_1="bad")
        | dict(answer_2="good", g1_winner="tie", g2_winner="model_2"),
        PLAIN,
    ),
    alpaca_eval=(
        dict(instruction="q", generator_1="m", generator_2="n", output_1="bad", output_2="good")
        | dict(preference=1.9),
        PLAIN,
    ),
    shp=(dict(post_id=7, history="q", human_ref_A="bad", human_ref_B="good", labels=0), PLAIN),
    summaries=(
        dict(
            info=dict(id=7, article="q"), summaries=[dict(text="good"), dict(text="bad")], choice=0
        ),
        PLAIN,
    ),
)


def example(row):
    return row["prompt"], row["chosen"], row["rejected"]


@pytest.mark.parametrize(("case", "form"), crossed(CASES, ["jsonl", "parquet", "csv", "frame"]))
def test_an_export_holds_the_users_own_texts(write, tmp_path, case, form):
    row, expected = CASES[case]
    if form == "frame":
        result = btjax.audit(btjax.read(pd.DataFrame([row])))
        assert example(result.to_frame("training", "datasets")[0]) == expected
        return
    btjax.audit(write(lines(row), "t.jsonl")).write(path := tmp_path / f"out.{form}", "training")
    if form == "jsonl":
        assert example(json.loads(path.read_text())) == expected
    elif form == "parquet":
        assert list(map(example, pq.read_table(path).to_pylist())) == [expected]
    else:
        assert btjax.read(path).counts[0].sum() == 1


def test_the_text_is_that_of_a_row_which_the_chosen_model_won():
    rows = [
        dict(prompt="q", **MODELS, response_a=f"m{i}", response_b=f"n{i}", winner=f"model_{x}")
        for i, x in enumerate("abb")
    ]
    found = btjax.audit(pd.DataFrame(rows)).to_frame("training")
    assert found[["chosen", "rejected", "votes"]].values.tolist() == [["n1", "m1", 3]]


def test_images_and_groups_go_with_their_rows():
    images = [[dict(bytes=bytes([i]) * 99, path=None)] for i in range(2)]
    rows = [dict(prompt=chat("q"), chosen=GOOD, rejected=BAD, images=x, set="s") for x in images]
    found = btjax.audit(datasets.Dataset.from_list(rows), by="set").to_frame("training")
    assert sorted(found["images"], key=str) == images
    assert list(map(example, found)) == [SPOKEN] * 2
    of_frame = btjax.audit(pd.DataFrame(rows))
    assert sorted(of_frame.to_frame("training", "datasets")["images"], key=str) == images
    assert of_frame.to_frame("training", keep="scalar").empty


@pytest.mark.parametrize("prompt", ["topic", "instruction", ["instruction", "input"]])
def test_naming_the_prompts_changes_no_text(prompt):
    row = dict(topic="t", instruction="q", input="more", chosen="good", rejected="bad")
    found = btjax.audit(pd.DataFrame([row]), prompt=prompt).to_frame("training")
    assert example(found.iloc[0]) == ("q\n\nmore", "good", "bad")


def test_one_set_has_one_form():
    rows = [CASES["history"][0], dict(instruction="r", history=[], chosen="good", rejected="bad")]
    found = btjax.audit(pd.DataFrame(rows)).to_frame("training", "pyarrow").to_pylist()
    assert example(found[1]) == (chat("r"), GOOD, BAD)


def test_a_pair_from_a_sheet_gets_its_texts(write, tmp_path):
    rows = [dict(chosen=chat("q", x), rejected=chat("q", y)) for x, y in ("xy", "yz")]
    btjax.suggest(path := write(lines(*rows), "t.jsonl"), 1).write(sheet := tmp_path / "s.csv")
    pd.read_csv(sheet).assign(winner="z").to_csv(sheet)
    result = btjax.audit([path, sheet])
    assert result.to_frame("rows").winner.tolist()[2] == "z"
    found = result.to_frame("training", "pyarrow").to_pylist()
    assert (chat("q"), chat("q", "z")[1:], chat("q", "x")[1:]) in map(example, found)
