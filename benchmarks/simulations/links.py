"""Guessing and other links, a judge's noisy probabilities, and the fourth-power statistic."""

from collections.abc import Callable, Collection, Iterator

import numpy as np
from scipy.special import expit, logit, ndtr

import btjax
from benchmarks.simulations.rows import Row, covers, false_alarms, rejects, share
from benchmarks.synthetic import as_frame, cast_table, complete, dense, draw
from btjax import Verdict
from btjax.results.summary import Summary

Rng, Link = np.random.Generator, Callable[[np.ndarray], np.ndarray]
_PAIRS = complete(6)


def _guessed(share: float) -> Link:
    return lambda gap: share / 2 + (1 - share) * expit(gap)


def _saturated(gap: np.ndarray) -> np.ndarray:
    return expit(gap).clip(0.1, 0.9)


# The link, its share of guesses, the prompts, the votes a pair and the cyclic RMS.
VOTES: dict[str, tuple[Link, float | None, int, int, float]] = {
    "no guesses, 20×6×10": (expit, 0, 20, 10, 0),
    "10% guessed, 20×6×50": (_guessed(0.1), 0.1, 20, 50, 0),
    "10% guessed, 100×6×5": (_guessed(0.1), 0.1, 100, 5, 0),
    "3% guessed, 20×6×1000": (_guessed(0.03), 0.03, 20, 1000, 0),
    "30% guessed, 40×6×20": (_guessed(0.3), 0.3, 40, 20, 0),
    "saturated, 20×6×50": (_saturated, None, 20, 50, 0),
    "probit, 20×6×1000": (lambda gap: ndtr(gap / 1.7).clip(1e-9, 1 - 1e-9), None, 20, 1000, 0),
    "10% guessed and RMS 0.5, 30×6×10": (_guessed(0.1), None, 30, 10, 0.5),
}


def _gaps(rng: Rng, prompts: int, cyclic: float = 0.0) -> np.ndarray:
    return 1.5 * draw(rng, _PAIRS, 1, prompts, cyclic / 1.5).logits


def _remain(summary: Summary) -> bool:
    return summary.verdict == Verdict.obstructed == (summary.guessing or summary).verdict


def guessing(rng: Rng, sets: int = 200, designs: Collection[str] = VOTES) -> Iterator[Row]:
    """Rewards have a standard deviation of 1.5."""
    for name in designs:
        link, truth, prompts, votes, cyclic = VOTES[name]
        logits = (logit(link(_gaps(rng, prompts, cyclic))) for _ in range(sets))
        found = [btjax.audit(cast_table(rng, _PAIRS, x, votes)).summary for x in logits]
        remain, guesses = list(map(_remain, found)), [x.guessing for x in found]
        if cyclic:
            yield share(f"{name}: cycles remain", remain, 0.7)
        else:
            yield false_alarms(f"{name}: cycles remain", remain)
        if truth is not None:
            lower, upper, p_value = np.transpose([(x.lower, x.upper, x.p_value) for x in guesses])
            yield false_alarms(f"{name}: share not covered", 1 - covers(lower, truth, upper))
            yield (share if truth else false_alarms)(f"{name}: guessing named", rejects(p_value))
            yield Row(f"{name}: median estimate", np.median([x.estimate for x in guesses]))


def judges(rng: Rng, sets: int = 200, prompts: int = 20) -> Iterator[Row]:
    """Probabilities, each pair in one order."""

    def audits(report: Link, cyclic: float = 0.0, **settings: object) -> list[Summary]:
        frames = (as_frame(_PAIRS, p_a=report(_gaps(rng, prompts, cyclic))) for _ in range(sets))
        return [btjax.audit(frame, **settings).summary for frame in frames]

    def verdicts(found: list, verdict: Verdict = Verdict.obstructed) -> list[bool]:
        return [x.verdict == verdict for x in found]

    def shares(samples: int | np.ndarray, digits: int = 12) -> Link:
        return lambda gap: (rng.binomial(samples, expit(gap)) / samples).round(digits)

    for name, report in (
        ("shares of 3, to two digits", shares(3, 2)),
        ("shares of 32", shares(32)),
        ("shares of 6 to 10", shares(rng.integers(6, 11, (prompts, len(_PAIRS))))),
        ("rounded to one digit", lambda gap: expit(gap).round(1)),
    ):
        yield false_alarms(f"{name}: obstructed", verdicts(audits(report)))
    found = audits(shares(32), 0.3)
    yield false_alarms("shares of 32, RMS 0.3: scalar", verdicts(found, Verdict.scalar))
    yield share("shares of 32, RMS 0.3: obstructed", verdicts(found), 0.8)

    for name, link in (
        ("saturated", _saturated),
        ("squashed", lambda gap: expit(2 * np.tanh(gap))),
    ):
        found = audits(link)
        yield share(f"{name}: obstructed", verdicts(found), 0.5)
        yield false_alarms(f"{name}: cycles remain", list(map(_remain, found)))
    yield share(
        "saturated, RMS 0.5: cycles remain", list(map(_remain, audits(_saturated, 0.5))), 0.8
    )

    found = [x.adjusted for x in audits(lambda gap: expit(gap + 0.8), 0.1, position=True)]
    lower, upper = np.transpose(
        [(x.effects["position"].lower, x.effects["position"].upper) for x in found]
    )
    yield false_alarms("position and RMS 0.1: cycles remain", verdicts(found))
    yield false_alarms("position and RMS 0.1: effect not covered", 1 - covers(lower, 0.8, upper))


def one_game(rng: Rng, sets: int = 200) -> Iterator[Row]:
    """A round robin of 24, whose cyclic part is a single rock, paper, scissors."""
    edges = complete(24)
    B, (i, j) = dense(edges), edges.T
    for rms, votes, least in ((0, 1, 0), (1.25, 1, 0.5), (0, None, 0), (0.6, None, 0.5)):
        p_values = []
        for _ in range(sets):
            x, y = rng.normal(size=(2, 24))
            game = x[i] * y[j] - x[j] * y[i]
            game -= game @ B.T @ B / 24
            logits = rng.normal(size=24) @ B + rms * game / np.sqrt(np.mean(game**2))
            counts = votes or np.ceil(rng.lognormal(0.5, 1.2, len(edges))).astype(int)
            p_values.append(
                btjax.audit(cast_table(rng, edges, logits[None], counts)).summary.p_value
            )
        what = f"RMS {rms}, {'one vote a pair' if votes else 'uneven counts'}: obstructed"
        yield (
            share(what, rejects(p_values), least) if rms else false_alarms(what, rejects(p_values))
        )
