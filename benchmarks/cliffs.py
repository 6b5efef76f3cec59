"""Whole commands on tables of shapes that strain them: long, wide, uneven or split up."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np

from benchmarks.designs.strains import chain, groups, judged_ring, teams
from benchmarks.processes import command, peak
from benchmarks.timing import Row


def cliffs() -> Iterator[Row]:
    """With a warm cache. These have no peer."""
    for work, make, name, *flags in (
        ("a chain of 30,000 responses", chain, "leaderboard"),
        ("a chain of 30,000 responses", chain, "audit"),
        ("a judge's ring of 30,000 responses", judged_ring, "audit"),
        ("1,000 groups of 5 × 4 × 3", groups, "audit", "--by", "part"),
        ("1,000 groups of 5 × 4 × 3", groups, "leaderboard", "--by", "part"),
        ("50,000 uneven matches among 330 teams", teams, "audit"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "votes.parquet")
            duckdb.from_df(make(np.random.default_rng(0))).to_parquet(str(path))
            cache = Path(folder, "cache")
            cold, warm = (command(name, path, *flags, cache=cache) for _ in range(2))
        extra = cold.seconds - warm.seconds
        yield Row(f"`btjax {name}`, {work}", warm.seconds, compilation=extra, note=peak(warm, cold))
