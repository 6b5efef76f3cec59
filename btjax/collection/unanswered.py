"""What a probe gets no answer to: outages, their cost, when to stop asking, and what to warn of.

`start` is the number of replies that earlier runs logged. No rule here looks at who won.
"""

import numpy as np
from jaxtyping import Bool

from btjax.collection.determinism import varies
from btjax.collection.votes import is_vote
from btjax.notices import Notice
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


def failure_notices(responses: Responses, answers: Answers, texts: list[str]) -> list[Notice]:
    """The question that is named is one that still has no answer, if there is any."""
    if not len(failed := np.flatnonzero(answers.failure)):
        return []
    unanswered = failed[~np.isin(answers.question[failed], answers.given().question)]
    row = (unanswered if len(unanswered) else failed)[-1]
    example = (
        *responses.names_of(int(answers.question[row])),
        Failure(answers.failure[row]).name,
        texts[row],
    )
    if questions := len(np.unique(answers.question[unanswered])):
        return [Notice("unanswered", questions=questions, example=example)]
    return [Notice("answered_again", replies=len(failed), example=example)]


def coverage_notices(responses: Responses, replies: Answers, in_rounds: bool) -> list[Notice]:
    """`in_rounds` says whether the audit took the answers for fresh votes, cast in rounds."""
    few, answers = int(np.sum(responses.pairs.sizes == 0)), replies.given()
    reached = np.unique(responses.shown(replies.question)[0])
    unreached = len(responses) - few - len(reached)
    notices = [Notice("few_responses", prompts=few)] * bool(few)
    notices += [Notice("unreached", prompts=unreached)] * bool(unreached)
    lacking = responses.pairs.sizes[reached].sum() - len(np.unique(answers.question // 2))
    notices += [Notice("unreached_pairs", pairs=lacking)] * bool(lacking)
    if in_rounds and not is_vote(answers.p).all():
        notices.append(Notice("drawn_votes"))
    elif in_rounds and not varies(answers):
        notices.append(Notice("unsteady_unknown"))
    return notices
