"""A judge's log: cut off, changed by someone else, or full of awkward text."""

import re

import pytest

import btjax
from btjax import InputError
from btjax.io.probe_log import open_log
from btjax.io.responses import read_responses
from tests.collection.judges import (
    AWKWARD,
    RESPONSES,
    interviewed,
    judge_of,
)


@pytest.mark.parametrize("step", [61, pytest.param(7, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ["log.csv", "log.tsv", "log.jsonl"])
def test_a_log_that_is_cut_anywhere_keeps_its_whole_rows_and_its_names(tmp_path, name, step):
    judge, log = judge_of(n=3), tmp_path / name
    found = btjax.probe(lambda p, *x: judge([0] * len(p), *x), AWKWARD, budget=100, log=log)
    assert {p.prompt: set(p.rewards) for p in found.prompts} == {
        prompt: set(names) for prompt, names in AWKWARD.items()
    }
    assert name.endswith("l") or not re.search(r"[,\t]=", log.read_text())

    responses, whole = read_responses(AWKWARD)[0], log.read_bytes()
    with open_log(log, responses) as kept:
        rows = kept.rows
    ends = [x.end() for x in re.finditer(rb'set-\w{16}("})?(?=\n)', whole)]
    row = next(i for i in range(1, 100) if b"twice" in whole[ends[i - 1] : ends[i]])
    for cut in [*range(ends[row - 1], ends[row], step), ends[row] - 1]:
        log.write_bytes(whole[:cut])
        with open_log(log, responses) as kept:
            assert kept.rows == rows[:row]
            kept.add(rows[row:], "winner")
        assert log.read_bytes() == whole


def test_another_log_or_file_is_refused_and_left_alone(tmp_path):
    judge, responses, log = judge_of(manner="soft"), RESPONSES, tmp_path / "log.csv"
    interviewed(judge, log, budget=12)
    text, judge.calls = log.read_text(), 0
    for content, given, message in [
        (text, responses | {"0": responses["0"] | dict(r0="1")}, "other prompts, names or texts"),
        ("prompt,a,b,winner\nq,x,y,a\n", responses, "rows that probe did not write"),
        (text + "0,r0,r1,0.5\n", responses, "rows that probe did not write"),
        (text.replace("set-", "set-0", 1), responses, "other prompts, names or texts"),
        (text.replace("r1", "mine"), responses, "has been changed"),
        ("".join(f"x,{line}" for line in text.splitlines(True)), responses, "other columns"),
    ]:
        log.write_text(content)
        with pytest.raises(InputError, match=message):
            btjax.probe(judge, given, budget=100, log=log)
        assert (log.read_text(), judge.calls) == (content, 0)
