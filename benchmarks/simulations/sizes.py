"""The effect and the floor of votes, against their true values."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

import btjax
from benchmarks.designs.electorates import Electorate, rankers, tasteful
from benchmarks.designs.misfits import Truth, giant_killer, grid, on_some_pairs, swirled
from benchmarks.designs.synthetic import as_table, complete, ring
from benchmarks.designs.tables import as_read, findings_of
from benchmarks.simulations.rows import FEWEST_TRIALS, Row, at_most, covers, false_alarms, rate
from btjax import Verdict
from btjax.batching.runner import Runner
from btjax.inference.study import Rules
from btjax.table.table import Table

Rng = np.random.Generator
Design = Callable[[Rng], tuple[Truth, Table]]
_SIX = complete(6)
_BRIDGED = np.array([*complete(4), (3, 4), (4, 5)])


def _voted(make: Callable[[Rng], Truth], shown: int = 0) -> Design:
    """Independent votes. If each pair was `shown` more often than that, the rest are ties."""

    def design(rng: Rng) -> tuple[Truth, Table]:
        truth = make(rng)
        table = as_table(truth.sample(rng))
        table.counts[:, 0, 2] = np.maximum(shown - table.counts[:, 0].sum(axis=1), 0)
        return truth, table

    return design


def _elected(make: Callable[[Rng], Electorate]) -> Design:
    def design(rng: Rng) -> tuple[Truth, Table]:
        voters = make(rng)
        return Truth(voters.edges, voters.chance, 1), as_read(voters.frame(rng))

    return design


def _uneven(rng: Rng, *shape: int) -> np.ndarray:
    return np.ceil(rng.lognormal(1, 1.5, shape)).astype(int)


DESIGNS: dict[str, Design] = {
    "3% guessed, 30×6×20": _voted(lambda rng: swirled(rng, _SIX, 30, 20, 0, 3, 0.03)),
    "10% guessed, 30×6×20": _voted(lambda rng: swirled(rng, _SIX, 30, 20, 0, 3, 0.1)),
    "10% guessed, 1×8×30": _voted(lambda rng: swirled(rng, complete(8), 1, 30, 0, 4, 0.1)),
    "far apart, 30×6×20": _voted(lambda rng: swirled(rng, _SIX, 30, 20, 0.8, 3)),
    "far apart, 1×8×30": _voted(lambda rng: swirled(rng, complete(8), 1, 30, 1.5, 4)),
    "two votes, 100×6×2": _voted(lambda rng: swirled(rng, _SIX, 100, 2, 0.8)),
    "listed laws, 5,000×3×3": _voted(lambda rng: swirled(rng, complete(3), 5000, 3, 0.3)),
    "few draws, 1,400×8×2": _voted(lambda rng: swirled(rng, complete(8), 1400, 2, 0.3)),
    "very uneven counts, 30×6": _voted(
        lambda rng: swirled(rng, _SIX, 30, _uneven(rng, 30, 15), 0.5)
    ),
    "closed by one vote, 2,000×3": _voted(
        lambda rng: swirled(rng, complete(3), 2000, np.array([5, 5, 1]), 0.7)
    ),
    "a ring, 200×8×3": _voted(lambda rng: swirled(rng, ring(8), 200, 3, 0.5)),
    "a ring, 100×8×20": _voted(lambda rng: swirled(rng, ring(8), 100, 20, 0.5)),
    "two chords, 300×8×2": _voted(lambda rng: swirled(rng, ring(8, (0, 4), (2, 6)), 300, 2, 0.7)),
    "a grid, 100×8×5": _voted(lambda rng: swirled(rng, grid(2, 4), 100, 5, 0.5)),
    "heavy bridges, 30×6×10": _voted(
        lambda rng: swirled(rng, _BRIDGED, 30, np.array([10] * 6 + [500] * 2), 0.5)
    ),
    "a third tied, 30×6×15": _voted(
        lambda rng: swirled(rng, _SIX, 30, rng.binomial(15, 2 / 3, (30, 15)), 0.4), shown=15
    ),
    "3 cyclic prompts, 100×6×5": _voted(
        lambda rng: swirled(rng, _SIX, 100, 5, 3.0 * (np.arange(100) < 3))
    ),
    "only on even pairs, 30×6×10": _voted(lambda rng: on_some_pairs(rng, 30, 10, False, 1)),
    "only on lopsided pairs, 30×6×10": _voted(lambda rng: on_some_pairs(rng, 30, 10, True, 2)),
    "a giant killer, 1×6×20": _voted(lambda _: giant_killer(6, 1, 20, 0.09)),
    "a giant killer, 1×20×3": _voted(lambda _: giant_killer(20, 1, 3, 0.3)),
    "a giant killer, 1×8×100": _voted(lambda _: giant_killer(8, 1, 100, 0.1)),
    "a giant killer, 5×8×20": _voted(lambda _: giant_killer(8, 5, 20, 0.1)),
    "a giant killer, 20×6×2": _voted(lambda _: giant_killer(6, 20, 2, 0.09)),
    "tastes, 30×5×10": _elected(lambda rng: tasteful(rng, 30, 5, 10, cyclic=0.5)),
    "camps of rankers, 30×4×12": _elected(lambda rng: rankers(rng, 30, 4, 12, camps=3, spread=3)),
}
# Such a floor comes from upsets too rare for the votes to measure, and its upper end can be low.
_RARE_UPSETS = "giant killer"


class _Trial(NamedTuple):
    theta: float
    true_floor: float
    effect: float
    effect_upper: float
    scalar: bool
    floor: float
    lower: float
    upper: float


def _trials(rng: Rng, name: str, sets: int) -> _Trial:
    """An array for each field. The tolerance lies just under the true θ."""

    def trial() -> _Trial:
        truth, table = DESIGNS[name](rng)
        (theta, floor), runner = truth.sizes(), Runner(int(rng.integers(2**31))).suited_to(table)
        found = findings_of(table, runner, Rules(tolerance=0.999 * theta))
        whole, seen = found.overall, found.evidence.floor
        ends = (seen.estimate, seen.lower, seen.upper) if seen else [np.nan] * 3
        scalar = whole.verdict == Verdict.scalar
        return _Trial(theta, floor, whole.effect, whole.effect_upper, scalar, *ends)

    return _Trial(*np.array([trial() for _ in range(sets)], float).T)


def sizes(rng: Rng, sets: int = FEWEST_TRIALS, designs: Collection[str] = DESIGNS) -> Iterator[Row]:
    """The audit's effect and its bound. The estimate is known to run low on long cycles."""
    for name in designs:
        found = _trials(rng, name, sets)
        name, errors = f"{name}, θ = {found.theta.mean():.2f}", found.effect - found.theta
        yield Row(f"{name}: bias", errors.mean(), -0.15, 0.1)
        yield Row(f"{name}: RMS error", np.sqrt(np.mean(errors**2)))
        yield Row(f"{name}: median bound", float(np.median(found.effect_upper)))
        yield false_alarms(f"{name}: θ above it", 1 - at_most(found.theta, found.effect_upper))
        yield false_alarms(f"{name}: scalar", found.scalar)


def floors(
    rng: Rng, sets: int = FEWEST_TRIALS, designs: Collection[str] = DESIGNS
) -> Iterator[Row]:
    """The audit's floor and its interval, in nats a vote."""
    for name in designs:
        found = _trials(rng, name, sets)
        name, truth = f"{name}, floor {found.true_floor.mean():.4f}", found.true_floor
        yield Row(f"{name}: mean estimate", found.floor.mean())
        yield Row(f"{name}: median width", float(np.median(found.upper - found.lower)))
        yield false_alarms(f"{name}: below its interval", 1 - at_most(found.lower, truth))
        above = rate if _RARE_UPSETS in name else false_alarms
        yield above(f"{name}: above it", 1 - at_most(truth, found.upper))


def _unbeaten(rng: Rng) -> Truth:
    truth = swirled(rng, complete(12), 1, 20, 0.5)
    truth.chance[:, :11] = 1 - 1e-4
    return truth


BOARDS: dict[str, Callable[[Rng], Truth]] = {
    "3% guessed, 12×50": lambda rng: swirled(rng, complete(12), 1, 50, 0, 3, 0.03),
    "10% guessed, 12×50": lambda rng: swirled(rng, complete(12), 1, 50, 0, 3, 0.1),
    "far apart, 12×50": lambda rng: swirled(rng, complete(12), 1, 50, 0.8, 3),
    "far apart, 12×3": lambda rng: swirled(rng, complete(12), 1, 3, 1.5, 3),
    "one unbeaten, 12×20": _unbeaten,
    "very uneven counts, 12": lambda rng: swirled(rng, complete(12), 1, 3 * _uneven(rng, 66), 0.5),
    "a giant killer, 12×100": lambda _: giant_killer(12, 1, 100, 0.1),
}


def board_sizes(rng: Rng, sets: int = 200, designs: Collection[str] = BOARDS) -> Iterator[Row]:
    """The leaderboard's cyclic effect and its interval."""
    for name in designs:
        truths = [BOARDS[name](rng) for _ in range(sets)]
        theta = np.array([x.sizes()[0] for x in truths])
        found = (btjax.leaderboard(as_table(x.sample(rng))).cyclic_effect for x in truths)
        effect, lower, upper = np.array([(x.estimate, x.lower, x.upper) for x in found], float).T
        name = f"{name}, θ = {theta.mean():.2f}"
        yield Row(f"{name}: bias", np.mean(effect - theta), -0.1, 0.1)
        yield Row(f"{name}: median width", float(np.median(upper - lower)))
        yield false_alarms(f"{name}: not covered", 1 - covers(lower, theta, upper))
