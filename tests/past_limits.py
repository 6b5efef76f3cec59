"""A case just past each stated limit. `python -m tests.past_limits` tries them with little memory.

To add one, give `REFUSED` a call, and a pattern that its message has to hold.
"""

import dataclasses
import json
import math
import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pandas as pd

import btjax
from benchmarks.designs.synthetic import Sample, as_table, complete, path
from btjax.table.ragged import Runs
from btjax.workflows.suggest import plan_votes

MEMORY = 3 * 2**30
PREFLIB = "# ALTERNATIVE NAME 1: x\n# ALTERNATIVE NAME 2: y\n"


def field(edges):
    """A graph, and a value for each edge."""
    return btjax.incidence(edges, int(edges.max()) + 1, sparse=True), np.ones(len(edges))


def votes(edges):
    B, ones = field(edges)
    return B, ones, ones


def table(edges):
    """One prompt, as if it had been read."""
    ones = np.ones((1, len(edges)))
    return as_table(Sample(edges, ones, ones, None))


def hollow_table(pairs):
    """One that claims so many pairs, which would take gigabytes to hold."""
    return dataclasses.replace(table(path(3)), pairs=Runs.of(np.array([pairs])))


def counts(wins, **columns):
    return pd.DataFrame(dict(a="x", b="y", wins_a=wins, wins_b=0, **columns))


def shares(**columns):
    return pd.DataFrame(dict(a=["x"], b="y", p_a=0.5, **columns))


def read_matrix(n):
    with tempfile.TemporaryDirectory() as folder:
        lines = [",".join(["", *(f"r{i}" for i in range(n))])]
        lines += [f"r{i}" + ",1" * n for i in range(n)]
        Path(folder, "matrix.csv").write_text("\n".join(lines))
        btjax.read(Path(folder, "matrix.csv"))


def read_row(name, form, size):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(form.replace("…", "." * size))
        btjax.read(Path(folder, name))


def read_ballot(n, **columns):
    btjax.read(pd.DataFrame(dict(ranking=[list(range(n))], **columns)))


def losers(n):
    return pd.DataFrame(dict(chosen="x", rejected=[list(map(str, range(n)))]))


def audit_scores(n):
    names = np.arange(n).astype(str)
    frame = pd.DataFrame(dict(prompt="q", winner=names[1:], loser=names[:-1]))
    btjax.audit(frame, scores=pd.DataFrame(dict(prompt="q", response=names, score=1.0)))


def probe(prompts, n):
    btjax.probe(print, {p: dict.fromkeys(range(n), "") for p in range(prompts)}, budget=6)


def covariance(*votes):
    return btjax.fit(*votes).covariance


def key():
    return jax.random.key(0)


SMALL, LARGE = "at most 512 responses", "at most 2,048 responses"
REFUSED = {
    "exact_test": (lambda: btjax.exact_test(key(), *votes(path(513))), SMALL),
    "e_value": (lambda: btjax.e_value(key(), field(path(513))[0], *np.ones((2, 1, 512))), SMALL),
    "loss_parts": (lambda: btjax.loss_parts(key(), *votes(path(513)), np.zeros(513)), SMALL),
    "next_pairs": (lambda: btjax.next_pairs(*votes(path(513)), 1), SMALL),
    "triangles": (lambda: btjax.triangles(*field(path(513))), SMALL),
    "completions": (lambda: btjax.completions(*field(path(513))), SMALL),
    "decompose": (lambda: btjax.decompose(*field(path(513))), SMALL),
    "decompose, edges": (lambda: btjax.decompose(*field(complete(129)[:8193])), "8,192"),
    "cycle_basis": (lambda: btjax.cycle_basis(field(path(2049))[0]), LARGE),
    "cyclic_planes": (lambda: btjax.cyclic_planes(*field(path(2049))), LARGE),
    "covariance": (lambda: jax.eval_shape(covariance, *votes(path(2049))), LARGE),
    "firth": (lambda: btjax.fit(*votes(path(2049)), firth=True), LARGE),
    "leaderboard, firth": (lambda: btjax.leaderboard(table(path(2049)), firth=True), "not 2,049"),
    "incidence": (lambda: btjax.incidence(path(2**15 + 1), 2**15 + 1), "too large"),
    "audit, responses": (lambda: btjax.audit(table(path(2**21 + 1))), "2,097,153 responses"),
    "audit, pairs": (lambda: btjax.audit(hollow_table(2**25 + 1)), "33,554,433 pairs"),
    "audit, scores": (lambda: audit_scores(513), SMALL),
    "suggest, responses": (lambda: btjax.suggest(table(path(513)), 1), SMALL),
    "probe, responses": (lambda: probe(1, 513), "at most 512 responses"),
    "probe, pairs": (lambda: probe(33, 512), "4,316,928 pairs"),
    "votes in a row": (lambda: btjax.read(counts([10**9 + 1])), "1,?000,?000,?000"),
    "votes on a pair": (lambda: btjax.read(counts([10**9, 1])), "1,000,000,000"),
    "samples": (lambda: btjax.read(shares(), samples=10**9 + 1), "1,000,000,000"),
    "samples in a row": (lambda: btjax.read(shares(n=10**9 + 1), samples="n"), "samples must"),
    "groups": (lambda: btjax.audit(counts(1, g=range(1001)), by="g"), "more than 1,000 values"),
    "rounds": (lambda: btjax.audit(counts(1, r=range(10_001)), round="r"), "10,001 rounds"),
    "a row of CSV": (lambda: read_row("t.csv", "winner,loser\nx,y\nx,…\n", 2**25), "32 MiB"),
    "a row of JSON": (lambda: read_row("t.json", '[{"winner":"x","loser":"…"}]', 2**26), "32 MiB"),
    "a count in PrefLib": (lambda: read_row("t.soc", PREFLIB + "999999999: 1,2", 0), "16,777,216"),
    "a count of ballots": (lambda: read_ballot(2, count=2**24 + 1), "16,777,217 pairs"),
    "a ballot": (lambda: read_ballot(513), "limit of 512"),
    "a list of losers": (lambda: btjax.read(losers(512)), "limit of 512"),
    "grades": (lambda: btjax.read("absent.csv", grades=range(22)), "2 to 21 values"),
    "matrix": (lambda: read_matrix(4097), "4,096"),
    "matrix, as an array": (lambda: btjax.read(np.ones((4097, 4097))), "4,096"),
}

# No such file is there, so a setting has to be refused before any reading.
WORKFLOWS = {
    "audit": partial(btjax.audit, "absent.csv"),
    "leaderboard": partial(btjax.leaderboard, "absent.csv"),
    "suggest": partial(btjax.suggest, "absent.csv", budget=1),
    "probe": partial(btjax.probe, print, "absent.csv", budget=6),
    "power": partial(
        plan_votes, responses=4, prompts=1, effect=1, tolerance=1, alpha=0.1, power=0.8
    ),
}
RANGES = [
    ("audit leaderboard suggest probe", "seed", 0, None),
    ("audit probe", "alpha", math.nextafter(0, 1), math.nextafter(1, 0)),
    ("audit probe", "tolerance", 0.0, 1e12),
    ("probe", "budget", 6, None),
    ("probe", "batch", 1, 10**6),
    ("leaderboard", "ridge", 0.0, 1e12),
    ("leaderboard", "bootstrap", 0, 10**5),
    ("leaderboard", "swaps", 0, 10**4),
    ("suggest", "budget", 1, 10**5),
    ("suggest power", "effect", 1e-6, 2.0),
    ("suggest power", "tolerance", 1e-6, 100.0),
    ("power", "responses", 2, 10**6),
    ("power", "prompts", 1, 10**12),
    ("power", "alpha", 1e-12, 0.5),
    ("power", "power", 0.5, 0.9999),
]


def past(bound, step):
    return bound + step if isinstance(bound, int) else math.nextafter(bound, step * math.inf)


REFUSED |= {
    f"{workflow}, {name}={value}": (partial(WORKFLOWS[workflow], **{name: value}), f": {name} is ")
    for workflows, name, least, most in RANGES
    for workflow in workflows.split()
    for value in (past(least, -1), math.nan, *([past(most, 1)] if most else []))
}


def outcome(call):
    """What it raised, and the seconds of processor time that it took."""
    began, raised = time.process_time(), "nothing"
    try:
        call()
    except Exception as error:
        raised = f"{type(error).__name__}: {error}"
    return raised, time.process_time() - began


if __name__ == "__main__":
    jax.devices()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    for name in sys.argv[1:] or REFUSED:
        print(json.dumps([name, *outcome(REFUSED[name][0])]), flush=True)
