"""Whether a judge gives the same answer whenever it is asked, which makes asking again useless."""

import enum

import numpy as np
from jaxtyping import Float

from btjax.collection.votes import is_vote
from btjax.table.questions import Answers, Questions, Responses
from btjax.table.ragged import sum_by

# The study `probed_judges` checks these two: a judge's noise must not be taken for a cycle.
_JITTER = 0.05  # In logits. Arithmetic in batches of other sizes changes a probability a little.
_REPEATS = 16  # After the last new answer. Half as many follow the first batch.
ALL_REPEATS = _REPEATS + _REPEATS // 2


class Manner(enum.Enum):
    """What a judge's answers are taken for. The value is the log's column for the outcome."""

    noisy = "winner"  # Fresh votes. Votes are taken so until repeats show otherwise.
    unchecked = "p_a"  # Probabilities, as in any other table.
    deterministic = "steady_p_a"  # Votes or probabilities that were seen not to change.


def manner_of(answers: Answers) -> Manner:
    """A judge is deterministic if enough repeats follow its last new answer, and all agree."""
    if varies(answers := answers.given()) or not len(answers.p):
        return Manner.noisy
    if latest_repeats(answers) >= repeats_needed(len(np.unique(answers.question))):
        return Manner.deterministic
    return Manner.noisy if is_vote(answers.p).all() else Manner.unchecked


def manner_meanwhile(answers: Answers, latest: list[float]) -> Manner:
    """While more are coming, which have not been checked."""
    p = np.append(answers.p, latest)
    noisy = varies(answers.given()) or is_vote(p[~np.isnan(p)]).all()
    return Manner.noisy if noisy else Manner.unchecked


def varies(answers: Answers) -> bool:
    """Whether repeats differ by more than jitter.

    That is measured in logits, so that lopsided pairs show noise which would matter on even ones.
    """
    _, first, cell = np.unique(answers.question, return_index=True, return_inverse=True)
    again = answers.repeated()
    p, before = answers.p[again], answers.p[first[cell]][again]
    variance = (p + before) * (2 - p - before) / 4
    misfit = np.sum((p - before) ** 2 / 2 / np.maximum(variance, 1e-12))
    return bool(misfit > _JITTER**2 * max(variance.sum(), 1e-3))


def to_compare(answers: Answers) -> tuple[Questions, Float[np.ndarray, " questions"]]:
    """A few from all over, and their answers, if repeats have shown that those should stay."""
    questions, first = np.unique(answers.question, return_index=True)
    known = len(answers.p) - len(questions) >= _REPEATS // 2 and not varies(answers)
    some = np.random.default_rng(0).permutation(len(questions))[: known * _REPEATS // 2]
    return questions[some], answers.p[first[some]]


def disagree(before: Float[np.ndarray, " some"], after: Float[np.ndarray, " some"]) -> bool:
    """Whether more answers have moved than a slip would explain. Jitter moves none so far."""
    return bool(np.sum(np.abs(after - before) > _JITTER / 2) > 1)


def repeats_needed(questions: int) -> int:
    """To call a judge deterministic that has answered so many."""
    return min(_REPEATS, 2 * questions)


def latest_repeats(answers: Answers) -> int:
    """How many have followed the last new answer."""
    return int(np.argmin(answers.repeated()[::-1]))


def worth_repeating(responses: Responses, answers: Answers, size: int) -> Questions:
    """Both orders of the pairs that win rates explain worst. A slip would be among those."""
    new = ~answers.repeated()
    question, p = answers.question[new], answers.p[new]
    _, first, second = responses.shown(question)
    sides, shares = np.append(first, second), np.append(p, 1 - p)
    wins, games = sum_by(sides, np.column_stack([shares, 0 * shares + 1]), sides.max() + 1).T
    gaps = wins[first] / games[first] - wins[second] / games[second]
    surprise = (p - np.clip(0.5 + gaps, 0, 1)) * (1 - 2 * (question % 2))
    pair = np.unique(question // 2, return_inverse=True)[1]
    surprise = np.abs(np.bincount(pair, surprise) / np.bincount(pair))[pair]
    times = np.bincount(answers.question)[question]
    return np.resize(question[np.lexsort((question, -surprise, times))], size)
