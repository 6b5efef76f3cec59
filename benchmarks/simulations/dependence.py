"""Verdicts on votes that are not independent, in designs made to break them."""

import functools
from collections.abc import Callable, Collection, Iterator

import jax
import numpy as np
import pandas as pd
from scipy.special import logit

import btjax
from benchmarks.designs.electorates import (
    Electorate,
    contrarians,
    either_way,
    partisans,
    rankers,
    reversed_sides,
    strangers,
    tasteful,
    with_own_judge,
    with_recounts,
    with_second_rounds,
    with_tiebreakers,
)
from benchmarks.designs.synthetic import complete, dense, draw
from benchmarks.designs.tables import as_read
from benchmarks.simulations.rows import Row, at_most, false_alarms, rate, rejects, share
from btjax import Verdict
from btjax.results.summary import Summary

Rng = np.random.Generator


def _independent(rng: Rng, prompts: int, n: int, voters: int) -> Electorate:
    return strangers(rng, draw(rng, complete(n), 1, prompts).logits, n, voters)


def _remembered(rng: Rng) -> pd.DataFrame:
    first = _independent(rng, 30, 5, 3).frame(rng)
    return pd.concat([first, reversed_sides(first), first.sample(frac=0.3, random_state=rng)])


def _tied(rng: Rng) -> pd.DataFrame:
    """Some voters tie often, and others never."""
    frame = contrarians(rng, 30, 5, 8).frame(rng)
    ties = rng.random(len(frame)) < frame.voter / 10
    return frame.assign(winner=frame.winner.mask(ties, "tie"))


def _busy(rng: Rng) -> pd.DataFrame:
    """One voter judges everything five times over, and the others a tenth each."""
    frame = contrarians(rng, 30, 5, 30).frame(rng, np.r_[1, np.full(29, 0.1)])
    return pd.concat([frame, *[frame[frame.voter == 0]] * 4])


def _lean_to_one_side(rng: Rng) -> pd.DataFrame:
    """Half the voters often click left, and half right."""
    frame = _independent(rng, 20, 4, 20).frame(rng)
    habit = rng.choice(["a", "b"], 20)[frame.voter]
    return frame.assign(winner=frame.winner.mask(rng.random(len(frame)) < 0.5, habit))


def _choices(rng: Rng) -> pd.DataFrame:
    """Luce's choices from four sets that overlap little, with the losers in a list."""
    sets, rows = ([0, 1, 2, 3], [0, 4, 5, 6], [1, 4], [2, 3, 5, 6]), []
    for prompt, rewards in enumerate(rng.normal(size=(20, 7))):
        for shown in (np.array(sets[i]) for i in rng.integers(4, size=40)):
            best = shown[np.argmax(rewards[shown] + rng.gumbel(size=len(shown)))]
            rows.append((prompt, best, shown[shown != best].tolist()))
    return pd.DataFrame(rows, columns=["prompt", "chosen", "rejected"])


SCALAR: dict[str, Callable[[Rng], pd.DataFrame]] = {
    "both orders and copies": _remembered,
    "rankers, 30×5×8": lambda rng: rankers(rng, 30, 5, 8).frame(rng),
    "rankers, 30×5×4": lambda rng: rankers(rng, 30, 5, 4).frame(rng),
    "rankers with lasting tastes": lambda rng: rankers(rng, 60, 4, 8, lasting=True).frame(rng),
    "own cycles, 30×5×8": lambda rng: contrarians(rng, 30, 5, 8).frame(rng),
    "own cycles, 30×6×2": lambda rng: contrarians(rng, 30, 6, 2).frame(rng),
    "lost rows": lambda rng: rankers(rng, 30, 5, 12).frame(rng, 0.5),
    "ties": _tied,
    "uneven counts": lambda rng: rankers(rng, 30, 5, 30).frame(rng, rng.random((30, 10, 1)) ** 2),
    "one busy voter": _busy,
    "tie-breakers": lambda rng: with_tiebreakers(rng, _independent(rng, 40, 5, 5)),
    "tie-breakers, no names": lambda rng: with_tiebreakers(
        rng, _independent(rng, 15, 6, 6), first=3
    ).drop(columns="voter"),
    "recounts of close pairs": lambda rng: with_recounts(rng, _independent(rng, 40, 4, 11), 5),
    "second rounds": lambda rng: with_second_rounds(rng, _independent(rng, 200, 4, 5)),
    "lasting leanings, 40×4×12": lambda rng: partisans(rng, 40, 12, teams=False),
    "a team for each pair, 100×4×5": lambda rng: partisans(rng, 100, 5, teams=True),
    "one prompt of rankers, 1×12×40": lambda rng: rankers(rng, 1, 12, 40).frame(rng),
    "one prompt, own cycles, 1×8×100": lambda rng: contrarians(rng, 1, 8, 100).frame(rng),
    "choices from lists": _choices,
    "a lasting cycle either way, 8×5×6": lambda rng: either_way(rng, 8, 6).frame(rng),
}
CYCLIC: dict[str, Callable[[Rng], Electorate]] = {
    "tastes, 60×5×10": lambda rng: tasteful(rng, 60, 5, 10, cyclic=0.5),
    "tastes, 60×5×4": lambda rng: tasteful(rng, 60, 5, 4, cyclic=0.9),
    "three camps, 60×4×12": lambda rng: rankers(rng, 60, 4, 12, camps=3, spread=3),
    "lasting tastes, two camps, 60×4×12": lambda rng: rankers(
        rng, 60, 4, 12, camps=2, spread=3, lasting=True
    ),
    "two camps, 600×4×12": lambda rng: rankers(rng, 600, 4, 12, camps=2, spread=3),
    "one prompt of tastes, 1×8×60": lambda rng: tasteful(rng, 1, 8, 60, cyclic=0.45),
    "one prompt of three camps, 1×8×60": lambda rng: rankers(rng, 1, 8, 60, camps=3, spread=3),
}


def _summary(rng: Rng, frame: pd.DataFrame, **settings: float) -> Summary:
    table = as_read(frame) if "a" in frame else frame
    return btjax.audit(table, seed=int(rng.integers(2**31)), **settings).summary


def scalar_voters(rng: Rng, sets: int = 200, designs: Collection[str] = SCALAR) -> Iterator[Row]:
    """The population is exactly Bradley–Terry, so every obstruction is a false alarm."""
    for name in designs:
        found = [_summary(rng, SCALAR[name](rng)) for _ in range(sets)]
        yield false_alarms(f"{name}: obstructed", [x.verdict == Verdict.obstructed for x in found])
        named = [x.verdicts["obstructed"] > 0 for x in found]
        yield false_alarms(f"{name}: any prompt obstructed", named)
        if any(x.shared_cycles for x in found):
            shared = [bool(x.shared_cycles and x.shared_cycles.witness) for x in found]
            yield false_alarms(f"{name}: a shared cycle", shared)


def cyclic_voters(rng: Rng, sets: int = 200, designs: Collection[str] = CYCLIC) -> Iterator[Row]:
    """The tolerance is set just under the true θ, so that `scalar` is always wrong."""
    for name in designs:
        found, truth = [], []
        for _ in range(sets):
            voters = CYCLIC[name](rng)
            truth.append(voters.effect())
            found.append(_summary(rng, voters.frame(rng), tolerance=0.999 * truth[-1]))
        verdicts, bounds = np.array([x.verdict for x in found]), [x.effect_upper for x in found]
        yield false_alarms(f"{name}: scalar", verdicts == Verdict.scalar)
        yield false_alarms(f"{name}: θ above its bound", 1 - at_most(truth, bounds))
        yield share(f"{name}: obstructed", verdicts == Verdict.obstructed, 0.7)
        linked = [bool(x.guessing and x.guessing.explains) for x in found]
        yield share(f"{name}: put down to a link", linked)


def many_prompts(rng: Rng, sets: int = 30, prompts: int = 10_000) -> Iterator[Row]:
    """Here a bias of a fiftieth of one prompt's standard deviation is a false alarm."""
    for name, make in (
        ("rankers, ×4×6", lambda: rankers(rng, prompts, 4, 6)),
        ("rankers, ×4×3", lambda: rankers(rng, prompts, 4, 3)),
        ("own cycles, ×4×4", lambda: contrarians(rng, prompts, 4, 4)),
    ):
        verdicts = [_summary(rng, make().frame(rng)).verdict for _ in range(sets)]
        most = 0.05 + 3 * np.sqrt(0.05 * 0.95 / sets)
        yield share(
            f"{prompts:,} {name}: obstructed", np.equal(verdicts, Verdict.obstructed), most=most
        )


def habits(rng: Rng, sets: int = 200) -> Iterator[Row]:
    """Claims beside the verdict: position, voters who fit badly, and the share of copies."""
    found = [_summary(rng, _lean_to_one_side(rng)).position for _ in range(sets)]
    yield false_alarms(
        "habits that cancel: position effect", at_most([x.p_value for x in found], 0.05)
    )

    flagged, copies = [], []
    for _ in range(sets):
        frame = rankers(rng, 12, 6, 12).frame(rng)
        frame.loc[(frame.voter == 0) & (rng.random(len(frame)) < 0.6), "winner"] = "tie"
        voters = btjax.audit(as_read(pd.concat([frame, reversed_sides(frame)]))).voters
        flagged.append(at_most([x.q_value for x in voters], 0.05).max())
        frame = _independent(rng, 30, 6, 10).frame(rng).drop(columns="voter")
        copies.append(
            _summary(rng, pd.concat([frame, frame.sample(frac=0.3, random_state=rng)])).copies
        )
    yield false_alarms("rankers who repeat themselves or tie: any flagged", flagged)
    copies = np.array(copies, float)
    yield rate("30% copied: a share is given", np.isfinite(copies), 0.9)
    for point in (5, 50, 95):
        yield Row(f"30% copied: {point}th percentile", np.nanpercentile(copies, point), 0.1, 0.55)


def partial_judges(rng: Rng, sets: int = 200) -> Iterator[Row]:
    """Four models judge one another in both orders. All but the first add a logit to their own."""
    edges = complete(4)
    own = (edges[:, :, None] == np.arange(4)).transpose(0, 2, 1) @ [1, -1] * (np.arange(4) > 0)
    fair, vain = [], []
    for _ in range(sets):
        logits = draw(rng, edges, 1, 60).logits[..., None] + own
        rounds = (Electorate(edges, rng.logistic(logits) > 0, logits) for _ in range(2))
        frame = pd.concat([x.frame(rng) for x in rounds])
        voters = btjax.audit(as_read(frame.assign(voter="r" + frame.voter.astype(str)))).voters
        lower = {x.name: x.self_preference.lower for x in voters}
        fair.append(lower["r0"])
        vain.append(lower["r1"])
    yield false_alarms("the fair judge: accused", 1 - at_most(fair, 0))
    yield share("a partial judge: found", 1 - at_most(vain, 0), 0.5)


FAIR = {
    "sharp, and ahead": dict(sharp=3, ahead=1),
    "noisy, and behind in a star": dict(sharp=0.3, ahead=-1, star=True),
    "always shown first, and swayed by that": dict(first=0.7),
}


def fair_judges(rng: Rng, sets: int = 200, designs: Collection[str] = FAIR) -> Iterator[Row]:
    """The judge's own model wins more often with it than with people, but not for being its own."""
    for name in designs:
        audits = (btjax.audit(as_read(with_own_judge(rng, 100, **FAIR[name]))) for _ in range(sets))
        lower = [x.self_preference.lower for a in audits for x in a.voters if x.name == "r0"]
        yield false_alarms(f"{name}: accused", 1 - at_most(lower, 0))


# The voters, and how often each vote is entered.
SCORED = {
    "independent votes, each entered twice": (_independent, 2),
    "own cycles": (contrarians, 1),
    "rankers": (rankers, 1),
}


def false_floors(rng: Rng, sets: int = 200, designs: Collection[str] = SCORED) -> Iterator[Row]:
    """The scores are the true rewards, so the loss has neither a floor nor an excess."""
    for name in designs:
        (make, copies), found = SCORED[name], []
        for _ in range(sets):
            voters = make(rng, 30, 5, 8)
            rewards = np.pad(-logit(voters.chance[:, :4]), ((0, 0), (1, 0)))
            prompt, response = np.indices(rewards.shape).reshape(2, -1)
            names = np.char.add("r", response.astype(str))
            scores = pd.DataFrame(dict(prompt=prompt, response=names, score=rewards.ravel()))
            frame = pd.concat([voters.frame(rng)] * copies)
            found.append(btjax.audit(as_read(frame), scores=scores).summary.scores)
        yield share(f"{name}: split withheld", [x.floor is None for x in found])
        floors = [x.floor is not None and x.floor > 2 * x.floor_se for x in found]
        yield false_alarms(f"{name}: a floor claimed", floors)
        excesses = [x.excess is not None and x.excess > 2 * x.excess_se for x in found]
        yield false_alarms(f"{name}: an excess claimed", excesses)


PURE: dict[str, Callable[[Rng], Electorate]] = {
    "strangers, 30×5×8": lambda rng: _independent(rng, 30, 5, 8),
    "rankers, 30×5×4": lambda rng: rankers(rng, 30, 5, 4),
    "rankers with lasting tastes, 30×5×40": lambda rng: rankers(rng, 30, 5, 40, lasting=True),
    "own cycles, 30×5×2": lambda rng: contrarians(rng, 30, 5, 2),
    "own cycles, 30×5×40": lambda rng: contrarians(rng, 30, 5, 40),
    "a lasting cycle either way, 30×5×6": lambda rng: either_way(rng, 30, 6),
    "a lasting cycle either way, 30×5×40": lambda rng: either_way(rng, 30, 40),
    "cyclic: tastes, 30×5×20": lambda rng: tasteful(rng, 30, 5, 20, cyclic=0.5),
    "cyclic: three camps, 30×5×12": lambda rng: rankers(rng, 30, 5, 12, camps=3, spread=3),
}


def pure_voters(rng: Rng, sets: int = 200, designs: Collection[str] = PURE) -> Iterator[Row]:
    """`voter_test` in float32, on the first prompt and on all together, with 40 rows of voters."""
    test = jax.jit(jax.vmap(functools.partial(btjax.voter_test, draws=127), (0, None, 0, 0)))
    for name in designs:
        found = []
        for _ in range(sets):
            voters, keys = (
                PURE[name](rng),
                jax.random.split(jax.random.key(rng.integers(2**31)), 30),
            )
            won = voters.won.swapaxes(1, 2)
            counts = (np.pad(x, ((0, 0), (0, 40 - x.shape[1]), (0, 0))) * 1.0 for x in (won, ~won))
            each = test(keys, dense(voters.edges), *counts)
            whole = jax.device_get(btjax.combine_tests(each))
            truth = voters.effect() if name.startswith("cyclic") else 0.0
            found.append([np.asarray(each.p_value)[0], whole.p_value, truth, whole.effect_upper])
        one, combined, truth, upper = np.transpose(found)
        if truth.any():
            yield share(f"{name}: found in all together", rejects(combined), 0.7)
            yield false_alarms(f"{name}: θ above its bound", 1 - at_most(truth, upper))
        else:
            yield false_alarms(f"{name}: a prompt is rejected", rejects(one))
            yield false_alarms(f"{name}: all together are rejected", rejects(combined))
