"""Putting rounds of questions to a judge: in what calls, into which log, and when to give up."""

import shlex
from collections import deque
from dataclasses import replace

import jax
import numpy as np

from btjax.batching.runner import Progress
from btjax.collection import determinism
from btjax.collection.call_sizes import CallSizes
from btjax.collection.identity import Identity, identify
from btjax.collection.judge import Judge, Keep, NoReplies, call
from btjax.collection.probing import Planner
from btjax.collection.unanswered import OUTAGE, controls, spent
from btjax.errors import InputError, counted, listed, quoted
from btjax.io.probe_log import Log, Row
from btjax.notices import Notice
from btjax.report.progress import ASKING
from btjax.table.questions import Failure, Questions, Reply

_EXPECTED = "It must be the probability that the first wins, or 'a', 'b', 'tie' or 'skip'."
_A_LIST = "It must return a list, with one answer for each question."


def interview(
    judge: Judge, judge_name: str | None, planner: Planner, log: Log, progress: Progress
) -> list[Notice]:
    """Asks the planner's rounds until it has no more. The log then holds something to audit."""
    run = _Interview(judge, log, planner.budget, planner.batch, progress)
    notices = [] if run.identify(judge_name) else [Notice("judge_unchecked")]
    while True:
        with jax.enable_x64():  # The judge may use JAX too, so it is called outside this.
            questions = planner.next_round(log.answers)
        if not len(questions):
            break
        run.ask(questions)
    run.settle()
    if all(row.failure for row in log.rows):
        raise run.stopped("The judge has given no usable answer")
    return notices


class _Interview:
    """One run's calls, each of whose replies goes straight into the log."""

    def __init__(self, judge: Judge, log: Log, budget: int, batch: int, progress: Progress) -> None:
        self.judge, self.log, self.budget, self.progress = judge, log, budget, progress
        self._earlier_rows = len(log.rows)
        self._signature = ""  # The judge, as the log names it.
        self._round = self._left = 0
        self._failures = 0  # In a row.
        self._latest: tuple[int, Reply] | None = None  # The last question that failed.
        self._out_of_range: dict[int, Reply] = {}
        self._calls = CallSizes(batch)
        for row in log.rows:
            self._calls.note_reply(row.question, row.failure)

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
                raise self._another_judge(theirs, f"is called {quoted(name)}")
            return True
        if differences := mine.differences(theirs):
            raise self._another_judge(theirs, f"differs in its {listed(differences)}")
        return mine.rest == theirs.rest or self._answers_as_before(theirs)

    def ask(self, questions: Questions) -> None:
        """One round. A question that may spoil a call is asked alone, after the others."""
        if not self.log.outcome:  # So that no answer has to wait while the file is rewritten.
            self.settle()
        self._begin_round()
        together, alone = self._calls.split(questions)
        unreached: deque[int] = deque()
        try:
            while (waiting := unreached or together or alone) and self._left > 0:
                most = self._calls.size if waiting is together else 1
                size = min(most, len(waiting), self._left)
                unreached += self._call([waiting.popleft() for _ in range(size)])
                self._check_failures()
        finally:
            self.settle()

    def settle(self) -> None:
        """Gives the log the column of outcomes that all its answers call for."""
        if self.log.rows:
            self.log.add([], determinism.manner_of(self.log.answers).value)

    def stopped(self, why: str) -> InputError:
        """The error that ends this run, at the last question that failed."""
        log, row = self.log, self.log.rows[-1]
        question, reply = self._latest or (row.question, Reply(row.p, row.text, row.failure))
        answers, left = len(log.answers.given().p), self.budget - spent(log.answers, len(log.rows))
        prompt, a, b = map(quoted, log.responses.names_of(question))
        rerun = "a rerun with it" + " and a larger budget" * (left < 2)
        error = InputError(
            f"{why}. Asked for {a} against {b} on {prompt}, it {_what_it_did(reply)} The log "
            f"{str(log.path)!r} has {counted(answers, 'answer')}, and {rerun} goes on from there."
        )
        error.__cause__ = reply.error if reply.failure is Failure.error else None
        return error

    def _another_judge(self, logged: Identity, how: str) -> InputError:
        """`how` says in what this one differs from the log's."""
        return InputError(
            f"The log {quoted(self.log.path.name)} holds the answers of the judge "
            f"{quoted(logged.name)}, and this one {how}. Give it a log of its own. If it is the "
            f"same judge, give --judge-name={shlex.quote(logged.name)}, or in Python "
            f"judge_name={logged.name!r}."
        )

    def _begin_round(self) -> None:
        self._round = self.log.answers.rounds() + 1
        self._count_budget()

    def _count_budget(self) -> None:
        self._left = self.budget - spent(self.log.answers, self._earlier_rows)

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
        self._calls.note_call(len(questions), replies)
        return [x for place, x in enumerate(questions) if place not in replies]

    def _replies(self, questions: list[int], keep: Keep) -> dict[int, Reply]:
        done = self.budget - self._left
        self.progress(f"{ASKING}: {done:,} of at most {self.budget:,}", done, self.budget)
        return call(self.judge, *self.log.responses.texts_of(np.array(questions)), keep)

    def _keep(self, questions: list[int], replies: dict[int, Reply], start: int) -> None:
        """`start` is the first row of this call."""
        log, rows = self.log, []
        for place, (p, text, failure, _) in replies.items():
            rows.append(Row(questions[place], p, self._round, failure, text, self._signature))
            self._calls.note_reply(questions[place], failure)
        latest = [row.p for row in rows]
        outcome = log.outcome or determinism.manner_meanwhile(log.answers, latest).value
        withdrawn = rows[0].failure is Failure.unmatched
        log.replace(start if withdrawn else len(log.rows), rows, outcome)
        # The file must not call a new answer deterministic.
        if outcome == determinism.Manner.deterministic.value:
            self.settle()

    def _check_failures(self) -> None:
        """Other questions tell an outage from a judge that cannot answer just these."""
        if len(self._out_of_range) >= OUTAGE:  # Then those within the range mean something else.
            self._latest = self._out_of_range.popitem()
            raise self.stopped("The judge's numbers are no probabilities")
        if self._failures < OUTAGE:
            return
        self._count_budget()
        others = controls(self.log.responses, self.log.answers)[: max(self._left, 0)].tolist()
        for question in others:
            self._call([question])
            if not self._failures:
                return
        if others:
            raise self.stopped(f"The judge gave no usable answer {self._failures:,} times in a row")

    def _answers_as_before(self, theirs: Identity) -> bool:
        """A deterministic judge whose code has changed is asked a few logged questions."""
        self._begin_round()
        questions, before = determinism.to_compare(self.log.answers.given())
        if not 0 < len(questions) <= self._left:
            return False
        usable, after = dict[int, Reply](), np.full(len(before), np.nan)
        for place, question in enumerate(questions.tolist()):
            reply = self._replies([question], lambda _: None)[0]  # It may be another judge's.
            after[place] = reply.p
            if determinism.disagree(before, after):
                raise self._another_judge(theirs, "answers logged questions otherwise")
            if reply.failure:
                self._latest = question, reply
            else:
                usable[place] = reply
        if 2 * len(usable) < len(questions):
            raise self.stopped("The judge failed on questions that it has answered before")
        self._keep(questions.tolist(), usable, len(self.log.rows))
        return True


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
