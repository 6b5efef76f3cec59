"""Tables for the tests of leaderboards, and ways to read their results.

A fit is compiled for each model, number of effects and padded size. So these tests keep to 16 items
and 256 distinct pairs and covariates, except where they are about many items.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

ABC = ("A", "B", 60, 40), ("B", "C", 60, 40), ("A", "C", 70, 30)
ESTIMATES = "reward", "se", "lower", "upper", "rank", "rank_best", "rank_worst"


def table(edges, *counts):
    return pd.DataFrame(
        np.c_[edges, *counts], columns=["a", "b", "wins_a", "wins_b", "ties"][: 2 + len(counts)]
    )


def battles(seed=0, size=900, prompts=30):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        rng.permuted(np.tile(np.arange(6), (size, 1)), axis=1)[:, :2], columns=["a", "b"]
    )
    frame["prompt"] = rng.integers(0, prompts, size)
    frame[["len_a", "len_b"]] = rng.choice([100, 250, 400], (size, 2))
    own = np.arange(6) / 3 + rng.normal(size=(prompts, 6))
    logits = (
        own[frame.prompt, frame.a] - own[frame.prompt, frame.b] + (frame.len_a - frame.len_b) / 200
    )
    return frame.assign(winner=np.where(rng.random(size) < expit(logits + 0.4), "a", "b"))


def by_name(board, *fields):
    return np.array(
        [[getattr(x, f) for f in fields] for x in sorted(board.items, key=lambda x: x.name)]
    )


def listed(board, *fields):
    return [tuple(getattr(x, name) for name in fields) for x in board.items]
