"""The test of whether prompts misfit in the same way, where the same names meet on many."""

import numpy as np
import scipy
from jaxtyping import Array, Float, Real

from btjax.batching.kernel import kernel
from btjax.batching.runner import Runner, Stream
from btjax.evidence.monte_carlo import monte_carlo_p
from btjax.evidence.statistics import pearson
from btjax.evidence.variance_ratio import Noise
from btjax.evidence.voter_correction import BLOCS, shuffled_voters
from btjax.graphs.incidence import Graph
from btjax.graphs.laplacian import Laplacian
from btjax.hodge.potential import cyclic_gram
from btjax.inference.evidence import Evidence
from btjax.inference.recurring_pairs import RecurringPairs, RecurringResiduals
from btjax.inference.study import Study
from btjax.numerics import divide
from btjax.table.ragged import sum_by
from btjax.table.table import Rows

_FLIPS, _FEWER_FLIPS, _MANY_PAIRS = 999, 127, 200_000
_SIGNS_AT_ONCE = 2**20


@kernel("Adjusting", pairs="weights fields")
def field_gram(
    graph: Graph, weights: Float[Array, " m"], fields: Float[Array, "m k"]
) -> Float[Array, "k k"]:
    """The products of their cyclic parts."""
    return cyclic_gram(Laplacian.of(graph, weights), fields)


def shared_p_value(evidence: Evidence, study: Study) -> float | None:
    """Tests each recurring pair's residual, summed over the prompts. None if none could vary.

    The sums are ranked among those of the drawn tables, which has power at one vote a pair. But
    prompts with cycles of their own inflate them too, in no common direction. So they must also
    stand out when each prompt's sign is flipped at random. Probabilities get only that test.
    Where the voter is the unit, the sums must stand out from the voters' scatter as well.
    """
    recurring, residuals, runner = study.recurring, evidence.residuals, study.runner
    if recurring is None or residuals is None or not residuals.variance.any():
        return None
    p_value, alpha = 0.0, study.rules.alpha
    if residuals.tables is not None:
        statistic = pearson(residuals.tables, residuals.variance)
        p_value = float(monte_carlo_p(statistic[0], statistic[1:]))
    if p_value <= alpha:
        p_value = max(p_value, _sign_flip_p(recurring, residuals, runner.rng(Stream.sign_flips)))
    if p_value <= alpha and evidence.unit == "voter":
        p_value = max(p_value, _voters_p(recurring, residuals, evidence.counted.rows(), runner))
    return p_value


def _sign_flip_p(
    recurring: RecurringPairs, residuals: RecurringResiduals, rng: np.random.Generator
) -> float:
    recurs, prompts = recurring.number >= 0, len(recurring.pairs.sizes)
    places = recurring.number[recurs], recurring.pairs.prompts()[recurs]
    shape = len(recurring.places), prompts
    by_prompt = scipy.sparse.csr_array((residuals.each[recurs], places), shape)

    def statistic(signs: Real[np.ndarray, "flips prompts"]) -> Float[np.ndarray, " flips"]:
        return pearson(by_prompt @ signs.T, residuals.variance)

    flips = _FLIPS if recurs.sum() <= _MANY_PAIRS else _FEWER_FLIPS
    sizes = np.diff([*range(0, flips, max(_SIGNS_AT_ONCE // max(shape), 1)), flips])
    flipped = [statistic(rng.integers(0, 2, (size, prompts)) * 2 - 1) for size in sizes]
    return float(monte_carlo_p(statistic(np.ones((1, prompts)))[0], np.concatenate(flipped)))


def _voters_p(
    recurring: RecurringPairs, residuals: RecurringResiduals, rows: Rows, runner: Runner
) -> float:
    """An F test of the summed residuals, against the cyclic parts of each voter's distance from it.

    A voter's lasting tastes recur on every prompt, so more prompts do not average them out.
    """
    assert rows.voter is not None
    wins, losses = rows.oriented()[:, :2].T
    votes, pooled = wins + losses, recurring.pooled.table
    won, cast = sum_by(rows.pair, np.column_stack([wins, votes]), len(residuals.each)).T
    errors = wins - votes * divide(won - residuals.each, cast)[rows.pair]
    bloc = np.append(shuffled_voters(len(rows.voters)), -1)[rows.voter] % BLOCS
    place = recurring.pooled.pair[rows.pair] * BLOCS + bloc
    sums = sum_by(place, np.column_stack([errors, votes]), len(pooled.edges) * BLOCS)
    errors, votes = sums.T.reshape(2, -1, BLOCS)

    total, share = errors.sum(axis=1, keepdims=True), divide(votes, votes.sum(1, keepdims=True))
    apart = np.where(share < 1, divide(errors - share * total, np.sqrt(1 - share)), errors)
    weights = np.zeros(len(pooled.edges))
    weights[recurring.places] = residuals.variance
    fields = divide(np.hstack([total, apart]), weights[:, None])
    (gram,) = np.asarray(runner.run(field_gram, pooled, weights=weights, fields=fields))
    voters = max(1 / np.average(np.sum(share**2, axis=1), weights=weights), 2)
    noise, variance = gram[1:, 1:].trace(), 2 * np.sum(gram[1:, 1:] ** 2) * voters / (voters - 1)
    if noise < 1e-9 * gram[0, 0]:  # The voters agree to the last vote.
        return 0.0
    return float(Noise(noise, variance, voters).p_value(gram[0, 0] - noise))
