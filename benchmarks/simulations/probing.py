"""What `probe` saves over even collection, and whether it takes a judge's noise for a cycle."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import btjax
from benchmarks.designs.collectors import Collection, evenly
from benchmarks.designs.judges import Judge
from benchmarks.designs.synthetic import Sample, complete
from benchmarks.simulations.rounds import martingales_of, named_by_look
from benchmarks.simulations.rows import Row, false_alarms
from btjax import Verdict
from btjax.inference.martingale import Martingales
from btjax.results.audit import Audit
from btjax.table.table import Table


def _probed(rng: np.random.Generator, judge: Judge, budget: int) -> Audit:
    with tempfile.TemporaryDirectory() as folder:
        settings = dict(log=Path(folder, "log.csv"), batch=128, seed=int(rng.integers(2**31)))
        return btjax.probe(judge, judge.responses(), budget=budget, **settings)


def following_evidence(rng: np.random.Generator, sets: int = 20) -> Iterator[Row]:
    """10 prompts of RMS 1.2 among 200, of 5 responses: the votes until 8 of those are named."""
    cyclic, found = np.arange(200) < 10, []

    def votes_to_name(table: Table, bets: Martingales) -> float:
        named = named_by_look(bets, len(table), len(table.rounds))
        enough = named[:, cyclic[np.array(table.prompts, int)]].sum(axis=1) >= 8
        rows = table.rows()
        return rows.counts[rows.round <= table.rounds[enough.argmax()]].sum() / enough.any()

    for _ in range(sets):
        judge, edges = Judge.of(rng, 5, 1.2 * cyclic), complete(5)
        audit = _probed(rng, judge, 30_000)
        named = np.array([p.verdict == Verdict.obstructed for p in audit.prompts])
        table, logits = audit._details.table, judge.logits[:, *edges.T]
        even = Collection.of(rng, Sample(edges, logits, logits, logits), evenly, 36).table()
        with np.errstate(divide="ignore"):
            votes = [votes_to_name(x, martingales_of(rng, x)[0]) for x in (table, even)]
        found.append([*votes, named[~cyclic].sum() / max(named.sum(), 1)])
    probed, even, _ = np.median(found, axis=0)
    yield Row("median votes, by probe", probed)
    yield Row("median votes, evenly", even)
    yield Row("their ratio", probed / even, most=0.5)
    yield Row("false share of the named, at the end", np.mean(found, axis=0)[2], most=0.05)


# Prompts, the budget, what the logits are multiplied by, and how the judge answers.
_JUDGES = {
    "greedy, 1 logit for the first": (6, 400, 1, dict(manner="greedy", position=1.0)),
    "rounded to tenths": (6, 400, 1, dict(manner="tenths")),
    "sampled, nearly certain": (6, 400, 10, {}),
    "sampled, 2 logits for the first": (2, 1500, 1, dict(position=2.0)),
    "sampled, sharp, 0.7 logits for the first": (6, 1200, 3, dict(position=0.7 / 3)),
    "sampled, sharp, 6 logits for the first": (6, 1200, 4, dict(position=1.5)),
    "probabilities with jitter of 0.1": (6, 400, 1, dict(manner="soft", noise=0.1)),
    "probabilities with noise of 1": (6, 400, 1, dict(manner="soft", noise=1.0)),
}


def probed_judges(
    rng: np.random.Generator, sets: int = 170, designs: Sequence[str] = tuple(_JUDGES)
) -> Iterator[Row]:
    """Judges that have one reward for each of 5 responses."""
    for name in designs:
        prompts, budget, scale, how = _JUDGES[name]
        alarms = []
        for _ in range(sets):
            judge = Judge.of(rng, 5, np.zeros(prompts), **how)
            judge.logits *= scale
            audit = _probed(rng, judge, budget)
            verdicts = audit.summary.verdict, *(p.verdict for p in audit.prompts)
            alarms.append(Verdict.obstructed in verdicts)
        yield false_alarms(f"{name}: the table or any prompt obstructed", alarms)
