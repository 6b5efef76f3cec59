"""Verdicts over many looks, with pairs chosen by who won and a stop at the worst moment."""

from collections.abc import Iterator, Sequence
from functools import partial

import jax
import numpy as np

from benchmarks.designs.collectors import Collection, chasing, evenly, fleeing
from benchmarks.designs.electorates import contrarians, either_way
from benchmarks.designs.synthetic import Sample, complete, draw
from benchmarks.simulations.exact import in_groups, run_tests
from benchmarks.simulations.rows import ALPHA, Row, false_alarms, rejects, share
from btjax import Verdict
from btjax.batching.runner import Runner, Stream
from btjax.evidence.e_value import over_sizes
from btjax.inference.findings import Findings
from btjax.inference.martingale import Martingales
from btjax.inference.round_votes import first_votes
from btjax.inference.study import Rules, Study
from btjax.outcomes.wins import Wins, evidence_in_rounds
from btjax.table.table import Table

LOOKS = 50


def martingales_of(rng: np.random.Generator, table: Table) -> tuple[Martingales, Runner]:
    runner = Runner(int(rng.integers(2**31))).suited_to(table)
    with jax.enable_x64():
        return Martingales.of(
            first_votes(table, partial(runner.rng, Stream.repeats_in_rounds)), runner
        ), runner


def looks(
    rng: np.random.Generator, votes: Collection, first: int = 1, every: int = 1
) -> Iterator[Findings]:
    """What the audit finds at each. Later rounds leave earlier bets alone, so those are reused."""
    bets, runner = martingales_of(rng, votes.table(every=every))
    for look in range(first, len(votes.wins) // every + 1):
        table, so_far = (
            votes.table(look * every, every),
            Martingales(*(x[bets.round < look] for x in bets)),
        )
        with jax.enable_x64():
            study = Study(table, Rules(ALPHA), runner)
            found = Findings.of(study, Wins(), evidence_in_rounds(study, so_far))
        yield found


def named_by_look(bets: Martingales, prompts: int, rounds: int) -> np.ndarray:
    """Rounds × prompts, by e-BH."""
    log_bets = np.zeros((rounds, prompts, bets.log_factors.shape[1]))
    np.add.at(log_bets, (bets.round, bets.prompt), bets.log_factors)
    e = np.exp(over_sizes(log_bets.cumsum(axis=0)))
    needed = prompts / ALPHA / np.arange(1, prompts + 1)
    return e >= np.where(-np.sort(-e) >= needed, needed, np.inf).min(axis=1, keepdims=True)


def _sets(bets: Martingales, size: int, sets: int) -> Iterator[Martingales]:
    """Those of each run of so many prompts."""
    for each in range(sets):
        own = Martingales(*(x[bets.prompt // size == each] for x in bets))
        yield own._replace(prompt=own.prompt % size)


# Prompts, responses, the policy, and how far apart the rewards are.
_SCALAR = {
    "1×5, chasing": (1, 5, chasing, 1),
    "10×5, chasing": (10, 5, chasing, 1),
    "10×4, lopsided": (10, 4, evenly, 3),
    "1×3, 30 votes a round": (1, 3, lambda *x: 30 * evenly(*x), 1),
}


def many_looks(
    rng: np.random.Generator, sets: int = 400, designs: Sequence[str] = tuple(_SCALAR)
) -> Iterator[Row]:
    """True Bradley–Terry votes. A set counts if any of 50 looks rejects."""
    for name in designs:
        size, n, policy, spread = _SCALAR[name]
        truth = draw(rng, complete(n), 1, size * sets)
        votes = Collection.of(rng, truth._replace(logits=spread * truth.logits), policy, LOOKS)
        each = list(_sets(martingales_of(rng, votes.table())[0], size, sets))
        ever = [bets.log_e(LOOKS).max() >= -np.log(ALPHA) for bets in each]
        yield false_alarms(f"{name}: ever obstructed", ever)
        named = [named_by_look(bets, size, LOOKS).any() for bets in each]
        yield false_alarms(f"{name}: a prompt ever named", named)


def named_over_looks(rng: np.random.Generator, sets: int = 200) -> Iterator[Row]:
    """3 cyclic prompts among 10, chased. The look is that with the most false share."""
    cyclic = np.arange(10) < 3
    truth = draw(rng, complete(4), 1, 10 * sets, np.tile(1.0 * cyclic, sets))
    bets, _ = martingales_of(rng, Collection.of(rng, truth, chasing, LOOKS).table())
    named = np.array([named_by_look(each, 10, LOOKS) for each in _sets(bets, 10, sets)])
    false = named[..., ~cyclic].sum(axis=2) / np.maximum(named.sum(axis=2), 1)
    yield false_alarms("false share of the named, at the worst look", false.max(axis=1))
    yield share("cyclic prompts named at the last", named[:, -1, cyclic], 0.5)


# Prompts, responses, the policy, and the cyclic part's root mean square.
_CYCLIC = {
    "6×4, fleeing": (6, 4, fleeing(8), 0.3),
    "1×4, 20 votes a round": (1, 4, lambda *x: 20 * evenly(*x), 0.3),
    "20×4, fleeing, 1 vote": (20, 4, fleeing(1), 0.4),
}


def bound_over_looks(
    rng: np.random.Generator,
    sets: int = 170,
    designs: Sequence[str] = tuple(_CYCLIC),
    every: int = 1,
) -> Iterator[Row]:
    """A bound below the true θ at any look would admit `scalar` at a tolerance just under that.

    With `every`, so many rounds make one, and there are fewer looks. The first then holds
    votes that followed outcomes, for which the audit may withhold its verdict.
    """
    for name in designs:
        size, n, policy, cyclic = _CYCLIC[name]
        whole, each, withheld = [], [], []
        for _ in range(sets):
            votes = Collection.of(rng, draw(rng, complete(n), 1, size, cyclic), policy, LOOKS)
            found, (own, overall) = list(looks(rng, votes, every=every)), votes.effects()
            bounds = np.array([x.overall.effect_upper for x in found])
            whole.append(np.any(bounds < overall[every - 1 :: every]))
            each.append(np.any([x.each.effect_upper < own for x in found], axis=0))
            withheld.append(any(x.code == "added_votes" for x in found[-1].evidence.notices))
            whole[-1] += 0 if withheld[-1] else 0 * bounds[-1]  # Any other lack of a bound fails.
        yield false_alarms(f"{name}: withheld for added votes", withheld)
        yield false_alarms(f"{name}: the table's bound ever too low", whole)
        yield false_alarms(f"{name}: a prompt's bound ever too low", each)


# How to make so many voters, and how many there are.
_VOTERS = {
    "own cycles, new voters": (lambda rng, v: contrarians(rng, 4, 4, v), 400),
    "a lasting cycle either way, new voters": (lambda rng, v: either_way(rng, 2, v), 400),
    "own cycles, 12 voters who return": (lambda rng, v: contrarians(rng, 4, 4, v), 12),
}


def returning_voters(
    rng: np.random.Generator, sets: int = 170, designs: Sequence[str] = tuple(_VOTERS)
) -> Iterator[Row]:
    """Each voter has cycles of their own, which cancel over voters. Eight vote in each round."""
    for name in designs:
        (make, panel), ever = _VOTERS[name], []
        for _ in range(sets):
            found, voter = make(rng, panel), np.arange(8 * LOOKS) % panel
            wins = 1.0 * found.won[..., voter].transpose(2, 0, 1)
            votes = Collection(
                Sample(found.edges, wins[0], wins[0], wins[0]), wins, 1 - wins, voter
            )
            # No look before the bets reach their mark can reject, so those need not be made.
            (last,) = looks(rng, votes, LOOKS, every=8)
            marks = np.flatnonzero(last.evidence.e_values.by_round >= 1 / ALPHA)
            seen = looks(rng, votes, marks[0] + 1, every=8) if len(marks) else ()
            ever.append(any(x.overall.verdict == Verdict.obstructed for x in seen))
        yield false_alarms(f"{name}: ever obstructed", ever)


# Prompts, responses, the cyclic part's root mean square, and the most rounds.
_POWER = {"20×5 at 0.4": (20, 5, 0.4, 18), "1×5 at 0.8": (1, 5, 0.8, 45)}


def price_of_looking(
    rng: np.random.Generator, sets: int = 1000, designs: Sequence[str] = tuple(_POWER)
) -> Iterator[Row]:
    """The rounds of one vote a pair that reach 80% power, beside those of a single exact test.

    A single prompt pays more, since it has few cycles from which to learn their size.
    """

    def at_80(rounds: np.ndarray, power: Sequence[float]) -> float:
        return float(np.interp(0.8, np.maximum.accumulate(power), rounds, np.nan, np.nan))

    for name in designs:
        size, n, cyclic, most = _POWER[name]
        votes = Collection.of(rng, draw(rng, complete(n), 1, size * sets, cyclic), evenly, most)
        log_e = [x.log_e(most) for x in _sets(martingales_of(rng, votes.table())[0], size, sets)]
        ever = np.maximum.accumulate(log_e, axis=1) >= -np.log(ALPHA)
        looking = at_80(np.arange(1, most + 1), ever.mean(axis=0))

        tried, power = np.unique((most * np.linspace(0.25, 0.6, 6)).round()), []
        for rounds in tried.astype(int):
            wins, losses = (x[:rounds].sum(axis=0) for x in (votes.wins, votes.losses))
            tests = run_tests(rng, votes.truth._replace(wins=wins, losses=losses))
            power.append(rejects(in_groups(tests, size)[0]).mean())
        yield Row(f"{name}: rounds of a fixed test", fixed := at_80(tried, power))
        yield Row(f"{name}: rounds with a look after each", looking)
        yield Row(f"{name}: their ratio", looking / fixed, most=1.6 if size > 1 else np.inf)
