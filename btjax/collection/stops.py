"""The errors with which a probe stops. Each says what the judge did, and how to go on."""

import shlex
from pathlib import Path

from btjax.collection.judge import NoReplies
from btjax.errors import InputError, counted, quoted
from btjax.table.questions import Failure, Reply

_EXPECTED = "It must be the probability that the first wins, or 'a', 'b', 'tie' or 'skip'."
_A_LIST = "It must return a list, with one answer for each question."


def another_judge(log: Path, logged_name: str, how: str) -> InputError:
    """`how` says in what this one differs from the log's."""
    return InputError(
        f"The log {quoted(log.name)} holds the answers of the judge {quoted(logged_name)}, and "
        f"this one {how}. Give it a log of its own. If it is the same judge, give "
        f"--judge-name={shlex.quote(logged_name)}, or in Python judge_name={logged_name!r}."
    )


def failing_judge(
    why: str, names: tuple[str, str, str], reply: Reply, log: Path, answers: int, budget_left: int
) -> InputError:
    """With the last `reply` that failed, and the `names` of its prompt and its two responses."""
    prompt, a, b = map(quoted, names)
    rerun = "a rerun with it" + " and a larger budget" * (budget_left < 2)
    error = InputError(
        f"{why}. Asked for {a} against {b} on {prompt}, it {_what_it_did(reply)} The log "
        f"{str(log)!r} has {counted(answers, 'answer')}, and {rerun} goes on from there."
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
