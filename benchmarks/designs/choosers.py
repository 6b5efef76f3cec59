"""Simulated choices from sets, for one or many prompts that all show the same sets."""

import itertools
from collections.abc import Sequence

import numpy as np

from benchmarks.designs.rankers import ballots_table
from btjax.table.table import Kind, Table


def subsets(n: int, *sizes: int) -> np.ndarray:
    """Every set of those sizes among `n` responses, each as a row of marks."""
    sets = (x for size in sizes for x in itertools.combinations(range(n), size))
    return np.array([np.isin(np.arange(n), x) for x in sets])


def random_sets(rng: np.random.Generator, n: int, sizes: Sequence[int], shape: tuple) -> np.ndarray:
    """Sets of random responses and of one of the sizes, marked along a last axis."""
    return rng.random((*shape, n)).argsort(axis=-1) < rng.choice(sizes, (*shape, 1))


def table_of_choices(
    offered: np.ndarray,
    utility: np.ndarray,
    voter: np.ndarray | None = None,
    copies: np.ndarray | int = 1,
    weight: np.ndarray | None = None,
) -> Table:
    """`utility` is prompts × ballots × responses, and the best that is `offered` is chosen."""
    prompts, each, n = utility.shape
    shown = np.broadcast_to(offered, utility.shape).reshape(-1, n)
    columns = dict(prompt=np.arange(prompts)[:, None], voter=voter, copies=copies, weight=weight)
    flat = {
        name: np.broadcast_to(x, (prompts, each)).ravel()
        for name, x in columns.items()
        if x is not None
    }
    return ballots_table(utility.reshape(-1, n), shown, Kind.choices, **flat)
