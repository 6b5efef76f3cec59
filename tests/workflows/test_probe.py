"""A probe from end to end, with its audit. test_interview.py has the asking alone."""

import asyncio
import json
import math
import os
import random
import re
import shlex
import signal
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import btjax
from btjax import InputError, Verdict
from btjax.collection.votes import table_of_votes
from btjax.io.probe_log import open_log
from btjax.io.responses import read_responses
from tests.cli.process import ROOT, finish, start
from tests.collection.judges import (
    ENOUGH,
    POISON,
    RESPONSES,
    Flaky,
    answers_in,
    judge_of,
    on,
)
from tests.examples import run, said

VERDICTS = ["obstructed", "scalar", "scalar"]  # Of the true probabilities.


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


def verdicts(audit):
    return [p.verdict.name for p in audit.prompts]


def probe(judge, log, budget=200, **settings):
    return btjax.probe(judge, RESPONSES, budget=budget, log=log, **settings)


def test_deterministic_probabilities_are_asked_once_and_agree_with_assess(log):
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


def test_deterministic_votes_are_obstructed_only_by_a_cycle_that_stands_in_both_orders():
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


def test_the_command_names_a_judge_that_cannot_be_loaded(write, log, monkeypatch):
    monkeypatch.syspath_prepend(os.curdir)  # So that the path is put back.
    file = write("prompt,response\nq,x\nq,y\nq,z\n")
    for name, message in [("absent:ask", "No module named"), ("math:pi", "must be a function")]:
        printed = run("probe", file, "--judge", name, "--budget", 9, "--log", log)
        assert (printed.exit_code, message in printed.stderr) == (2, True)


def test_each_answer_is_in_the_log_before_the_next_is_asked(log):
    def count(judge, _):
        assert (answers_in(log) if log.exists() else 0) == len(judge.asked) - 1
        return ...

    found = probe(judge := Flaky(count), log)
    assert (verdicts(found), found.summary.votes) == (VERDICTS, len(judge.asked))
    assert found.summary.skipped_rows == 0


def test_an_async_judge_is_probed_from_within_a_running_loop(log):
    async def judge(*texts):
        await asyncio.sleep(0)
        return [f"**{p}**" for p in judge_of(manner="soft")(*texts)]

    async def cell():
        return probe(judge, log)

    assert verdicts(asyncio.run(cell())) == VERDICTS
    rows = pd.read_csv(log, dtype=str)
    assert rows.btjax_reply.tolist() == [f"**{p}**" for p in rows.btjax_answer]


@pytest.mark.parametrize("name", ["log.csv", "log.tsv", "log.jsonl"])
def test_any_reply_is_kept_as_it_came_and_inert(tmp_path, name):
    replies = ["=1+1", "'@x", 'a,"b"\n\tc;', "\0é", " -x", "\ud83d", '"', "prompt,a,b\n"]
    texts, log = iter(replies), tmp_path / name
    found = probe(Flaky(lambda x, _: next(texts, ...) if len(x.asked) % 2 else ...), log)
    assert verdicts(found) == verdicts(btjax.audit(log)) == VERDICTS
    assert len(btjax.leaderboard(log).to_frame()) == 4
    with open_log(log, read_responses(RESPONSES)[0]) as kept:
        kept = [row.text for row in kept.rows if row.failure]
    assert kept == [x.replace("\ud83d", "\\ud83d") for x in replies]
    assert name.endswith("l") or "'=1+1" in log.read_text()


def test_nor_does_one_that_begins_as_the_budget_ends(log):
    assert probe(Flaky(on(lambda n, _: n > 57, "skip")), log, ENOUGH, batch=4).summary.votes == 57
    assert probe(Flaky(), log, ENOUGH).settings.layout == "steady"


def test_a_passing_outage_is_made_up_for_in_the_same_run(log):
    found = probe(Flaky(on(lambda n, _: 5 < n < 25, "skip")), log, ENOUGH)
    assert (verdicts(found), found.settings.layout) == (VERDICTS, "steady")
    assert "The judge failed 19 times" in said(found)


@pytest.mark.parametrize("manner", ["soft", "sampled"])
def test_a_declined_pair_counts_against_the_budget_but_is_no_evidence(manner, log):
    judge = Flaky(on(lambda _, question: {*question[1:]} == {"0", "1"}, "skip"), manner=manner)
    found = probe(judge, log, budget=100)
    assert found.summary.votes + found.summary.skipped_rows == len(judge.asked) <= 100
    assert [p.edges for p in found.prompts] == [5, 5, 5]
    assert "has not answered on 3 pairs" in " ".join(found.summary.warnings)


def test_a_noisy_run_ends_early_though_a_prompt_can_form_no_loop(log):
    declined = on(lambda _, q: q[0] != "0" and "0" not in q[1:], "skip")
    found = probe(judge := Flaky(declined, manner="sampled"), log, budget=50_000)
    assert (verdicts(found)[0], len(judge.asked) < 2000) == ("obstructed", True)


@pytest.mark.parametrize("manner", ["soft", "greedy", "sampled"])
def test_a_log_that_names_no_judge_resumes_with_no_call_paid_twice(log, manner):
    probe(judge := Flaky(manner=manner), log, ENOUGH)
    rows = pd.read_csv(log, dtype=str).drop(columns=["btjax_reply", "btjax_failure", "btjax_judge"])
    log.write_text(rows[:21].to_csv(index=False)[:-9])
    judge.asked.clear()
    found = probe(lambda *texts: judge(*texts), log, ENOUGH)
    assert found.summary.votes == len(judge.asked) + 20 == ENOUGH
    assert pd.read_csv(log, dtype=str).btjax_answer[:20].equals(rows.btjax_answer[:20])
    assert "no telling whether the log's earlier answers" in said(found)


@pytest.mark.parametrize("value", [None, "A good case can be made for B", "skip", 1.2, OSError])
def test_the_audit_leaves_out_a_bad_question_and_names_it(log, value):
    found = probe(Flaky(on(lambda _, question: question == POISON, value)), log)
    assert (verdicts(found)[0], found.settings.layout) == ("obstructed", "steady")
    assert "1 question with no usable answer, such as 'r0' against 'r2' on '1'" in said(found)
    assert "secret" not in json.dumps(found.to_dict())


def test_the_audit_of_a_resumed_run_has_every_answer_and_none_of_its_outage(log):
    with pytest.raises(InputError, match="times in a row"):
        probe(Flaky(on(lambda n, _: n > 10, ConnectionError)), log, ENOUGH)
    found = probe(up := Flaky(), log, ENOUGH)
    assert (verdicts(found), found.settings.layout) == (VERDICTS, "steady")
    assert (found.summary.votes, sum(p.edges for p in found.prompts)) == (len(up.asked) + 10, 18)


def test_the_audit_leaves_out_a_prompt_that_is_always_declined(log):
    found = probe(Flaky(on(lambda _, question: question[0] == "1", "skip")), log, batch=4)
    assert (found.summary.prompts, "budget ran out" in said(found)) == (2, False)


@pytest.fixture
def command(write, log, tmp_path, monkeypatch):
    """Runs `btjax probe` with the `ask` of a new module."""
    monkeypatch.syspath_prepend(tmp_path)
    file = write("prompt,response\n" + "".join(f"q,{x}\n" for x in "wxyz"))

    def command(source, *more):
        write(source, f"{(name := f'judge_{os.urandom(4).hex()}')}.py")
        monkeypatch.syspath_prepend(tmp_path)  # Which makes Python look again.
        return run("probe", file, "--judge", f"{name}:ask", "--budget", 40, "--log", log, *more)

    return command


@pytest.mark.parametrize(
    "end", ["exit(0)", "exit(1)", "raise __import__('asyncio').CancelledError"]
)
@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_judges_exit_is_no_verdict(command, log, kind, end):
    source = f"from sys import exit\nleft = [0.2] * 5\n{kind} ask(prompts, *_):\n"
    source += f"    for _ in prompts:\n        if not left: {end}\n        yield left.pop()"
    assert (command(source).exit_code, answers_in(log)) == (2, 5)
    assert command("import sys; sys.exit(0)").exit_code == 2


def test_the_command_refuses_before_any_call_and_its_advice_works(command, log, tmp_path):
    even, unused = "ask = lambda x, *_: [0.5] * len(x)", "def ask(*_): raise SystemExit('asked')"
    for flags in ["--report", tmp_path / "no" / "page.html"], ["--judge-name", " "]:
        printed = command(unused, *flags)
        assert (printed.exit_code, "asked" in printed.stderr, log.exists()) == (2, False, False)
    assert command(even, "--judge-name", "-it's (v2)").exit_code == 0
    printed = command(even)
    (advice,) = re.findall(r"give (--judge-name.*), or in Python", printed.stderr)
    assert (printed.exit_code, command(even, *shlex.split(advice)).exit_code) == (2, 0)


# A job in the background ignores Ctrl-C.
HEEDING = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
PAYING = """
import asyncio, os, random

async def one(a, b):
    await asyncio.sleep(random.random() / 20)
    with open("paid", "a") as file:
        file.write(".")
    return 0.6 if a < b else 0.4

def ask(prompts, firsts, seconds):
    print("asking")
    return list(map(one, firsts, seconds))
"""


@pytest.mark.slow
def test_a_signal_or_a_second_run_costs_at_most_the_answer_in_flight(tmp_path, write, log):
    write(PAYING, "my_judge.py")
    file = write("prompt,response\n" + "".join(f"q{p},{x}\n" for p in range(12) for x in "wxyz"))
    arguments = "probe", file, "--judge", "my_judge:ask", "--budget", 300, "--log", log, "--json"
    paid, lost, rng = write("", "paid"), 0, random.Random(0)
    for number in signal.SIGKILL, signal.SIGINT, signal.SIGKILL:
        process = start(*arguments, before=HEEDING, cwd=tmp_path)
        moment = paid.stat().st_size + rng.randint(5, 25)
        while paid.stat().st_size < moment and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(InputError, match="in use"):
            btjax.probe(print, file, budget=300, log=log)
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        assert finish(process)[0] in (-signal.SIGKILL, 130)
        before, lost = lost, paid.stat().st_size - answers_in(log)
        assert lost - before in (0, 1)
    status, out, _ = finish(start(*arguments, cwd=tmp_path))
    assert (status, json.loads(out)["summary"]["votes"]) == (0, paid.stat().st_size - lost)


class Endpoint(BaseHTTPRequestHandler):
    """A letter more is worth a logit. Each question meets four 429s or one bad reply at first."""

    protocol_version, seen, together = "HTTP/1.1", Counter(), threading.Barrier(4)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        a, b = map(len, re.findall(r"Answer [AB]: (.*)", request["messages"][0]["content"]))
        self.seen[a, b] += 1
        first, p = self.seen[a, b] == 1, 1 / (1 + math.exp(b - a))
        if a == 1 and self.seen[a, b] <= 4:
            return self.reply(429, dict(error=dict(message="Slow down")))
        if first and b < 3 and a > 2:
            self.together.wait(30)
        letter = "A" if a > b else "B"
        tokens = ["**", letter, "**"] if a == 4 else [letter]
        tokens = {2: [], 3: ["A", " good case can be made for B"]}.get(first * a, tokens)
        top = [("A", 0.6 * p), (" A", 0.3 * p), ("B", 0.9 * (1 - p)), ("The", 0.1)]
        top = [dict(token=x, logprob=math.log(y)) for x, y in top]
        content = [dict(token=x, logprob=0, top_logprobs=top * (x in "AB")) for x in tokens]
        choice = dict(index=0, message=dict(role="assistant", content="".join(tokens) or None))
        if request["logprobs"] and request["temperature"] == 0:
            choice["logprobs"] = dict(content=content)
        self.reply(200, dict(choices=[choice]))

    def reply(self, status, content):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body := json.dumps(content).encode())))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body)


@pytest.mark.slow
def test_the_manuals_judge_survives_429s_and_empty_and_chatty_replies(monkeypatch, tmp_path):
    page = (ROOT / "docs" / "probe.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(import math.*?)```", page, re.DOTALL)
    responses = {"q": {x: x for x in ("w", "xx", "yyy", "zzzz")}}
    monkeypatch.setattr(ThreadingHTTPServer, "request_queue_size", 64)
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "not-for-the-log")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        exec(code, module := {})
        logs = [tmp_path / "first.csv", tmp_path / "second.csv"]
        found = [btjax.probe(module["ask"], responses, budget=50, log=log) for log in logs]
        server.shutdown()
    for each in found:
        assert verdicts(each) == ["scalar"]
        assert_allclose(np.diff([each.prompts[0].rewards[x] for x in responses["q"]]), 1, rtol=1e-5)
    rows = pd.read_csv(logs[0])
    assert rows.btjax_failure.value_counts().to_dict() == dict(empty=3, unreadable=3)
    assert set(rows.btjax_reply.dropna()) == {"A good case can be made for B"}
    assert (found[1].summary.skipped_rows, Endpoint.together.broken) == (0, False)
    assert "not-for-the-log" not in logs[0].read_text()
