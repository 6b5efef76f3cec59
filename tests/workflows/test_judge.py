"""One call of a judge, and what tells one judge from another."""

import asyncio
import functools
import math
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

from btjax.collection.identity import Identity, identify
from btjax.collection.judge import call
from btjax.collection.replies import read_reply
from btjax.table.questions import Failure
from tests.cli.process import ROOT

PLAIN = {
    1.0: ["a", "A.", " **A**\n", "[[A]]", "Answer: A", "Response A", b"a", True, "1", '"A".'],
    0.0: ["**B**", "`b`", "(B)", "**Verdict:** B!", "Winner: Answer B", "0.0", np.int8(0)],
    0.5: ["tie", "Tie."],
    0.33: [0.33, "0.33", '"0.33"', ".33", "33%", "3.3e-1", "Answer: 0.33", np.array(0.33)],
}
FAILED = dict(
    unreadable=["A good case can be made for B", "A or B", "A?", "not A", "AB", "~~A~~", "A%"],
    out_of_range=[1.2, -0.3, "-0.3", "2", "7.5", math.inf],
    empty=[None, "", " \n", math.nan],
    skipped=["skip", "**Skip**"],
    error=[KeyError("x")],
)
FAILED["unreadable"] += ["Answer", "Response 0", "0,33", "B\n\nOr A.", {"winner": "A"}, [0.2, 0.8]]
FAILED["unreadable"] += ["*" * 10**5, "answer " * 10**4]


def test_what_is_plainly_an_answer_is_read_and_nothing_else_is():
    for p, values in PLAIN.items():
        assert [read_reply(x).p for x in values] == [p] * len(values)
    for failure, values in FAILED.items():
        assert [read_reply(x).failure.name for x in values] == [failure] * len(values)
        assert all(math.isnan(read_reply(x).p) for x in values)


async def later(x):
    await asyncio.sleep(0)
    return x


def generator(prompts, *_):
    yield from prompts


async def coroutine(prompts, *_):
    return await asyncio.gather(*map(later, prompts))


async def async_generator(prompts, *_):
    for x in prompts:
        yield await later(x)


async def tasks(prompts, *_):
    return [asyncio.create_task(later(x)) for x in prompts]


def futures(prompts, *_):
    with ThreadPoolExecutor(2) as pool:
        return [pool.submit(str, x) for x in prompts]


def awaitables(prompts, *_):
    return map(later, prompts)


KINDS = generator, coroutine, async_generator, tasks, futures, awaitables, lambda x, *_: np.array(x)


def asked(judge, prompts=("a", "b", "0.2"), kept=None):
    kept = {} if kept is None else kept
    replies = call(judge, *[list(prompts)] * 3, kept.update)
    assert kept == replies
    return [reply.failure.name if reply.failure else reply.p for _, reply in sorted(kept.items())]


@pytest.mark.parametrize("judge", KINDS)
def test_every_kind_of_judge_works_as_an_object_too_and_inside_a_running_loop(judge):
    as_object = type("Judge", (), dict(__call__=staticmethod(judge)))()

    async def cell():
        return asked(judge)

    assert asked(judge) == asked(as_object) == asyncio.run(cell()) == [1, 0, 0.2]


def test_what_is_bound_to_a_loop_works_in_every_call():
    gate = asyncio.Semaphore(1)

    async def one(x):
        async with gate:
            return await later(x)

    for _ in range(3):
        assert asked(lambda prompts, *_: list(map(one, prompts))) == [1, 0, 0.2]


def test_a_plain_judge_runs_on_the_callers_thread_and_may_run_a_loop_itself():
    def judge(*texts):
        assert threading.current_thread() is caller
        return asyncio.run(coroutine(*texts))

    caller = threading.current_thread()
    assert asked(judge) == [1, 0, 0.2]


@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit])
def test_a_stop_within_the_judge_reaches_the_caller_after_the_earlier_replies(stop):
    async def one(x):
        if x == "0.2":
            await asyncio.sleep(0.02)
            raise stop
        return x

    def plain(prompts, *_):
        yield from prompts[:2]
        raise stop

    async def in_tasks(prompts, *_):
        for x in prompts:
            yield await asyncio.create_task(one(x))

    for judge in plain, in_tasks, lambda prompts, *_: map(one, prompts):
        with pytest.raises(stop):
            asked(judge, kept=(kept := {}))
        assert sorted(kept) == [0, 1]


def test_replies_do_not_wait_behind_a_slow_one_which_ctrl_c_cancels(request):
    cancelled, kept = threading.Event(), {}
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job has none.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))

    async def slow():
        try:
            while len(kept) < 2:
                await asyncio.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
            await asyncio.sleep(60)
        finally:
            cancelled.set()

    with pytest.raises(KeyboardInterrupt):
        asked(lambda *_: [slow(), later("a"), later("b")], kept=kept)
    assert cancelled.wait(10)
    assert sorted(kept) == [1, 2]


@pytest.mark.parametrize("error", [ZeroDivisionError, asyncio.CancelledError])
def test_an_error_is_blamed_only_on_a_question_that_is_known_to_have_caused_it(error):
    async def one(x):
        if x == "b":
            raise error
        return x

    async def in_turn(prompts, *_):
        for x in prompts:
            yield await one(x)

    assert asked(lambda prompts, *_: map(one, prompts)) == [1, "error", 0.2]
    assert (asked(in_turn), asked(in_turn, ["b"])) == ([1], ["error"])


@pytest.mark.parametrize("form", [list, iter, lambda x: map(later, x)])
def test_replies_of_the_wrong_length_are_kept_but_not_used(form):
    for given, texts in [(["a", 0.2], ["a", "0.2", ""]), ("abba", ["a", "b", "b\na"])]:
        assert asked(lambda *_, x=given: form(x), kept=(kept := {})) == ["unmatched"] * 3
        assert [kept[i].text for i in range(3)] == texts


@pytest.mark.parametrize("judge", KINDS)
def test_a_failure_to_keep_is_not_taken_for_the_judges(judge):
    with pytest.raises(ZeroDivisionError):
        call(judge, *[["a"]] * 3, lambda _: 1 / 0)


def test_an_error_is_kept_without_its_message():
    assert read_reply(OSError("Bad key: sk-123"))[1:3] == ("OSError", Failure.error)


SOURCE = """
import os, time
MODEL, API_KEY, MODE, STARTED, calls = "small", "secret-1", "up", time.time(), 0
TEXT = "Which is better, {} or {}?"
CONFIG = dict(system_prompt="Be fair.", seen=0)

def one(prompt):
    message = {"role": "user", "content": f"Judge {prompt}"}
    return send(MODEL, TEXT, CONFIG, os.environ["RUBRIC"], message, temperature=0, engine=MODE)

def ask(prompts, firsts, seconds, retries=3):
    global calls
    calls += 1
    return [one(x).strip(" .") for x in prompts if API_KEY]
"""


@pytest.mark.parametrize(
    ("old", "new", "differences"),
    [
        ('"small"', '"large"', ["MODEL"]),
        ("better", "worse", ["TEXT"]),
        ("Be fair", "Be harsh", ["system_prompt"]),
        ("Judge {", "Rank {", ["prompt"]),
        ("temperature=0", "temperature=0.7", ["temperature"]),
        ("import os, time", "import os, time; os.environ['RUBRIC'] = 'style'", ["RUBRIC"]),
        ("def ask(", "def other(*_): ...\nask = other\ndef _(", ["function"]),
        ("secret-1", "secret-2", []),
        ("retries=3", "retries=9", []),
        ('"up"', '"down"', []),
        ('" ."', '" .*"', []),
    ],
)
def test_a_modules_settings_tell_judges_apart_but_a_mend_does_not(
    old, new, differences, write, monkeypatch
):
    monkeypatch.setenv("RUBRIC", "truth")
    found = []
    for i, source in enumerate([SOURCE, SOURCE.replace(old, new)]):
        exec(compile(source, write(source, f"{i}.py"), "exec"), module := {"__name__": "judge"})
        found.append(identify(module["ask"]))
    assert found[0].differences(found[1]) == differences
    assert Identity.parse(str(found[0])) == found[0]
    assert "secret" not in str(found[0])
    if not differences:
        assert (found[0].rest == found[1].rest) == (old != '" ."')


def closure(name):
    count = 0

    def judge(*_):
        nonlocal count
        count += 1
        return name

    return judge


def taking(m, *texts, api_key=""):
    return m


@dataclass(slots=True)
class Counting:
    which: object
    spent: float = 0.0
    last: str = ""

    def __call__(self, *_):
        self.spent += 0.1
        self.last += "x"

    def method(self, *_):
        return self.which


def with_retries(judge):
    return functools.wraps(judge)(lambda *texts: judge(*texts))


@pytest.mark.parametrize(
    "make",
    [
        closure,
        Counting,
        lambda x: Counting(x).method,
        lambda x: partial(taking, x, api_key=os.urandom(4).hex()),
        lambda x: with_retries(closure(x)),
    ],
)
@pytest.mark.parametrize("values", [("small", "large"), (0.1, 0.2), (np.eye(2), np.ones(2))])
def test_what_a_judge_holds_tells_it_apart_but_what_it_counts_does_not(make, values):
    judge = make(values[0])
    before = identify(judge)
    judge([], [], [])
    assert identify(judge) == identify(make(values[0])) == before
    assert identify(make(values[1])).differences(before)


def test_lambdas_differ_by_their_bodies_and_a_wrapper_is_no_other_judge():
    assert identify(lambda x, *_: [0.1] * len(x)).differences(
        identify(lambda x, *_: ["a"] * len(x))
    )
    assert not identify(with_retries(closure("x"))).differences(identify(closure("x")))


def test_a_proxy_that_has_every_attribute_is_known_by_its_class():
    proxy = type("Remote", (), dict(__getattr__=lambda self, _: self, __call__=print))
    assert identify(proxy()).name == "Remote"


def test_a_judge_is_the_same_in_a_script_and_imported_by_another_process(write, tmp_path):
    show = "from btjax.collection.identity import identify; print(identify(ask))"
    write(f"{SOURCE}\nif __name__ == '__main__':\n    {show}", "my_judge.py")
    printed = {
        subprocess.check_output(
            [sys.executable, *program],
            cwd=tmp_path,
            env=os.environ | dict(PYTHONPATH=str(ROOT), PYTHONHASHSEED=str(seed)),
        )
        for seed, program in enumerate([["my_judge.py"], ["-c", f"from my_judge import *; {show}"]])
    }
    assert len(printed) == 1
    assert printed.pop().startswith(b"ask (MODEL=")
