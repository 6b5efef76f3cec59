"""Nested exports: lists on both sides, lists side by side, and a row for each element."""

import json

import pytest

import btjax
from btjax import Verdict
from tests.examples import chat, lines, read_comparisons, refusal, tallies
from tests.io.ballots import cast
from tests.io.forms import NESTED_FORMS, saved

QUICK = "jsonl", "csv", "frame"  # One for each way in which a list arrives: JSON, text and objects.


@pytest.fixture(
    params=[pytest.param(x, marks=[pytest.mark.slow] * (x not in QUICK)) for x in NESTED_FORMS]
)
def save(request, tmp_path):
    return lambda *rows: saved(list(rows), request.param, tmp_path)


def test_a_list_of_one_chosen_is_a_choice(save):
    source = save(dict(prompt="q", chosen=["x"], rejected=["y", "z", "w"]))
    assert cast(source) == {("q", "x > w = y = z"): 1}
    assert read_comparisons(source).kind.name == "choices"


def test_several_chosen_each_beat_all_the_rejected(save):
    rows = [("q", ["x", "v"], ["y", "z", "v"]), ("r", ["x"], ["y"]), ("s", ["x", "y"], ["z"])]
    source = save(*(dict(prompt=p, chosen=a, rejected=b) for p, a, b in rows))
    assert cast(source) == {("q", "v = x > y = z"): 1, ("r", "x > y"): 1, ("s", "x = y > z"): 1}
    trained = btjax.audit(source).to_frame("training", "pandas")
    assert set(trained.chosen + trained.rejected) == {"vy", "vz", "xy", "xz", "yz"}


@pytest.mark.parametrize(("one", "other"), [([5, 6], [5, 7, 8]), (["Hi", "Yo"], ["Hi", "Hey"])])
def test_tokens_and_turns_are_one_response(write, one, other):
    path = write(lines(dict(prompt="q", chosen=one, rejected=other)), "t.jsonl")
    assert (btjax.read(path).orders, len(tallies(path))) == (None, 1)


@pytest.mark.parametrize("system", [[], [dict(role="system", content="Be brief.")]])
@pytest.mark.parametrize("whole", [False, True])
def test_a_conversation_that_ends_in_the_chosen_response(write, system, whole):
    def row(x, y):
        rejected = dict(rejected_messages=system + chat("q", y)) if whole else {}
        return dict(messages=system + chat("q", x), **rejected or dict(rejected_response=y))

    audit = btjax.audit(write(lines(*[row(*x) for x in ("xy", "yz", "zx")] * 10), "t.jsonl"))
    assert (audit.summary.verdict, set(audit.prompts[0].rewards)) == (Verdict.obstructed, {*"xyz"})
    audit.write(path := write("", "training.jsonl"), "training")
    first = json.loads(path.read_text().splitlines()[0])
    assert (first["prompt"], first["chosen"]) == (system + chat("q"), chat("q", "x")[1:])


def test_a_path_counts_from_the_end(save):
    source = save(*(dict(talk=chat("q", "r", "s", x), other=y) for x, y in ("xy", "yz")))
    flags = dict(prompt="talk", a="talk.-1.content", b="other", layout="winner-loser")
    assert btjax.read(source, **flags).responses == [["x", "y", "z"]]


def test_messages_that_end_in_the_question_are_no_response(write):
    path = write(lines(dict(messages=chat("q"), best="x", rejected_response="y")), "t.jsonl")
    assert "do not end in the chosen response" in refusal(path)


@pytest.mark.parametrize("star", [None, "", ".*"])
def test_lists_that_run_side_by_side(save, star):
    source = save(dict(generation_models=["m1", "m2", "m3"], ratings=[5, 3, None]))
    flags = (
        {} if star is None else dict(response=f"generation_models{star}", rating=f"ratings{star}")
    )
    assert cast(source, **flags) == {(None, "m1 > m2"): 1}


def test_side_by_side_lists_give_their_texts_and_must_be_as_long(write):
    row = dict(instruction="q", generations=["One.", "Two."], generation_models=["m1", "m2"])
    path = write(lines(row | dict(ratings=[1, 2]), row | dict(ratings=None)), "t.jsonl")
    trained = btjax.audit(path).to_frame("training")
    assert trained[["prompt", "chosen", "rejected"]].to_numpy().tolist() == [["q", "Two.", "One."]]
    path = write(lines(row | dict(ratings=[1, 2]), row | dict(ratings=[1])), "t.jsonl")
    assert "in row 2 of 't.jsonl'. That is not one for each" in refusal(path)


def task(prompt, *picks):
    def annotation(who, side):
        return dict(completed_by=who, result=[dict(value=dict(selected=side))] if side else [])

    annotations = [annotation(who, side) for who, side in enumerate(picks)]
    return dict(data=dict(text=prompt, one="x", two="y"), annotations=annotations)


TASKS = dict(prompt="data.text", a="data.one", b="data.two", labels="left,right")
SELECTED = "annotations.*.result.0.value.selected"


@pytest.mark.parametrize("winner", [SELECTED, SELECTED.replace("0", "*")])
def test_each_annotation_is_a_row_with_its_own_voter(save, winner):
    source = save(task("p", "left", "left", "right"), task("new"), task("q", None, "right"))
    assert tallies(source, **TASKS, winner=winner) == {
        ("p", "x", "y"): [2, 1, 0],
        ("q", "x", "y"): [0, 1, 0],
    }
    assert read_comparisons(source, **TASKS, winner=winner).rows().voters == ["0", "1", "2"]


def test_elements_are_filtered_exported_and_named_by_their_own_row(write, tmp_path):
    path = write(lines(task("p", "left", "left", "right"), task("q", "left", "up")), "t.jsonl")
    flags = dict(TASKS, winner=SELECTED)
    assert "holds 'up' in row 2 of" in refusal(path, **flags)
    flags["where"] = "annotations.*.completed_by!=1"
    btjax.audit(path, **flags).write(rows := tmp_path / "rows.jsonl", "rows")
    del flags["where"]
    assert tallies(rows, **flags) == {("p", "x", "y"): [1, 1, 0], ("q", "x", "y"): [1, 0, 0]}
    assert "no row has 'typo' inside" in refusal(path, **flags, voter="annotations.*.typo")
    assert "has a list with any element at 'data.*'" in refusal(path, **flags, voter="data.*.id")


def ranked(names):
    return [dict(value=name, rank=rank) for rank, name in enumerate(names, 1)]


@pytest.mark.parametrize(
    ("row", "flags"),
    [
        (
            dict(r=[dict(user_id=x, value=ranked(x)) for x in ("xyz", "zxy")]),
            dict(response="r.*.value.*.value", rank="r.*.value.*.rank"),
        ),
        (
            dict(
                r=[
                    dict(user_id=x, value=dict(rank=[1, 2, 3], value=list(x)))
                    for x in ("xyz", "zxy")
                ]
            ),
            dict(response="r.*.value.value", rank="r.*.value.rank"),
        ),
        (
            dict(r=[dict(user_id=x, order=list(x)) for x in ("xyz", "zxy")]),
            dict(ranking="r.*.order"),
        ),
        (
            dict(r=[dict(user=x, text=" > ".join(x)) for x in ("xyz", "zxy")]),
            dict(ranking="r.*.text"),
        ),
        (
            {"q.responses": [list("xyz"), list("zxy")], "q.responses.users": ["xyz", "zxy"]},
            dict(ranking="q.responses.*", voter="q.responses.users.*"),
        ),
        (
            dict(
                models=list("xyz"),
                r=[dict(rater="xyz", s=[3, 2, 1]), dict(rater="zxy", s=[2, 1, 3])],
            ),
            dict(response="models.*", rating="r.*.s.*"),
        ),
        (
            dict(r=[dict(rater=x, **each) for x in ("xyz", "zxy") for each in ranked(x)]),
            dict(response="r.*.value", rank="r.*.rank", voter="r.*.rater"),
        ),
    ],
)
def test_a_list_of_ballots_in_each_row(write, row, flags):
    path = write(lines(row, row), "t.jsonl")
    assert cast(path, **flags) == {(None, "x > y > z"): 2, (None, "z > x > y"): 2}
    assert read_comparisons(path, **flags).ballots.voters == ["xyz", "zxy"]


def test_the_names_of_one_ranking_stay_together(write):
    path = write(lines(dict(r=ranked("yx"), id=1)), "t.jsonl")
    assert cast(path, ranking="r.*.value") == {(None, "y > x"): 1}


@pytest.mark.parametrize(
    ("value", "path", "mend"),
    [
        (ranked("yx")[::-1], "r", "--response 'r.*.value' --rank 'r.*.rank'"),
        (ranked("yx")[::-1], "r.*.value", "--response 'r.*.value' --rank 'r.*.rank'"),
        ([["y", "x"]], "r", "--ranking 'r.*'"),
        ([["y", "x"], ["x", "y"]], "r", "--ranking 'r.*'"),
    ],
)
def test_a_list_that_is_no_ranking_as_it_stands(write, value, path, mend):
    assert mend in refusal(write(lines(dict(r=value)), "t.jsonl"), ranking=path)


def test_answers_that_spell_a_list_stay_whole(write):
    path = write('prompt,chosen,rejected\np,"[""u"", ""v""]","[""w""]"\nq,yes,no\n')
    assert btjax.read(path).responses == [['["u", "v"]', '["w"]'], ["no", "yes"]]


def test_rows_under_a_key(write):
    scores = [(0, "x", 1), (0, "y", 0.5), (1, "x", 0), (1, "y", 0.25)]
    rows = [dict(testIdx=i, provider=dict(id=name), score=x) for i, name, x in scores]
    path = write(json.dumps(dict(evalId="e", results=dict(results=rows)), indent=1), "t.json")
    names = dict(prompt="testIdx", response="provider.id", rating="score")
    flags = {role: f"results.results.*.{name}" for role, name in names.items()}
    assert cast(path, **flags) == {("0", "x > y"): 1, ("1", "y > x"): 1}
    assert len(btjax.audit(path, **flags).to_frame("rows")) == 4


def test_lists_of_different_lengths_are_not_paired_off(write):
    path = write(lines(dict(a="x", b="y", votes=["a", "b"], who=["u"])), "t.jsonl")
    assert tallies(path, winner="votes.*") == {(None, "x", "y"): [1, 1, 0]}
    assert "differ in length in row 1" in refusal(path, winner="votes.*", voter="who.*")
