"""Whole `btjax audit` processes, from start-up to the last byte of JSON."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import duckdb
import numpy as np

import btjax
from benchmarks.batched import evalica_loop
from benchmarks.designs.electorates import rankers
from benchmarks.designs.synthetic import Sample, complete, draw
from benchmarks.timing import Row, timed

_LOOPED = 2000


class Process(NamedTuple):
    """A finished process: its time, its peak memory in GB, and what it printed."""

    seconds: float
    memory: float
    output: bytes


def run(*args: object, cache: Path | None = None) -> Process:
    """Runs Python, with its own compilation cache if one is given."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    if cache:
        env |= {
            "JAX_COMPILATION_CACHE_DIR": str(cache),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
    # A child's peak memory starts from its parent's, so a small parent starts it.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, end='')"
    )
    command = [sys.executable, "-c", launcher, sys.executable, *map(str, args)]
    start = time.perf_counter()
    output, _, peak = subprocess.check_output(command, env=env).rpartition(b"\n")
    return Process(
        time.perf_counter() - start, int(peak) / (1e9 if sys.platform == "darwin" else 1e6), output
    )


def command(*args: object, cache: Path) -> Process:
    """A btjax command that prints JSON."""
    return run("-m", "btjax", *args, "--json", cache=cache)


def _audit(path: Path, cache: Path, prompts: int) -> Process:
    process = command("audit", path, cache=cache)
    if process.output.count(b'"reward_groups": ') != prompts:
        raise AssertionError(f"The audit of {path.name} lost prompts.")
    return process


def _write(path: Path, *samples: Sample, text: int = 0) -> Path:
    """One row for each vote, with an unused column of so many characters."""
    # Long rows would fill the memory while they waited for their turn, or for a whole row group.
    with duckdb.connect(config=dict(preserve_insertion_order=not text)) as db:
        db.execute("CREATE TABLE pairs (prompt VARCHAR, a VARCHAR, b VARCHAR, wins INT, votes INT)")
        for i, (edges, wins, losses, _) in enumerate(samples):
            p, e = np.indices(wins.shape).reshape(2, -1)
            db.register(
                "part",
                dict(p=p, a=edges[e, 0], b=edges[e, 1], w=wins.ravel(), k=(wins + losses).ravel()),
            )
            db.execute(f"INSERT INTO pairs SELECT 'q{i}-' || p, 'r' || a, 'r' || b, w, k FROM part")
        db.sql(
            f"""SELECT prompt, a, b, if(i < wins, 'a', 'b') AS winner,
                       repeat(md5(prompt || a), {text // 32}) AS text
                FROM (SELECT *, unnest(range(votes)) AS i FROM pairs)"""
        ).to_parquet(str(path), row_group_size=8192 if text else None)
    return path


def audits() -> Iterator[Row]:
    """Against evalica's loop of bare fits, timed on some of the same prompts and scaled."""
    for prompts, n, votes in ((100_000, 4, 3), (20_000, 8, 5)):
        sample = draw(np.random.default_rng(0), complete(n), votes, prompts)
        loop = evalica_loop(sample.edges, sample.wins[:_LOOPED], sample.losses[:_LOOPED], 1e-6)
        theirs = timed(loop, repeats=3).seconds * prompts / _LOOPED
        with tempfile.TemporaryDirectory() as folder:
            path = _write(Path(folder, "votes.parquet"), sample)
            cold, warm = (_audit(path, Path(folder, "cache"), prompts) for _ in range(2))
        work, compilation = (
            f"`btjax audit`, {prompts:,} × {n} × {votes}",
            cold.seconds - warm.seconds,
        )
        yield Row(
            work, warm.seconds, "evalica loop, no test", theirs, compilation, peak(warm, cold)
        )


def voter_column() -> Iterator[Row]:
    """The same rankers' votes, with their column and without."""
    rng = np.random.default_rng(0)
    for prompts, n, voters in ((20_000, 4, 10), (1, 30, 1000)):
        frame = rankers(rng, prompts, n, voters).frame(rng)
        with tempfile.TemporaryDirectory() as folder:
            seconds = []
            for name, columns in (("with", "*"), ("without", "* EXCLUDE voter")):
                path, cache = Path(folder, f"{name}.parquet"), Path(folder, name)
                duckdb.from_df(frame).project(columns).to_parquet(str(path))
                seconds.append([_audit(path, cache, prompts).seconds for _ in range(2)])
        (cold, warm), (_, plain) = seconds
        work = f"`btjax audit`, {prompts:,} × {n} × {voters:,} voters"
        yield Row(work, warm, "no voter column", plain, cold - warm)


def start_up() -> Iterator[Row]:
    """Small tables, and prompts of mixed sizes, against the bare imports."""
    path = Path(os.environ.get("BTJAX_DATA", ""), "llmfao", "crowd-comparisons.csv")
    if not path.exists():
        print(f"Skipped: there is no {path}. BTJAX_DATA names the folder of data.", file=sys.stderr)
        return
    imports = [run("-c", "import jax, optax, equinox, duckdb").seconds for _ in range(3)]
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (_audit(path, Path(cache), 13).seconds for _ in range(4))
    for state, seconds in (("empty", cold), ("warm", median(warm))):
        yield Row(f"`btjax audit`, LLMFAO, {state} cache", seconds, "the imports", median(imports))

    rng = np.random.default_rng(0)
    few = rankers(rng, 3, 4, 5).frame(rng).drop(columns="voter")
    seconds = timed(lambda: btjax.audit(few), repeats=25).seconds
    yield Row(
        "`btjax.audit` of 90 votes, in a warm process", seconds, "the imports", median(imports)
    )

    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        samples = (draw(rng, complete(n), 3, 1) for n in range(3, 130))
        mixed = _audit(_write(Path(folder, "votes.parquet"), *samples), Path(folder, "cache"), 127)
    work = "`btjax audit`, 127 prompts of 3 to 129 responses, empty cache"
    yield Row(work, mixed.seconds, "the imports", median(imports), note=peak(mixed))


def growth() -> Iterator[Row]:
    """How the audit's cost grows, with a warm cache."""
    rng = np.random.default_rng(0)
    few, many = (draw(rng, complete(4), 3, prompts) for prompts in (100_000, 1_000_000))
    large = draw(rng, complete(300)[rng.random(44_850) < 0.1], 3, 3)
    with tempfile.TemporaryDirectory() as folder:

        def audit(*samples: Sample, repeats: int = 2, text: int = 0) -> Process:
            path = _write(Path(folder, "votes.parquet"), *samples, text=text)
            prompts = sum(len(sample.wins) for sample in samples)
            return [_audit(path, Path(folder, "cache"), prompts) for _ in range(repeats)][-1]

        small, tenfold = audit(few), audit(many, repeats=1)
        work = "`btjax audit`, 1,000,000 × 4 × 3"
        yield Row(work, tenfold.seconds, "100,000 prompts", small.seconds, note=peak(tenfold))
        apart, work = small.seconds + audit(large).seconds, "100,000 × 4 × 3, and 3 prompts of 300"
        yield Row(f"`btjax audit`, {work}", audit(few, large).seconds, "the two apart", apart)
        wordy, work = audit(few, repeats=1, text=16_384), "100,000 × 4 × 3, 29 GB of unused text"
        yield Row(
            f"`btjax audit`, {work}", wordy.seconds, "without it", small.seconds, None, peak(wordy)
        )


def peak(process: Process, cold: Process | None = None) -> str:
    """Its memory, and that of the same with an empty cache."""
    return f"{process.memory:.2f} GB" + (f"; {cold.memory:.2f} GB cold" if cold else "")
