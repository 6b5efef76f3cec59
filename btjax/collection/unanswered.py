"""Replies that hold no answer: which are an outage, what they cost, and when to stop asking.

`start` is the number of replies that earlier runs logged. No rule here looks at who won.
"""

import numpy as np
from jaxtyping import Bool

from btjax.table.questions import Answers, Failure, Questions, Responses

# These three bound what a failing judge can cost. No study chose them.
OUTAGE = 8  # Failures in a row.
_TRIES = 3  # Of a question that gets no answer.
_CONTROLS = 3  # Other questions that are tried before the judge is given up.
_SILENT = Failure.skipped, Failure.empty, Failure.error


def in_outage(answers: Answers, start: int) -> Bool[np.ndarray, " answers"]:
    """Many in a row with nothing in them; or however few an earlier run ended on.

    A question that this run has seen fail at another time is one that the judge declines.
    """
    silent = np.isin(answers.failure, _SILENT)
    spell = np.cumsum(~silent)
    outage = np.bincount(spell, silent)[spell] >= OUTAGE
    outage[:start] |= spell[:start] == spell[:start].max(initial=0)
    lately = start + np.flatnonzero(silent[start:])
    _, first, same = np.unique(answers.question[lately], return_index=True, return_inverse=True)
    outage[lately] &= spell[lately] == spell[lately[first[same]]]
    return outage & silent


def spent(answers: Answers, start: int) -> int:
    """Of the budget. Every reply counts, but an error is none, and an outage is free."""
    return int(np.sum(~in_outage(answers, start) & (answers.failure != Failure.error)))


def given_up(answers: Answers, start: int, size: int) -> Bool[np.ndarray, " questions"]:
    """The questions that have had their tries with no answer. Every run gives each one more."""
    tried, lately, answered = (
        np.bincount(x, minlength=size)
        for x in (answers.question, answers.question[start:], answers.given().question)
    )
    return (answered == 0) & (tried >= _TRIES) & (lately > 0)


def controls(responses: Responses, answers: Answers) -> Questions:
    """A few that a working judge should answer: it has before, or their prompts are least tried."""
    rng = np.random.default_rng(len(answers.p))
    working = np.zeros(2 * len(responses.edges), bool)
    working[answers.given().question] = True
    if working.any():
        return rng.choice(np.flatnonzero(working), _CONTROLS)
    tried = np.bincount(responses.shown(answers.question)[0], minlength=len(responses))
    tried = tried[responses.pairs.prompts()]
    return 2 * rng.choice(np.flatnonzero(tried == tried.min()), _CONTROLS)
