"""All of an audit's wording that depends on `summary.outcome`."""

from collections.abc import Callable
from typing import NamedTuple

from btjax.errors import counted
from btjax.results.summary import Summary


def _votes_and_ties(summary: Summary) -> str:
    return f"{_votes(summary)} ({counted(round(summary.ties or 0), 'tie')})"


def _votes(summary: Summary) -> str:
    return counted(round(summary.votes), "vote")


def _probabilities(summary: Summary) -> str:
    return f"{summary.votes:,} {'probability' if summary.votes == 1 else 'probabilities'}"


def _rankings(summary: Summary) -> str:
    pairs = f"{counted(round(summary.votes), 'pair')}, {round(summary.ties or 0):,} tied"
    return f"{counted(summary.ballots or 0, 'ranking')} ({pairs})"


def _choices(summary: Summary) -> str:
    return counted(summary.ballots or 0, "choice")


class Vocabulary(NamedTuple):
    """The words for one outcome. The defaults are those for votes, and "" stands for none."""

    noisy: bool = True  # Whether a row is a random draw, so that more rows would say more.
    amount: Callable[[Summary], str] = _votes_and_ties  # How much was read.

    # Nouns.
    data: str = "votes"
    row: str = "vote"
    repeats: str = "votes"  # Several rows on one pair.
    draws: str = "votes"  # What the test takes as independent, if voters are not.
    shown: str = "pair"  # What a voter sees at one time.
    on_loops: str = "pairs"  # What the coverage is a share of, in a sentence.
    edges: str = "pairs"  # The same, as the heading of a column.

    # Findings.
    untested: str = ""  # Why nothing could be tested, if "no loop" would not explain it.
    misfit: str = ""  # What an obstruction means, if "cycles" would not explain it.
    exact: str = ""  # What is assumed if nothing is taken as a random draw.
    guessing: str = ""  # What makes clear pairs less clear, if it is not guessed votes.

    # Advice.
    if_unidentifiable: str = "Compare pairs that close loops."
    if_obstructed: str = ""  # In place of the advice on the blamed pairs.
    if_inconclusive: str = "Collect more independent votes."


_PROBABILITIES = Vocabulary(
    noisy=False,
    amount=_probabilities,
    data="probabilities",
    row="row",
    repeats="judgments",
    draws="samples",
    exact="the probabilities have no noise",
    guessing="a judge that is never quite certain",
    if_inconclusive="Judgments of 0 or 1 hide any cycle. Ask the judge for more digits.",
)

VOCABULARIES = dict(
    votes=Vocabulary(),
    grades=Vocabulary(data="grades"),
    probabilities=_PROBABILITIES,
    deterministic=_PROBABILITIES._replace(
        amount=_votes,
        data="votes",
        exact="the judge's votes never change",
        if_inconclusive="Votes that never change can hide cycles. Have the judge give "
        "probabilities.",
    ),
    rankings=Vocabulary(
        amount=_rankings,
        data="rankings",
        untested="No ranking can contradict itself, and these share too few responses to "
        "contradict one another.",
        if_unidentifiable="Have several voters rank the same three or more responses, or compare "
        "pairs of them again.",
        if_obstructed="Groups of rankers may disagree. If a column tells them apart, try --by.",
        if_inconclusive="Collect more rankings, from other voters.",
    ),
    choices=Vocabulary(
        amount=_choices,
        data="choices",
        shown="set",
        on_loops="options",
        edges="cells",
        untested="One set of options cannot contradict itself, and these share too few responses "
        "to contradict one another.",
        misfit="The odds between two responses change with the other options, as no scores allow.",
        if_unidentifiable="Offer the same responses in different sets, or in pairs.",
        if_obstructed="Look for decoys and near copies among the options, or for groups of voters.",
        if_inconclusive="Collect more choices, from other voters.",
    ),
)


def vocabulary(summary: Summary) -> Vocabulary:
    """The words for what this audit read."""
    return VOCABULARIES[summary.outcome]
