"""Keeping every core busy, with no change to JAX's configuration.

JAX sees a CPU as one device, whose small programs each use one core. But it runs those that
different threads call at the same time.
"""

import collections
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import jax

Result = TypeVar("Result")
_MOST = 8  # The host pads and gathers for all of them, and could not keep up with more.


def side_by_side(tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """The tasks' results, in order. Only a few tasks are ahead of the caller at any time."""
    tasks = iter(tasks)
    if len(first := list(itertools.islice(tasks, 2))) < 2:  # A thread would only cost time.
        yield from (task() for task in first)
        return
    threads, x64 = _threads(), jax.config.values["jax_enable_x64"]

    def run(task: Callable[[], Result]) -> Result:
        with jax.enable_x64(x64):  # It is set for each thread.
            return task()

    pool, pending = ThreadPoolExecutor(threads), collections.deque[Future[Result]]()
    try:
        for task in itertools.chain(first, tasks):
            pending.append(pool.submit(run, task))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _threads() -> int:
    """Several devices share each program, and several processes must start theirs in one order."""
    if jax.device_count() > 1 or jax.default_backend() != "cpu":
        return 1
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, _MOST)
