"""Whether guessing, or another link than the logistic one, would explain an obstruction.

Either breaks the logit model and leaves the ranking sound. Both make the residuals follow the
fitted gaps, which real cycles do not.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from jaxtyping import Float

from btjax.batching.runner import Runner
from btjax.codes import Verdict
from btjax.evidence.effect import theta
from btjax.evidence.monte_carlo import monte_carlo_p
from btjax.inference.distinct_prompts import Alike
from btjax.inference.link_kernel import CLEAR_GAPS, LinkSums, link_sums

# The ramps follow a true link only roughly, and only as far as the fitted gaps are the true ones.
# So what they explain is scaled up by `_SLACK / reliability ** _DEGREE`. Both are from simulation.
_SLACK, _DEGREE, _LEAST_RELIABILITY = 1.4, 4, 0.5
_LEAST_SHARE = 0.8  # With very many votes, the estimate's own bias can be a fifth of it.
_FREE_SLOPES, _FEWEST_CYCLES = 4, 10


@dataclass(frozen=True, slots=True)
class Guessing:
    """The share of coin flips that the residuals suggest; and whether any link leaves cycles."""

    estimate: float
    lower: float | None
    upper: float | None
    p_value: float | None
    verdict: Verdict
    explains: bool  # Whether a link accounts for most of an obstruction.


def sum_links(alike: Alike, kinds: Any, runner: Runner, **pairs: Any) -> LinkSums:
    """Over the prompts of the listed kinds. The keywords are the arguments of `link_sums`."""
    chunks, copies = runner.stream(link_sums, alike.graphs, kinds, **pairs), alike.copies()
    sums = [[(x.T * copies[chunk.prompts]).T.sum(axis=0) for x in found] for chunk, found in chunks]
    return LinkSums(*map(sum, zip(*sums, strict=True)))


def guessing_in_votes(
    sums: LinkSums,
    square: Float[np.ndarray, " tables"],
    linear: Float[np.ndarray, "7 tables"],
    obstructed: bool,
    alpha: float,
) -> Guessing | None:
    """From X² and the `link_statistics` of the observed table, and then of the drawn ones."""
    scores = linear[1:] - linear[1:, 1:].mean(axis=1, keepdims=True)
    if not (se := scores[0, 1:].std()) > 1e-6 or not sums.gram[0, 0] > 1e-9:
        return None
    p_value, remain = float(monte_carlo_p(scores[0, 0], scores[0, 1:])), obstructed
    explains = False
    if obstructed:
        explained = _explained(sums, scores[1:])
        if 2 * min(p_value, monte_carlo_p(explained[0], explained[1:])) <= alpha:
            reliability = max(1 - sums.absorbed / sums.along_gaps[1:-1].sum(), _LEAST_RELIABILITY)
            gain = max(explained[0] - explained[1:].mean(), 0)
            missed = gain * (_SLACK / reliability**_DEGREE - 1)
            # Without each vote's own square, X² does not react to a link's other variances.
            left = square - linear[0] - explained
            remain = monte_carlo_p(left[0] - missed, left[1:]) <= alpha
            explains = not remain and _SLACK * gain >= left[0] - left[1:].mean()

    upper = _most_guessing(sums.upsets)
    share, lower = (min(_share(x / sums.gram[0, 0]), upper) for x in scores[0, 0] - [0, 2.5 * se])
    verdict = Verdict.obstructed if remain else Verdict.inconclusive
    shown = p_value <= 0.025 and (explains or not obstructed)  # Cycles, too, make upsets.
    return Guessing(
        share, _LEAST_SHARE * lower if shown else 0.0, upper, p_value, verdict, bool(explains)
    )


def guessing_in_probabilities(
    sums: LinkSums, information: float, cycles: int, tolerance: float
) -> Guessing | None:
    """For an obstructed judge. None if there are so few cycles that some link would fit any."""
    if cycles < _FEWEST_CYCLES or not sums.gram[0, 0] > 1e-9:
        return None
    *scores, energy = sums.gram[-1]
    by_chance = _FREE_SLOPES / cycles
    explained = _explained(sums, np.array(scores)[1:, None])[0] - by_chance * energy
    left = theta(energy - _SLACK * max(explained, 0) / (1 - by_chance), information)
    verdict = Verdict.obstructed if left > tolerance else Verdict.inconclusive
    share = _share(scores[0] / sums.gram[0, 0])
    return Guessing(share, None, None, None, verdict, explains=verdict != Verdict.obstructed)


def _explained(sums: LinkSums, scores: Float[np.ndarray, "5 tables"]) -> np.ndarray:
    """The part of each table's X² that the best rising link explains.

    The ramps' slopes are fitted by least squares. None may be negative, and together they must
    keep the size of the fitted gaps, which a heavily weighted last row sees to.
    """
    values, vectors = np.linalg.eigh(sums.gram[1:-1, 1:-1])
    free = values > 1e-9 * (1 + values.max())
    roots, vectors, size = np.sqrt(values[free])[:, None], vectors[:, free].T, sums.along_gaps[1:-1]
    size = size / size.sum() * 1e3 * np.sqrt(1 + values.max())
    design, targets = np.vstack([roots * vectors, size]), vectors @ scores / roots
    sized = np.pad(targets, ((0, 1), (0, 0)), constant_values=size.sum())
    return np.sum(targets**2, axis=0) - _nonnegative_misfit(design, sized)


def _nonnegative_misfit(
    design: Float[np.ndarray, "rows ramps"], targets: Float[np.ndarray, "rows tables"]
) -> Float[np.ndarray, " tables"]:
    """The least sum of squares with no negative slope, from trying every set of the few ramps.

    That does all tables at once, and unlike older SciPy's `nnls` it ends on a singular design.
    """
    least = np.sum(targets**2, axis=0)
    for used in itertools.product([False, True], repeat=design.shape[1]):
        columns = design[:, list(used)]
        slopes = np.linalg.pinv(columns) @ targets
        misfit = np.sum((targets - columns @ slopes) ** 2, axis=0)
        least = np.where((slopes >= 0).all(axis=0), np.minimum(least, misfit), least)
    return least


def _share(step: float) -> float:
    """From one linear step, which overshoots since guessing also shrinks the fitted gaps."""
    # Rounded, since the order of the sums behind it depends on the number of devices.
    return round(float(max(step, 0) / (1 + 2 * max(step, 0))), 8)


def _most_guessing(upsets: Float[np.ndarray, "4 2"]) -> float:
    """Half of all guesses go against even the clearest favourite. Clopper and Pearson's bound."""
    against, votes = upsets.T
    level = 1 - 0.025 / len(CLEAR_GAPS)
    bounds = scipy.special.betaincinv(against + 1, np.maximum(votes - against, 1e-9), level)
    return float(min(2 * bounds.min(), 1))
