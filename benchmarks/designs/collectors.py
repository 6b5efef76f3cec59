"""Simulated collections in rounds, by people who look at the votes before they choose."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from benchmarks.designs.synthetic import Sample, as_table, complete, dense, newton
from btjax.table.table import Rows, Table

# From the wins and the losses so far, the votes to get on each prompt and pair.
Policy = Callable[[np.ndarray, np.ndarray], np.ndarray]


def evenly(wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """One vote on every pair."""
    return np.ones(wins.shape, int)


def _circulations(wins: np.ndarray, losses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared z of each triangle of a complete graph, and the triangles' pairs."""
    n = round((1 + np.sqrt(1 + 8 * wins.shape[1])) / 2)
    place = {pair: e for e, pair in enumerate(map(tuple, complete(n).tolist()))}
    triples = itertools.combinations(range(n), 3)
    sides = np.array([[place[i, j], place[j, k], place[i, k]] for i, j, k in triples])
    logits, noise = np.log((wins + 0.5) / (losses + 0.5)), 1 / (wins + 0.5) + 1 / (losses + 0.5)
    return (logits[:, sides] @ [1, 1, -1]) ** 2 / noise[:, sides].sum(axis=2), sides


def chasing(wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """Three votes on each side of the triangle that looks most cyclic."""
    z, sides = _circulations(wins, losses)
    votes = np.zeros(wins.shape, int) + (not wins.any())
    np.put_along_axis(votes, sides[z.argmax(axis=1)], 3, axis=1)
    return votes


def fleeing(votes: int) -> Policy:
    """So many votes a pair, on the half of the prompts that look least cyclic."""

    def policy(wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
        z = _circulations(wins, losses)[0].mean(axis=1, keepdims=True)
        return votes * (z <= np.median(z)) * evenly(wins, losses)

    return policy


@dataclass(frozen=True)
class Collection:
    """`wins` and `losses` are rounds × prompts × pairs. A round may have its one `voter`."""

    truth: Sample
    wins: np.ndarray
    losses: np.ndarray
    voter: np.ndarray | None = None

    @classmethod
    def of(
        cls, rng: np.random.Generator, truth: Sample, policy: Policy, rounds: int
    ) -> "Collection":
        """Independent votes on the true logits."""
        wins, losses = np.zeros((2, rounds, *truth.logits.shape))
        for each in range(rounds):
            votes = policy(wins.sum(axis=0), losses.sum(axis=0))
            wins[each] = rng.binomial(votes, expit(truth.logits))
            losses[each] = votes - wins[each]
        return cls(truth, wins, losses)

    def table(self, rounds: int | None = None, every: int = 1) -> Table:
        """As the audit holds the first so many, with `every` of them taken as one."""
        counts = np.stack([self.wins, self.losses, 0 * self.wins], axis=-1)[:rounds]
        counts = counts.reshape(len(counts), -1, 3)
        round, pair = np.nonzero(counts.any(axis=2))
        rows = Rows(pair, pair < 0, counts[round, pair], np.zeros((len(pair), 0)))
        rows = replace(rows, round=1.0 + round // every)
        if self.voter is not None:
            names, voter = np.unique(self.voter[round], return_inverse=True)
            rows = replace(rows, voter=voter, voters=names.astype(str).tolist())
        return as_table(self.truth).with_rows(rows)

    def effects(self) -> tuple[np.ndarray, np.ndarray]:
        """Each prompt's true θ; and after each round the table's, by the votes that each has."""
        B, H = dense(self.truth.edges), expit(self.truth.logits)
        p = expit(newton(B, H, 1 - H) @ B)
        squares = 16 * np.mean((H - p) ** 2, axis=1)
        votes = np.cumsum(self.wins + self.losses, axis=0).mean(axis=2)
        return np.sqrt(squares), np.sqrt(votes @ squares / votes.sum(axis=1))
