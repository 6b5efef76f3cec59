"""Guessing and other links, a judge's noisy probabilities, and the fourth-power statistic."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

import jax
import numpy as np
from scipy.special import expit, logit, ndtr

import btjax
from benchmarks.designs.synthetic import as_frame, cast_table, complete, dense, draw, true_effect
from benchmarks.designs.tables import as_read
from benchmarks.simulations.rows import Row, covers, false_alarms, rejects, share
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
    "no guesses and RMS 1, 40×6×3": (expit, None, 40, 3, 1),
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
            yield share(f"{name}: cycles remain", remain, 0.5)
            yield false_alarms(f"{name}: put down to a link", [x.explains for x in guesses])
        else:
            yield false_alarms(f"{name}: cycles remain", remain)
        if truth is not None:
            lower, upper, p_value = np.transpose([(x.lower, x.upper, x.p_value) for x in guesses])
            yield false_alarms(f"{name}: share not covered", 1 - covers(lower, truth, upper))
            yield (share if truth else false_alarms)(f"{name}: guessing named", rejects(p_value))
            yield Row(f"{name}: median estimate", np.median([x.estimate for x in guesses]))


def _shares(rng: Rng, gap: np.ndarray, samples: int | np.ndarray) -> np.ndarray:
    return rng.binomial(samples, expit(gap)) / samples


# What a judge reports of its gaps, and their cyclic RMS.
NOISY: dict[str, tuple[Callable[[Rng, np.ndarray], np.ndarray], float]] = {
    "shares of 3, to two digits": (lambda rng, gap: _shares(rng, gap, 3).round(2), 0),
    "shares of 32": (lambda rng, gap: _shares(rng, gap, 32), 0),
    "shares of 6 to 10": (lambda rng, gap: _shares(rng, gap, rng.integers(6, 11, gap.shape)), 0),
    "shares of 10, clipped": (lambda rng, gap: _shares(rng, gap, 10).clip(0.01, 0.99), 0),
    "rounded to one digit": (lambda _, gap: expit(gap).round(1), 0),
    "shares of 32, RMS 0.42": (lambda rng, gap: _shares(rng, gap, 32), 0.42),
}


def _judged(rng: Rng, sets: int, link: Link, cyclic: float, **settings: bool) -> list[Summary]:
    """Audits of 20 prompts' probabilities, each pair in one order."""
    frames = (as_frame(_PAIRS, p_a=link(_gaps(rng, 20, cyclic))) for _ in range(sets))
    return [btjax.audit(as_read(frame), **settings).summary for frame in frames]


def noisy_judges(rng: Rng, sets: int = 200, designs: Collection[str] = NOISY) -> Iterator[Row]:
    """Probabilities on a grid, with no word of how they were made."""
    for name in designs:
        report, cyclic = NOISY[name]
        verdicts = np.array([x.verdict for x in _judged(rng, sets, partial(report, rng), cyclic)])
        if cyclic:
            truth = true_effect(draw(rng, _PAIRS, 1, 1)._replace(logits=_gaps(rng, 2000, cyclic)))
            yield Row(f"{name}: θ", truth, least=0.2)
            yield false_alarms(f"{name}: scalar", verdicts == Verdict.scalar)
            yield share(f"{name}: obstructed", verdicts == Verdict.obstructed, 0.8)
        else:
            yield false_alarms(f"{name}: obstructed", verdicts == Verdict.obstructed)


# Links that keep the ranking, and bend the logits by more than the tolerance.
BENDS: dict[str, Link] = {
    "saturating smoothly": lambda gap: expit(2 * np.tanh(gap)),
    "sharp, a fifth guessed": lambda gap: _guessed(0.2)(3 * gap),
    "cubic": lambda gap: expit(gap**3 / 4),
}


def bent_judges(rng: Rng, sets: int = 200, designs: Collection[str] = BENDS) -> Iterator[Row]:
    """Exact probabilities that follow another link, or favour the first position."""
    for name in designs:
        found = _judged(rng, sets, BENDS[name], 0)
        yield share(f"{name}: obstructed", [x.verdict == Verdict.obstructed for x in found], 0.5)
        yield false_alarms(f"{name}: cycles remain", list(map(_remain, found)))
        found = _judged(rng, sets // 4, BENDS[name], 0.6)
        yield share(f"{name}, RMS 0.6: cycles remain", list(map(_remain, found)), 0.8)

    found = [x.adjusted for x in _judged(rng, sets, lambda x: expit(x + 0.8), 0.1, position=True)]
    effects = [x.effects["position"] for x in found]
    missed = [1 - covers(x.lower, 0.8, x.upper) for x in effects]
    remain = [x.verdict == Verdict.obstructed for x in found]
    yield false_alarms("position and RMS 0.1: cycles remain", remain)
    yield false_alarms("position and RMS 0.1: effect not covered", missed)


# The cyclic RMS, and whether the counts are uneven.
GAMES = {
    "RMS 1.25, one vote a pair": (1.25, False),
    "no cycle, uneven counts": (0, True),
    "RMS 0.7, uneven counts": (0.7, True),
}


def one_game(rng: Rng, sets: int = 200, designs: Collection[str] = GAMES) -> Iterator[Row]:
    """A round robin of 24, whose cyclic part is a single rock, paper, scissors."""
    edges = complete(24)
    B, (i, j) = dense(edges), edges.T
    for name in designs:
        (rms, uneven), p_values = GAMES[name], []
        for _ in range(sets):
            x, y = rng.normal(size=(2, 24))
            game = x[i] * y[j] - x[j] * y[i]
            game -= game @ B.T @ B / 24
            logits = rng.normal(size=24) @ B + rms * game / np.sqrt(np.mean(game**2))
            counts = np.ceil(rng.lognormal(0.5, 1.2, len(edges))).astype(int) if uneven else 1
            wins = rng.binomial(counts, expit(logits))
            key = jax.random.key(rng.integers(2**31))
            p_values.append(btjax.exact_test(key, B, wins, counts - wins).p_value)
        what = f"{name}: obstructed"
        yield share(what, rejects(p_values), 0.5) if rms else false_alarms(what, rejects(p_values))
