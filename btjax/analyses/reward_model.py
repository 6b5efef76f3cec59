"""A reward model's scores against the preferences: loss, accuracy and calibration."""

from dataclasses import dataclass, replace

import jax
import numpy as np
import scipy
from jaxtyping import Array, Float

from btjax import limits
from btjax.analyses.analysis import Finding, analysis
from btjax.analyses.pair_model import PairModel, against_scalars
from btjax.batching.kernel import kernel
from btjax.batching.streams import Stream
from btjax.errors import InputError, listed, quoted
from btjax.evidence.few_clusters import cluster_variance
from btjax.evidence.seeds import Seed
from btjax.graphs.incidence import Graph
from btjax.inference.capability import Capability
from btjax.inference.evidence import Evidence
from btjax.inference.findings import Findings
from btjax.inference.study import ModelScores
from btjax.learning.floor import LossParts, loss_parts
from btjax.models.bradley_terry import moments, probabilities
from btjax.notices import Notice
from btjax.numerics import divide
from btjax.table.pair_logits import PairLogits
from btjax.table.ragged import sum_by
from btjax.table.table import Table

_BINS = 5
# Below these resolutions the excess is withheld, or is warned of. The study `floor` measures
# its bias.
_BLIND, _DIM = 0.25, 0.8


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


@kernel("Scoring", pairs="counts logits")
def split_loss(
    graph: Graph, counts: Float[Array, "m 2"], logits: Float[Array, " m"], seed: Seed | None
) -> LossParts:
    """With no seed, the counts are taken to have no noise. The gain is left to `rivals`."""
    key = None if seed is None else jax.random.wrap_key_data(seed, impl="threefry2x32")
    return replace(loss_parts(key, graph, *counts.T, logits=logits), gain=None)


split_loss = split_loss._replace(searches=True)


@analysis()
def score_model(findings: Findings) -> Finding[ModelScore]:
    """On the decisive votes of the pairs that are scored. The columns split each loss."""
    study, evidence = findings.study, findings.evidence
    if (scores := study.scores) is None:
        return Finding()
    # Probabilities that could be shares of samples are split as those, but each still counts once.
    table, runner, noisy = evidence.counted, study.runner, Capability.counts in evidence.supports
    sampled = noisy and Capability.counts not in findings.outcome.supports
    weight = study.table.counts.sum() / table.counts.sum() if sampled else 1.0
    gaps = scores.merged() if isinstance(scores, PairLogits) else table.gaps(scores)
    scored = np.isfinite(gaps)
    gaps, counts = np.nan_to_num(gaps), table.decisive() * scored[:, None]
    notices, fractional = check_scores(study.table, scores), table.fractional[scored].any()
    seed = runner.seeds(len(table), Stream.loss_split) if noisy and not fractional else None
    each = runner.run(split_loss, table, counts=counts, logits=gaps, seed=seed)
    bias = np.inf if fractional else _bias_from_dependence(evidence)  # Their noise is not known.
    votes, measured = weight * np.asarray(each.votes), np.asarray(each.measured)

    def mean(values: np.typing.ArrayLike) -> float:
        return float(np.average(np.nan_to_num(values), weights=votes))

    def standard_error(values: np.typing.ArrayLike) -> float | None:
        """That of the mean, with the prompts as the sample. Twice it also covers the bias."""
        if np.count_nonzero(votes) < 2:
            return None
        deviations = votes * (np.nan_to_num(values) - mean(values))
        error = np.sqrt(cluster_variance(deviations, votes).variance) / votes.sum()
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
        pairwise=against_scalars(evidence, scores, runner)
        if isinstance(scores, PairLogits)
        else None,
    )
    parts = split & (votes > 0)
    shown = dict(loss=votes > 0, entropy=parts, floor=measured, excess=parts)
    by_prompt = {name: np.where(shown[name], getattr(each, name), np.nan) for name in shown}
    return Finding(score, notices, columns=by_prompt | dict(scored_votes=votes))


def _bias_from_dependence(evidence: Evidence) -> float:
    """In standard errors. The split takes off the noise of independent votes, and no other."""
    if Capability.loss_split not in evidence.supports:
        return np.inf
    found = evidence.tests and evidence.tests.dependence
    return float(divide(abs(found.shift), np.sqrt(found.noise.variance))) if found else 0.0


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


def check_scores(table: Table, scores: ModelScores) -> list[Notice]:
    """Some decided pair needs two scores. The notice names the responses that have none."""
    if isinstance(scores, PairLogits):
        return _check_pair_scores(table, scores)
    missing = [table.names[i] for i in np.flatnonzero(np.isnan(scores))]
    if not table.decisive()[np.isfinite(table.gaps(scores))].any():
        raise InputError(
            f"No decided pair has two scores. Name prompts and responses as the votes do: "
            f"{listed(missing or table.names, 4)} of the prompt {table.prompts[0]!r}."
        )
    return [Notice("unscored", responses=len(missing), names=sorted(set(missing)))] * bool(missing)


def _check_pair_scores(table: Table, scores: PairLogits) -> list[Notice]:
    """Some decided pair needs a score, and the two orders must not be copies of each other."""
    decided, (one, other) = table.decisive().any(axis=1), scores.by_order.T
    missing = np.flatnonzero(decided & np.isnan(scores.merged()))
    if len(missing) == decided.sum():
        pair = missing[0] if len(missing) else 0
        a, b = (quoted(table.names[i]) for i in table.ends()[pair])
        prompt = table.prompts[table.pairs.prompts()[pair]]
        where = "with no prompt" if prompt is None else f"on the prompt {quoted(prompt)}"
        raise InputError(
            "No decided pair has a score. Name prompts and responses as the votes do: "
            f"{a} against {b}, {where}."
        )
    notices = []
    if len(missing):
        a, b = (table.names[i] for i in table.ends()[missing[0]])
        notices.append(Notice("unscored_pairs", pairs=len(missing), a=a, b=b))
    if certain := int(np.isinf(scores.by_order[decided]).sum()):
        notices.append(Notice("certain_scores", scores=certain, within=limits.CLIP))
    both = ~np.isnan(one) & ~np.isnan(other)
    if np.any(one[both] != 0) and np.array_equal(one[both], other[both]):
        raise InputError(
            "The model's scores are the same in both orders of every pair, so they would cancel. "
            "Each must be that of the response in its own row's column a."
        )
    return notices
