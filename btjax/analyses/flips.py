"""How often a voter reverses a pair when its sides are swapped."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from btjax.analyses.analysis import Finding, analysis
from btjax.inference.capability import Capability
from btjax.inference.findings import Findings
from btjax.table.ragged import sum_by
from btjax.table.table import Rows


@dataclass(frozen=True, slots=True)
class Flips:
    """Of the pairs judged once in each order, those on which the same position won both times."""

    pairs: int
    flipped: int
    rate: float


@analysis(Capability.order)
def count_flips(findings: Findings) -> Finding[Flips]:
    """Over all voters. Rows with no voter count as one voter's."""
    table = findings.study.table
    if not (table.origin.ordered and np.logical_and(*table.shown().T).any()):
        return Finding()
    return Finding(as_flips(*flips_by_voter(table.rows()).sum(axis=0)))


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
