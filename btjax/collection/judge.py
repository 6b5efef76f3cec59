"""One call of a user's judge, of any kind, with each reply handed on as it comes.

Nothing here knows of budgets, logs or plans.
"""

import asyncio
import contextlib
import functools
import inspect
import itertools
import math
import os
import queue
import threading
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping, Set, Sized
from concurrent.futures import Future
from typing import Any

from btjax.collection.replies import read_reply
from btjax.errors import counted, quoted
from btjax.table.questions import Failure, Reply

Judge = Callable[[list[str], list[str], list[str]], Any]
Keep = Callable[[dict[int, Reply]], None]  # Takes replies, by the places of their questions.

# Nobody can cancel a blocking call from outside, so a cancellation is the judge's own failure.
_ERRORS = Exception, asyncio.CancelledError


class NoReplies(ValueError):
    """Stands for a call that returned `None`, or an empty list."""


def call(
    judge: Judge, prompts: list[str], firsts: list[str], seconds: list[str], keep: Keep
) -> dict[int, Reply]:
    """The replies, each of which has been given to `keep` by then, perhaps on another thread.

    If the judge raises an error, the questions that it did not reach have no reply: only a question
    that is asked alone takes the blame. If it gives too few replies or too many, there is no
    telling which is whose. Then `keep` gets them all as `unmatched`, in place of any that it had.
    """
    state = _Call(len(prompts), keep)
    try:
        state.run(lambda: judge(prompts, firsts, seconds))
    finally:
        state.close()
    return state.replies


class _Call:
    """A plain judge runs on the caller's thread, and whatever is awaited on the event loop's."""

    def __init__(self, size: int, keep: Keep) -> None:
        self.replies: dict[int, Reply] = {}
        self._size, self._keep = size, keep
        self._given = 0  # Replies, and awaitables of them.
        self._error: BaseException | None = None  # That of the call as a whole.
        self._fatal: BaseException | None = None  # What ends more than the call.
        self._is_list = self._aligned = True  # For all that is known so far.
        self._closed, self._lock = False, threading.Lock()
        self._started, self._ended, self._tasks = 0, queue.SimpleQueue(), list[Future]()

    def run(self, ask: Callable[[], Any]) -> None:
        try:
            given = ask()
            if _is_pending(given) or isinstance(given, AsyncIterable):
                self._start(self._take_later, given)
            else:
                self._take_all(given)
        except _ERRORS as error:
            self._error = error
        ended = 0
        while ended < self._started and not self._fatal:
            self._ended.get()
            ended += 1
        if self._fatal:
            raise self._fatal

        if not (self._given or self._error):
            self._error = NoReplies()
        is_short = self._given < self._size and not self._error
        if not self._aligned or is_short or self._given > self._size:
            self._withdraw()
        elif self._size == 1 and not self.replies:
            self._hand_on({0: self._error})
        if self._fatal:
            raise self._fatal

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for task in self._tasks:
            task.cancel()

    def _take_all(self, given: Any) -> None:
        if given is None:
            return
        if not isinstance(given, Iterable) or isinstance(given, str | bytes | Mapping | Set):
            self._aligned = self._is_list = False
            self._take([given])
        elif isinstance(given, Sized):
            self._aligned = len(given) in (0, self._size)
            self._take(list(given))
        else:
            for value in itertools.islice(given, 2 * self._size):
                self._take([value])
                if self._fatal or self._closed:
                    break

    async def _take_later(self, given: Any) -> None:
        try:
            given = await _awaited(given)
            if not isinstance(given, AsyncIterable):
                return self._take_all(given)
            async for value in given:
                self._take([value])
                if self._fatal or self._closed or self._given == 2 * self._size:
                    break
        except _ERRORS as error:
            self._error = error

    def _take(self, values: list[Any]) -> None:
        placed = dict(enumerate(values, self._given))
        self._given += len(values)
        self._hand_on({place: x for place, x in placed.items() if not _is_pending(x)})
        for place, value in placed.items():
            if _is_pending(value):
                self._start(self._await_reply, place, value)

    async def _await_reply(self, place: int, value: Any) -> None:
        try:
            value = await _awaited(value)
        except _ERRORS as error:
            value = error
        self._hand_on({place: value})

    def _hand_on(self, values: dict[int, Any]) -> None:
        replies = {place: read_reply(value) for place, value in values.items()}
        self.replies |= replies
        if self._aligned:
            self._deliver({place: x for place, x in replies.items() if place < self._size})

    def _withdraw(self) -> None:
        """The texts stay in their order, and the last question has any that are left over."""
        texts = [
            x.text or ("" if x.failure else repr(x.p)) for _, x in sorted(self.replies.items())
        ]
        texts += [""] * (self._size - len(texts))
        texts[self._size - 1 :] = ["\n".join(texts[self._size - 1 :])]
        what = counted(self._given, "answer") if self._is_list else quoted(texts[0])
        why = ValueError(f"{what} for {counted(self._size, 'question')}")
        self.replies = {i: Reply(math.nan, x, Failure.unmatched, why) for i, x in enumerate(texts)}
        self._deliver(self.replies)

    def _deliver(self, replies: dict[int, Reply]) -> None:
        with self._lock:
            try:
                if replies and not self._closed:
                    self._keep(replies)
            except Exception as error:  # Such as a full disk, which is no fault of the judge's.
                self._fatal = error

    def _start(self, work: Callable[..., Awaitable[None]], *arguments: Any) -> None:
        async def watched() -> None:
            try:
                await work(*arguments)
            except BaseException as error:
                self._fatal = error
            self._ended.put(None)

        self._started += 1
        self._tasks.append(asyncio.run_coroutine_threadsafe(watched(), _event_loop(os.getpid())))


def _is_pending(value: Any) -> bool:
    return isinstance(value, Future) or inspect.isawaitable(value)


async def _awaited(value: Any) -> Any:
    while _is_pending(value):
        value = await (asyncio.wrap_future(value) if isinstance(value, Future) else value)
    return value


@functools.cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a client stays bound to the loop on which it was first used.

    It has a thread of its own, since the caller's may be running a loop already, as in a notebook.
    """
    loop = asyncio.new_event_loop()

    def serve() -> None:
        while True:  # These two break out of the loop, besides reaching whoever awaits their task.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=serve, name="btjax judge", daemon=True).start()
    return loop
