"""A judge's answers as votes, in the same way for the log and for the planner."""

import numpy as np
from jaxtyping import Bool, Float, Int

from btjax.table.questions import Answers, Responses
from btjax.table.ragged import Runs, sum_by
from btjax.table.table import Kind, Rows, Table


def is_vote(p: Float[np.ndarray, " answers"]) -> Bool[np.ndarray, " answers"]:
    """Whether each is 0, ½ or 1."""
    return 2 * p % 1 == 0


def sides_of(
    p: Float[np.ndarray, " answers"], earlier: int = 0, all_votes: bool = True
) -> tuple[Int[np.ndarray, " answers"], bool]:
    """0 if the first wins, 1 if the second does, and 2 for a tie; and whether all are votes so far.

    Probabilities that change on asking again have no known noise, but a vote that is drawn from
    each has. The draws go on from those of the `earlier` answers, and leave them as they were.
    """
    chance = np.random.Generator(np.random.PCG64(0).advance(earlier)).random(len(p))
    votes = np.logical_and.accumulate(is_vote(p)) & all_votes
    return np.where((p == 0.5) & votes, 2, chance >= p), all_votes and bool(votes.all())


def table_of_votes(responses: Responses, answers: Answers) -> tuple[Table, Int[np.ndarray, " p"]]:
    """What reading the log would give; and which of all the prompts its own are."""
    codes, row = np.unique(
        answers.question * (steps := answers.rounds() + 1) + answers.round, return_inverse=True
    )
    question, round = np.divmod(codes, steps)
    pairs, pair = np.unique(question // 2, return_inverse=True)
    prompt, *ends = responses.shown(2 * pairs)
    prompts, place, sizes = np.unique(prompt, return_inverse=True, return_counts=True)
    seen, ends = np.unique(np.column_stack(ends), return_inverse=True)
    runs = Runs(np.append(np.searchsorted(seen, responses.responses.starts[prompts]), len(seen)))

    counts = sum_by(row, np.eye(3)[sides_of(answers.p)[0]], len(codes))
    rows = Rows(pair, question % 2 == 1, counts, np.zeros((len(pair), 0)), round=1.0 * round)
    table = Table(
        prompts=[responses.prompts[p] for p in prompts.tolist()],
        names=[responses.names[i] for i in seen.tolist()],
        responses=runs,
        edges=(ends.reshape(-1, 2) - runs.starts[place, None]).astype(np.int32),
        pairs=Runs.of(sizes),
        kind=Kind.votes,
        counts=np.zeros((len(pairs), 2, 3)),
        fractional=np.zeros(len(pairs), bool),
    )
    return table.with_rows(rows), prompts
