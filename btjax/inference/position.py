"""What the order of the two sides does, seen on pairs that were shown in both."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float

from btjax.inference.estimate import Estimate, normal_tail
from btjax.table.ragged import sum_by
from btjax.table.table import Rows, Table

_FEWEST_CLUSTERS = 10


@dataclass(frozen=True, slots=True)
class Flips:
    """Of the pairs judged once in each order, those on which the same position won both times."""

    pairs: int
    flipped: int
    rate: float


def position_within_pairs(table: Table, independent: bool) -> Estimate | None:
    """The advantage of being shown first, from whole votes. None if no pair could show one."""
    decided = (table.counts[..., 0] > 0) | (table.counts[..., 1] > 0)
    both = decided[:, 0] & decided[:, 1] & ~table.fractional
    if not (table.origin.ordered and both.any()):
        return None
    first, second = table.counts[both, :, 0], table.counts[both, :, 1]
    return mantel_haenszel(first, second, 1.0 if independent else _design_effect(table, both))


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


def mantel_haenszel(
    first: Float[np.ndarray, "pairs 2"],
    second: Float[np.ndarray, "pairs 2"],
    design_effect: float = 1.0,
) -> Estimate | None:
    """Compares each pair with itself in the other order, so that no reward is estimated.

    `first` and `second` count the wins of each position, in each of a pair's two orders. A pair's
    odds ratio is `exp(2 · effect)` whatever its rewards. The estimate is Mantel and Haenszel's,
    which at one vote an order is `½ log(first won both / second won both)`, and the interval is
    that of Robins, Breslow and Greenland. Both variances are multiplied by `design_effect`.
    """
    shown, wins = first + second, first[:, 0] + second[:, 1]
    votes = shown.sum(axis=1)
    both_first, both_second = first.prod(axis=1) / votes, second.prod(axis=1) / votes

    # The Cochran–Mantel–Haenszel test, with a continuity correction.
    spread = np.sum(shown.prod(axis=1) * wins * (votes - wins) / (votes**2 * (votes - 1)))
    if not spread > 0:
        return None
    distance = max(abs(both_first.sum() - both_second.sum()) - 0.5, 0)
    p_value = 2 * normal_tail(distance / (design_effect * spread) ** 0.5)

    # If one position never won both, half a pair stands in, to keep the estimate finite.
    R, S, share = both_first.sum() or 0.25, both_second.sum() or 0.25, first.sum(axis=1) / votes
    variance = np.sum((both_first / R + both_second / S) * (share / R + (1 - share) / S)) / 2
    if not (both_first.any() and both_second.any()):
        variance = 1 / (2 * R) + 1 / (2 * S)
    found = Estimate.normal(np.log(R / S) / 2, np.sqrt(design_effect * variance) / 2)
    return replace(found, p_value=p_value)


def count_flips(table: Table) -> Flips | None:
    """Over all voters. Rows with no voter count as one voter's."""
    if not (table.origin.ordered and np.logical_and(*table.shown().T).any()):
        return None
    return as_flips(*flips_by_voter(table.rows()).sum(axis=0))


def flips_by_voter(rows: Rows) -> Float[np.ndarray, "voters 2"]:
    """The pairs that each judged once in each order, and how many of them they reversed."""
    _, voter, of_row = rows.by_pair_and_voter
    counts = sum_by(2 * of_row + rows.swapped, rows.counts, 2 * len(voter)).reshape(-1, 2, 3)
    once_each = np.all(np.abs(counts.sum(axis=2) - 1) < 1e-9, axis=1)
    same_position = np.sign(counts[..., 0] - counts[..., 1]).prod(axis=1) > 0
    flags = np.stack([once_each, once_each & same_position], axis=1)
    return sum_by(voter, flags, len(rows.voters) + 1)


def as_flips(pairs: float, flipped: float) -> Flips | None:
    """None if no pair was judged once in each order."""
    return Flips(int(pairs), int(flipped), float(flipped / pairs)) if pairs else None
