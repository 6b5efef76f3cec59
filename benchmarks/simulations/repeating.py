"""Verdicts and effects where voters judge a pair several times, and do not always agree."""

import functools
from collections.abc import Callable, Collection, Iterator
from typing import Any

import jax
import numpy as np
import pandas as pd

import btjax
from benchmarks.designs.electorates import in_sittings, repeaters
from benchmarks.designs.synthetic import dense
from benchmarks.designs.tables import as_read
from benchmarks.simulations.rows import Row, at_most, false_alarms, rejects, share
from btjax import Verdict

Rng = np.random.Generator


def _repeated(*shape: int, kept: Any = 1.0, **voters: Any) -> Callable[[Rng], pd.DataFrame]:
    return lambda rng: in_sittings(rng, repeaters(rng, *shape, **voters), kept)


def _copied(rng: Rng) -> pd.DataFrame:
    frame = _repeated(12, 5, 6, times=2)(rng)
    return pd.concat([frame, frame.sample(frac=0.5, random_state=rng)])


def _tied(rng: Rng) -> pd.DataFrame:
    """Some voters tie often, and others never."""
    frame = _repeated(12, 5, 8)(rng)
    return frame.assign(winner=frame.winner.mask(rng.random(len(frame)) < frame.voter / 10, "tie"))


def _one_order(rng: Rng) -> pd.DataFrame:
    """A coin decides which of its orders each pair keeps."""
    frame = _repeated(1, 8, 16, times=6, position=0.7)(rng)
    a, b = (x.str[1:].astype(int) for x in (frame.a, frame.b))
    coins = np.triu(rng.choice([-1, 1], (8, 8)), 1)
    return frame[(coins - coins.T)[a, b] > 0]


SCALAR: dict[str, Callable[[Rng], pd.DataFrame]] = {
    "voters who remember, 12×5×8": _repeated(12, 5, 8, quirk=2.0),
    "copied rows, 12×5×6": _copied,
    "ties, 12×5×8": _tied,
    "lasting quirks, 12×5×12": _repeated(12, 5, 12, quirk=0.7, lasting=True),
    "lasting quirks, 30×5×4": _repeated(30, 5, 4, quirk=0.7, lasting=True),
    "lasting quirks, 40×5×3": _repeated(40, 5, 3, quirk=0.7, lasting=True),
    "lasting tastes, 30×4×5": _repeated(30, 4, 5, taste=2.0, spread=2.0, lasting=True),
    "uneven repeats, 12×5×10": _repeated(12, 5, 10, times=6, kept=np.linspace(0.05, 1, 10)),
    "one busy voter, 12×5×20": _repeated(12, 5, 20, times=8, quirk=1.0, kept=np.r_[1, [0.03] * 19]),
    "both orders and a position effect, 12×5×5": _repeated(12, 5, 5, times=2, position=1.0),
    "two voters, 100×4×2": _repeated(100, 4, 2, taste=1.0),
    "three voters, 100×4×3": _repeated(100, 4, 3, taste=0.0, quirk=1.0),
    "four voters, 1×8×4": _repeated(1, 8, 4, quirk=1.0),
    "strong tastes, 5×5×20": _repeated(5, 5, 20, taste=3.0, spread=2.0),
    "many voters, 1×8×100": _repeated(1, 8, 100, quirk=1.0, kept=0.5),
}
CYCLIC: dict[str, dict[str, Any]] = {
    "12×5×12": dict(prompts=12, n=5, voters=12, cyclic=0.3),
    "30×5×3": dict(prompts=30, n=5, voters=3, cyclic=0.6, taste=0.2),
    "1×8×12": dict(prompts=1, n=8, voters=12, cyclic=0.4),
    "lasting quirks, 5×5×40": dict(prompts=5, n=5, voters=40, cyclic=0.3, quirk=1.0, lasting=True),
}
ADJUSTED: dict[str, Callable[[Rng], pd.DataFrame]] = {
    "position alone": _one_order,
    "real cycles": _repeated(1, 8, 16, times=4, cyclic=0.4, position=0.7, kept=0.8),
}
PURE: dict[str, dict[str, Any]] = {
    "lasting quirks": dict(quirk=0.7, lasting=True),
    "strong tastes": dict(taste=3.0, spread=2.0),
    "cyclic": dict(cyclic=0.25),
}


def repeating_voters(rng: Rng, sets: int = 200, designs: Collection[str] = SCALAR) -> Iterator[Row]:
    """The population is Bradley–Terry, so every obstruction is a false alarm."""
    for name in designs:
        tables = (as_read(SCALAR[name](rng)) for _ in range(sets))
        found = [btjax.audit(x, seed=int(rng.integers(2**31))).summary for x in tables]
        yield false_alarms(f"{name}: obstructed", [x.verdict == Verdict.obstructed for x in found])
        named = [x.verdicts["obstructed"] > 0 for x in found]
        yield false_alarms(f"{name}: any prompt obstructed", named)


def cycles_under_repeats(
    rng: Rng, sets: int = 200, designs: Collection[str] = CYCLIC
) -> Iterator[Row]:
    """The tolerance is set just under the true θ. A fifth of the sets get a second seed."""
    for name in designs:
        found, truth, changed = [], [], []
        for number in range(sets):
            sittings = repeaters(rng, **CYCLIC[name])
            truth.append(sittings[0].effect())
            table = as_read(in_sittings(rng, sittings))
            audit = functools.partial(btjax.audit, table, tolerance=0.999 * truth[-1])
            found.append(audit(seed=0).summary)
            if number % 5 == 0:
                changed.append(audit(seed=1).summary.verdict != found[-1].verdict)
        verdicts, bounds = np.array([x.verdict for x in found]), [x.effect_upper for x in found]
        yield false_alarms(f"{name}: scalar", verdicts == Verdict.scalar)
        yield false_alarms(f"{name}: θ above its bound", 1 - at_most(truth, bounds))
        yield share(f"{name}: obstructed", verdicts == Verdict.obstructed, 0.6)
        yield share(f"{name}: another seed changes the verdict", changed, most=0.1)
        linked = [bool(x.guessing and x.guessing.explains) for x in found]
        yield false_alarms(f"{name}: put down to a link", linked)
        ratios = np.array([x.effect for x in found]) / truth
        yield Row(f"{name}: the median effect over θ", np.median(ratios), 0.85, 1.15)


def adjusted_repeats(
    rng: Rng, sets: int = 200, designs: Collection[str] = ADJUSTED
) -> Iterator[Row]:
    """In one graph, a position effect fakes cycles, or lies beside real ones."""
    for name in designs:
        audits = (btjax.audit(as_read(ADJUSTED[name](rng)), position=True) for _ in range(sets))
        found = [x.summary.adjusted for x in audits if x.summary.verdict == Verdict.obstructed]
        remain = [bool(x and x.verdict == Verdict.obstructed) for x in found]
        what = f"{name}: an obstruction remains"
        yield share(what, remain, 0.8) if name == "real cycles" else false_alarms(what, remain)


def pure_repeats(rng: Rng, sets: int = 200, designs: Collection[str] = PURE) -> Iterator[Row]:
    """`voter_test` in float32 at 30×5×8 with 40 rows, on the first prompt and on all together."""
    test = jax.jit(jax.vmap(functools.partial(btjax.voter_test, draws=127), (0, None, 0, 0)))
    for name in designs:
        found = []
        for _ in range(sets):
            sittings = repeaters(rng, 30, 5, 8, **PURE[name])
            won = np.pad(
                [x.won.swapaxes(1, 2) for x in sittings], ((0, 0), (0, 0), (0, 32), (0, 0))
            )
            wins, cast = won.sum(axis=0) * 1.0, len(sittings) * (np.arange(40) < 8)[:, None]
            keys = jax.random.split(jax.random.key(rng.integers(2**31)), len(wins))
            each = test(keys, dense(sittings[0].edges), wins, cast - wins)
            whole = jax.device_get(btjax.combine_tests(each))
            missed = 1 - at_most(sittings[0].effect(), whole.effect_upper)
            found.append([np.asarray(each.p_value)[0], whole.p_value, missed])
        one, combined, missed = np.transpose(found)
        if name == "cyclic":
            yield share(f"{name}: found in all together", rejects(combined), 0.6)
            yield false_alarms(f"{name}: θ above its bound", missed)
        else:
            yield false_alarms(f"{name}: a prompt is rejected", rejects(one))
            yield false_alarms(f"{name}: all together are rejected", rejects(combined))
