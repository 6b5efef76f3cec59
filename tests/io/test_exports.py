import json

import pandas as pd
import pytest

import btjax
from tests.examples import CYCLE, EVEN, counts, run


def test_own_rows_come_back_whole_and_in_order(write, tmp_path):
    rows = [
        dict(
            question_id=1,
            model_1="x",
            model_2="y",
            g1_winner=g1,
            g2_winner=g2,
            judge="j",
            note=note,
            at="2024-01-01T00:00:00Z",
        )
        for g1, g2, note in (
            ("model_1", "model_1", [1]),
            ("error", "error", None),
            ("model_2", "model_1", {"k": 2}),
        )
    ]
    path = write("\n".join(map(json.dumps, rows)), "judged.jsonl")
    assert run("audit", path, "--output-rows", tmp_path / "out.jsonl").exit_code == 0
    found = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [{key: row[key] for key in rows[0]} for row in found] == rows
    assert [row["btjax_fitted"] for row in found] == pytest.approx([0.75] * 3)
    assert [row["btjax_residual"] for row in found] == pytest.approx([0.25, None, -0.25])
    assert found[0]["btjax_verdict"] == "unidentifiable"
    assert found[0]["btjax_voter_score"] is None  # No other voter checks this one.


def test_own_rows_of_groups_from_standard_input(tmp_path):
    frame = pd.concat([counts(q=CYCLE).assign(judge="j"), counts(q=EVEN).assign(judge="k")])
    flags = "--by", "judge", "--output-rows", tmp_path / "out.csv", "--keep", "scalar"
    assert run("audit", "-", *flags, input="Title\n" + frame.to_csv(index=False)).exit_code == 0
    found = pd.read_csv(tmp_path / "out.csv")
    assert found[frame.columns].values.tolist() == frame[3:].values.tolist()


def test_own_rows_are_read_again_as_read_took_them(write):
    frame = pd.concat([counts(q=CYCLE).assign(lang="en"), counts(q=EVEN).assign(lang="de")])
    read = btjax.read(write(frame.to_csv(index=False)), where=dict(lang="de"))
    assert btjax.audit(read).to_frame("rows").lang.tolist() == ["de"] * 3
    with pytest.raises(btjax.InputError, match="the frame itself"):
        btjax.audit(btjax.read(frame)).to_frame("rows")
