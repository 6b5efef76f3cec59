"""Verdicts on graded votes, in designs made to break them. The scale has 7 grades, or 5."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

import btjax
from benchmarks.designs.graders import (
    FIVE,
    SEVEN,
    adjacent,
    chances,
    cut,
    graded_table,
    true_effect,
)
from benchmarks.designs.synthetic import complete, dense, draw
from benchmarks.designs.tables import findings_of
from benchmarks.simulations.rows import (
    FEWEST_TRIALS,
    Row,
    at_most,
    covers,
    false_alarms,
    rate,
    rejects,
    share,
)
from btjax import Verdict
from btjax.batching.runner import Runner
from btjax.inference.findings import Findings
from btjax.inference.study import Rules
from btjax.outcomes.grade_position import position_in_grades
from btjax.table.table import Table

Rng = np.random.Generator
_COMPARED = 60  # So many sets are also audited by who won.
CUTPOINTS = [0.4, 1.5, 3.0]
_MILDNESS = np.array([3, 2, 1, 0, 1, 2, 3]) / -2  # Added to thresholds, it shuns strong grades.


def _gaps(rng: Rng, prompts: int, n: int, votes: int, cyclic: float = 0.0) -> np.ndarray:
    return np.repeat(draw(rng, complete(n), 1, prompts, cyclic).logits[..., None], votes, axis=2)


def _model(rng: Rng, prompts: int, n: int, votes: int, thresholds: np.ndarray = SEVEN) -> Table:
    return graded_table(adjacent(rng, _gaps(rng, prompts, n, votes), thresholds), len(thresholds))


def _unlike(rng: Rng, gaps: np.ndarray, *axes: int) -> Table:
    """The use of strong grades varies along these axes of the votes."""
    thresholds = SEVEN + rng.normal(size=(*axes, 1)) * _MILDNESS
    return graded_table(adjacent(rng, gaps, thresholds), 7)


def _cumulative(rng: Rng, gaps: np.ndarray, noise: float = 1.0, voters: bool = False) -> Table:
    grade = cut(gaps + noise * rng.logistic(size=gaps.shape), CUTPOINTS)
    return graded_table(grade, 7, voters=voters)


def _tastes(rng: Rng, prompts: int, n: int, voters: int) -> np.ndarray:
    return np.einsum("pvi,ie->pev", rng.normal(size=(prompts, voters, n)), dense(complete(n)))


def _tasteful(rng: Rng, prompts: int, n: int, voters: int) -> Table:
    gaps = _gaps(rng, prompts, n, voters) + _tastes(rng, prompts, n, voters)
    return graded_table(adjacent(rng, gaps, SEVEN), 7, voters=True)


def _own_cycles(rng: Rng, prompts: int, n: int, voters: int) -> Table:
    B, own = (
        dense(complete(n)),
        _gaps(rng, prompts * voters, n, 1, 1.0).reshape(prompts, voters, -1),
    )
    own = (own - own @ np.linalg.pinv(B) @ B).swapaxes(1, 2)
    return graded_table(adjacent(rng, _gaps(rng, prompts, n, voters) + own, SEVEN), 7, voters=True)


def _both_orders(rng: Rng, prompts: int, n: int, effect: float) -> Table:
    gaps = _gaps(rng, prompts, n, 2) + np.array([effect, -effect])
    return graded_table(adjacent(rng, gaps, FIVE), 5, swapped=np.array([False, True]))


def _tiebreakers(rng: Rng) -> Table:
    """Two more graders are called where the first two are more than a step apart."""
    grade = adjacent(rng, _gaps(rng, 16, 5, 4), SEVEN)
    return graded_table(
        grade, 7, kept=(np.ptp(grade[..., :2], axis=2) > 1)[..., None] | (np.arange(4) < 2)
    )


def _uneven(rng: Rng) -> Table:
    grade = adjacent(rng, _gaps(rng, 16, 5, 4), SEVEN)
    return graded_table(grade, 7, kept=np.arange(4) < rng.choice([1, 1, 2, 4], (16, 10, 1)))


def _same_rewards(rng: Rng) -> Table:
    return _cumulative(rng, np.repeat(1.5 * _gaps(rng, 1, 5, 10), 16, axis=0), voters=True)


EXPLAINED = "cutpoints, 16×5×10, the same rewards"
SCALAR: dict[str, Callable[[Rng], Table]] = {
    EXPLAINED: _same_rewards,
    "1×3×4": lambda rng: _model(rng, 1, 3, 4),
    "1×5×200, five grades": lambda rng: _model(rng, 1, 5, 200, FIVE),
    "one to four votes a pair": _uneven,
    "tie-breakers": _tiebreakers,
    "unlike graders": lambda rng: _unlike(rng, _gaps(rng, 16, 5, 6), 6),
    "unlike prompts": lambda rng: _unlike(rng, _gaps(rng, 16, 5, 6), 16, 1, 1),
    "tastes": lambda rng: _tasteful(rng, 16, 5, 8),
    "own cycles": lambda rng: _own_cycles(rng, 16, 5, 4),
    "both orders, with a position effect": lambda rng: _both_orders(rng, 16, 5, 0.8),
    "cutpoints, 1×6×500": lambda rng: _cumulative(rng, 1.5 * _gaps(rng, 1, 6, 500)),
    "cutpoints, little noise": lambda rng: _cumulative(rng, _gaps(rng, 16, 5, 4), 0.15),
    "cutpoints, no noise, 1×6×30": lambda rng: _cumulative(rng, _gaps(rng, 1, 6, 30), 0),
    "few draws, unlike prompts": lambda rng: _unlike(rng, _gaps(rng, 1200, 8, 2), 1200, 1, 1),
}
LARGE: dict[str, Callable[[Rng, int], Table]] = {
    "×4×3": lambda rng, prompts: _model(rng, prompts, 4, 3),
    "×4×2, unlike prompts": lambda rng, p: _unlike(rng, _gaps(rng, p, 4, 2), p, 1, 1),
    "×4×3, own cycles": lambda rng, prompts: _own_cycles(rng, prompts, 4, 3),
    "×4×3, cutpoints": lambda rng, prompts: _cumulative(rng, 2 * _gaps(rng, prompts, 4, 3)),
}
# Prompts, responses, votes, the cyclic RMS, and whether voters have tastes.
CYCLIC = {
    "1×6×20": (1, 6, 20, 0.35, False),
    "16×5×2": (16, 5, 2, 0.8, False),
    "tastes, 16×5×8": (16, 5, 8, 0.5, True),
    "few draws, 1,200×8×3": (1200, 8, 3, 0.25, False),
}


def _audit(rng: Rng, table: Table, tolerance: float = 0.2) -> Findings:
    runner = Runner(int(rng.integers(2**31))).suited_to(table)
    return findings_of(table, runner, Rules(tolerance=tolerance))


def _obstructed(found: list[Findings]) -> list[bool]:
    return [x.overall.verdict == Verdict.obstructed for x in found]


def scalar_grades(
    rng: Rng, sets: int = FEWEST_TRIALS, designs: Collection[str] = SCALAR
) -> Iterator[Row]:
    """Every grade comes from a gap between scalar rewards, so an obstruction is a false alarm."""
    for name in designs:
        if name == EXPLAINED:
            yield from _explanations(rng, name, sets)
            continue
        found = [_audit(rng, SCALAR[name](rng)) for _ in range(sets)]
        yield false_alarms(f"{name}: obstructed", _obstructed(found))
        yield false_alarms(
            f"{name}: any prompt obstructed", [len(x.obstructed()) > 0 for x in found]
        )
        withheld = [any(y.code == "added_votes" for y in x.evidence.notices) for x in found]
        if name != "tie-breakers":
            yield false_alarms(f"{name}: withheld for added votes", withheld)


def _explanations(rng: Rng, name: str, sets: int) -> Iterator[Row]:
    """From the whole audit, which goes by who won for these."""
    found = [btjax.audit(SCALAR[name](rng), seed=int(rng.integers(2**31))) for _ in range(sets)]
    summaries = [x.summary for x in found]
    alarms = {
        "obstructed": [x.verdict == Verdict.obstructed for x in summaries],
        "a shared cycle": [bool(x.shared_cycles and x.shared_cycles.witness) for x in summaries],
        "pooled": [x.pooled and x.pooled.verdict == Verdict.obstructed for x in summaries],
    }
    for what, outcomes in alarms.items():
        yield false_alarms(f"{name}: {what}", np.array(outcomes, float))
    worst = [min(y.q_value for y in x.voters) for x in found]
    yield false_alarms(f"{name}: a voter fits badly", rejects(worst))


def many_graded_prompts(rng: Rng, sets: int = 5, prompts: int = 2000) -> Iterator[Row]:
    """Here the bias of a joint fit, or of the wrong link, would be a false alarm."""
    for name, make in LARGE.items():
        found = [_audit(rng, make(rng, prompts)) for _ in range(sets)]
        most = 0.05 + 3 * np.sqrt(0.05 * 0.95 / sets)
        yield share(f"{prompts:,}{name}: obstructed", _obstructed(found), most=most)
        bound = np.median([x.overall.effect_upper for x in found])
        yield Row(f"{prompts:,}{name}: the median bound", float(bound))


def cyclic_grades(
    rng: Rng, sets: int = FEWEST_TRIALS, designs: Collection[str] = CYCLIC
) -> Iterator[Row]:
    """The tolerance is set just under the true θ, so that `scalar` is always wrong."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    for name in designs:
        (prompts, n, votes, cyclic, tastes), found, by_sign, truth = CYCLIC[name], [], [], []
        for _ in range(sets):
            gaps = _gaps(rng, prompts, n, votes, cyclic)
            each = chances(gaps[..., :1] + tastes * np.sqrt(2) * nodes, SEVEN)
            truth.append(true_effect(np.average(each, axis=2, weights=weights)))
            grade = adjacent(rng, gaps + tastes * _tastes(rng, prompts, n, votes), SEVEN)
            table = graded_table(grade, 7, voters=tastes)
            found.append(_audit(rng, table, 0.999 * truth[-1]))
            if len(by_sign) < _COMPARED:
                by_sign.append(_audit(rng, table.who_won()))
        yield false_alarms(f"{name}: scalar", [x.overall.verdict == Verdict.scalar for x in found])
        bounds = [x.overall.effect_upper for x in found]
        yield false_alarms(f"{name}: θ above its bound", 1 - at_most(truth, bounds))
        yield share(f"{name}, θ = {np.mean(truth):.2f}: obstructed", _obstructed(found), 0.3)
        yield share(f"{name}: obstructed by who won alone", _obstructed(by_sign))


def graded_position(rng: Rng, sets: int = 200) -> Iterator[Row]:
    """Each pair of 30 prompts of 5 is graded in both orders."""

    def of(tables: Iterator[Table]) -> np.ndarray:
        found = [position_in_grades(x, independent=False) for x in tables]
        return np.array([(x.lower, x.upper, x.p_value) if x else [np.nan] * 3 for x in found]).T

    def habits() -> Table:
        swapped = rng.random((30, 10, 20)) < 0.5
        gaps = _gaps(rng, 30, 5, 20) + np.where(swapped, -1, 1) * rng.normal(size=20) / 2
        return graded_table(adjacent(rng, gaps, FIVE), 5, voters=True, swapped=swapped)

    yield false_alarms(
        "no effect", rejects(of(_both_orders(rng, 30, 5, 0) for _ in range(sets))[2])
    )
    yield false_alarms("habits that cancel", rejects(of(habits() for _ in range(sets))[2]))
    lower, upper, p_value = of(_both_orders(rng, 30, 5, 0.5) for _ in range(sets))
    yield rate("an effect of 0.5 lies in its interval", covers(lower, 0.5, upper), 0.91)
    yield share("an effect of 0.5 is found", rejects(p_value), 0.9)
