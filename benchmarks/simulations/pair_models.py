"""Whether a model that judges pairs is said to beat every scalar reward when it does not."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import jax
import numpy as np
from scipy.special import expit, logit

from benchmarks.designs import electorates
from benchmarks.designs.synthetic import (
    Sample,
    as_table,
    complete,
    dense,
    draw,
    expected_loss,
    newton,
)
from benchmarks.designs.tables import findings_of
from benchmarks.simulations.rows import Row, at_most, covers, false_alarms, rate, share
from btjax.analyses.pair_model import PairModel, against_scalars
from btjax.batching.runner import Runner
from btjax.table.probabilities import PairLogits
from btjax.table.table import Rows, Table

Rng = np.random.Generator
Design = Callable[[Rng], tuple[Table, np.ndarray]]  # Votes, and the true chance of each pair.
EDGES = complete(5)
B = dense(EDGES)
ROUND = np.where(np.diff(EDGES)[:, 0] <= 2, 1, -1)  # Each response beats the next two.


def _independent(prompts: int, votes: int, cyclic: float, sharp: float = 1.0) -> Design:
    def make(rng: Rng) -> tuple[Table, np.ndarray]:
        H = expit(sharp * draw(rng, EDGES, 1, prompts, cyclic).logits).clip(0.002, 0.998)
        wins = rng.binomial(votes, H).astype(float)
        return as_table(Sample(EDGES, wins, votes - wins, H)), H

    return make


def _by_position(rng: Rng) -> tuple[Table, np.ndarray]:
    """Each order is shown once, and the first position is worth three logits."""
    sample = draw(rng, EDGES, 1, 50, 0.7)
    first = expit(sample.logits[..., None] * [1, -1] + 3)
    table, won = as_table(sample), (rng.random(first.shape) < first).reshape(-1, 2)
    counts = np.stack([won, ~won, 0 * won], axis=2).astype(float)
    return replace(table, counts=counts), (first[..., 0] + 1 - first[..., 1]) / 2


def _voters(make: Callable[[Rng], electorates.Electorate]) -> Design:
    def cast(rng: Rng) -> tuple[Table, np.ndarray]:
        _, won, H = make(rng)
        pair, voter = np.indices((H.size, won.shape[2])).reshape(2, -1)
        counts = np.eye(3)[1 - won.ravel()]
        names = [str(v) for v in range(won.shape[2])]
        rows = Rows(pair, pair < 0, counts, np.zeros((len(pair), 0)), voter, names)
        return as_table(Sample(EDGES, H, H, H)).with_rows(rows), H

    return cast


def _leaning(rng: Rng, voters: int, fixed: bool) -> electorates.Electorate:
    """Each goes round one cycle for good, either way. If `fixed`, they are the whole population."""
    logits, lean = draw(rng, EDGES, 1, 50, 0.7).logits[..., None], 2 * ROUND[:, None]
    chances = expit(logits + lean * rng.choice([1, -1], voters))
    population = chances if fixed else expit(logits + lean * [1, -1])
    won = (rng.random(chances.shape) < chances).astype(int)
    return electorates.Electorate(EDGES, won, population.mean(axis=2))


DESIGNS: dict[str, Design] = {
    "no cycle, 50×5×5": _independent(50, 5, 0),
    "50×5×1": _independent(50, 1, 1),
    "200×5×2": _independent(200, 2, 1),
    "50×5×20": _independent(50, 20, 0.7),
    "12×5×200": _independent(12, 200, 0.7),
    "one prompt, 1×5×200": _independent(1, 200, 0.7),
    "strong cycles, 200×5×10": _independent(200, 10, 2.5),
    "lopsided pairs, 50×5×10": _independent(50, 10, 0.5, sharp=3),
    "a position effect": _by_position,
    "tastes, 50×5×12": _voters(lambda rng: electorates.tasteful(rng, 50, 5, 12, 0.7)),
    "own cycles, 50×5×12": _voters(lambda rng: electorates.contrarians(rng, 50, 5, 12)),
    "a lasting cycle either way, 20×5×12": _voters(lambda x: electorates.either_way(x, 20, 12)),
    "real cycles under those, 50×5×30": _voters(lambda rng: _leaning(rng, 30, fixed=False)),
    "just three such voters, 50×5×3": _voters(lambda rng: _leaning(rng, 3, fixed=True)),
    "rankers in three camps, 50×5×12": _voters(
        lambda rng: electorates.rankers(rng, 50, 5, 12, camps=3, spread=2)
    ),
}
POWER = {
    "RMS 0.7, 50×5×20": _independent(50, 20, 0.7),
    "RMS 0.7, 50×5×5": _independent(50, 5, 0.7),
    "RMS 0.7, 200×5×2": _independent(200, 2, 0.7),
}


def _level_with_the_best_scalar(H: np.ndarray) -> np.ndarray:
    """A model with the true cycles and timid rewards, whose loss is just the best scalar's.

    Where there are no cycles, it leans slightly round one that voters might.
    """
    best = newton(B, H, 1 - H) @ B
    cyclic, bound = logit(H) - best, expected_loss(H, best)
    if np.abs(cyclic).max() < 1e-6:
        return best + 0.1 * ROUND
    astray = -best if best.std() > 0.3 and expected_loss(H, cyclic) > bound else B[0] + 0 * best
    low, high = 0.0, 20.0
    for _ in range(30):
        middle = (low + high) / 2
        worse = expected_loss(H, logit(H) + middle * astray) > bound
        low, high = (low, middle) if worse else (middle, high)
    return logit(H) + high * astray


def _scored(
    rng: Rng, design: Design, sets: int, model: Callable[[np.ndarray], np.ndarray]
) -> Iterator[tuple[PairModel, np.ndarray, np.ndarray]]:
    """For each set: what is found of the model, the true chances, and the model's logits.

    Scoring takes from an audit only the votes that count, which here are all, and their unit. So
    the exact test is run once.
    """
    findings = None
    for _ in range(sets):
        table, H = design(rng)
        runner, logits = Runner().suited_to(table), model(H)
        scores = PairLogits(np.column_stack([logits.ravel(), np.full(logits.size, np.nan)]))
        findings = findings or findings_of(table, runner)
        with jax.enable_x64():
            found = against_scalars(replace(findings.evidence, counted=table), scores, runner)
        yield found, H, logits


def false_gains(rng: Rng, sets: int = 170, designs: Collection[str] = DESIGNS) -> Iterator[Row]:
    """The model is no better than the best scalar reward, and as near to that as can be."""
    for name in designs:
        claims, covered, gains = [], [], []
        for found, H, logits in _scored(rng, DESIGNS[name], sets, _level_with_the_best_scalar):
            own, truth = (
                found.cyclic_gain,
                expected_loss(H, logits @ np.linalg.pinv(B) @ B) - expected_loss(H, logits),
            )
            assert own is not None
            assert found.gain is not None
            gains.append(found.gain.estimate)
            claims.append(found.beats_scalar)
            covered.append(covers(own.lower, truth, own.upper))
        yield false_alarms(f"{name}: said to beat every scalar reward", claims)
        # A gain that erred high would be claimed for certain, given enough prompts.
        error = 3 * float(np.std(gains)) / sets**0.5
        yield Row(f"{name}: the mean gain, which is truly 0", float(np.mean(gains)), most=error)
        yield rate(f"{name}: the cyclic part's gain is covered", covered, 0.9)


def true_gains(rng: Rng, sets: int = 100, designs: Collection[str] = POWER) -> Iterator[Row]:
    """The model is the truth, so it gains the whole floor."""
    for name in designs:
        claims, helps, seen = [], [], []
        for found, H, _ in _scored(rng, POWER[name], sets, logit):
            assert found.gain is not None
            assert found.cyclic_gain is not None
            claims.append(found.beats_scalar)
            helps.append(at_most(0, found.cyclic_gain.lower))
            seen.append(
                found.gain.estimate
                / (expected_loss(H, newton(B, H, 1 - H) @ B) - expected_loss(H, logit(H)))
            )
        yield share(f"{name}: found to beat every scalar reward", claims, 0.9 * ("×20" in name))
        yield share(f"{name}: its cyclic part found to help", helps, 0.9)
        yield Row(f"{name}: the gain over the true one", float(np.mean(seen)), most=1.15)
