"""Simulated votes, made in NumPy so that they owe nothing to the code they test."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from btjax.table.ragged import Runs
from btjax.table.table import Kind, Table


class Sample(NamedTuple):
    """Prompts that share a graph. `wins`, `losses` and the true `logits` have a row for each."""

    edges: np.ndarray
    wins: np.ndarray
    losses: np.ndarray
    logits: np.ndarray


def complete(n: int) -> np.ndarray:
    """Every pair."""
    return np.array(list(itertools.combinations(range(n), 2)))


def path(n: int) -> np.ndarray:
    """Each response against the next."""
    return np.column_stack([np.arange(n - 1), np.arange(1, n)])


def ring(n: int, *chords: tuple[int, int]) -> np.ndarray:
    """One long cycle, and any other pairs."""
    return np.array([*((i, i + 1) for i in range(n - 1)), (0, n - 1), *chords])


def random_pairs(rng: np.random.Generator, n: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The two sides of so many comparisons, each between two of `n` responses."""
    a = rng.integers(n, size=size)
    return a, (a + rng.integers(1, n, size=size)) % n


def dense(edges: np.ndarray) -> np.ndarray:
    """The incidence matrix."""
    identity = np.eye(edges.max() + 1)
    return identity[:, edges[:, 0]] - identity[:, edges[:, 1]]


def voted(
    rng: np.random.Generator, edges: np.ndarray, logits: np.ndarray, votes: int | np.ndarray
) -> Sample:
    """Independent votes on these logits."""
    wins = rng.binomial(votes, expit(logits)).astype(float)
    return Sample(edges, wins, votes - wins, logits)


def draw(
    rng: np.random.Generator,
    edges: np.ndarray,
    votes: int,
    prompts: int,
    cyclic: float | np.ndarray = 0.0,
) -> Sample:
    """Rewards N(0, 1), plus a field orthogonal to gradients with root mean square `cyclic`."""
    B = dense(edges)
    swirl = rng.normal(size=(prompts, len(edges)))
    swirl -= swirl @ np.linalg.pinv(B) @ B
    swirl /= np.sqrt(np.mean(swirl**2, axis=1, keepdims=True))
    logits = rng.normal(size=(prompts, len(B))) @ B + np.reshape(cyclic, (-1, 1)) * swirl
    return voted(rng, edges, logits, votes)


def newton(
    B: np.ndarray, wins: np.ndarray, losses: np.ndarray, tolerance: float = 1e-10
) -> np.ndarray:
    """Centred maximum-likelihood rewards for a batch of prompts on one connected graph."""
    n = len(B)
    outer = np.einsum("ie,je->eij", B, B).reshape(-1, n * n)
    rewards, votes = np.zeros((len(wins), n)), wins + losses
    for _ in range(100):
        p = expit(rewards @ B)
        hessian = ((votes * p * (1 - p)) @ outer).reshape(-1, n, n) + 1
        step = np.linalg.solve(hessian, ((wins - votes * p) @ B.T)[..., None])[..., 0]
        rewards += step
        if np.abs(step).max() < tolerance:
            return rewards
    raise ArithmeticError("Newton's method did not converge.")


def true_effect(sample: Sample) -> float:
    """θ, from the true probabilities, for equally many votes on every pair."""
    B, H = dense(sample.edges), expit(sample.logits)
    p = expit(newton(B, H, 1 - H) @ B)
    return float(4 * np.sqrt(np.mean((H - p) ** 2)))


def expected_loss(H: np.ndarray, logits: np.ndarray) -> float:
    """The mean log loss of these logits on a vote whose true probability is `H`."""
    return float(np.mean(H * np.logaddexp(0, -logits) + (1 - H) * np.logaddexp(0, logits)))


def as_table(sample: Sample) -> Table:
    """The votes as the audit holds them once it has read a file."""
    prompts, n = len(sample.wins), sample.edges.max() + 1
    counts = np.zeros((sample.wins.size, 2, 3))
    counts[:, 0, 0], counts[:, 0, 1] = sample.wins.ravel(), sample.losses.ravel()
    return Table(
        prompts=[str(p) for p in range(prompts)],
        names=[str(i) for i in range(n)] * prompts,
        responses=Runs.of(np.full(prompts, n)),
        edges=np.tile(sample.edges, (prompts, 1)).astype(np.int32),
        pairs=Runs.of(np.full(prompts, len(sample.edges))),
        kind=Kind.votes,
        counts=counts,
        fractional=np.zeros(len(counts), bool),
    )


def as_frame(edges: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    """One row for each prompt and edge. The columns broadcast to that shape."""
    prompts = max(len(x) for x in columns.values() if np.ndim(x) == 2)
    columns = dict(prompt=np.arange(prompts)[:, None], a=edges[:, 0], b=edges[:, 1]) | columns
    return pd.DataFrame(
        dict(zip(columns, map(np.ravel, np.broadcast_arrays(*columns.values())), strict=True))
    )


def cast(
    rng: np.random.Generator, edges: np.ndarray, logits: np.ndarray, votes: int
) -> pd.DataFrame:
    """A table of counts, drawn from each prompt's logits."""
    wins = rng.binomial(votes, expit(logits))
    return as_frame(edges, wins_a=wins, wins_b=votes - wins)


def cast_table(
    rng: np.random.Generator, edges: np.ndarray, logits: np.ndarray, votes: int
) -> Table:
    """The votes of `cast`, without the cost of reading a frame."""
    return as_table(voted(rng, edges, logits, votes))
