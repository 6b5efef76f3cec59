"""What is said of sets with one pair a prompt: position, length, and cycles among the models."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import expit, ndtri

from benchmarks.simulations.rows import Row, covers, false_alarms, rate, share
from btjax.analyses.acyclic import describe_acyclic
from btjax.analyses.pooled import pooled_verdict
from btjax.batching.runner import Runner
from btjax.codes import Verdict
from btjax.inference.findings import Findings
from btjax.inference.recurring_pairs import RecurringPairs
from btjax.inference.study import Rules, Study
from btjax.outcomes.wins import Wins
from btjax.table.ragged import Runs
from btjax.table.table import Kind, Rows, Table

Rng = np.random.Generator
MERIT = np.linspace(1, -1, 5)
RULES = Rules(0.05, 0.2, False)


class Design(NamedTuple):
    """Each prompt sets two of five models against each other. Effects are in logits."""

    prompts: int = 300
    votes: int = 1  # On a pair, at most.
    copied: bool = False  # Whether a pair's votes are one, entered a very uneven number of times.
    voters: int = 0  # If any, each has a lasting habit of position, of length, and on each pair.
    busy: float = 0.0  # The share of the votes that one voter casts.
    better_first: float = 0.5
    position: float = 0.0
    length: float = 0.0
    cycle: float = 0.0


DESIGNS = {
    "one vote on each of 300 prompts": Design(),
    "on 60 prompts": Design(prompts=60),
    "copied rows": Design(copied=True),
    "20 voters with habits": Design(votes=5, voters=20),
    "one of 30 casts half": Design(votes=2, voters=30, busy=0.5),
    "the better model mostly first": Design(better_first=0.85),
    "real effects": Design(votes=3, position=0.5, length=1.5),
    "a cycle of 0.5 among the models": Design(prompts=1000, cycle=0.5),
}


def _chances(
    design: Design, i: np.ndarray, j: np.ndarray, first: np.ndarray, longer: np.ndarray
) -> np.ndarray:
    """That model `i` wins. `first` and `longer` are 1 if it is so, and otherwise −1."""
    gaps = MERIT[i] - MERIT[j] + design.cycle * np.where(j - i <= 2, 1, -1)
    return expit(gaps + design.position * first + design.length * longer)


def _truth(design: Design) -> tuple[float, float]:
    """The shares that the first and the longer response win, over all pairs in both orders."""
    i, j = (x[:, None, None] for x in np.triu_indices(len(MERIT), 1))
    first, longer = np.array([[1], [-1]]), np.array([1, -1])
    lead = _chances(design, i, j, first, longer) - 0.5
    return 0.5 + np.mean(first * lead), 0.5 + np.mean(longer * lead)


def _cast(rng: Rng, design: Design) -> tuple[Table, np.ndarray]:
    """A table and its lengths. Votes go together by a copula, which leaves their chances alone."""
    size, ends = design.prompts, np.column_stack(np.triu_indices(len(MERIT), 1))
    match, lengths = rng.integers(0, len(ends), size), rng.lognormal(5, 1, (size, 2))
    pair = np.repeat(np.arange(size), rng.integers(1, design.votes + 1, size))
    first = np.where(rng.random(size) < design.better_first, 1, -1)[pair]
    longer = np.sign(lengths[:, 0] - lengths[:, 1])[pair]
    parts, voter = [rng.normal(size=size)[pair], rng.normal(size=len(pair))], None
    if design.voters:
        voter = rng.integers(0, design.voters, len(pair)) * (rng.random(len(pair)) > design.busy)
        habits = rng.normal(size=(design.voters, 2 + len(ends)))
        parts += [
            habits[voter, 0] * first,
            habits[voter, 1] * longer,
            habits[voter, 2 + match[pair]],
        ]
    chance = _chances(design, *ends[match[pair]].T, first, longer)
    won = np.sum(parts, axis=0) / np.sqrt(len(parts)) < ndtri(chance)
    copies = np.ceil(rng.lognormal(0, 1.5, (len(pair), 1))) if design.copied else 1
    counts = np.eye(3)[1 - (won == (first > 0))] * copies
    voters = [str(v) for v in range(design.voters)]
    table = Table(
        prompts=[str(p) for p in range(size)],
        names=[str(x) for x in ends[match].ravel()],
        responses=Runs.of(np.full(size, 2)),
        edges=np.tile(np.array([0, 1], np.int32), (size, 1)),
        pairs=Runs.of(np.ones(size, int)),
        kind=Kind.votes,
        counts=np.zeros((size, 2, 3)),
        fractional=np.zeros(size, bool),
    )
    rows = Rows(pair, first < 0, counts, np.zeros((len(pair), 0)), voter, voters)
    return table.with_rows(rows), lengths.ravel()


def one_pair(rng: Rng, sets: int = 200, designs: Collection[str] = DESIGNS) -> Iterator[Row]:
    """Whether the shares lie in their intervals, and whether the models are said to have cycles."""
    for name in designs:
        design, found, cyclic = DESIGNS[name], [], []
        for _ in range(sets):
            table, lengths = _cast(rng, design)
            study = Study(table, RULES, Runner().suited_to(table), RecurringPairs.of(table))
            with jax.enable_x64():
                findings = Findings.of(study, Wins())
                pooled = pooled_verdict(findings).value
            shown = describe_acyclic(findings, lengths)
            found.append(
                [[x and x.lower, x and x.upper] for x in (shown.first_wins, shown.longer_wins)]
            )
            cyclic.append(pooled.verdict == Verdict.obstructed)
        bounds = np.array(found, float).transpose(1, 2, 0)
        for what, (lower, upper), truth in zip(
            ("first", "longer"), bounds, _truth(design), strict=True
        ):
            yield rate(f"{name}: the {what}'s share is covered", covers(lower, truth, upper), 0.9)
            if truth > 0.51:
                yield share(
                    f"{name}: the {what}'s lead of {truth - 0.5:.2f} is found", lower > 0.5, 0.7
                )
        if design.cycle:
            yield share(f"{name}: found", cyclic, 0.9)
        elif not (design.position or design.length):  # Those would bend the link a little.
            yield false_alarms(f"{name}: the models are obstructed", cyclic)
