"""Standard streams that can print any name, and lose nothing in silence."""

import atexit
import os
import sys
from typing import TextIO


def reopen() -> None:
    """Replaces standard output and standard error, unless they are closed or replaced already."""
    if sys.stdout and sys.stdout is sys.__stdout__:
        sys.stdout = _reopened(sys.stdout)
    if sys.stderr and sys.stderr is sys.__stderr__:
        sys.stderr = _reopened(sys.stderr)


def _reopened(old: TextIO) -> TextIO:
    """With a buffer, which `reconfigure` cannot add.

    Under `python -u` there is none, and a write that a full disk cuts short goes unnoticed.
    """
    encoding = "utf-8" if old.encoding == "ascii" else old.encoding
    new = open(old.fileno(), "w", 1, encoding, "backslashreplace", closefd=False)  # noqa: SIM115
    atexit.register(_drain, new)
    return new


def _drain(stream: TextIO) -> None:
    """Drops what could not be written, or Python would try again and change the exit status."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
