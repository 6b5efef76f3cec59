"""Reading one reply of a judge. What is not plainly an answer is never guessed at."""

import math
import re
from typing import Any

from btjax.table.questions import Failure, Reply

_WORDS = dict(a=1.0, b=0.0, tie=0.5)
_MARKUP = r"[\s*_`\"'“”‘’()\[\]]*+"  # Emphasis, quotes and brackets.
_LABEL = rf"(?:(?:answer|response|verdict|winner)(?![a-z]){_MARKUP}:?{_MARKUP})*+"
_NUMBER = r"-?(?:\d*\.)?\d+(?:e[-+]?\d+)?"
_PLAIN = re.compile(rf"{_MARKUP}{_LABEL}(a|b|tie|skip|{_NUMBER})(%?){_MARKUP}[.!]?{_MARKUP}")
_LONGEST = 30_000  # Characters that are kept. A spreadsheet's cell holds little more.


def read_reply(value: Any) -> Reply:
    """A probability, `a`, `b`, `tie` or `skip`, with any markup that a chat model puts round it."""
    if isinstance(value, BaseException):  # Its message may hold a key, so the text is its type.
        return Reply(math.nan, type(value).__name__, Failure.error, value)
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if value is None or isinstance(value, str):
        return _read_text(value or "")
    try:
        return _read_number(float(value), "")
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return Reply(math.nan, repr(value)[:_LONGEST], Failure.unreadable)


def _read_text(text: str) -> Reply:
    found, text = _PLAIN.fullmatch(text.lower()), text[:_LONGEST]
    if not found or (found[2] and found[1].isalpha()):
        return Reply(math.nan, text, Failure.unreadable if text.strip() else Failure.empty)
    if found[1] == "skip":
        return Reply(math.nan, text, Failure.skipped)
    if found[1] in _WORDS:
        return Reply(_WORDS[found[1]], text)
    if re.search("[a-z]", found.string[: found.start(1)]) and "." not in found[1]:
        return Reply(math.nan, text, Failure.unreadable)  # "Response 0" is no probability.
    return _read_number(float(found[1]) / (100 if found[2] else 1), text)


def _read_number(p: float, text: str) -> Reply:
    if 0 <= p <= 1:
        return Reply(p, text)
    failure = Failure.empty if math.isnan(p) else Failure.out_of_range
    return Reply(math.nan, text or repr(p), failure)
