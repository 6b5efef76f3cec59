"""Each workflow on ten times the votes, where those bring ten times as many of one other thing."""

import functools
import tracemalloc
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

import btjax
from benchmarks.designs.strains import matches
from benchmarks.designs.synthetic import random_pairs
from benchmarks.timing import Row, timed

_USUAL = dict(votes=20_000, prompts=20, responses=8)
# For each axis, what differs from the usual table before it grows.
_AXES = dict(
    votes={},
    prompts=dict(prompts=500),
    responses=dict(prompts=1, responses=50),
    voters=dict(voters=500),
    groups=dict(groups=9),
    rounds=dict(rounds=50),
)


def _table(votes: int, prompts: int, responses: int, **columns: int) -> pd.DataFrame:
    """Random pairs, each with a random value in every further column."""
    rng = np.random.default_rng(0)
    prompt = rng.integers(prompts, size=votes)
    a, b = random_pairs(rng, responses, votes)
    more = {name[:-1]: 1 + rng.integers(size, size=votes) for name, size in columns.items()}
    table = matches(rng, prompt * responses + a, prompt * responses + b, prompt=prompt, **more)
    return table.assign(a=a, b=b)


def _workflows(axis: str) -> dict[str, Callable[[pd.DataFrame], object]]:
    if axis == "groups":
        return {
            x.__name__: functools.partial(x, by="group") for x in (btjax.audit, btjax.leaderboard)
        }
    if axis == "rounds":
        return dict(audit=functools.partial(btjax.audit, round="round"))
    suggest = functools.partial(btjax.suggest, budget=100)
    return dict(audit=btjax.audit, leaderboard=btjax.leaderboard, suggest=suggest)


def _cost(workflow: Callable[[pd.DataFrame], object], table: pd.DataFrame) -> tuple[float, float]:
    """Seconds once it is compiled, and the most MB that Python and NumPy held."""
    seconds = timed(workflow, table, repeats=1).seconds
    tracemalloc.start()
    workflow(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def tenfold() -> Iterator[Row]:
    """Neither time nor memory should grow by much more than the table."""
    for axis, own in _AXES.items():
        sizes = _USUAL | own
        grown = sizes | {x: 10 * sizes[x] for x in ("votes", axis)}
        for name, workflow in _workflows(axis).items():
            (small, less), (large, more) = (_cost(workflow, _table(**x)) for x in (sizes, grown))
            work, note = f"`{name}`, {grown[axis]:,} {axis}", f"{more:.0f} MB; {less:.0f} MB"
            yield Row(work, large, f"{sizes[axis]:,} {axis}", small, note=note)
