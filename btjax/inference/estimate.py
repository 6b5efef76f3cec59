"""An estimate with its uncertainty, which may allow for prompts, voters and ballots."""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy
from jaxtyping import Float, Int

from btjax.evidence.few_clusters import FEWEST, ClusterVariance, cluster_variance
from btjax.table.clusters import Clusters, Labels
from btjax.table.table import Rows, Table

FEWEST_VOTES = 30  # For an interval. It is the usual rule of thumb, which no study chose.


@dataclass(frozen=True, slots=True)
class Estimate:
    """A number, with its 95% interval and the p-value of its being 0."""

    estimate: float
    lower: float | None = None
    upper: float | None = None
    p_value: float | None = None

    @classmethod
    def of(cls, estimate: float, se: float, df: float = math.inf) -> "Estimate":
        """From a standard error, by Student's t."""
        estimate, margin = float(estimate), float(scipy.special.stdtrit(df, 0.975) * se)
        p_value = float(2 * scipy.special.stdtr(df, -abs(estimate) / se)) if se > 0 else None
        return cls(estimate, estimate - margin, estimate + margin, p_value)


def normal_tail(z: float) -> float:
    """The chance that a standard normal exceeds `z`."""
    return math.erfc(z / math.sqrt(2)) / 2


def significant(found: Estimate | None, alpha: float) -> bool:
    """Whether it was tested, and differs from 0."""
    return found is not None and found.p_value is not None and found.p_value <= alpha


def voter_labels(rows: Rows) -> tuple[Int[np.ndarray, " voters"], Labels]:
    """The voters that occur, and each row's place among them. Rows with none make one more."""
    voter = np.zeros_like(rows.pair) if rows.voter is None else rows.voter
    return np.unique(voter, return_inverse=True)


def units_of(table: Table, rows: Rows, by_voter: bool) -> list[Labels]:
    """The ways in which rows may go together. A few prompts or voters are the only ones meant."""
    ways = [table.pairs.prompts()[rows.pair]]
    if by_voter:
        ways.append(voter_labels(rows)[1])
    ways = [way for way in ways if len(np.unique(way)) >= FEWEST]
    return ways + ([] if rows.ballot is None else [rows.ballot])


def clustered_mean(
    totals: Float[np.ndarray, " rows"],
    votes: Float[np.ndarray, " rows"],
    ways: list[Labels],
    noise: float,
) -> Estimate:
    """`Σ totals / Σ votes`, with the widest of the 95% intervals that the `ways` give.

    `noise` is the variance of `Σ totals` for independent votes, below which none is believed. Each
    way has Student's t on its effective number of clusters. With just one there is no interval.
    The first two also count together, since prompts and voters each add their own variance.
    """
    mean, size = float(totals.sum() / votes.sum()), votes.sum()
    if any(np.bincount(way, votes).max() > size * (1 - 1e-9) for way in ways):
        return Estimate(mean)

    def scatter(way: Labels) -> ClusterVariance:
        return cluster_variance(np.bincount(way, totals - mean * votes), np.bincount(way, votes))

    found = [(noise, max(size - 1, 1)), *map(scatter, ways)]
    if len(ways) > 1:
        both = Clusters(dict(one=ways[0], other=ways[1])).terms()
        variance = max(sum(sign * scatter(way).variance for sign, way in both), 0)
        found.append((variance, min(found[1][1], found[2][1])))
    each = [Estimate.of(mean, max(np.sqrt(variance) / size, 1e-9), df) for variance, df in found]
    widest = max(each, key=lambda x: x.upper or 0)
    return replace(widest, p_value=max(x.p_value or 0.0 for x in each))
