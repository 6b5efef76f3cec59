"""Simulated tables of shapes that strain a workflow: long, wide, uneven or split up."""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.designs.synthetic import complete


def matches(rng: np.random.Generator, a: np.ndarray, b: np.ndarray, **more: object) -> pd.DataFrame:
    """One vote for each `a` against its `b`, under rewards of N(0, 1)."""
    rewards = rng.normal(size=max(a.max(), b.max()) + 1)
    winner = np.where(rng.random(len(a)) < expit(rewards[a] - rewards[b]), "a", "b")
    return pd.DataFrame(dict(a=a, b=b, winner=winner, **more))


def chain(rng: np.random.Generator, n: int = 30_000) -> pd.DataFrame:
    """Each response meets only the next, and both win some of their ten votes."""
    wins = rng.integers(3, 8, n - 1)
    return pd.DataFrame(dict(a=np.arange(n - 1), b=np.arange(1, n), wins_a=wins, wins_b=10 - wins))


def judged_ring(rng: np.random.Generator, n: int = 30_000) -> pd.DataFrame:
    """A judge's probability for each response against the next, and the last against the first."""
    a = np.arange(n)
    return pd.DataFrame(dict(a=a, b=np.roll(a, -1), p_a=rng.uniform(0.3, 0.7, n)))


def groups(rng: np.random.Generator, count: int = 1000, prompts: int = 5) -> pd.DataFrame:
    """Each group has its own prompts, of four responses and three votes a pair."""
    prompt, pair, _ = np.indices((count * prompts, 6, 3)).reshape(3, -1)
    a, b = (4 * prompt[:, None] + complete(4)[pair]).T
    return matches(rng, a, b, prompt=prompt, part=prompt // prompts).assign(a=a % 4, b=b % 4)


def teams(rng: np.random.Generator, n: int = 330, size: int = 50_000) -> pd.DataFrame:
    """A few teams play thousands of matches, and many play a handful."""
    activity = rng.lognormal(sigma=1.5, size=n)
    a, b = rng.choice(n, (2, 2 * size), p=activity / activity.sum())
    return matches(rng, a[a != b][:size], b[a != b][:size])
