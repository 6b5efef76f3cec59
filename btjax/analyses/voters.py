"""Voters and judges: how they fit, flip, tie and agree."""

import math
from dataclasses import dataclass

import numpy as np
import scipy
from jaxtyping import Float

from btjax.analyses.flips import Flips, as_flips, flips_by_voter
from btjax.analyses.self_preference import ByVoter, on_own_responses, self_preference
from btjax.evidence.multiple_testing import benjamini_hochberg
from btjax.inference.estimate import Estimate, normal_tail
from btjax.inference.evidence import Evidence
from btjax.numerics import divide
from btjax.table.panel import Panel
from btjax.table.ragged import sum_by
from btjax.values import optional

_FEW_JUDGES = 12  # Up to this many, agreement is also given pair by pair.
Each = Float[np.ndarray, " voters"]


@dataclass(frozen=True, slots=True)
class Voter:
    """One voter or judge. docs/output.md describes each field."""

    name: str
    votes: float
    against: float | None
    expected: float | None
    score: float | None
    q_value: float | None
    tie_rate: float | None
    flips: Flips | None
    agreement: float | None
    agreement_with: dict[str, float | None] | None
    self_preference: Estimate | None


def describe_voters(panel: Panel | None, evidence: Evidence | None = None) -> list[Voter]:
    """Every named voter, the worst fit first. Without evidence there is no fit."""
    if panel is None:
        return []
    # The last entry of each sum is for the rows that have no voter.
    rows, size, judged = panel.rows, len(panel.rows.voters) + 1, panel.judged
    pair, voter, of_row = rows.by_pair_and_voter
    counts = sum_by(of_row, rows.oriented(), len(pair))
    totals = sum_by(voter, counts, size)

    # A judge that gives probabilities agrees with another if both lean the same way.
    sides = 1.0 * (counts[:, :2] > counts[:, 1::-1]) if judged else counts[:, :2]
    others = sum_by(pair, sides, len(panel.graphs.edges))[pair] - sides
    same = sum_by(voter, np.sum(sides * others, axis=1), size)
    both = sum_by(voter, sides.sum(axis=1) * others.sum(axis=1), size)

    fit = np.full((4, size), np.nan)
    if evidence is not None:
        gaps = np.nan_to_num(panel.graphs.gaps(evidence.fits.rewards)[pair])
        decisive = counts[:, :2]
        together = evidence.unit == "voter" or rows.ballot is not None
        repeats = np.maximum(decisive.sum(axis=1), 1) if together else 1
        weights = _checked(panel, evidence, pair, voter) / repeats
        prompt = panel.graphs.pairs.prompts()[pair] if together else None
        fit = _signed_root_deviance(gaps, weights[:, None] * decisive, voter, size, prompt)
    own_items = panel.own_items()
    order = np.bincount(of_row, np.where(rows.swapped, -1, 1) * rows.counts.sum(axis=1))
    partial = on_own_responses(panel, own_items, pair, voter)
    votes, flips, names = totals.sum(axis=1), flips_by_voter(rows) * panel.ordered, rows.voters
    numbers = optional([*fit, _share(totals[:, 2], votes * (not judged)), _share(same, both)])
    agreements = _pairwise(pair, voter, sides, size) if 1 < len(names) <= _FEW_JUDGES else None

    def describe(v: int, name: str) -> Voter:
        against, expected, score, q_value, tie_rate, agreement = (x[v] for x in numbers)
        each = favour = None
        if agreements is not None:
            each = dict(zip(names, optional(agreements[v, :-1]), strict=True))
            del each[name]
        if v in own_items:
            favour = self_preference(panel, own_items[v], pair, counts, order, voter == v, partial)
        habits = tie_rate, as_flips(*flips[v]), agreement, each, favour
        return Voter(name, round(float(votes[v]), 9), against, expected, score, q_value, *habits)

    voters = (describe(v, name) for v, name in enumerate(names))
    return sorted(voters, key=lambda each: math.inf if each.score is None else -each.score)


def _checked(panel: Panel, evidence: Evidence, pair: ByVoter, voter: ByVoter) -> ByVoter:
    """Whether another voter judged the same pair, or others of its prompt and it is on a cycle."""
    prompt, field = panel.graphs.pairs.prompts()[pair], evidence.field
    first = np.zeros(len(panel.graphs), int)
    first[prompt] = voter
    several = np.bincount(prompt, voter != first[prompt])[prompt] > 0
    return (np.bincount(pair)[pair] > 1) | several & np.isin(pair, field.pairs[field.weights > 0])


def _signed_root_deviance(
    gap: ByVoter, counts: ByVoter, voter: ByVoter, size: int, prompt: ByVoter | None
) -> Float[np.ndarray, "4 _"]:
    """Wins against the fit, weighted by how clear the pair is; those expected; a score; its q.

    The score is the signed root of the Poisson deviance between the two, which is near N(0, 1)
    however many the votes. One upset cannot make it large, as it would a plain z-score. Given
    the `prompt`, one voter's votes on it may go together.
    """
    clarity, votes = np.tanh(np.abs(gap) / 2), counts.sum(axis=1)
    upset = (1 - clarity) / 2
    against = np.where(gap <= 0, *counts.T)
    terms = np.stack([votes, against, votes * upset, votes * clarity * upset * (1 - upset)])
    terms *= clarity
    weight, seen, expected, variance = sum_by(voter, terms.T, size).T
    with np.errstate(divide="ignore", invalid="ignore"):
        deviance = 2 * (np.where(seen > 0, seen * np.log(seen / expected), 0) - seen + expected)
        score = np.sign(seen - expected) * np.sqrt(np.maximum(deviance, 0) * expected / variance)
    score[-1] = np.nan
    p_value = np.array(list(map(normal_tail, score)))
    if prompt is not None:
        dispersion, df = _dispersion(terms[1] - terms[2], terms[3], voter, size, prompt)
        # Upsets that come in bunches have a longer tail, which the gamma deviance has too.
        ratio = np.maximum(divide(seen, expected), 1)
        gamma = expected * np.sqrt(divide(2 * (ratio - 1 - np.log(ratio)), variance))
        score = np.where(dispersion > 1, np.minimum(score, gamma), score)
        score /= np.sqrt(np.maximum(dispersion, 1))
        p_value = np.where(dispersion > 1, scipy.special.stdtr(df, -score), p_value)
    shares = _share(seen, weight), _share(expected, weight)
    return np.stack([*shares, score, benjamini_hochberg(p_value)])


def _dispersion(
    errors: ByVoter, variances: ByVoter, voter: ByVoter, size: int, prompt: ByVoter
) -> tuple[Each, Each]:
    """How much the other voters' upsets bunch by prompt, as a ranking's do; and its df."""
    codes, ballot = np.unique(prompt * size + voter, return_inverse=True)
    error, variance = sum_by(ballot, np.column_stack([errors, variances]), len(codes)).T
    own = sum_by(codes % size, np.column_stack([error**2, variance, variance**2]), size)[:-1]
    squares, total, spread = np.pad(own.sum(axis=0) - own, ((0, 1), (0, 0))).T
    return divide(squares, total), np.maximum(divide(total**2, spread), 1)


def _pairwise(pair: np.ndarray, voter: np.ndarray, sides: np.ndarray, size: int) -> np.ndarray:
    wins, losses = table = np.zeros((2, pair.max() + 1, size))
    table[:, pair, voter] = sides.T
    return _share(wins.T @ wins + losses.T @ losses, (wins + losses).T @ (wins + losses))


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)
