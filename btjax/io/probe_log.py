"""A judge's replies on disk: locked, added to as each comes, and a table that `audit` reads.

Every row ends with a digest of all the responses. That tells another log from this one, and a whole
row from one whose writing was cut off.
"""

import contextlib
import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import numpy as np

from btjax.collection.votes import sides_of
from btjax.errors import InputError, quoted
from btjax.io.database import database
from btjax.io.export.writing import drafting, writing
from btjax.io.layouts.known import ANSWER, ROUND, SUGGESTED
from btjax.io.sources.opening import open_scans, unescaped
from btjax.io.sql import FORMULA, SIGNED_NUMBER
from btjax.io.unreadable import readable
from btjax.table.origin import Options
from btjax.table.questions import Answers, Failure, Responses

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".jsonl": None}
_DIGEST, _PREFIX = "btjax_responses", "set-"
_REPLY, _FAILURE, _JUDGE = _OPTIONAL = "btjax_reply", "btjax_failure", "btjax_judge"
_OTHERS = "holds answers about other prompts, names or texts"
_RUNS = re.compile(rf"(?!{SIGNED_NUMBER}\Z){FORMULA}", re.ASCII)  # What a spreadsheet would run.


class Row(NamedTuple):
    """One reply."""

    question: int
    p: float
    round: int
    failure: Failure
    text: str
    judge: str  # Empty where the log does not say.


class Log:
    """The `rows` are in the file whenever no method is running."""

    def __init__(self, path: Path, responses: Responses) -> None:
        self.path, self.responses, self.rows = path, responses, list[Row]()
        self.outcome: str | None = None  # The file's column for that, if rows can be added to it.
        self._separator = _SEPARATORS[path.suffix.lower()]
        self._start_over()

    @property
    def answers(self) -> Answers:
        """The rows as arrays."""
        columns = list(zip(*self.rows, strict=True))[:4]
        return Answers(*map(np.array, columns)) if columns else Answers.none()

    def add(self, rows: list[Row], outcome: str) -> None:
        """In a time that does not depend on the log's length, if the `outcome` stays the same."""
        ready, self.outcome = self.outcome == outcome, None  # A write may be cut short.
        self.rows += rows
        if ready and self.path.exists():
            with writing(self.path), self.path.open("ab") as file:
                file.write(self._encoded(rows, outcome))
        else:
            self._start_over()
            with drafting(self.path) as draft:
                draft.write_bytes(self._header(outcome) + self._encoded(self.rows, outcome))
                _sync(draft)
        self.outcome = outcome

    def replace(self, start: int, rows: list[Row], outcome: str) -> None:
        """Puts these in place of the rows from `start` on, in one step."""
        if start < len(self.rows):
            self.outcome, self.rows = None, self.rows[:start]
        self.add(rows, outcome)

    def sync(self) -> None:
        """A row that was added survives a kill. After this it survives a power cut too."""
        if self.outcome:
            with writing(self.path):
                _sync(self.path)

    def _start_over(self) -> None:
        """Forgets what the next row's cells depend on, of the rows that have been encoded."""
        self._asked, self._given, self._all_votes = set[int](), 0, True

    def _follow(self, rows: list[Row]) -> tuple[list[str | None], list[str]]:
        """The winner of each, and the reason why it was asked."""
        p = np.array([row.p for row in rows if not row.failure])
        sides, self._all_votes = sides_of(p, self._given, self._all_votes)
        self._given += len(p)
        names, reasons = (("a", "b", "tie")[side] for side in sides.tolist()), []
        for row in rows:
            reasons.append("asked again" if row.question in self._asked else "new")
            self._asked.add(row.question)
        return [None if row.failure else next(names) for row in rows], reasons

    def _encoded(self, rows: list[Row], outcome: str) -> bytes:
        known, columns, lines = self.responses, _columns(outcome), []
        shown = (x.tolist() for x in known.shown(np.array([row.question for row in rows], int)))
        for row, winner, reason, prompt, a, b in zip(
            rows, *self._follow(rows), *shown, strict=True
        ):
            p, failure = (None, row.failure.name) if row.failure else (row.p, None)
            text = row.text.encode(errors="backslashreplace").decode() or None
            cells = known.prompts[prompt], known.names[a], known.names[b]
            cells += winner if outcome == "winner" else p, p, row.round, reason, text, failure
            cells += row.judge or None, _PREFIX + known.digest
            lines.append(self._line(dict(zip(columns, cells, strict=True))))
        return "".join(lines).encode()

    def _header(self, outcome: str) -> bytes:
        return (self._separator.join(_columns(outcome)) + "\n").encode() if self._separator else b""

    def _line(self, cells: dict[str, Any]) -> str:
        if not self._separator:
            return json.dumps(cells, ensure_ascii=False, separators=(",", ":")) + "\n"
        return self._separator.join(map(_cell, cells.values())) + "\n"

    def _resume(self, content: bytes) -> None:
        """Reads a copy without any half-written row. The file stays until the next `add`."""
        is_json = not self._separator
        row_end = (_PREFIX + self.responses.digest).encode() + b'"}' * is_json
        if row_end not in content and re.search(rb"%b\w{16}\W" % _PREFIX.encode(), content):
            raise self._refused(_OTHERS)
        if row_end not in content and not is_json:  # Only the header may be whole.
            row_end = _DIGEST.encode()
        end = content.rfind(row_end) + len(row_end)
        unquoted = content[end:].lstrip(b"\r\n").split(b'"')[:: 1 if is_json else 2]
        if row_end not in content or b"\n" in b"".join(unquoted):
            raise self._refused("holds rows that probe did not write")

        with database() as (db, scratch):
            (copy := scratch / f"log{self.path.suffix.lower()}").write_bytes(content[:end] + b"\n")
            (scan,) = open_scans(db, copy, Options(), scratch, _is_header)
            read = "prompt", "a", "b", ANSWER, ROUND, _DIGEST
            others = [name for name in scan.header if name not in (*read, *_OPTIONAL, SUGGESTED)]
            if len(others) != 1 or not {*read, SUGGESTED} <= {*scan.header}:
                raise self._refused("has other columns than probe wrote")
            text = unescaped(scan).text
            cells = ", ".join(f"coalesce({text(name)}, '')" for name in (*read, *_OPTIONAL))
            rows = db.rows(f"SELECT {cells} FROM {scan.relation} WHERE {scan.is_data}")
        self.rows = self._as_rows(rows)
        self._follow(self.rows)
        if content[end:] == b"\n" and content.startswith(self._header(others[0])):
            self.outcome = others[0] if scan.header == _columns(others[0]) else None

    def _as_rows(self, rows: list[tuple[str, ...]]) -> list[Row]:
        responses, found, ends = self.responses, [], []
        prompts = (responses.prompts[p] for p in responses.responses.prompts().tolist())
        index = {key: i for i, key in enumerate(zip(prompts, responses.names, strict=True))}
        if any(row[5] != _PREFIX + responses.digest for row in rows):
            raise self._refused(_OTHERS)
        try:
            for prompt, a, b, p, round, _, text, failure, judge in rows:
                ends.append((index[prompt, a], index[prompt, b]))
                failure = Failure.none if p else Failure[failure or "skipped"]
                found.append((float(p or "nan"), int(round), failure, text, judge))
        except (KeyError, ValueError):
            raise self._refused("has been changed since probe wrote it") from None
        questions = responses.questions(*np.array(ends, int).reshape(-1, 2).T).tolist()
        whole = (Row(question, *rest) for question, rest in zip(questions, found, strict=True))
        return sorted(whole, key=lambda row: row.round)  # A spreadsheet may have sorted them.

    def _refused(self, why: str) -> InputError:
        name = quoted(self.path.name)
        return InputError(f"The log {name} {why}. It was left as it is. Give another path.")


@contextlib.contextmanager
def open_log(path: Path, responses: Responses) -> Iterator[Log]:
    """With the replies of earlier runs. No other run can open it meanwhile."""
    if path.suffix.lower() not in _SEPARATORS:
        raise InputError(f"The log {str(path)!r} must end in one of {', '.join(_SEPARATORS)}.")
    with _locked(path):
        log = Log(path, responses)
        with readable("The log"):
            if path.exists() and (content := path.read_bytes()):
                log._resume(content)
        yield log


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The lock is on a file beside the log, since the log itself is replaced now and then."""
    file = Path(os.path.realpath(path))
    beside = file.with_name(f".{file.name}.lock")
    lock = filelock.FileLock(beside, blocking=False)
    with writing(path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"The log {quoted(path.name)} is in use by another run. Wait until that has ended, "
                "or give another path."
            ) from None
    try:
        yield
    finally:
        # This is safe while the lock is held: filelock gives up a lock on a file that is gone.
        with contextlib.suppress(OSError):
            beside.unlink()
        lock.release()


def _columns(outcome: str) -> list[str]:
    return ["prompt", "a", "b", outcome, ANSWER, ROUND, SUGGESTED, *_OPTIONAL, _DIGEST]


def _cell(value: Any) -> str:
    """In a CSV or TSV file, with an apostrophe before what a spreadsheet would run."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = "'" + value if _RUNS.match(value) else value
    return '"' + text.replace('"', '""') + '"' if re.search('[",;\t\r\n]', text) else text


def _is_header(cells: Sequence[str]) -> float:
    return math.inf if ANSWER in cells else 0


def _sync(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())
