"""A reward model's scores against the preferences: loss, accuracy and calibration."""

from dataclasses import dataclass

import numpy as np
import scipy
from jaxtyping import Float

from btjax.analyses.pair_model import PairModel, against_scalars
from btjax.batching.runner import Runner
from btjax.inference.findings import Findings
from btjax.inference.prompt_kernels import split_loss
from btjax.models.bradley_terry import moments, probabilities
from btjax.notices import Notice
from btjax.numerics import divide
from btjax.table.pair_logits import PairLogits
from btjax.table.ragged import PerPrompt, sum_by
from btjax.table.table import Kind, Table

_BINS = 5
_BLIND, _DIM = 0.25, 0.8  # Below these resolutions the excess is withheld, or is warned of.


@dataclass(frozen=True, slots=True)
class CalibrationBin:
    """Votes of like confidence, and how often the higher score should win them, and does."""

    votes: float
    predicted: float
    observed: float


@dataclass(frozen=True, slots=True)
class ModelScore:
    """A reward model against the preferences. docs/reward-models.md describes each field."""

    votes: float
    loss: float
    entropy: float | None
    floor: float | None
    floor_se: float | None
    excess: float | None
    excess_se: float | None
    resolution: float
    measured: float
    accuracy: float
    best_scale: float | None
    calibration_error: float
    calibration: list[CalibrationBin]
    pairwise: PairModel | None = None


def score_model(
    table: Table,
    findings: Findings,
    scores: Float[np.ndarray, " responses"] | PairLogits,
    runner: Runner,
) -> tuple[ModelScore, dict[str, PerPrompt], list[Notice]]:
    """On the decisive votes of the pairs that are scored. The dict has the parts of each loss."""
    # Probabilities that could be shares of samples are split as those, but each still counts once.
    judged, table = table, findings.counted
    sampled = judged.kind is Kind.probabilities and table.kind is not judged.kind
    weight = judged.counts.sum() / table.counts.sum() if sampled else 1.0
    gaps = scores.merged() if isinstance(scores, PairLogits) else table.gaps(scores)
    scored = np.isfinite(gaps)
    gaps, counts = np.nan_to_num(gaps), table.decisive() * scored[:, None]
    notices, fractional = [], table.fractional[scored].any()
    seed = None if fractional or table.kind is Kind.probabilities else runner.seeds(len(table), 1)
    each = runner.run(split_loss, table, counts=counts, logits=gaps, seed=seed)
    bias = np.inf if fractional else _bias_from_dependence(findings)  # Their noise is not known.
    votes, measured = weight * np.asarray(each.votes), np.asarray(each.measured)

    def mean(values: np.typing.ArrayLike) -> float:
        return float(np.average(np.nan_to_num(values), weights=votes))

    def standard_error(values: np.typing.ArrayLike) -> float | None:
        """That of the mean, with the prompts as the sample. Twice it also covers the bias."""
        if (prompts := np.count_nonzero(votes)) < 2:
            return None
        deviations = votes * (np.nan_to_num(values) - mean(values))
        error = np.sqrt(deviations @ deviations * prompts / (prompts - 1)) / votes.sum()
        return float(error * (1 + bias / 2))

    loss, floor, excess = mean(each.loss), mean(each.floor), mean(each.excess)
    resolution, split = mean(each.resolution), bias <= 1
    if not split:
        notices.append(Notice("unsplit_loss"))
    elif resolution < _DIM:
        notices.append(Notice("low_resolution", resolution=resolution))
    measured, resolved = measured & split, split and resolution >= _BLIND
    accuracy, bins = _calibration(gaps, weight * counts)
    miscalibrated = sum(x.votes * abs(x.observed - x.predicted) for x in bins)
    score = ModelScore(
        votes=float(votes.sum()),
        loss=loss,
        entropy=loss - floor - excess if resolved else None,
        floor=floor if measured.any() else None,
        floor_se=standard_error(each.floor) if measured.any() else None,
        excess=excess if resolved else None,
        excess_se=standard_error(each.excess) if resolved else None,
        resolution=resolution,
        measured=mean(measured),
        accuracy=accuracy,
        best_scale=_best_scale(gaps, counts),
        calibration_error=miscalibrated / float(votes.sum()),
        calibration=bins,
        pairwise=score_pairs(findings, scores, runner) if isinstance(scores, PairLogits) else None,
    )
    parts = split & (votes > 0)
    shown = dict(loss=votes > 0, entropy=parts, floor=measured, excess=parts)
    by_prompt = {name: np.where(shown[name], getattr(each, name), np.nan) for name in shown}
    return score, by_prompt | dict(scored_votes=votes), notices


def score_pairs(findings: Findings, model: PairLogits, runner: Runner) -> PairModel:
    """A model that judges pairs, against scalar rewards."""
    planned = bool(np.isfinite(_bias_from_dependence(findings)))
    return against_scalars(findings, model, runner, planned=planned)


def _bias_from_dependence(findings: Findings) -> float:
    """In standard errors. The split takes off the noise of independent votes, and no other."""
    steered = findings.evidence or any(x.code == "added_votes" for x in findings.notices)
    if steered or findings.counted.kind is Kind.choices:
        return np.inf
    noise = findings.noise
    return float(divide(abs(noise.shift), np.sqrt(noise.variance))) if noise else 0.0


def _calibration(gaps: np.ndarray, votes: np.ndarray) -> tuple[float, list[CalibrationBin]]:
    """How often the higher score wins, in all and by how sure the model is."""
    size, sure = votes.sum(axis=1), probabilities(np.abs(gaps))[0]
    right = np.where(gaps == 0, size / 2, np.where(gaps > 0, *votes.T))
    which = np.minimum((sure - 0.5) * 2 * _BINS, _BINS - 1).astype(int)
    sums = sum_by(which, np.stack([size, size * sure, right], axis=1), _BINS).tolist()
    bins = [CalibrationBin(n, p / n, y / n) for n, p, y in sums if n]
    return float(right.sum() / size.sum()), bins


def _best_scale(gaps: np.ndarray, votes: np.ndarray) -> float | None:
    """The factor that would best turn the scores into logits; None if none is finite."""

    def slope(scale: float) -> float:
        return float(gaps @ moments(scale * gaps, *votes.T)[0])

    reach = 30 / np.median(np.abs(gaps[gaps != 0])) if gaps.any() else 0
    if not slope(-reach) > 0 > slope(reach):
        return None
    return float(scipy.optimize.root_scalar(slope, bracket=(-reach, reach)).root)
