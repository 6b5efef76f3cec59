"""What the order of the two sides does, seen on pairs that were shown in both."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool

from btjax.evidence.position import mantel_haenszel
from btjax.inference.alpha_spending import over_all_looks
from btjax.inference.estimate import Estimate, normal_tail
from btjax.table.ragged import sum_by
from btjax.table.table import Table

_FEWEST_CLUSTERS = 10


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
    inflation = 1.0 if independent else np.sqrt(_design_effect(table, both))
    estimate = Estimate.normal(found.estimate, inflation * found.standard_error)
    return replace(estimate, p_value=2 * normal_tail(found.z / inflation))


def _design_effect(table: Table, both: Bool[np.ndarray, " pairs"]) -> float:
    """How much more the test's score varies for one voter's votes going together.

    Those on one prompt may, and those on all. With few voters, the effect is that of just these.
    """
    if (rows := table.distinct_rows) is None or not rows.several_voters():
        return 1.0
    rows, size = rows.only(both[rows.pair]), len(rows.voters) + 1
    assert rows.voter is not None
    wins, losses = rows.oriented()[:, :2].T
    totals = np.column_stack([wins + losses, wins, (wins + losses) * rows.swapped])
    votes, won, swapped = sum_by(rows.pair, totals, len(both))[rows.pair].T
    side, p = rows.swapped - swapped / votes, won / votes
    scores, squares = (
        side * (wins * (1 - p) - losses * p),
        side**2 * (wins * (1 - p) ** 2 + losses * p**2),
    )

    def clustered(codes: np.ndarray) -> float:
        cluster = np.unique(codes, return_inverse=True)[1]
        own, alone = (np.bincount(cluster, x) for x in (scores, squares))
        if (clusters := np.count_nonzero(alone)) < _FEWEST_CLUSTERS:
            return 1.0
        scatter = np.sum((own - alone * own.sum() / alone.sum()) ** 2) / alone.sum()
        return scatter * clusters / (clusters - 3.5)  # That stands in for Student's t.

    voter = rows.voter % size
    return max(clustered(table.pairs.prompts()[rows.pair] * size + voter), clustered(voter), 1.0)
