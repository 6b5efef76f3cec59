"""One call of a judge, of any kind."""

import asyncio
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from btjax.collection.judge import call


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
