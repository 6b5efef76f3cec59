"""Simulated grades, made in NumPy so that they owe nothing to the code they test."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from benchmarks.designs.synthetic import Sample, as_table, complete, dense
from btjax.table.table import Kind, Rows, Table

Rng = np.random.Generator
# Thresholds, from most for the first position to most for the second.
SEVEN = np.array([-1.5, -0.5, 0, 0.3, 0, -0.5, -1.5])
FIVE = np.array([-0.3, 0, -1, 0, -0.3])  # Ties are rare, and strong grades are not.


def scores(grades: int) -> np.ndarray:
    """Equally spaced, with the mildest win at ½."""
    return np.linspace(1, -1, grades) * (grades - 1) / (4 if grades % 2 else 2)


def chances(logits: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Of each grade, along a last axis, under adjacent-category logits."""
    return softmax(logits[..., None] * scores(thresholds.shape[-1]) + thresholds, axis=-1)


def adjacent(rng: Rng, logits: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """A grade for each logit."""
    below = chances(logits, thresholds).cumsum(axis=-1)[..., :-1]
    return np.sum(rng.random((*below.shape[:-1], 1)) > below, axis=-1)


def cut(latent: np.ndarray, cutpoints: list[float]) -> np.ndarray:
    """The grade of each perceived gap, on a scale that is cut at ± these points."""
    return np.digitize(-latent, np.unique([*cutpoints, *np.negative(cutpoints)]))


def as_counts(grade: np.ndarray, grades: int) -> np.ndarray:
    """Each grade as a row that marks a win, a loss or a tie."""
    return 1.0 * (np.sign(grades - 1 - 2 * grade)[:, None] == np.array([1, -1, 0]))


def graded_table(
    grade: np.ndarray,
    grades: int,
    *,
    voters: bool = False,
    swapped: np.ndarray | bool = False,
    kept: np.ndarray | bool = True,
) -> Table:
    """From prompts × all pairs × votes, for each pair's `i`. A voter has one place on that axis."""
    prompts, pairs, votes = grade.shape
    edges, none = complete(int(np.sqrt(2 * pairs)) + 1), np.zeros((prompts, pairs))
    pair, voter = np.divmod(np.arange(grade.size), votes)
    swapped, kept = (np.broadcast_to(x, grade.shape).ravel() for x in (swapped, kept))
    shown = np.where(swapped, grades - 1 - grade.ravel(), grade.ravel())
    counts = as_counts(shown, grades)
    names = dict(voter=voter, voters=list(map(str, range(votes)))) if voters else {}
    rows = Rows(pair, swapped, counts, counts[:, :0], **names)
    rows = replace(rows, grade=shown, grades=list(map(str, range(grades))))
    table = replace(as_table(Sample(edges, none, none, none)), kind=Kind.grades)
    return table.with_rows(rows.only(kept))


def true_effect(truth: np.ndarray) -> float:
    """θ in logits of who wins, from the chance of each grade on prompts × all pairs.

    The thresholds are those that two votes on a pair would show, given their sum.
    """
    grades, B = truth.shape[-1], dense(complete(int(np.sqrt(2 * truth.shape[1])) + 1))
    score, total = scores(grades), np.add.outer(np.arange(grades), np.arange(grades))
    couples, weight = np.einsum("peg,peh->gh", truth, truth), np.ones(grades)
    for _ in range(500):  # Iterative scaling.
        model = np.outer(weight, weight)
        seen, expected = (np.bincount(total.ravel(), x.ravel()) for x in (couples, model))
        given, fitted = couples.sum(axis=0), np.sum(model * (seen / expected)[total], axis=0)
        weight *= np.sqrt((given + given[::-1]) / (fitted + fitted[::-1]))

    rewards = np.zeros((len(truth), len(B)))
    for _ in range(50):
        fit = chances(rewards @ B, np.log(weight))
        errors, variance = (truth - fit) @ score, fit @ score**2 - (fit @ score) ** 2
        hessian = np.einsum("ie,pe,je->pij", B, variance, B) + 1
        rewards += np.linalg.solve(hessian, (errors @ B.T)[..., None])[..., 0].clip(-1, 1)
    slope = 2 * np.average(score[score > 0], weights=weight[score > 0])
    any_gap = chances(np.linspace(0, 16, 200), np.log(weight))
    largest = np.max(any_gap @ score**2 - (any_gap @ score) ** 2)
    return float(min(slope * np.sqrt(np.mean(errors**2)) / largest, 2))
