"""Simulated ballots and weighted votes as tables, which spares a study the time of reading."""

from dataclasses import replace

import numpy as np

from benchmarks.designs.graders import as_counts
from benchmarks.designs.synthetic import Sample, as_table, complete
from btjax.table.ballot_pairs import table_of_ballots
from btjax.table.ballots import Ballots
from btjax.table.ragged import Runs
from btjax.table.table import Kind, Rows, Table, importance


def utilities(
    rng: np.random.Generator, prompts: int, ballots: int, n: int, spread: float = 1
) -> np.ndarray:
    """Prompts × ballots × responses. Their order is Plackett–Luce's, and a set's best Luce's."""
    return spread * rng.normal(size=(prompts, 1, n)) + rng.gumbel(size=(prompts, ballots, n))


def _voters(voter: np.ndarray | None) -> dict:
    if voter is None:
        return {}
    names, voter = np.unique(voter, return_inverse=True)
    return dict(voter=voter, voters=list(map(str, names)))


def ballots_table(
    utility: np.ndarray,
    shown: np.ndarray | bool = True,
    kind: Kind = Kind.rankings,
    *,
    prompt: np.ndarray | int = 0,
    copies: np.ndarray | int = 1,
    voter: np.ndarray | None = None,
    weight: np.ndarray | None = None,
    rated: bool = False,
) -> Table:
    """From ballots × responses. Each ballot ranks or rates those `shown`, or chooses the best."""
    (size, n), utility = utility.shape, np.where(shown, utility, -np.inf)
    place = utility < utility.max(axis=1, keepdims=True) if kind is Kind.choices else -utility
    ballot, response = np.nonzero(np.isfinite(utility))
    prompt = np.unique(np.broadcast_to(prompt, size), return_inverse=True)[1]
    used, number = np.unique(prompt[ballot] * n + response, return_inverse=True)
    ballots = Ballots.of(ballot, number, 1.0 * place[ballot, response], rated)
    ballots = replace(ballots, weight=weight, **_voters(voter))
    keys: list[str | None] = [f"p{i:05}" for i in range(prompt.max() + 1)]
    names, responses = [f"r{i % n:04}" for i in used], Runs.of(np.bincount(used // n))
    return table_of_ballots(keys, names, responses, kind, ballots, np.broadcast_to(copies, size))


def votes_table(
    n: int,
    pair: np.ndarray,
    grade: np.ndarray,
    grades: int,
    *,
    voter: np.ndarray | None = None,
    weight: np.ndarray | None = None,
) -> Table:
    """One prompt's votes on some of all pairs. With two grades, they are wins and losses."""
    order = np.argsort(pair)
    grade, voter, weight = (x if x is None else x[order] for x in (grade, voter, weight))
    met, pair = np.unique(pair[order], return_inverse=True)
    counts = as_counts(grade, grades)
    rows = Rows(pair, np.zeros(len(pair), bool), counts, counts[:, :0], **_voters(voter))
    rows = replace(rows, weight=importance(weight, np.ones(len(pair))))
    none = np.zeros((1, len(met)))
    table = as_table(Sample(complete(n)[met], none, none, none))
    if grades > 2:
        rows = replace(rows, grade=grade, grades=list(map(str, range(grades))))
        table = replace(table, kind=Kind.grades)
    return table.with_rows(rows)
