"""The test of Luce's model, in designs made to break it.

"20×4×8" is 20 prompts of 4 responses, in which each set of two or three is shown 8 times.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import jax
import numpy as np
from scipy.special import softmax

from benchmarks.designs.choosers import random_sets, subsets, table_of_choices
from benchmarks.designs.rankers import utilities
from benchmarks.simulations.rows import Row, at_most, false_alarms, rate, rejects, share
from btjax import Verdict
from btjax.analyses.voters import describe_voters
from btjax.batching.padding import Shape
from btjax.batching.runner import Runner
from btjax.inference.findings import Findings
from btjax.inference.study import Rules, Study
from btjax.outcomes.ballot_rewards import with_ballot_rewards
from btjax.outcomes.choices import Choices, evidence_in_sets
from btjax.outcomes.wins import Wins
from btjax.table.panel import Panel
from btjax.table.ragged import PromptGraphs
from btjax.table.table import Table

Rng = np.random.Generator
Design = Callable[[Rng], Table]
SETS = subsets(4, 2, 3)


@dataclass(frozen=True)
class _Snug(Runner):
    """Pads less than an audit does. That changes no result, and small tables take less time."""

    shapes: tuple[Shape, ...] = (Shape(16, 30), Shape(32, 120))

    def suited_to(self, graphs: PromptGraphs) -> Runner:
        return self


def _found(rng: Rng, table: Table, evidence: Callable = evidence_in_sets) -> Findings:
    """Without Plackett–Luce's rewards, which few of the studies need."""
    study = Study(table, Rules(), _Snug(int(rng.integers(2**31))))
    with jax.enable_x64():
        return Findings.of(study, Choices(), evidence(study))


def _repeated(prompts: int, times: int, sets: np.ndarray = SETS, spread: float = 1) -> Design:
    offered = np.tile(sets, (times, 1))
    return lambda rng: table_of_choices(offered, utilities(rng, prompts, *offered.shape, spread))


def _random(prompts: int, ballots: int, n: int, *sizes: int) -> Design:
    def design(rng: Rng) -> Table:
        offered = random_sets(rng, n, sizes, (prompts, ballots))
        return table_of_choices(offered, utilities(rng, prompts, ballots, n))

    return design


def _everyone(voters: int, sets: np.ndarray = SETS) -> tuple[np.ndarray, np.ndarray]:
    """Each voter chooses from each set."""
    return np.tile(sets, (voters, 1)), np.repeat(np.arange(voters), len(sets))


def _copied(rng: Rng) -> Table:
    offered, voter = _everyone(6)
    copies = rng.integers(1, 4, (4, len(voter)))
    return table_of_choices(offered, utilities(rng, 4, len(voter), 4), voter, copies)


def _tastes(prompts: int, voters: int, *, lasting: bool = True, teams: bool = False) -> Design:
    """A voter's Gumbel noise is theirs for good, so the population is Luce's and no voter is."""

    def design(rng: Rng) -> Table:
        offered, voter = _everyone(voters)
        voter = np.arange(len(voter)) if teams else voter
        taste = rng.gumbel(size=(1 if lasting else prompts, voter.max() + 1, 4))[:, voter]
        return table_of_choices(offered, rng.normal(size=(prompts, 1, 4)) + taste, voter)

    return design


def _swayed(prompts: int, voters: int, n: int, each: int, *, lasting: bool = False) -> Design:
    """Voters with context effects of their own, which by symmetry cancel among equal rewards."""

    def design(rng: Rng) -> Table:
        voter = np.repeat(np.arange(voters), each)
        offered = random_sets(rng, n, (2, 3, n // 2 + 1), (prompts, len(voter)))
        sway = rng.normal(size=(1 if lasting else prompts, voters, n, n)) * (1 - np.eye(n))
        utility = np.sum(sway[:, voter] * offered[:, :, None], axis=-1)
        return table_of_choices(offered, utility + rng.gumbel(size=utility.shape), voter)

    return design


def _either_way(prompts: int, voters: int) -> Design:
    """Each voter goes round one cycle for good, in a direction that a coin has picked."""
    offered, voter = _everyone(voters)

    def design(rng: Rng) -> Table:
        sway = rng.choice([-2, 2], (voters, 1))[voter] * np.roll(offered, 1, axis=1)
        return table_of_choices(offered, sway + rng.gumbel(size=(prompts, *sway.shape)), voter)

    return design


def _like_voters(rng: Rng) -> Table:
    offered, voter = _everyone(15, np.arange(8) < np.array([[2], [4], [6], [8]]))
    return table_of_choices(offered, utilities(rng, 4, len(voter), 8), voter)


LUCE: dict[str, Design] = {
    "one prompt, 1×4×8": _repeated(1, 8),
    "one prompt, 1×4×500": _repeated(1, 500),
    "many small prompts, 100×3×2": _repeated(100, 2, subsets(3, 2, 3)),
    "very uneven rewards, 4×4×20": _repeated(4, 20, spread=3),
    "one prompt of 8, with 20 random sets of 2 to 6": _random(1, 20, 8, 2, 3, 4, 5, 6),
    "copied rows, 4×4×6": _copied,
    "lasting tastes, 4×4×20": _tastes(4, 20),
    "a team for each set, 4×4×3": _tastes(4, 3, teams=True),
    "own context effects, one prompt and 12 voters": _swayed(1, 12, 4, 20),
    "own context effects, 8 prompts and 3 voters": _swayed(8, 3, 4, 10),
    "own context effects, 100 prompts and 6 voters": _swayed(100, 6, 3, 4),
    "lasting context effects, 8 prompts and 5 voters": _swayed(8, 5, 4, 10, lasting=True),
    "lasting context effects, 8 prompts and 50 voters": _swayed(8, 50, 3, 4, lasting=True),
    "a lasting cycle either way, 4×4×6": _either_way(4, 6),
    "like voters, on sets of 2 to 8": _like_voters,
    "few draws, 2,400×4×4, own context effects": _swayed(2400, 4, 4, 10),
}


def _flags_a_voter(table: Table, found: Findings) -> np.ndarray:
    with jax.enable_x64():
        evidence = with_ballot_rewards(found.evidence, replace(found.study, runner=Runner()))
    return rejects(np.min([x.q_value for x in describe_voters(Panel.of(table), evidence)]))


def luce_level(rng: Rng, sets: int = 200, designs: Collection[str] = LUCE) -> Iterator[Row]:
    """How often Luce's choices are called obstructed."""
    for name in designs:
        tables = [LUCE[name](rng) for _ in range(sets)]
        found = [_found(rng, table) for table in tables]
        yield false_alarms(f"{name}: obstructed", rejects([x.overall.p_value for x in found]))
        yield false_alarms(f"{name}: a prompt named", [len(x.obstructed()) > 0 for x in found])
        if LUCE[name] is _like_voters:
            yield false_alarms(f"{name}: a voter flagged", list(map(_flags_a_voter, tables, found)))


def _theta(chances: np.ndarray) -> float:
    """Of prompts × sets × responses, with all sets shown equally often."""
    strength = np.ones((len(chances), 1, 4))
    for _ in range(200):
        p = SETS * strength / np.sum(SETS * strength, axis=-1, keepdims=True)
        strength *= chances.sum(axis=1, keepdims=True) / p.sum(axis=1, keepdims=True)
    return float(4 * np.sqrt(np.mean(np.sum((chances - p) ** 2, axis=-1) / 2)))


def _beyond(rng: Rng, prompts: int, theta: float) -> tuple[np.ndarray, float]:
    """Utilities with a random effect for each cell, scaled to about that θ; and the true θ."""
    rewards, effects = rng.normal(size=(prompts, 1, 4)), rng.normal(size=(prompts, *SETS.shape))
    size = theta
    for _ in range(3):
        utility = rewards + size * effects
        found = _theta(softmax(np.where(SETS, utility, -np.inf), axis=-1))
        size *= theta / found
    return utility, found


# The prompts, the voters, and whether a voter keeps their noise over sets, and over prompts.
BOUNDED = {
    "independent, 1×4×500": (1, 500, False, False),
    "independent, 64×4×8": (64, 8, False, False),
    "tastes, 64×4×8": (64, 8, True, False),
    "lasting tastes, 4×4×120": (4, 120, True, True),
    "few draws, 2,400×4×4": (2400, 4, False, False),
}


def luce_bound(rng: Rng, sets: int = 200, designs: Collection[str] = BOUNDED) -> Iterator[Row]:
    """With θ just beyond the tolerance: false verdicts of scalar, and misses of the bound."""
    for name in designs:
        (prompts, voters, tastes, lasting), scalar, held = BOUNDED[name], [], []
        offered, voter = _everyone(voters)
        for _ in range(sets):
            utility, theta = _beyond(rng, prompts, 0.21)
            own = voter if tastes else np.arange(len(voter))
            noise = rng.gumbel(size=(1 if lasting else prompts, own.max() + 1, 4))[:, own]
            utility = np.tile(utility, (1, voters, 1)) + noise
            found = _found(rng, table_of_choices(offered, utility, voter if tastes else None))
            scalar.append(found.overall.verdict == Verdict.scalar)
            held.append(at_most(theta, found.overall.effect_upper))
        yield false_alarms(f"{name}: scalar", scalar)
        yield false_alarms(f"{name}: θ above its bound", 1 - np.array(held))


def _decoy(offered: np.ndarray, utility: np.ndarray) -> np.ndarray:
    """The last response is poor, and lends the first one logit."""
    utility[..., -1] -= 2
    utility[..., 0] += offered[..., -1]
    return utility


def _buses(offered: np.ndarray, utility: np.ndarray) -> np.ndarray:
    """The first two are alike: together, they share the choices that either gets alone."""
    utility[..., :2] -= np.log(2) * (offered[..., :1] & offered[..., 1:2])
    return utility


def _cycle(offered: np.ndarray, utility: np.ndarray) -> np.ndarray:
    """Each of the first three gains 0.7 beside the next."""
    utility[..., :3] += 0.7 * offered[..., [1, 2, 0]]
    return utility


def _bent(bend: Callable, prompts: int, times: int, *, named: bool = False) -> Design:
    offered, voter = _everyone(times)

    def design(rng: Rng) -> Table:
        utility = bend(offered, utilities(rng, prompts, len(voter), 4, 0.5))
        return table_of_choices(offered, utility, voter if named else None)

    return design


def _scattered(rng: Rng) -> Table:
    """24 sets of 4 among 8, in which each response gains from some others and loses by some."""
    offered, (pull, push) = random_sets(rng, 8, [4], (2, 24)), rng.choice([-1, 1], (2, 8))
    utility = utilities(rng, 2, 24, 8, 0.5) + pull * (offered @ push)[..., None]
    return table_of_choices(offered, utility)


BENT: dict[str, tuple[Design, float]] = {
    "a decoy, 1×4×200": (_bent(_decoy, 1, 200), 0.7),
    "a decoy, 4×4×100, named voters": (_bent(_decoy, 4, 100, named=True), 0.7),
    "red and blue buses, 1×4×200": (_bent(_buses, 1, 200), 0.7),
    "a cycle, 1×4×60": (_bent(_cycle, 1, 60), 0.7),
    "a cycle, 4×4×25, named voters": (_bent(_cycle, 4, 25, named=True), 0.6),
    "context in two prompts of 24 sets, most shown once": (_scattered, 0.1),
}


def luce_power(rng: Rng, sets: int = 100, designs: Collection[str] = BENT) -> Iterator[Row]:
    """How often departures are found, and how often Luce's choices are shown to be scalar."""
    for name in designs:
        design, least = BENT[name]
        found = [_found(rng, design(rng)).overall.p_value for _ in range(sets)]
        yield share(f"{name}: found", rejects(found), least)
    found = [_found(rng, _repeated(4, 240)(rng)).overall.verdict for _ in range(sets)]
    yield share("Luce's, 4×4×240: scalar", np.equal(found, Verdict.scalar), 0.7)


def luce_pairs(rng: Rng, sets: int = 200) -> Iterator[Row]:
    """On sets of two, the test finds a cycle as often as that of votes."""
    offered, found = np.tile(subsets(5, 2), (20, 1)), []
    for _ in range(sets):
        table = table_of_choices(offered, _cycle(offered, utilities(rng, 2, len(offered), 5)))
        tests = (_found(rng, table, x) for x in (evidence_in_sets, Wins().evidence))
        found.append(rejects([x.overall.p_value for x in tests]))
    choices, votes = np.array(found).T
    yield rate("a cycle, 2×5×20: found in the votes", votes)
    yield rate("found in the same, as choices", choices, votes.mean() - 0.05)
