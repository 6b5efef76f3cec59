"""What a probe left unanswered, unasked or unchecked, which its log alone would not tell."""

import numpy as np

from btjax.collection.determinism import varies
from btjax.collection.votes import is_vote
from btjax.notices import Notice
from btjax.table.questions import Answers, Failure, Responses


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
