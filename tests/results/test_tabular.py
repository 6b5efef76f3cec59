import json

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import btjax
from tests.examples import CYCLE, EVEN, counts, run

FOUR = [*CYCLE, ("w", "x", 5, 9, 1), ("y", "w", 8, 6, 0), ("w", "y", 1, 1, 0), ("v", "w", 2, 1, 0)]


def test_tables_join_back_to_the_input():
    frame = counts(q=FOUR, r=EVEN).assign(turn="1 | \\|")
    result = btjax.audit(frame, prompt=["prompt", "turn"])
    pairs = result.to_frame("comparisons").drop(columns="prompt")
    joined = frame.merge(pairs.rename(columns={"prompt_prompt": "prompt"}), validate="1:1")
    assert len(joined) == len(frame) == len(pairs)

    own = joined[joined.prompt == "q"].set_index(["a", "b"])
    first = result.prompts[0]
    blamed = first.blame[0]
    assert own.removal[blamed.a, blamed.b] == pytest.approx(own.removal.max())
    assert own.sensitivity_logit["y", "w"] == -own.sensitivity_logit["w", "y"] != 0
    assert own.sensitivity_logit["x", "y"] > 0
    assert_allclose(own.loc[("v", "w"), ["leverage", "removal"]].astype(float), [np.nan, 0])

    rewards = result.to_frame("rewards").query("prompt_prompt == 'q'")
    assert dict(zip(rewards.response, rewards.reward, strict=True)) == first.rewards
    gap = first.rewards["y"] - first.rewards["w"]
    assert_allclose(own.fitted["y", "w"], 1 / (1 + np.exp(-gap)))
    assert result.to_frame().verdict.tolist() == ["obstructed", "scalar"]


def test_frames_come_back_in_the_users_library():
    frame = counts(q=CYCLE)
    for source in (
        frame,
        pl.from_pandas(frame),
        pa.table(frame),
        datasets.Dataset.from_pandas(frame),
    ):
        table = btjax.audit(source).to_frame("rewards")
        assert type(table) is type(source)
        assert len(table) == 3
    assert btjax.audit(frame).to_frame(library="polars")["witness"].to_list() == ["x → y → z"]


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("t.csv", pd.read_csv),
        ("t.parquet", pd.read_parquet),
        (
            "t.json",
            lambda path: pd.DataFrame(json.loads(path.read_text(), parse_constant=pytest.fail)),
        ),
        ("t.jsonl", lambda path: pd.read_json(path, lines=True)),
    ],
)
def test_output(write, tmp_path, name, load):
    path = write(counts(q=CYCLE, r=CYCLE[:2]).to_csv())
    printed = json.loads(run("audit", path, "--output", tmp_path / name, "--json").stdout)
    table = load(tmp_path / name)
    assert table.verdict.tolist() == ["obstructed", "unidentifiable"]
    assert_allclose(table.p_value, [printed["prompts"][0]["p_value"], np.nan])
    assert {each.name for each in tmp_path.iterdir()} == {"table.csv", name}


def test_groups(write, tmp_path):
    frame = pd.concat(
        [counts(q=CYCLE).assign(judge="\x1b[2Jodd"), counts(q=EVEN).assign(judge="ok")]
    )
    path = write(frame.to_csv())
    printed = json.loads(run("audit", path, "--by", "judge", "--json").stdout)
    alone = json.loads(run("audit", path, "--where", "judge=ok", "--json").stdout)
    assert list(printed) == ["schema", "groups"]
    assert printed["groups"]["ok"]["prompts"] == alone["prompts"]
    shown = run("audit", path, "--by=judge", "--fail-on=scalar", "--output", tmp_path / "o.csv")
    assert shown.exit_code == 1
    rows = next(x for x in shown.stdout.split("\n\n") if x.startswith("judge")).splitlines()
    assert [line.split()[:2] for line in rows[1:]] == [
        [r"\x1b[2Jodd", "obstructed"],
        ["ok", "scalar"],
    ]
    assert pd.read_csv(tmp_path / "o.csv").group.tolist() == ["\x1b[2Jodd", "ok"]
