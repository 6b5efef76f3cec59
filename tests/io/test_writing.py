import csv

import pandas as pd
import pytest

import btjax
from tests.examples import CYCLE, counts, run


def test_formulas_are_inert_in_csv_and_whole_elsewhere(tmp_path):
    names = ["=1+1", "@SUM(A1)", "\t-x", "-1", "'=x"]
    result = btjax.audit(pd.DataFrame(dict(winner=names[1:], loser=names[:-1])))
    for name in ("r.csv", "r.parquet"):
        result.write(tmp_path / name, "rewards")
    written = {
        row["response"] for row in csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    }
    assert written == {"'=1+1", "'@SUM(A1)", "'\t-x", "-1", "''=x"}
    assert set(pd.read_parquet(tmp_path / "r.parquet").response) == set(names)


def test_the_input_is_never_overwritten(write, tmp_path):
    text = counts(q=CYCLE).to_csv()
    path = write(text)
    (tmp_path / "link.csv").symlink_to(path)
    for target in ("table.csv", "link.csv", "absent/t.csv", "t.docx"):
        assert run("audit", tmp_path / "t*.csv", "--output", tmp_path / target).exit_code == 2
        with pytest.raises(btjax.InputError):
            btjax.audit(path).write(tmp_path / target)
    assert path.read_text() == text


def test_a_failed_write_leaves_the_old_file(write, monkeypatch):
    old, result = write("old", "out.csv"), btjax.audit(counts(q=CYCLE))
    monkeypatch.setattr("pathlib.Path.replace", lambda *_: open("/"))  # noqa: SIM115
    with pytest.raises(btjax.InputError, match="Cannot write"):
        result.write(old)
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]
