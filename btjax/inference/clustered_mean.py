"""A mean over votes, with an interval that allows for prompts, voters and ballots."""

import numpy as np
import scipy
from jaxtyping import Float, Int

from btjax.inference.estimate import Estimate
from btjax.table.clusters import Clusters, Labels
from btjax.table.table import Rows, Table

FEWEST_UNITS, FEWEST_VOTES = 10, 30


def voter_labels(rows: Rows) -> tuple[Int[np.ndarray, " voters"], Labels]:
    """The voters that occur, and each row's place among them. Rows with none make one more."""
    voter = np.zeros_like(rows.pair) if rows.voter is None else rows.voter
    return np.unique(voter, return_inverse=True)


def units_of(table: Table, rows: Rows, by_voter: bool) -> list[Labels]:
    """The ways in which rows may go together. A few prompts or voters are the only ones meant."""
    ways = [table.pairs.prompts()[rows.pair], *[voter_labels(rows)[1]] * by_voter]
    ways = [way for way in ways if len(np.unique(way)) >= FEWEST_UNITS]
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
    variances, dfs = [noise], [max(size - 1, 1)]

    def scatter(way: Labels) -> tuple[float, float]:
        errors, shares = np.bincount(way, totals - mean * votes), np.bincount(way, votes) / size
        return np.sum(errors**2 / (1 - shares)), max(1 / np.sum(shares**2) - 1, 1)

    if any(np.bincount(way, votes).max() > size * (1 - 1e-9) for way in ways):
        return Estimate(mean)
    for variance, df in map(scatter, ways):
        variances.append(variance)
        dfs.append(df)
    if len(ways) > 1:
        both = Clusters(dict(one=ways[0], other=ways[1])).terms()
        variances.append(max(sum(sign * scatter(way)[0] for sign, way in both), 0))
        dfs.append(min(dfs[1:3]))
    errors = np.maximum(np.sqrt(variances) / size, 1e-9)
    margin = float(np.max(errors * scipy.special.stdtrit(dfs, 0.975)))
    p_value = float(2 * np.max(scipy.special.stdtr(dfs, -abs(mean) / errors)))
    return Estimate(mean, mean - margin, mean + margin, p_value)
