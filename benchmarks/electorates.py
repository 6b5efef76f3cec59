"""Simulated voters whose votes depend on one another, each with its true probabilities."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.synthetic import Sample, complete, dense, draw, true_effect

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(21)


class Electorate(NamedTuple):
    """Every voter judges every pair. `chance` is that of a voter drawn from the population."""

    edges: np.ndarray
    won: np.ndarray  # Prompts × pairs × voters.
    chance: np.ndarray  # Prompts × pairs.

    def effect(self) -> float:
        """The true θ."""
        logits = np.log(self.chance) - np.log1p(-self.chance)
        return true_effect(Sample(self.edges, self.chance, self.chance, logits))

    def frame(self, rng: np.random.Generator, kept: float | np.ndarray = 1.0) -> pd.DataFrame:
        """A row for each vote, with its sides in random order. Each is `kept` with that chance."""
        prompt, pair, voter = np.nonzero(rng.random(self.won.shape) < kept)
        side = rng.integers(2, size=len(pair))
        winner = np.where(self.won[prompt, pair, voter] != side, "a", "b")
        a, b = (np.char.add("r", self.edges[pair, x].astype(str)) for x in (side, 1 - side))
        return pd.DataFrame(dict(prompt=prompt, a=a, b=b, winner=winner, voter=voter))


def strangers(rng: np.random.Generator, logits: np.ndarray, n: int, voters: int) -> Electorate:
    """Independent votes on these logits."""
    chance = expit(logits)
    return Electorate(complete(n), rng.random((*chance.shape, voters)) < chance[..., None], chance)


def tasteful(
    rng: np.random.Generator, prompts: int, n: int, voters: int, cyclic: float, taste: float = 1.0
) -> Electorate:
    """Each adds a taste of their own to every reward."""
    edges = complete(n)
    logits = draw(rng, edges, 1, prompts, cyclic).logits[..., None]
    own = logits + dense(edges).T @ rng.normal(scale=taste, size=(prompts, n, voters))
    chance = expit(logits + taste * np.sqrt(2) * _NODES) @ _WEIGHTS / _WEIGHTS.sum()
    return Electorate(edges, rng.random(own.shape) < expit(own), chance)


def rankers(
    rng: np.random.Generator,
    prompts: int,
    n: int,
    voters: int,
    *,
    camps: int = 1,
    spread: float = 1.0,
    lasting: bool = False,
) -> Electorate:
    """Each ranks all responses. One camp is exactly Bradley–Terry, and several are not.

    With `lasting`, a voter's leaning to each name is the same on every prompt.
    """
    edges = complete(n)
    gaps, rewards = dense(edges).T, rng.normal(scale=spread, size=(prompts, n, camps))
    own = np.take_along_axis(rewards, rng.integers(camps, size=(prompts, 1, voters)), axis=2)
    own += rng.gumbel(size=(1 if lasting else prompts, n, voters))
    return Electorate(edges, gaps @ own > 0, expit(gaps @ rewards).mean(axis=2))


def contrarians(rng: np.random.Generator, prompts: int, n: int, voters: int) -> Electorate:
    """Each leans round the same cycles, one way or the other. Over the population that cancels."""
    edges = complete(n)
    chance = expit(draw(rng, edges, 1, prompts).logits)
    lean = np.sign(draw(rng, edges, 1, prompts, 100).logits) * np.minimum(chance, 1 - chance)
    own = chance[..., None] + 0.7 * lean[..., None] * rng.choice([-1, 1], (prompts, 1, voters))
    return Electorate(edges, rng.random(own.shape) < own, chance)


def reversed_sides(frame: pd.DataFrame) -> pd.DataFrame:
    """The same votes, shown the other way round."""
    return frame.assign(a=frame.b, b=frame.a, winner=frame.winner.replace({"a": "b", "b": "a"}))


def with_tiebreakers(rng: np.random.Generator, voters: Electorate, first: int = 2) -> pd.DataFrame:
    """The later voters see only the pairs on which the first ones disagree."""
    split = np.ptp(voters.won[..., :first].astype(int), axis=2, keepdims=True)
    return voters.frame(rng, split + (np.arange(voters.won.shape[2]) < first))
