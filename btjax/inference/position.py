"""What the order of the two sides does, seen on pairs that were shown in both."""

from dataclasses import replace

import numpy as np
import scipy
from jaxtyping import Float

from btjax.evidence.few_clusters import FEWEST, cluster_variance
from btjax.evidence.position import mantel_haenszel
from btjax.inference.alpha_spending import over_all_looks
from btjax.inference.estimate import Estimate, normal_tail
from btjax.numerics import divide
from btjax.table.ragged import sum_by
from btjax.table.table import Rows, Table

# With fewer, one or two voters cast nearly all the votes, and the effect is theirs. The study
# `few_clusters` measures the level among uneven voters.
_LEAST_DF = 2


def position_over_looks(table: Table, independent: bool) -> Estimate | None:
    """`position_within_pairs`, with an allowance for the earlier looks, if there were rounds."""
    return over_all_looks(position_within_pairs(table, independent), len(table.rounds))


def position_within_pairs(table: Table, independent: bool) -> Estimate | None:
    """The advantage of being shown first, from whole votes. None if no pair could show one."""
    decided = (table.counts[..., 0] > 0) | (table.counts[..., 1] > 0)
    both = decided[:, 0] & decided[:, 1] & ~table.fractional
    if not (table.origin.ordered and both.any()):
        return None
    first, second = table.counts[both, :, 0], table.counts[both, :, 1]
    if not np.isfinite((found := mantel_haenszel(first, second)).standard_error):
        return None
    inflation, rows = 1.0, table.distinct_rows
    if not independent and rows is not None and rows.several_voters():
        rows = rows.only(both[rows.pair])
        inflation = voter_inflation(table, rows, rows.oriented()[:, :2], np.array([1.0, 0]))
    estimate = Estimate.of(found.estimate, inflation * found.standard_error)
    return replace(estimate, p_value=2 * normal_tail(found.z / inflation))


def voter_inflation(
    table: Table,
    rows: Rows,
    counts: Float[np.ndarray, "rows outcomes"],
    score: Float[np.ndarray, " outcomes"],
) -> float:
    """By how much the test's standard error grows for one voter's votes going together.

    Those on one prompt may, and those on all. With few voters, the effect is that of just these.
    `counts` are the outcomes of the rows that are tested, and each outcome has a `score`.
    """
    assert rows.voter is not None
    cast = counts.sum(axis=1)
    totals = np.column_stack([cast, counts @ score, cast * rows.swapped])
    votes, scored, swapped = sum_by(rows.pair, totals, len(table.edges))[rows.pair].T
    each = (rows.swapped - swapped / votes)[:, None] * (score - (scored / votes)[:, None])
    terms, squares = (np.sum(counts * x, axis=1) for x in (each, each**2))

    size, inflation = len(rows.voters) + 1, 1.0
    for codes in (table.pairs.prompts()[rows.pair] * size + rows.voter % size, rows.voter):
        cluster = np.unique(codes, return_inverse=True)[1]
        own, alone = (np.bincount(cluster, x) for x in (terms, squares))
        variance, df = cluster_variance(own - alone * divide(own.sum(), alone.sum()), alone)
        if np.count_nonzero(alone) >= FEWEST and df >= _LEAST_DF:
            student = scipy.special.stdtrit(df, 0.975) / scipy.special.ndtri(0.975)
            inflation = max(inflation, student * np.sqrt(variance / alone.sum()))
    return inflation
