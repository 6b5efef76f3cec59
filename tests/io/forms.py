"""Awkward names, and every form in which a frame can reach btjax."""

import csv
import gzip
import io
import json

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import strategies as st

from tests.examples import lines

TEXTS = ["007", "7", "NA", "null", "1e3", "1,5", "2024-01-01", 'a "b"', "x;y\tz", "l\nm", "#", "'"]
TEXTS += ["); DROP TABLE rows; --", "{a}", "\\", "模型", "é😀", "-1"]
NAMES = st.sampled_from(TEXTS)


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


def as_categories(frame):
    flat = [name for name in frame if not isinstance(frame[name][0], list | dict)]
    return frame.astype(dict.fromkeys(flat, "category"))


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
    pandas=lambda _, frame: as_categories(frame).set_index(frame.columns[0]),
    polars=lambda _, frame: pl.from_pandas(frame),
    arrow=lambda _, frame: pa.Table.from_pandas(frame).to_reader(),
    datasets=lambda _, frame: datasets.Dataset.from_pandas(pd.concat([frame] * 2)).select(
        range(2 * len(frame) - 1, len(frame) - 1, -1)
    ),
)


def crossed(cases, forms):
    """Each case in each form. The quick tests take the forms in turn, and the rest are slow."""
    return [
        pytest.param(case, form, marks=[] if i % len(forms) == j else pytest.mark.slow)
        for i, case in enumerate(cases)
        for j, form in enumerate(forms)
    ]


NESTED_FORMS = "jsonl", "json", "parquet", "csv", "frame", "csv of a Parquet frame"


def saved(rows, form, folder):
    """As JSON; as Parquet; and as pandas writes Python's lists, or NumPy's, to CSV."""
    frame, path = pd.DataFrame(rows), folder / f"table.{form.split()[0]}"
    if form.startswith("json"):
        path.write_text(lines(*rows) if form == "jsonl" else json.dumps(rows, indent=2))
    elif form == "parquet":
        frame.to_parquet(path)
    elif form == "csv":
        frame.to_csv(path, index=False, sep=";", encoding="utf-8-sig", lineterminator="\r\n")
    elif form != "frame":
        pd.read_parquet(saved(rows, "parquet", folder)).to_csv(path)
    return frame if form == "frame" else path
