"""Putting rounds of questions to a judge: in what calls, into which log, and when to give up."""

import shlex
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from btjax.collection import determinism as steadiness
from btjax.collection.determinism import Manner
from btjax.collection.identity import identify
from btjax.collection.judge import Judge, Keep, NoReplies, call
from btjax.collection.unanswered import OUTAGE, controls, spent
from btjax.errors import InputError, counted, listed, quoted
from btjax.io.probe_log import Log, Row
from btjax.table.questions import Failure, Identity, Questions, Reply

_EXPECTED = "It must be the probability that the first wins, or 'a', 'b', 'tie' or 'skip'."
_A_LIST = "It must return a list, with one answer for each question."
_SPOIL_A_CALL = Failure.error, Failure.unmatched
_CALLS_TO_GROW = 20  # So that about one call in 20 is lost to trying a size that is too large.


@dataclass
class Interview:
    """One run's calls. `report` is told how much of the budget is spent."""

    judge: Judge
    log: Log
    budget: int
    batch: int
    report: Callable[[int], None]
    start: int = field(init=False)  # The rows of earlier runs.
    _signature: str = ""  # The judge, as the log names it.
    _size: int = field(init=False)  # Of a call.
    _good_calls: int = 0  # In a row.
    _round: int = 0
    _left: int = 0
    _failures: int = 0  # In a row.
    _latest: tuple[int, Reply] | None = None  # The last question that failed.
    _out_of_range: dict[int, Reply] = field(default_factory=dict)
    _suspects: set[int] = field(default_factory=set)  # Those that spoilt their last call.

    def __post_init__(self) -> None:
        self.start, self._size = len(self.log.rows), self.batch
        for row in self.log.rows:
            self._note_suspect(row)

    def identify(self, name: str | None) -> bool:
        """Refuses another judge than the log's. False if there is no telling."""
        mine = identify(self.judge)
        logged = [row.judge for row in self.log.rows if not row.failure]
        theirs = Identity.parse(logged[-1]) if logged else None
        self._signature = str(replace(mine, name=name or (theirs or mine).name))
        if not theirs:
            return not logged or name is not None
        if name is not None:
            if name != theirs.name:
                raise self._another(theirs, f"is called {quoted(name)}")
            return True
        if differences := mine.differences(theirs):
            raise self._another(theirs, f"differs in its {listed(differences)}")
        return mine.rest == theirs.rest or self._answers_as_before(theirs)

    def ask(self, questions: Questions) -> None:
        """One round. A question that may spoil a call is asked alone, after the others."""
        if not self.log.outcome:  # So that no answer has to wait while the file is rewritten.
            self.settle()
        self._begin_round()
        together = deque(x for x in questions.tolist() if x not in self._suspects)
        alone = deque(x for x in questions.tolist() if x in self._suspects)
        unreached: deque[int] = deque()
        try:
            while (waiting := unreached or together or alone) and self._left > 0:
                size = min(self._size if waiting is together else 1, len(waiting), self._left)
                unreached += self._call([waiting.popleft() for _ in range(size)])
                self._check_failures()
        finally:
            self.settle()

    def settle(self) -> None:
        """Gives the log the column of outcomes that all its answers call for."""
        if self.log.rows:
            self.log.add([], steadiness.manner_of(self.log.answers).value)

    def require_answers(self) -> None:
        """There has to be something to audit."""
        if all(row.failure for row in self.log.rows):
            raise self._stopped("The judge has given no usable answer")

    def _begin_round(self) -> None:
        self._round = self.log.answers.rounds() + 1
        self._count_budget()

    def _count_budget(self) -> None:
        self._left = self.budget - spent(self.log.answers, self.start)

    def _call(self, questions: list[int]) -> list[int]:
        """Returns those that the judge did not reach."""
        start = len(self.log.rows)
        replies = self._replies(questions, lambda some: self._keep(questions, some, start))
        self.log.sync()
        self._left -= len(replies)
        for place, reply in sorted(replies.items()):
            self._failures = self._failures + 1 if reply.failure else 0
            if reply.failure:
                self._latest = questions[place], reply
            if reply.failure is Failure.out_of_range:
                self._out_of_range[questions[place]] = reply
        if len(questions) > 1 or self._size == 1:
            self._resize(len(questions), replies)
        return [x for place, x in enumerate(questions) if place not in replies]

    def _resize(self, asked: int, replies: dict[int, Reply]) -> None:
        """A call that is lost whole may have been paid for whole, so the next ones are smaller."""
        is_lost = asked > 1 and all(x.failure is Failure.unmatched for x in replies.values())
        self._good_calls = 0 if is_lost else self._good_calls + 1
        if is_lost:
            self._size = (self._size + 1) // 2
        elif self._good_calls % _CALLS_TO_GROW == 0:
            self._size = min(2 * self._size, self.batch)

    def _replies(self, questions: list[int], keep: Keep) -> dict[int, Reply]:
        self.report(self.budget - self._left)
        return call(self.judge, *self.log.responses.texts_of(np.array(questions)), keep)

    def _keep(self, questions: list[int], replies: dict[int, Reply], start: int) -> None:
        """`start` is the first row of this call."""
        log, rows = self.log, []
        for place, (p, text, failure, _) in replies.items():
            rows.append(Row(questions[place], p, self._round, failure, text, self._signature))
            self._note_suspect(rows[-1])
        outcome = log.outcome or steadiness.manner_meanwhile(log.answers, [x.p for x in rows]).value
        withdrawn = rows[0].failure is Failure.unmatched
        log.replace(start if withdrawn else len(log.rows), rows, outcome)
        if outcome == Manner.steady.value:  # The file must not claim that of a new answer.
            self.settle()

    def _note_suspect(self, row: Row) -> None:
        if row.failure in _SPOIL_A_CALL:
            self._suspects.add(row.question)
        else:
            self._suspects.discard(row.question)

    def _check_failures(self) -> None:
        """Other questions tell an outage from a judge that cannot answer just these."""
        if len(self._out_of_range) >= OUTAGE:  # Then those within the range mean something else.
            self._latest = self._out_of_range.popitem()
            raise self._stopped("The judge's numbers are no probabilities")
        if self._failures < OUTAGE:
            return
        self._count_budget()
        others = controls(self.log.responses, self.log.answers)[: max(self._left, 0)].tolist()
        for question in others:
            self._call([question])
            if not self._failures:
                return
        if others:
            raise self._stopped(
                f"The judge gave no usable answer {self._failures:,} times in a row"
            )

    def _answers_as_before(self, theirs: Identity) -> bool:
        """A judge whose code has changed is asked a few logged questions, if it was steady."""
        self._begin_round()
        questions, before = steadiness.to_compare(self.log.answers.given())
        if not 0 < len(questions) <= self._left:
            return False
        usable, after = dict[int, Reply](), np.full(len(before), np.nan)
        for place, question in enumerate(questions.tolist()):
            reply = self._replies([question], lambda _: None)[0]  # It may be another judge's.
            after[place] = reply.p
            if steadiness.disagree(before, after):
                raise self._another(theirs, "answers logged questions otherwise")
            if reply.failure:
                self._latest = question, reply
            else:
                usable[place] = reply
        if 2 * len(usable) < len(questions):
            raise self._stopped("The judge failed on questions that it has answered before")
        self._keep(questions.tolist(), usable, len(self.log.rows))
        return True

    def _another(self, theirs: Identity, how: str) -> InputError:
        return InputError(
            f"The log {quoted(self.log.path.name)} holds the answers of the judge "
            f"{quoted(theirs.name)}, and this one {how}. Give it a log of its own. If it is the "
            f"same judge, give --judge-name={shlex.quote(theirs.name)}, or in Python "
            f"judge_name={theirs.name!r}."
        )

    def _stopped(self, why: str) -> InputError:
        row = self.log.rows[-1]
        question, reply = self._latest or (row.question, Reply(row.p, row.text, row.failure))
        prompt, a, b = map(quoted, self.log.responses.names_of(question))
        given = counted(sum(not row.failure for row in self.log.rows), "answer")
        left = self.budget - spent(self.log.answers, len(self.log.rows))
        rerun = "a rerun with it" + " and a larger budget" * (left < 2)
        error = InputError(
            f"{why}. Asked for {a} against {b} on {prompt}, it {_what_it_did(reply)} The log "
            f"{str(self.log.path)!r} has {given}, and {rerun} goes on from there."
        )
        error.__cause__ = reply.error if reply.failure is Failure.error else None
        return error


def _what_it_did(reply: Reply) -> str:
    if isinstance(reply.error, NoReplies):
        return f"returned nothing. {_A_LIST}"
    if reply.failure is Failure.error:
        message = f": {str(reply.error)[:300]!r}" if reply.error else ""
        return f"raised {reply.text}{message}."
    if reply.failure is Failure.unmatched:
        what = reply.error or "too few answers or too many"
        return f"returned {what}. {_A_LIST}"
    if reply.failure is Failure.empty:
        return "gave an empty reply."
    return f"said {quoted(reply.text)}." + f" {_EXPECTED}" * (reply.failure is not Failure.skipped)
