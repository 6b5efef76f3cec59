"""Three prompts of one pair each, which make a cycle if they are merged."""

import itertools
import json

import datasets
import numpy as np
import pandas as pd
import pytest

import btjax
from tests.examples import chat, lines, run, said, tallies
from tests.io.forms import NESTED_FORMS, crossed, saved

ROWS = [("p", "yes", "no"), ("q", "no", "maybe"), ("r", "maybe", "yes")]
PAIRS = [["no", "yes"], ["maybe", "no"], ["maybe", "yes"]]


def sharegpt(role, text):
    return {"from": role, "value": text}


def looking_at(image, text):
    parts = [dict(type="image_url", image_url=dict(url=image)), dict(type="text", text="What?")]
    return chat(parts, [dict(type="text", text=text)])


NAMED = {
    **{
        name: lambda p, x, y, name=name: {name: p, "chosen": x, "rejected": y}
        for name in ("instruction", "Question", "query", "input", "prompt_id", "image")
    },
    "messages": lambda p, x, y: dict(messages=chat(p), chosen=x, rejected=y),
    "answered": lambda p, x, y: dict(messages=chat(p, x), chosen=x, rejected=y),
    "sharegpt": lambda p, x, y: dict(
        conversations=[sharegpt("human", p)], chosen=sharegpt("gpt", x), rejected=sharegpt("gpt", y)
    ),
    "whole sharegpt": lambda p, x, y: {
        side: [sharegpt("human", p), sharegpt("gpt", text)]
        for side, text in (("chosen", x), ("rejected", y))
    },
    "votes": lambda p, x, y: dict(question=p, a=x, b=y, winner="a"),
    "arena": lambda p, x, y: dict(instruction=p, model_a=x, model_b=y, winner="model_a"),
}
UNNAMED = {
    "input": lambda p, x, y: dict(instruction="Say", input=p * (p != "p"), chosen=x, rejected=y),
    "system": lambda p, x, y: dict(system=p, question="Say", chosen=x, rejected=y),
    "images": lambda p, x, y: dict(prompt="What?", images=[p + ".png"], chosen=x, rejected=y),
    "passage": lambda p, x, y: dict(question="Who?", passage=p, chosen=x, rejected=y),
    "messages": lambda p, x, y: dict(prompt="Go on", messages=chat(p, x), chosen=x, rejected=y),
    "image of votes": lambda p, x, y: dict(prompt="What?", image=p, a=x, b=y, winner="a"),
    "image in a message": lambda p, x, y: dict(chosen=looking_at(p, x), rejected=looking_at(p, y)),
    "image beside a message": lambda p, x, y: dict(
        messages=[dict(role="user", content="What?", images=[p])], chosen=x, rejected=y
    ),
    "later turns": lambda p, x, y: dict(
        prompt="Hi", chosen=chat("Hi", "Yes?", p, x), rejected=chat("Hi", "Yes?", p, y)
    ),
}


@pytest.mark.parametrize(("shape", "form"), crossed(NAMED, NESTED_FORMS))
def test_a_prompt_is_found_under_its_usual_names(tmp_path, shape, form):
    read = btjax.read(saved([NAMED[shape](*row) for row in ROWS], form, tmp_path))
    assert (read.prompts, read.responses) == (list("pqr"), PAIRS)


@pytest.mark.parametrize(("shape", "form"), crossed(UNNAMED, NESTED_FORMS))
def test_prompts_that_differ_in_their_context_stay_apart(tmp_path, shape, form):
    read = btjax.read(saved([UNNAMED[shape](*row) for row in ROWS * 2], form, tmp_path))
    assert [counts.sum() for counts in read.counts] == [2, 2, 2]


def test_context_names_only_the_prompts_that_it_divides(write):
    path = write("prompt,image,a,b,winner\np,1.png,x,y,a\nq,1.png,x,y,a\nq,2.png,x,y,a\n")
    assert btjax.read(path).prompts == ["p", "q (image: 1.png)", "q (image: 2.png)"]
    assert btjax.read(path, prompt="prompt").prompts == ["p", "q"]


def test_images_are_told_apart_by_their_bytes():
    rows = [dict(prompt="What?", chosen=x, rejected=y) for _, x, y in ROWS * 2]
    pixels = [b"\x89PNG" + bytes(5000) + p.encode() for p, *_ in ROWS * 2]
    images = [dict(bytes=x, path=None) for x in pixels]
    for source in (
        datasets.Dataset.from_list(rows).add_column("image", images),
        pd.DataFrame(rows).assign(image=images),
        pd.DataFrame(rows).assign(image=pixels).drop(columns="prompt"),
        pd.DataFrame(rows).assign(images=[[np.frombuffer(x, np.uint8)] for x in pixels]),
    ):
        read = btjax.read(source)
        assert sorted(read.responses) == sorted(PAIRS)
        assert max(map(len, read.prompts)) < 80


def test_the_commonest_dpo_file_has_no_cycle(write):
    path = write("instruction,chosen,rejected\np,yes,no\nq,no,maybe\nr,maybe,yes\n")
    result = btjax.audit(path)
    assert [each.verdict.name for each in result.prompts] == ["unidentifiable"] * 3
    assert "3 prompts Columns prompt=instruction, a=chosen, b=rejected" in said(result)


@pytest.mark.parametrize("start", ["Is {} so?", "{}?", "Q: {}\nA:", "{}是吗？"])
def test_a_prompt_that_both_texts_start_with(start):
    rows = [[f"{start.format(p)} {x}" for x in pair] for p, *pair in ROWS]
    read = btjax.read(pd.DataFrame(rows, columns=["chosen", "rejected"]))
    assert read.prompts == [start.format(p) for p in "pqr"]
    assert read.responses == [[f" {x}" for x in pair] for pair in PAIRS]


def test_a_shared_start_cuts_no_cycle():
    ring = ["The cat", "The cow", "A dog", "The cat"]
    rows = [(f"{p}: {x}", f"{p}: {y}") for p in "pq" for x, y in itertools.pairwise(ring)]
    result = btjax.audit(pd.DataFrame(rows, columns=["chosen", "rejected"]))
    assert [(each.prompt, each.cycles) for each in result.prompts] == [("p:", 1), ("q:", 1)]
    assert "prompt=what both responses start with" in said(result)
    assert result.to_frame("rows").btjax_verdict.notna().all()


@pytest.mark.parametrize(
    "rows",
    [[("Model A", "Model B"), ("Model B", "Model C")], [("gpt-3", "gpt-4"), ("phi-2", "phi-3")]],
)
def test_names_that_start_alike_have_no_prompt(rows):
    read = btjax.read(pd.DataFrame(rows, columns=["chosen", "rejected"]))
    assert (read.prompts, read.responses) == ([None], [sorted(set(sum(rows, ())))])


def test_conversations_in_the_users_own_columns():
    rows = [dict(response_1=chat(p, x), response_2=chat(p, y), pick="a") for p, x, y in ROWS]
    read = btjax.read(pd.DataFrame(rows), a="response_1", b="response_2", winner="pick")
    assert (read.prompts, read.responses) == (list("pqr"), PAIRS)


@pytest.mark.parametrize(
    "header",
    [
        "Frage,chosen,rejected",
        "update,chosen,rejected",
        "topic,winner,loser",
        "task id,winner,loser",
    ],
)
def test_an_unclear_column_stops_the_work(write, header):
    path, column = write("\n".join([header, *map(",".join, ROWS)])), header.split(",")[0]
    stopped = run("audit", path)
    assert stopped.exit_code == 2
    assert f"--prompt {column!r}" in stopped.stderr or f"--prompt {column}." in stopped.stderr
    assert btjax.read(path, prompt=column).prompts == list("pqr")
    assert "as one graph Columns" in said(pooled := btjax.audit(path, pool=True))
    assert f"not used: {column}" in said(pooled)
    board = btjax.leaderboard(path)
    assert f"{column!r} was taken as the prompt" in board.warnings[0]
    assert board.items == btjax.leaderboard(path, prompt=column).items


@pytest.mark.parametrize("column", ["id", "chosen_model", "annotator", "seconds"])
def test_other_columns_stop_nothing(column):
    frame = pd.DataFrame(ROWS, columns=[column, "chosen", "rejected"])
    read = btjax.read(frame.assign(seconds=[1.5, 2, 3]))
    assert (read.prompts, read.warnings) == ([None], [])


@pytest.mark.parametrize(
    ("shape", "form"),
    crossed([str, lambda x: chat("p", x), lambda x: sharegpt("gpt", x)], NESTED_FORMS),
)
def test_a_list_in_rejected_is_several_responses(tmp_path, shape, form):
    row = dict(prompt="p", chosen=shape("x"), rejected=[shape("y"), shape("z")])
    source = saved([row], form, tmp_path)
    assert tallies(source) == {("p", "x", "y"): [1, 0, 0], ("p", "x", "z"): [1, 0, 0]}
    assert btjax.read(source).orders[0].tolist() == [[0, 1, 2]]


def test_what_only_looks_like_a_list_is_one_response(write):
    rows = [
        dict(prompt="p", chosen="x", rejected='["y", "z"]'),
        dict(prompt="q", chosen=[1, 2], rejected=[1, 3]),
        dict(prompt="r", chosen="x", rejected=["y"]),
        dict(prompt="s", chosen="x", rejected=chat("y")),
    ]
    expected = [['["y", "z"]', "x"], ["[1,2]", "[1,3]"], ["x", "y"], ["x", "y"]]
    for source in (write(lines(*rows), "t.jsonl"), pd.DataFrame(rows)):
        assert btjax.read(source).responses == expected
    with pytest.raises(btjax.InputError, match="'rejected' is empty in row 1"):
        btjax.read(write(json.dumps(dict(chosen="x", rejected=[])), "t.json"))


@pytest.mark.parametrize(
    "pair",
    [
        ('{"from": "x", "value": "5"}', '{"from": "y", "value": "5"}'),
        ("no solution", "[1, 2, 3]"),
        ("nothing", "[]"),
    ],
)
def test_answers_in_json_stay_text(write, pair):
    frame = pd.DataFrame([("p", *pair)], columns=["prompt", "chosen", "rejected"])
    assert btjax.read(write(frame.to_csv(index=False))).responses == [sorted(pair)]


def test_one_prompt_in_several_forms_is_one(write):
    rows = [
        dict(prompt="p", chosen=chat("p", "x"), rejected=chat("p", "y")),
        dict(prompt="p", chosen="y", rejected="z"),
        dict(prompt=chat("p"), messages=chat("p", "z"), chosen="z", rejected="x"),
    ]
    rows = [dict(messages=chat("p", "xyz"[i])) | row for i, row in enumerate(rows)]
    assert btjax.read(write(lines(*rows), "t.jsonl")).prompts == ["p"]


def test_a_winner_may_be_a_whole_text():
    rows = [(f"{p} {x}", f"{p} {y}", f"{p} {y}") for p, x, y in ROWS]
    frame = pd.DataFrame(rows, columns=["answer_a", "answer_b", "winner"])
    assert tallies(frame, a="answer_a", b="answer_b")["p", " no", " yes"] == [1, 0, 0]


def test_the_path_to_a_nested_prompt_is_named():
    nested = [dict(data=dict(prompt=p, x=x, y=y), winner="a") for p, x, y in ROWS]
    with pytest.raises(btjax.InputError, match=r"--prompt data\.prompt\."):
        btjax.read(pd.DataFrame(nested), a="data.x", b="data.y")
    arena = [dict(a=x, b=y, winner="a", conversation_a=chat(p, x)) for p, x, y in ROWS]
    with pytest.raises(btjax.InputError, match=r"--prompt conversation_a\.0\.content\."):
        btjax.read(pd.DataFrame(arena))


def test_an_empty_response_is_a_response(write, tmp_path):
    path = write("prompt,chosen,rejected\np,x,y\nq,x,\nq,,y\n")
    expected = {("p", "x", "y"): [1, 0, 0], ("q", "", "x"): [0, 1, 0], ("q", "", "y"): [1, 0, 0]}
    assert tallies(path) == tallies(pd.read_csv(path)) == expected
    btjax.suggest(path, 3).write(sheet := tmp_path / "sheet.csv")
    pd.read_csv(sheet).assign(winner="tie").to_csv(sheet)
    assert btjax.read([path, sheet]).responses[1] == ["", "x", "y"]


def test_lists_of_one_stay_votes_until_some_row_has_more():
    pairs = [(x, [y]) for x, y in itertools.permutations("xyz", 2)]
    frame = pd.DataFrame(pairs, columns=["chosen", "rejected"])
    assert btjax.read(frame).orders is None
    frame.at[0, "rejected"] = ["y", "z"]
    assert sorted((btjax.read(frame).orders[0] >= 0).sum(axis=1)) == [2, 2, 2, 2, 2, 3]
