"""Simulated votes that are run again, or added by a rule, with their true chances."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.designs.synthetic import complete, dense, draw

Rng = np.random.Generator
# From the wins, ties and losses so far, each prompts × pairs: whether to stop.
Rule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def logits_of(rng: Rng, prompts: int, n: int, spread: float = 1, cyclic: float = 0) -> np.ndarray:
    """On all pairs, from rewards of that spread and a cyclic field of that root mean square."""
    edges = complete(n)
    scalar = draw(rng, edges, 1, prompts).logits
    swirl = draw(rng, edges, 1, prompts, cyclic).logits
    return spread * scalar + swirl - swirl @ np.linalg.pinv(dense(edges)) @ dense(edges)


def cast_votes(rng: Rng, logits: np.ndarray, ties: float = 0) -> np.ndarray:
    """+1 where the pair's `i` wins, −1 where it loses, and 0 for a tie."""
    return np.where(rng.random(logits.shape) < expit(logits), 1, -1) * (
        rng.random(logits.shape) >= ties
    )


def as_rows(votes: np.ndarray, swapped: Any = False, kept: Any = True, **more: Any) -> pd.DataFrame:
    """From prompts × all pairs × votes. The other arguments broadcast to that."""
    edges = complete(int(np.sqrt(2 * votes.shape[1])) + 1)
    kept = np.broadcast_to(kept, votes.shape)
    prompt, pair, _ = np.nonzero(kept)
    side = np.broadcast_to(swapped, votes.shape)[kept].astype(int)
    a, b = (np.char.add("r", edges[pair, x].astype(str)) for x in (side, 1 - side))
    winner = np.array(["tie", "a", "b"])[votes[kept] * (1 - 2 * side)]
    more = {name: np.broadcast_to(x, votes.shape)[kept] for name, x in more.items()}
    return pd.DataFrame(dict(prompt=prompt, a=a, b=b, winner=winner, **more))


def fresh(
    rng: Rng, logits: np.ndarray, votes: int, orders: str, position: Any = 0, ties: float = 0
) -> pd.DataFrame:
    """So many independent votes a pair, in `one` order, in `both` alike, or in `random` ones."""
    shape = (*logits.shape, votes)
    swapped = dict(one=False, both=np.arange(votes) % 2 > 0, random=rng.random(shape) < 0.5)[orders]
    shown = logits[..., None] + np.where(swapped, -1, 1) * np.broadcast_to(position, shape)
    return as_rows(cast_votes(rng, shown, ties), swapped)


def rerun(
    rng: Rng,
    logits: np.ndarray,
    runs: int,
    redrawn: float,
    orders: int = 2,
    position: float = 0,
    ties: float = 0,
    lost: float = 0,
) -> pd.DataFrame:
    """A judge has one answer in each order. Each run redraws some, and the last `lost` some."""
    swapped, run = np.divmod(np.arange(orders * runs), runs)
    shown = logits[..., None] + position * (1 - 2 * swapped)
    usual, anew = cast_votes(rng, shown, ties)[..., swapped * runs], cast_votes(rng, shown, ties)
    kept = (run < runs - 1) | (rng.random(shown.shape) >= lost)
    return as_rows(np.where(rng.random(shown.shape) < redrawn, anew, usual), swapped, kept)


def asked(votes: np.ndarray, stops: Rule) -> np.ndarray:
    """Which of prompts × pairs × votes are cast, one after another, until the rule stops."""
    stopped = stops(*(np.cumsum(votes == x, axis=2) for x in (1, 0, -1)))
    return np.cumsum(stopped, axis=2) - stopped == 0


def unless_unanimous(first: int) -> Rule:
    return lambda *tally: (sum(tally) == first) & (np.max(tally, axis=0) == first)


def unless_close(first: int) -> Rule:
    return lambda wins, ties, losses: (wins + ties + losses == first) & (abs(wins - losses) > 1)


def first_to(most: int) -> Rule:
    return lambda wins, _, losses: np.maximum(wins, losses) >= most


def lead_of(lead: int) -> Rule:
    return lambda wins, _, losses: abs(wins - losses) >= lead
