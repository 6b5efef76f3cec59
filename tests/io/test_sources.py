import collections
import csv
import decimal
import gzip
import io
import json
import os
import threading

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import btjax
from tests.examples import EXPECTED, VOTES, tallies
from tests.io.forms import FORMS, NAMES

ROWS = st.lists(
    st.tuples(NAMES, st.lists(NAMES, min_size=2, max_size=2, unique=True), st.integers(0, 2)),
    min_size=1,
    max_size=12,
)
LAYOUTS = [
    ("prompt a b winner", [["a"], ["b"], ["tie"]]),
    ("question_id model_a model_b winner", [["model_a"], ["model_b"], ["both_bad"]]),
    ("prompt left right winner", [["left"], ["right"], ["tie"]]),
    ("prompt a b wins_a wins_b ties", np.eye(3, dtype=int).tolist()),
    ("prompt response_1 response_2 preference_strength", [[-2], [1], [0]]),
    ("instruction generator_1 generator_2 preference", [[1.0], [2.0], [1.5]]),
]


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=8)
@given(ROWS, st.sampled_from(LAYOUTS))
def test_any_table_in_any_form_reads_back(tmp_path_factory, form, rows, layout):
    header, outcomes = layout
    frame = pd.DataFrame([[p, *pair, *outcomes[k]] for p, pair, k in rows], columns=header.split())
    expected = collections.defaultdict(lambda: [0, 0, 0])
    for p, (a, b), k in rows:
        expected[p, min(a, b), max(a, b)][k if a < b or k == 2 else 1 - k] += 1
    assert tallies(FORMS[form](tmp_path_factory.mktemp(form), frame)) == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_has_to_be_named(write, encoding):
    path = write(VOTES.replace("q,", "é,"), encoding=encoding)
    assert tallies(path, encoding=encoding) == {("é", "x", "y"): [3, 1, 1]}
    with pytest.raises(btjax.InputError, match=r"not UTF-8.*--encoding"):
        btjax.read(path)


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(VOTES.encode()))))
    assert tallies("-") == EXPECTED


def test_a_file_named_twice_is_read_once(write, tmp_path):
    assert tallies([write(VOTES), tmp_path / "*.csv"]) == EXPECTED


def test_files_with_different_columns_are_refused(write):
    with pytest.raises(btjax.InputError, match=r"'2.csv' has no column 'prompt'"):
        btjax.read([write(VOTES, "1.csv"), write("a,b,winner\nx,y,a\n", "2.csv")])
    with pytest.raises(btjax.InputError, match=r"'2.csv' has no column 'prompt'"):
        btjax.read([write("a,b,winner\nx,y,a\n", "2.csv"), write(VOTES, "1.csv")])


def test_appended_files_bring_their_headers(write):
    text = "winner,loser\nx,y\n\ufeffwinner,loser\nx,y\nWinner, Loser\n"
    assert tallies(write(text)) == {(None, "x", "y"): [2, 0, 0]}


def test_pandas_own_types():
    frame = pd.read_csv(io.StringIO(VOTES)).assign(
        band=pd.cut(range(5), 2), month=pd.period_range("2024-01", periods=5, freq="M")
    )
    assert tallies(frame) == EXPECTED
    assert tallies(frame, where="month>=2024-04") == {("q", "x", "y"): [0, 1, 1]}


def test_worksheets(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "votes.xlsx"
    book.active.append(["Notes", "by us"])
    sheet = book.create_sheet("Votes")
    for row in [["Our votes"], [], *csv.reader(VOTES.splitlines())]:
        sheet.append(row)
    sheet["G5"] = "a note"
    book.save(path)
    assert tallies(path) == EXPECTED
    book.copy_worksheet(sheet)["D4"] = "#N/A"
    book.save(path)
    assert tallies(path, sheet="Votes") == EXPECTED
    for chosen, message in (
        (None, "--sheet"),
        ("Votes Copy", "'#N/A' in row 4"),
        ("x", "no sheet"),
    ):
        with pytest.raises(btjax.InputError, match=message):
            btjax.read(path, sheet=chosen)


def test_where_takes_any_of_a_columns_values_and_all_columns(write):
    column = 'it\'s "x"; --'
    rows = [
        {"a": "x", "b": "y", "winner": winner, column: judge, "turn": turn}
        for judge, turn, winner in (("'j", 1, "a"), ("k", 1, "b"), ("k", 2, "a"), ("l", 1, "?"))
    ]
    path = write(json.dumps(rows), "votes.json")
    assert tallies(path, where={column: ["'j", "k"], "Turn": 1}) == {(None, "x", "y"): [1, 1, 0]}


def test_from_a_file_to_the_pure_functions(write):
    votes = btjax.read(write(VOTES + "r,u,v,a\nr,v,w,a\nr,w,u,a\n"))
    for ties, odds in (("half", 3.5 / 1.5), ("drop", 3)):
        pair, triangle = votes.pack(ties).map(btjax.fit)
        assert_allclose(pair.rewards[0] - pair.rewards[1], np.log(odds), rtol=1e-5)
        assert triangle.rewards.shape == (len(votes.responses[1]),)
    assert btjax.audit(votes).summary.votes == 8


def test_a_folder_adds_a_column_but_replaces_none(tmp_path):
    for judge in ("007", "x%2Fy"):
        (folder := tmp_path / "winner=b" / f"judge={judge}").mkdir(parents=True)
        pd.read_csv(io.StringIO(VOTES)).to_parquet(folder / "part.parquet")
    (folder / "votes.csv").write_text(VOTES)
    pd.read_csv(io.StringIO(VOTES)).to_json(folder / "votes.json", orient="records")
    for name in ("part.parquet", "votes.csv", "votes.json"):
        assert tallies(folder / name) == EXPECTED
    for judge in ("007", "x/y"):
        assert tallies(tmp_path / "**" / "*.parquet", where=dict(judge=judge)) == EXPECTED


@pytest.mark.parametrize("odd", [1000.4, 2**31 - 2**30 - 2**29, decimal.Decimal("2.5"), "7"])
@pytest.mark.parametrize("at", [1, 4999])
def test_no_type_is_guessed_for_a_column_of_objects(odd, at):
    wins = pd.Series([1] * 5000, dtype=object)
    wins[at] = odd
    frame = pd.DataFrame(dict(a="x", b="y", wins_a=wins, wins_b=0))
    assert tallies(frame)[None, "x", "y"][0] == pytest.approx(4999 + float(odd), rel=1e-12)


def test_names_of_mixed_types_stay_as_they_are():
    names = [1, 2.5, "x", 2**70 + 1, 2**70, True, np.int64(3), 4.0]
    frame = pd.DataFrame(dict(winner=pd.Series(names, dtype=object), loser="z"))
    expected = ["1", "2.5", "x", str(2**70 + 1), str(2**70), "true", "3", "4", "z"]
    assert btjax.read(frame).responses == [sorted(expected)]


def test_counts_past_64_bits_meet_the_stated_limit():
    for wins in ([2**62] * 3, [10**9] * 2):
        with pytest.raises(btjax.InputError, match=r"1,?000,?000,?000"):
            btjax.read(pd.DataFrame(dict(a="x", b="y", wins_a=wins, wins_b=0)))


def test_pipes_with_one_name_are_all_read(tmp_path):
    pipes = [tmp_path / folder / "votes.csv" for folder in "12"]
    for pipe, text in zip(pipes, (VOTES, VOTES.replace("q,", "r,")), strict=True):
        pipe.parent.mkdir()
        os.mkfifo(pipe)
        threading.Thread(target=pipe.write_text, args=(text,), daemon=True).start()
    assert tallies([*pipes, pipes[0]]) == EXPECTED | {("r", "x", "y"): [3, 1, 1]}


@pytest.mark.slow
def test_forty_megabytes_of_json_are_read(write):
    row = dict(a="x", b="y", winner="a", text="." * 4000)
    for rows in ([row] * 10_000, [row | dict(text="." * 40_000_000)]):
        assert tallies(write(json.dumps(rows), "t.json")) == {(None, "x", "y"): [len(rows), 0, 0]}


def test_half_a_surrogate_pair_is_named(write):
    row = dict(a="x", b="y", winner="a")
    for source in (
        write(json.dumps([row, row | dict(note="\ud83d")]), "t.json"),
        pd.DataFrame([row | dict(a="\ud83d")], dtype=object),
    ):
        with pytest.raises(btjax.InputError, match="half of a surrogate pair"):
            btjax.read(source)


def test_json_by_column_is_not_one_row(write):
    frame = pd.DataFrame(dict(prompt=["p", "q"], chosen=["x", "y"], rejected=["y", "z"]))
    for text in (frame.to_json(), json.dumps(frame.to_dict("list"))):
        with pytest.raises(btjax.InputError, match="orient='records'"):
            btjax.read(write(text, "t.json"))
