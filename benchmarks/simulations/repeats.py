"""Copies, reruns and tie-breakers: whether they are found, and the verdicts once they are."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.designs.choosers import random_sets, table_of_choices
from benchmarks.designs.electorates import rankers, reversed_sides, strangers, with_second_rounds
from benchmarks.designs.graders import FIVE, adjacent, graded_table
from benchmarks.designs.rankers import ballots_table, utilities
from benchmarks.designs.repeats import (
    Rng,
    Rule,
    as_rows,
    asked,
    cast_votes,
    first_to,
    fresh,
    lead_of,
    logits_of,
    rerun,
    unless_close,
    unless_unanimous,
)
from benchmarks.designs.synthetic import complete, dense
from benchmarks.designs.tables import as_read, findings_of
from benchmarks.simulations.rows import FEWEST_TRIALS, Row, at_most, false_alarms, rate, share
from btjax import Verdict
from btjax.batching.runner import Runner
from btjax.inference.findings import Findings
from btjax.inference.tie_breakers import without_tie_breakers
from btjax.table.repeats import counted_once
from btjax.table.table import Table

Data = pd.DataFrame | Table


def _table(data: Data) -> Table:
    return data if isinstance(data, Table) else as_read(data)


def _audit(rng: Rng, data: Data) -> Findings:
    return findings_of(counted_once(_table(data)), Runner(int(rng.integers(2**31))))


def _obstructed(found: list[Findings]) -> list[bool]:
    return [x.overall.verdict == Verdict.obstructed for x in found]


def _fresh(
    prompts: int, n: int, votes: int, orders: str, spread: float = 1, cyclic: float = 0, **more: Any
) -> Callable[[Rng], pd.DataFrame]:
    return lambda rng: fresh(rng, logits_of(rng, prompts, n, spread, cyclic), votes, orders, **more)


def _uneven_position(rng: Rng) -> pd.DataFrame:
    position = rng.normal(0.5, 0.7, (30, 15, 1))
    return fresh(rng, logits_of(rng, 30, 6), 6, "both", position)


def _planted(rng: Rng) -> pd.DataFrame:
    logits = logits_of(rng, 30, 6, 2.0)
    logits[:3] = logits_of(rng, 3, 6, 0, 3.0)
    return fresh(rng, logits, 10, "one")


def _in_twos(rng: Rng) -> pd.DataFrame:
    logits = np.repeat(logits_of(rng, 300, 3, 2.0)[..., None], 12, axis=2)
    return as_rows(
        cast_votes(rng, logits), kept=np.arange(12) < 2 * rng.integers(1, 7, (300, 1, 1))
    )


def _grades(rng: Rng, logits: np.ndarray, votes: int, times: int = 1) -> Table:
    grade = adjacent(rng, np.repeat(logits[..., None], votes, axis=2), FIVE)
    table = graded_table(grade, 5)
    return table.with_rows(replace(table.rows(), counts=times * table.rows().counts))


def _three_voters(rng: Rng, logits: np.ndarray) -> pd.DataFrame:
    return pd.concat([fresh(rng, logits, 1, "one").assign(voter=x) for x in range(3)])


def _rankings(rng: Rng, times: int = 1) -> Table:
    utility = utilities(rng, 30, 6, 5).reshape(-1, 5)
    return ballots_table(utility, prompt=np.arange(180) // 6, copies=times)


def _choices(rng: Rng, times: int = 1) -> Table:
    offered = random_sets(rng, 4, [2, 3], (10, 60))
    return table_of_choices(offered, utilities(rng, 10, 60, 4), copies=times)


FRESH: dict[str, Callable[[Rng], Data]] = {
    "1×3×4": _fresh(1, 3, 4, "one"),
    "1×6×10": _fresh(1, 6, 10, "one"),
    "1×8×2, both orders": _fresh(1, 8, 2, "both"),
    "30×6×2": _fresh(30, 6, 2, "one"),
    "30×6×4, with ties": _fresh(30, 6, 4, "both", ties=0.3),
    "far-apart rewards, 30×6×2": _fresh(30, 6, 2, "one", 4),
    "far-apart rewards, 3×6×4, both orders": _fresh(3, 6, 4, "both", 6),
    "no noise, 30×6×4": _fresh(30, 6, 4, "both", 1e6),
    "even numbers of votes, 300×3": _in_twos,
    "a position effect of 1": _fresh(30, 6, 6, "both", position=1),
    "a position effect of 3": _fresh(30, 6, 6, "both", position=3),
    "a position effect of 2, one order": _fresh(30, 6, 6, "one", position=2),
    "a position effect of 0.5 ± 0.7": _uneven_position,
    "a cycle of 2, 30×6×6, both orders": _fresh(30, 6, 6, "both", 1, 2),
    "a cycle of 1, 30×6×3, far apart": _fresh(30, 6, 3, "one", 2, 1),
    "a cycle of 1.5, 30×6×3": _fresh(30, 6, 3, "one", 1, 1.5),
    "a cycle of 1.5, 30×6×3, far apart": _fresh(30, 6, 3, "one", 2, 1.5),
    "a cycle of 2, 30×6×5, far apart": _fresh(30, 6, 5, "one", 2, 2),
    "a cycle of 2, 30×6×10, far apart": _fresh(30, 6, 10, "one", 2, 2),
    "a pure cycle of 5, 30×6×3": _fresh(30, 6, 3, "one", 0, 5),
    "three prompts with a cycle of 3": _planted,
    "grades": lambda rng: _grades(rng, logits_of(rng, 16, 5), 2),
    "three voters, far apart": lambda rng: _three_voters(rng, logits_of(rng, 30, 6, 6)),
    "rankings": _rankings,
    "choices": _choices,
}


def no_repeats(rng: Rng, sets: int = 200, designs: Collection[str] = FRESH) -> Iterator[Row]:
    """Every vote is a fresh draw, so none should be set aside."""
    for name in designs:
        tables = (_table(FRESH[name](rng)) for _ in range(sets))
        yield rate(f"{name}: repeats seen", [counted_once(x) is not x for x in tables], most=0.06)


def _copied(
    votes: int, times: int = 2, prompts: int = 30, mirror: bool = False, **more: Any
) -> Callable[[Rng, np.ndarray], Data]:
    """The first so many prompts are entered several times."""

    def make(rng: Rng, logits: np.ndarray) -> pd.DataFrame:
        once = fresh(rng, logits, votes, "random", **more)
        part = once[once.prompt < prompts]
        mirrored = [reversed_sides(part)] * times * mirror
        return pd.concat([once, *[part] * (times - 1), *mirrored])

    return make


def _with_rows_lost(rng: Rng, logits: np.ndarray) -> pd.DataFrame:
    once = fresh(rng, logits, 3, "random")
    return pd.concat([once, once[rng.random(len(once)) > 0.02]])


def _named_runs(rng: Rng, logits: np.ndarray) -> pd.DataFrame:
    once = fresh(rng, logits, 1, "both")
    return pd.concat([once.assign(voter=run) for run in range(3)])


def _rerun(*design: Any, **more: Any) -> Callable[[Rng, np.ndarray], Data]:
    return lambda rng, logits: rerun(rng, logits, *design, **more)


# All are 30×6. Ballots make their own rewards.
REPEATED: dict[str, Callable[[Rng, np.ndarray], Data]] = {
    "3 votes, twice": _copied(3),
    "1 vote, twice": _copied(1),
    "4 votes with ties, three times": _copied(4, 3, ties=0.2),
    "3 votes, mirrored": _copied(3, 1, mirror=True),
    "3 votes, mirrored and twice": _copied(3, mirror=True),
    "2 votes, half the prompts twice": _copied(2, prompts=15),
    "3 votes, half the prompts mirrored": _copied(3, 1, 15, mirror=True),
    "3 votes, twice, with 2% of the rows lost": _with_rows_lost,
    "3 equal runs, named as voters": _named_runs,
    "grades, twice": lambda rng, logits: _grades(rng, logits, 3, 2),
    "rankings, twice": lambda rng, _: _rankings(rng, 2),
    "choices, twice": lambda rng, _: _choices(rng, 2),
    "3 equal runs, one with rows lost": _rerun(3, 0, lost=0.3),
    "2 runs, 10% redrawn, with ties": _rerun(2, 0.1, ties=0.2),
    "2 runs, 30% redrawn": _rerun(2, 0.3),
    "3 runs, 10% redrawn": _rerun(3, 0.1),
    "3 runs, 10% redrawn, a position effect of 1": _rerun(3, 0.1, position=1),
    "3 runs, 10% redrawn, a position effect of 2": _rerun(3, 0.1, position=2),
    "10 runs, 30% redrawn": _rerun(10, 0.3),
    "one order, 3 equal runs": _rerun(3, 0, 1),
    "one order, 2 runs, 10% redrawn": _rerun(2, 0.1, 1),
    "one order, 3 runs, 20% redrawn": _rerun(3, 0.2, 1),
    "one order, 5 runs, 30% redrawn": _rerun(5, 0.3, 1),
    "one order, 10 runs, 30% redrawn": _rerun(10, 0.3, 1),
}


def repeats_found(
    rng: Rng, sets: int = FEWEST_TRIALS, designs: Collection[str] = REPEATED
) -> Iterator[Row]:
    """Each first answer comes from scalar rewards, so an obstruction is a false alarm."""
    for name in designs:
        found = [_audit(rng, REPEATED[name](rng, logits_of(rng, 30, 6))) for _ in range(sets)]
        yield share(f"{name}: found", [x.study.table.original is not None for x in found], 0.85)
        yield false_alarms(f"{name}: obstructed", _obstructed(found))


def _by_rule(
    most: int, rule: Rule, voters: str = "", ties: float = 0, lost: float = 0
) -> Callable[[Rng, np.ndarray], Data]:
    """The voters are `fixed`, any of a `crowd`, or a `team` for each prompt; or are not named."""

    def make(rng: Rng, logits: np.ndarray) -> pd.DataFrame:
        shape = (*logits.shape, most)
        votes = cast_votes(rng, np.broadcast_to(logits[..., None], shape), ties)
        voter = np.broadcast_to(np.arange(most), shape)
        if voters:  # They rank the responses, so each one's votes go together.
            pool = 12 if voters == "crowd" else most
            if voters == "crowd":
                voter = rng.random((*logits.shape, pool)).argsort(axis=2)[..., :most]
            noise = dense(complete(6)).T @ rng.gumbel(size=(len(logits), 6, pool))
            votes = np.take_along_axis(np.where(logits[..., None] + noise > 0, 1, -1), voter, 2)
            voter = voter + (voters == "team") * most * np.arange(len(logits))[:, None, None]
        kept = asked(votes, rule) & (rng.random(shape) >= lost)
        return as_rows(votes, rng.random(shape) < 0.5, kept, **dict(voter=voter) if voters else {})

    return make


def _graders_called(rng: Rng, logits: np.ndarray) -> Table:
    grade = adjacent(rng, np.repeat(logits[..., None], 4, axis=2), FIVE)
    apart = np.ptp(grade[..., :2], axis=2, keepdims=True) > 1
    return graded_table(grade, 5, kept=apart | (np.arange(4) < 2))


BROKEN: dict[str, Callable[[Rng, np.ndarray], Data]] = {
    "2 and 1": _by_rule(3, unless_unanimous(2)),
    "2 and 1, with ties": _by_rule(3, unless_unanimous(2), ties=0.2),
    "3 and 2": _by_rule(5, unless_unanimous(3)),
    "3 and 2, 1% lost": _by_rule(5, unless_unanimous(3), lost=0.01),
    "first to three": _by_rule(5, first_to(3)),
    "a lead of two": _by_rule(10, lead_of(2)),
    "5, and 6 if close": _by_rule(11, unless_close(5)),
    "3 and 2, fixed voters": _by_rule(5, unless_unanimous(3), "fixed"),
    "3 and 2, fixed voters, 5% lost": _by_rule(5, unless_unanimous(3), "fixed", lost=0.05),
    "3 and 2, from a crowd": _by_rule(5, unless_unanimous(3), "crowd"),
    "3 and 2, a team for each prompt": _by_rule(5, unless_unanimous(3), "team"),
    "second rounds of prompts": lambda rng, _: with_second_rounds(
        rng, strangers(rng, logits_of(rng, 200, 4), 4, 5)
    ),
    "grades, 2 and 2": _graders_called,
}


def tie_breakers(
    rng: Rng, sets: int = FEWEST_TRIALS, designs: Collection[str] = BROKEN, prompts: int = 30
) -> Iterator[Row]:
    """Under scalar rewards, on prompts of six responses."""
    for name in designs:
        found = [_audit(rng, BROKEN[name](rng, logits_of(rng, prompts, 6))) for _ in range(sets)]
        yield share(f"{name}: a p-value", [np.isfinite(x.overall.p_value) for x in found], 0.9)
        yield false_alarms(f"{name}: obstructed", _obstructed(found))


def repeats_power(rng: Rng, sets: int = 100, designs: Collection[str] = ()) -> Iterator[Row]:
    """A cycle of 0.9 on 30×6."""
    every = REPEATED | BROKEN
    for name in designs or ("3 votes, twice", "3 runs, 10% redrawn", "2 and 1", "3 and 2"):
        logits = [logits_of(rng, 30, 6, 1, 0.9) for _ in range(sets)]
        found = [_audit(rng, every[name](rng, x)) for x in logits]
        truth = np.array([strangers(rng, x, 6, 1).effect() for x in logits])
        effect, upper = np.transpose([(x.overall.effect, x.overall.effect_upper) for x in found])
        yield share(f"{name}: obstructed", _obstructed(found), 0.4)
        yield Row(f"{name}: mean error of the effect", np.mean(effect - truth), -0.08, 0.08)
        yield share(f"{name}: effect above its bound", 1 - at_most(truth, upper), most=0.15)


def _planned(few: int, many: int, chance: Callable[[np.ndarray], Any]) -> Callable[[Rng], Data]:
    """A pair gets many votes with a chance that depends on its true logit, and on no vote."""

    def make(rng: Rng) -> pd.DataFrame:
        logits = np.repeat(logits_of(rng, 30, 6, 1.5)[..., None], many, axis=2)
        more = rng.random((30, 15, 1)) < chance(logits[..., :1])
        return as_rows(cast_votes(rng, logits), kept=more | (np.arange(many) < few))

    return make


PLANNED: dict[str, Callable[[Rng], Data]] = {
    "3 or 5 at random": _planned(3, 5, lambda _: 0.5),
    "2 or 3, more on close pairs": _planned(2, 3, lambda x: abs(x) < 2),
    "3 or 10, more on close pairs": _planned(3, 10, lambda x: abs(x) < 2),
    "2 or 20, few on plain pairs": _planned(2, 20, lambda x: abs(x) < 4),
    "rankers with lost rows": lambda rng: rankers(rng, 30, 6, 5).frame(rng, 0.9),
    "two more rankers on some prompts": lambda rng: rankers(rng, 30, 6, 5).frame(
        rng, (np.arange(5) < 3) | (rng.random((30, 1, 1)) < 0.5)
    ),
}


def uneven_counts(rng: Rng, sets: int = 200, designs: Collection[str] = PLANNED) -> Iterator[Row]:
    """The numbers of votes were fixed beforehand, so there are no tie-breakers."""
    for name in designs:
        seen = [bool(without_tie_breakers(_table(PLANNED[name](rng)))[1]) for _ in range(sets)]
        yield rate(f"{name}: tie-breakers seen", seen, most=0.03)
