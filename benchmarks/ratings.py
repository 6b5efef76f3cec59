"""From a pandas frame of 2 million battles to ratings."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import random_pairs
from benchmarks.timing import Row, error, timed

# arena-rank pins an old JAX, so it runs in the Python that ARENA_RANK_PYTHON names. Its own
# `from_pandas` counts the rows far more slowly than pandas does.
_ARENA_RANK = """
import sys, time, numpy, pandas, jax.numpy as jnp
from arena_rank.models.bradley_terry import BradleyTerry
from arena_rank.utils.data_utils import PairDataset, default_outcome_map
frame, times = pandas.read_csv(sys.argv[1]), []
for _ in range(4):
    start = time.perf_counter()
    counted = frame.value_counts(sort=False)
    (*sides, winners), (*ends, winner) = counted.index.levels, counted.index.codes
    names = sides[0].union(sides[1]).sort_values()
    pairs = numpy.column_stack([names.get_indexer(x)[end] for x, end in zip(sides, ends)])
    outcomes = numpy.array(list(map(default_outcome_map, winners)))[winner]
    pairs, outcomes, counts = map(jnp.asarray, (pairs, outcomes, counted.to_numpy(float)))
    data = PairDataset(list(names), pairs, outcomes, counts, jnp.ones_like(counts), counts)
    found = pandas.DataFrame(BradleyTerry(len(names)).compute_ratings_and_cis(data))
    times.append(time.perf_counter() - start)
print(numpy.median(times[1:]), *found.sort_values("competitors").ratings * numpy.log(10) / 400)
"""


def battles(models: int, size: int = 2_000_000) -> pd.DataFrame:
    """Between random models. A fifth are ties."""
    rng = np.random.default_rng(0)
    names = np.array([f"model-{i:03}" for i in range(models)])
    rewards = rng.normal(0, 0.7, models)
    a, b = random_pairs(rng, models, size)
    winner = np.where(rng.random(size) < expit(rewards[a] - rewards[b]), "model_a", "model_b")
    winner = np.where(rng.random(size) < 0.2, "tie", winner)
    return pd.DataFrame(dict(model_a=names[a], model_b=names[b], winner=winner))


def with_evalica(frame: pd.DataFrame) -> np.ndarray:
    """Its fastest call: on counted rows, in lists, with the models as numbers."""
    import evalica

    counted = frame.value_counts(sort=False)
    index = counted.index
    assert isinstance(index, pd.MultiIndex)
    (*sides, winners), (*ends, winner) = index.levels, index.codes
    names = sides[0].union(sides[1]).sort_values()
    a, b = (names.get_indexer(side)[end] for side, end in zip(sides, ends, strict=True))
    codes = dict(model_a=evalica.Winner.X, model_b=evalica.Winner.Y, tie=evalica.Winner.Draw)
    outcomes = np.array([codes[name] for name in winners], object)[winner].tolist()
    weights = counted.to_numpy(float).tolist()
    scores = evalica.bradley_terry(a, b, outcomes, pd.RangeIndex(len(names)), weights).scores
    return np.log(scores.sort_index().to_numpy())


def ratings() -> Iterator[Row]:
    """The peers count first, as part of their time. btjax and arena-rank also give intervals."""
    frame, work = battles(200), "`leaderboard`, 2,000,000 battles among {:,}".format
    ours = timed(btjax.leaderboard, frame, repeats=5)
    found = np.array([item.reward for item in sorted(ours.result.items, key=lambda x: x.name)])

    peer, name = timed(with_evalica, frame, repeats=5), "evalica on counted pairs, no intervals"
    note = f"differ by {error(found, peer.result - peer.result.mean(), 1e-4)}"
    yield Row(work(200), ours.seconds, name, peer.seconds, ours.compilation, note)

    many = timed(btjax.leaderboard, battles(2000), repeats=3)
    yield Row(work(2000), many.seconds, "among 200", ours.seconds, many.compilation)

    if not (python := os.environ.get("ARENA_RANK_PYTHON")):
        print("Skipped: ARENA_RANK_PYTHON names no Python with arena-rank.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "battles.csv"), index=False)
        printed = subprocess.check_output([python, "-c", _ARENA_RANK, path], text=True, cwd=folder)
    seconds, *theirs = map(float, printed.split())
    note = f"differ by {error(found, np.array(theirs) - np.mean(theirs), 1e-3)}"
    yield Row(work(200), ours.seconds, "arena-rank on counted pairs", seconds, note=note)
