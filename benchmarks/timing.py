"""How every row of the benchmark is timed and reported."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np


class Timing(NamedTuple):
    """The median seconds of repeated calls, what the first took beyond that, and its result."""

    seconds: float
    compilation: float
    result: Any


class Row(NamedTuple):
    """One comparison, or with no `peer` one measurement. Times are in seconds."""

    work: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    compilation: float | None = None
    note: str = ""

    def __str__(self) -> str:
        cells = (
            self.work,
            duration(self.ours),
            "" if self.compilation is None else f"{self.compilation:.1f} s",
            self.peer,
            "" if self.theirs is None else duration(self.theirs),
            "" if self.theirs is None else _compared(self.ours, self.theirs),
            self.note,
        )
        return f"| {' | '.join(cells)} |"


HEADER = "| Work | btjax | Compilation | Baseline | Its time | Ratio | Notes |\n" + "|---" * 7 + "|"


def _compared(ours: float, theirs: float) -> str:
    ratio = max(ours, theirs) / min(ours, theirs)
    digits = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
    return f"{digits}× as {'fast' if ours <= theirs else 'long'}"


def duration(seconds: float) -> str:
    """Three digits, in the unit that suits them."""
    unit, name = next(
        (u for u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if seconds >= u[0]), (1e-9, "ns")
    )
    return f"{seconds / unit:.3g} {name}"


def timed(fn: Callable[..., Any], *args: Any, repeats: int = 7, at_least: float = 0) -> Timing:
    """Times `fn(*args)` until its result is ready. The repeats fill `at_least` so many seconds."""
    seconds, result = [], None
    while len(seconds) <= repeats or sum(seconds[1:]) < at_least:
        start = time.perf_counter()
        result = jax.block_until_ready(fn(*args))
        seconds.append(time.perf_counter() - start)
    median = float(np.median(seconds[1:]))
    return Timing(median, max(seconds[0] - median, 0), result)


def error(found: Any, expected: Any, within: float) -> str:
    """The largest error. A time counts only at the stated accuracy, so anything worse raises."""
    largest = float(np.max(np.abs(np.asarray(found) - np.asarray(expected))))
    if not largest <= within:
        raise AssertionError(f"An error of {largest:.1e} exceeds {within:.0e}.")
    return f"{largest:.0e}"
