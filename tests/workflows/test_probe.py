import os
import re
from collections import Counter

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import btjax
from benchmarks.designs.judges import Judge
from btjax import InputError, Verdict
from btjax.collection.votes import table_of_votes
from btjax.io.probe_log import open_log
from btjax.io.responses import read_responses
from tests.examples import run, said


def judge_of(cyclic=(2.5, 0, 0), n=4, **how):
    return Judge.of(np.random.default_rng(1), n, np.array(cyclic), **how)


def verdicts(audit):
    return [p.verdict.name for p in audit.prompts]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


def test_steady_probabilities_are_asked_once_and_agree_with_assess(log):
    judge, seen = judge_of(manner="soft", position=0.7), []
    settings = dict(budget=10_000, log=log, progress=lambda *x: seen.append(x))
    found = btjax.probe(judge, judge.responses(), **settings)
    assert verdicts(found) == ["obstructed", "scalar", "scalar"]
    assert judge.calls <= 3 * 12 + 24
    assert pd.read_csv(log).query("btjax_reason == 'new'").value_counts(["a", "b"]).eq(3).all()
    expected = btjax.assess(jax.nn.sigmoid(judge.logits[0]))
    assert_allclose(found.prompts[0].effect, expected.effect, rtol=1e-4)
    assert_allclose(found.summary.position.estimate, 0.7)
    assert seen[0] == ("Asking the judge: 0 of at most 10,000", 0, 10_000)
    assert btjax.audit(log).to_dict() == found.to_dict()

    judge.calls = 0
    assert btjax.probe(judge, judge.responses(), **settings).summary == found.summary
    assert judge.calls == 0


def test_steady_votes_are_obstructed_only_by_a_cycle_that_stands_in_both_orders():
    judge = judge_of((0, 0), manner="greedy")
    judge.logits[0] = [[0, 1, -1, 1], [-1, 0, 1, 1], [1, -1, 0, 1], [-1, -1, -1, 0]]
    judge.logits[1] = np.subtract.outer(*[np.arange(4)] * 2) + 1.5
    found = btjax.probe(judge, judge.responses(), budget=10_000)
    assert verdicts(found) == ["obstructed", "inconclusive"]
    assert (found.summary.verdict, found.summary.effect) == (Verdict.obstructed, None)
    assert (set(found.prompts[0].witness), judge.calls) == ({"r0", "r1", "r2"}, 24 + 16)
    assert "votes did not change" in said(found)
    assert len(found.to_frame("rows")) == judge.calls


def test_a_noisy_judge_is_asked_in_both_orders_until_the_answer_is_known(log):
    judge = judge_of()
    found = btjax.probe(judge, judge.responses(), budget=50_000, log=log)
    assert verdicts(found) == ["obstructed", "inconclusive", "inconclusive"]
    assert found.summary.votes == judge.calls < 10_000
    shown = Counter(pd.read_csv(log)[["prompt", "a", "b"]].itertuples(index=False))
    assert all(shown[p, a, b] == shown[p, b, a] for p, a, b in shown)

    # The choices rest on the very table that the audit reads.
    responses, _ = read_responses(judge.responses())
    with open_log(log, responses) as kept:
        own = btjax.audit(table_of_votes(responses, kept.answers)[0])
    assert [p.e_value for p in own.prompts] == [p.e_value for p in found.prompts]

    judge.calls = 0
    btjax.probe(judge, judge.responses(), budget=50_000, log=log)
    assert judge.calls == 0


def test_a_scalar_judge_is_admitted_before_the_budget_is_spent():
    judge = judge_of((0, 0, 0), manner="soft", noise=0.3)
    found = btjax.probe(judge, judge.responses(), budget=50_000, batch=500, tolerance=0.4)
    assert (found.summary.verdict, judge.calls < 10_000) == (Verdict.scalar, True)
    assert "one vote was drawn from each" in said(found)


@pytest.mark.parametrize("manner", ["soft", "greedy", "sampled"])
@pytest.mark.parametrize(("n", "budget"), [(3, 6), (4, 31), (11, 150)])
def test_the_budget_and_the_batch_are_never_passed(manner, n, budget, log, monkeypatch):
    judge, sizes = judge_of(n=n, manner=manner), []
    monkeypatch.setattr("btjax.workflows.probe.audit", lambda *_, **__: 1 / 0)

    def counting(*texts):
        sizes.append(len(texts[0]))
        return judge(*texts)

    with pytest.raises(ZeroDivisionError):
        btjax.probe(counting, judge.responses(), budget=budget, batch=7, log=log)
    assert budget - 1 <= sum(sizes) == len(pd.read_csv(log)) <= budget
    assert max(sizes) <= 7


def test_the_budget_that_an_audit_offers_asks_every_question():
    judge = judge_of([0] * 50, manner="soft")
    found = btjax.probe(judge, judge.responses(), budget=624)
    assert (found.settings.layout, sum(p.edges for p in found.prompts)) == ("steady", 300)


def test_prompts_that_were_not_asked_about_are_counted():
    judge = judge_of(manner="soft")
    found = btjax.probe(judge, judge.responses() | {"9": dict(x="0", y="1")}, budget=12)
    assert found.summary.prompts == 1
    assert "not asked about 1 prompt with fewer than three" in said(found)
    assert "ran out before the judge was asked about 2 prompts" in said(found)


def test_a_sorted_log_resumes_as_it_was(log):
    judge = judge_of(manner="greedy")
    found = btjax.probe(judge, judge.responses(), budget=48, log=log)
    pd.read_csv(log).sort_values(["prompt", "a", "b"]).to_csv(log, index=False)
    assert btjax.probe(judge, judge.responses(), budget=48, log=log).summary == found.summary
    assert (found.settings.layout, judge.calls) == ("steady", 48)


def test_a_large_position_effect_makes_no_cycle_and_hides_none():
    judge = judge_of((0, 0, 0))
    judge.logits[:] = 5 * np.subtract.outer(*[np.arange(4)] * 2) + 7.5
    judge.logits[0] = 2 * np.array([[0, 1, -1, 0], [-1, 0, 1, 0], [1, -1, 0, 0], [0] * 4]) + 1.5
    found = btjax.probe(judge, judge.responses(), budget=1500, batch=200)
    assert verdicts(found) == ["obstructed", "inconclusive", "inconclusive"]
    assert "large enough to make cycles" in said(found)


AWKWARD = {
    'Say "no",\n  twice': {"b": "0", "a": "1", "=1+1": "2"},
    "-1": {"'@x": "0", " 007": "1", "tie": "2"},
    "[] set-0123456789abcdef?": {"NA": "0", "é\0\n": "1", "1.0": "2"},
}


@pytest.mark.parametrize("name", ["log.csv", "log.tsv", "log.jsonl"])
def test_a_log_that_is_cut_anywhere_keeps_its_whole_rows_and_its_names(tmp_path, name):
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
    for cut in [*range(ends[row - 1], ends[row], 7), ends[row] - 1]:
        log.write_bytes(whole[:cut])
        with open_log(log, responses) as kept:
            assert kept.rows == rows[:row]
            kept.add(rows[row:], "winner")
        assert log.read_bytes() == whole


def test_another_log_or_file_is_refused_and_left_alone(log):
    judge = judge_of(manner="soft")
    btjax.probe(judge, responses := judge.responses(), budget=12, log=log)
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


def test_responses_are_the_same_from_a_mapping_a_frame_or_a_file(write):
    rows = [(p, name, text) for p, x in AWKWARD.items() for name, text in x.items()]
    frame = pd.DataFrame(rows[::-1], columns=["Prompt", "response", "text"])
    frame = frame.replace("\n", "\r\n", regex=True)
    file = write(frame.to_csv(index=False, sep=";"), encoding="utf-8-sig")
    digests = {read_responses(x)[0].digest for x in (AWKWARD, frame, file)}
    assert len(digests) == 1
    unnamed = read_responses(frame.drop(columns="text"))[0]
    assert unnamed.texts == unnamed.names


@pytest.mark.parametrize(
    ("responses", "message"),
    [
        ({}, "no responses"),
        ({"q": ["x", "y", "z"]}, "must map names to texts"),
        ({"q": dict(x=None)}, "must be a text"),
        ({"q": dict(x="", y="")}, "No prompt has three"),
        ({" ": dict(x="")}, "needs both a name and a prompt"),
        ({"\ud83d": dict(x="")}, "half of a surrogate pair"),
        (pd.DataFrame(dict(prompt="q", response="x", text=["1", "2"])), "two different responses"),
        (pd.DataFrame(dict(question=["q"], answer="x")), "needs 'prompt', 'response'"),
    ],
)
def test_bad_responses_are_refused(responses, message):
    with pytest.raises(InputError, match=message):
        btjax.probe(print, responses, budget=10)


def test_the_command_names_a_judge_that_cannot_be_loaded(write, log, monkeypatch):
    monkeypatch.syspath_prepend(os.curdir)  # So that the path is put back.
    file = write("prompt,response\nq,x\nq,y\nq,z\n")
    for name, message in [("absent:ask", "No module named"), ("math:pi", "must be a function")]:
        printed = run("probe", file, "--judge", name, "--budget", 9, "--log", log)
        assert (printed.exit_code, message in printed.stderr) == (2, True)
