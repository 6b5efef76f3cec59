"""Which questions share a call of the judge, so that one bad question cannot waste the others."""

from collections import deque

from btjax.table.questions import Failure, Questions, Reply

_SPOIL_A_CALL = Failure.error, Failure.unmatched
_CALLS_TO_GROW = 20  # So that about one call in 20 is lost to trying a size that is too large.


class CallSizes:
    """Calls shrink when one is lost whole, and grow back to the `batch` while they succeed."""

    def __init__(self, batch: int) -> None:
        self.batch, self.size = batch, batch
        self._good_calls = 0  # In a row.
        self._suspects: set[int] = set()  # The questions that spoilt their last call.

    def split(self, questions: Questions) -> tuple[deque[int], deque[int]]:
        """Those that may be asked together, and those to ask alone."""
        together = deque(x for x in questions.tolist() if x not in self._suspects)
        return together, deque(x for x in questions.tolist() if x in self._suspects)

    def note_reply(self, question: int, failure: Failure) -> None:
        if failure in _SPOIL_A_CALL:
            self._suspects.add(question)
        else:
            self._suspects.discard(question)

    def note_call(self, asked: int, replies: dict[int, Reply]) -> None:
        """A call that is lost whole may have been paid for whole, so the next ones are smaller."""
        if asked == 1 < self.size:  # A question that was asked alone says nothing of the size.
            return
        is_lost = asked > 1 and all(x.failure is Failure.unmatched for x in replies.values())
        self._good_calls = 0 if is_lost else self._good_calls + 1
        if is_lost:
            self.size = (self.size + 1) // 2
        elif self._good_calls % _CALLS_TO_GROW == 0:
            self.size = min(2 * self.size, self.batch)
