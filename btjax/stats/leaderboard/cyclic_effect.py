"""The pooled votes of each pair against the leaderboard, and the cyclic effect θ that they show."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from btjax.evidence.effect import theta
from btjax.evidence.pearson import pearson
from btjax.graphs.laplacian import gap_variances
from btjax.kernels.leaderboard import PooledFit, fit_pooled
from btjax.models.bradley_terry import moments, probabilities
from btjax.numerics import divide
from btjax.stats.leaderboard.covariance import Clusters, cluster_sums
from btjax.stats.leaderboard.pooled_votes import PooledVotes
from btjax.table.ragged import sum_by

_BRIDGE = 0.02  # A bridge has leverage 1, less up to this much that the fallback ridge takes.
Pairs = Float[np.ndarray, " pairs"]


class PairResiduals(NamedTuple):
    """The pairs on a cycle of wins. A *unit* is a cluster, or a vote if there are no clusters."""

    ends: Int[np.ndarray, "pairs 2"]  # Each pair's two items.
    wins: Pairs  # `y`, those of its first item.
    losses: Pairs  # `k − y`.
    surplus: Pairs  # `y − kp`, the sum of its units' errors.
    variance: Pairs  # `w = kp(1 − p)`.
    leverage: Pairs  # `h = w · Var(gap)`, the share of the surplus's variance that the fit absorbs.
    between_units: Pairs  # `1 − Σ (w_unit / w)²`, the share of `w²` that pairs two different units.
    design_effect: Pairs  # The units' summed squared errors over `w`, and at least 1.
    within_units: float  # What the units' own squares add to X², less what the fit absorbs.

    def standardised(self) -> Pairs:
        """Each surplus in its own standard errors."""
        return self.surplus / np.sqrt(self.variance * (1 - self.leverage) * self.design_effect)


def pair_residuals(
    votes: PooledVotes, pooled: PooledFit, cluster: Clusters
) -> PairResiduals | None:
    """None if there are too many items to find the leverages."""
    cells, size, (i, j) = votes.cells, len(votes.pairs), votes.pairs.T
    decisive = cells.counts * [1, 1, 0]
    if cells.counts[:, 2].any():  # With no ties, every model of them is Bradley–Terry.
        pooled = fit_pooled(votes.with_counts(decisive))
    if (covariance := pooled.inverse_hessian) is None:
        return None

    # Between strongly connected parts the fit is perfect in the limit, so those rows say nothing.
    part, pair = votes.strong_parts(votes.win_graph(decisive)), cells.pair[cells.of_row]
    row_wins, row_losses = votes.rows.oriented()[:, :2].T * (part[i] == part[j])[pair]
    logits = pooled.logits[cells.of_row]
    row_surplus, row_variance = moments(logits, row_wins, row_losses)
    by_row = np.stack([row_wins, row_losses, row_surplus, row_variance], axis=1)
    wins, losses, surplus, variance = sum_by(pair, by_row, size).T
    gap_variance = gap_variances(covariance)[i, j]

    if cluster is None:
        p, q = probabilities(logits)
        squared_errors = sum_by(pair, row_wins * q**2 + row_losses * p**2, size)
        between_units, design_effect = 1 - 1 / np.maximum(wins + losses, 1), np.ones(size)
        absorbed = squared_errors @ gap_variance
    else:
        sums = (cluster_sums(cluster, [pair], [x], size) for x in (row_surplus, row_variance))
        squared_errors, squared_variances = (x.power(2).sum(axis=0) for x in sums)
        between_units = (1 - divide(squared_variances, variance**2)).round(12)
        design_effect = np.maximum(divide(squared_errors, variance), 1)
        items, errors = [i[pair], j[pair]], [row_surplus, -row_surplus]
        scores = cluster_sums(cluster, items, errors, len(covariance))
        absorbed = np.sum((scores.T @ scores).toarray() * covariance)

    leverage = variance * gap_variance
    on_cycle = (variance > 0) & (1 - leverage > _BRIDGE)
    columns = votes.pairs, wins, losses, surplus, variance, leverage, between_units, design_effect
    within_units = float(divide(squared_errors, variance).sum() - absorbed)
    return PairResiduals(*(x[on_cycle] for x in columns), within_units=within_units)


_Z = 2.576  # Nominally 99%, since upsets on lopsided pairs give the products a long tail.


@dataclass(frozen=True, slots=True)
class CyclicEffect:
    """θ of the pooled votes, with an approximate interval of 95% or more."""

    estimate: float
    lower: float | None
    upper: float | None


def cyclic_effect(pairs: PairResiduals, *, noisy: bool) -> CyclicEffect | None:
    """None if no pair on a cycle has two units. Probabilities are not `noisy`, and get no interval.

    Pearson's X² sums products of two errors. Those of different units have mean 0 unless the
    pooled preferences are cyclic, so their sum `D` estimates `λ = θ² J`, with `J` the replication.
    Its variance is `V + 4λd`, with `d` the mean design effect. The score interval holds each `λ`
    with `(D − λ)² ≤ z² (V + 4λd)`, and its ends are the roots of that quadratic.
    """
    statistic = pearson(pairs.surplus, pairs.variance)
    if not noisy and len(pairs.ends):
        return CyclicEffect(float(theta(statistic, pairs.variance.sum())), None, None)
    if not (replication := pairs.variance @ pairs.between_units):
        return None
    excess = statistic - pairs.within_units
    null_variance = 2 * ((1 - pairs.leverage) * pairs.design_effect**2) @ pairs.between_units
    shift = 2 * _Z**2 * np.average(pairs.design_effect, weights=pairs.variance)
    half_width = np.sqrt(_Z**2 * null_variance + 2 * shift * max(excess, 0) + shift**2)
    lower, upper = excess + shift - half_width, max(excess, 0) + shift + half_width
    return CyclicEffect(*theta(np.array([excess, lower, upper]), replication).tolist())
