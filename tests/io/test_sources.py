import collections
import csv
import gzip
import io
import json

import datasets
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import btjax
from tests.examples import EXPECTED, VOTES, tallies

AWKWARD = [
    "007",
    "7",
    "NA",
    "null",
    "1e3",
    "1,5",
    "2024-01-01",
    'a "b"',
    "x;y\tz",
    "l\nm",
    "#",
    "'",
]
NAMES = st.sampled_from([*AWKWARD, "); DROP TABLE rows; --", "{a}", "\\", "模型", "é😀", "-1"])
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


def delimited(separator, end="\n", encoding="utf-8", name="t.csv", wrap=bytes):
    def save(folder, frame):
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator=end).writerows(
            [frame.columns, *frame.values]
        )
        (folder / name).write_bytes(wrap(text.getvalue().encode(encoding)))
        return folder / name

    return save


def by_pandas(method, name, **settings):
    def save(folder, frame):
        getattr(frame, method)(folder / name, **settings)
        return folder / name

    return save


def in_two_files(folder, frame):
    frame.iloc[:1].to_parquet(folder / "0.parquet")
    frame.iloc[1:, ::-1].rename(columns=str.upper).to_csv(folder / "1.csv", index=False)
    return [folder / "0.parquet", folder / "*.csv"]


FORMS = dict(
    csv=delimited(","),
    windows=delimited(";", "\r\n", "utf-8-sig"),
    tsv=delimited("\t", name="t.tsv.gz", wrap=gzip.compress),
    json=by_pandas("to_json", "t.json", orient="records", indent=2),
    jsonl=by_pandas("to_json", "t.jsonl.gz", orient="records", lines=True),
    nameless=by_pandas("to_json", "t", orient="records", lines=True),
    parquet=by_pandas("to_parquet", "t.parquet"),
    xlsx=by_pandas("to_excel", "t.xlsx"),
    files=in_two_files,
    pandas=lambda _, frame: frame.astype("category").set_index(frame.columns[0]),
    polars=lambda _, frame: pl.from_pandas(frame),
    arrow=lambda _, frame: pa.Table.from_pandas(frame).to_reader(),
    datasets=lambda _, frame: datasets.Dataset.from_pandas(pd.concat([frame] * 2)).select(
        range(2 * len(frame) - 1, len(frame) - 1, -1)
    ),
)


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
