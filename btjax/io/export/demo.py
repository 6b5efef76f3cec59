"""A small simulated set of votes that holds all four verdicts."""

import csv
import itertools
from pathlib import Path

import numpy as np

from btjax.errors import InputError
from btjax.io.export.replacing import check_output
from btjax.io.export.writing import drafting

_RESPONSES = ("concise", "detailed", "friendly", "formal")
_ALL = tuple(itertools.combinations(range(4), 2))
_STAR = _ALL[:3]

# Each prompt's pairs, its votes on each, and the logits added round its first three responses.
_PROMPTS = (
    ("Explain recursion", _ALL, 800, 0.0),
    ("Translate a menu", _ALL, 800, 0.0),
    ("Write a cover letter", _ALL, 60, 1.6),
    ("Decline an invitation", _ALL, 60, 1.2),
    ("Name a bakery", _ALL, 4, 0.0),
    ("Plan a weekend", _ALL, 4, 0.0),
    ("Summarise a contract", _STAR, 20, 0.0),
    ("Fix a failing test", _STAR, 20, 0.0),
)


def write_demo(path: Path, overwrite: bool = False) -> None:
    """Writes the votes to a new CSV file, in btjax's own layout."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"The template is a CSV file, so {str(path)!r} must end in .csv.")
    path = check_output(path, "sheet", overwrite)
    rng = np.random.RandomState(0)  # NumPy promises that this generator's stream never changes.
    swirl = {(0, 1): 1, (1, 2): 1, (0, 2): -1}
    rows = [("prompt", "a", "b", "winner")]
    for prompt, pairs, votes, cyclic in _PROMPTS:
        rewards = rng.normal(scale=0.5, size=4)
        for i, j in pairs:
            logit = rewards[i] - rewards[j] + cyclic * swirl.get((i, j), 0)
            winners = np.where(rng.logistic(size=votes) < logit, "a", "b")
            winners = np.where(rng.uniform(size=votes) < 0.05, "tie", winners)
            rows += [(prompt, _RESPONSES[i], _RESPONSES[j], winner) for winner in winners]
    with drafting(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
