"""What each vote or ballot adds to a fit: to its gradient, and to its counts.

The sandwich is made from the first, and the bootstrap redraws the second. A *term* is a row's
votes, or one entry of a ballot.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from btjax.table.clusters import Labels

PerTerm = Float[np.ndarray, " terms"]


class ScoreTerms(NamedTuple):
    """A term touches a few parameters, and each list has an array for each of those."""

    row: Labels | slice  # For each term, a row of the table whose clusters it shares.
    parameters: list[Int[np.ndarray, " terms"]]
    scores: list[PerTerm]  # The derivative of its weighted log-likelihood in the parameter.
    sizes: list[PerTerm]  # How many weighted votes it brings to the parameter.
    information: Float[np.ndarray, " rows"]  # What each row tells of its logit, weighted.
    copies: PerTerm | None = None  # If a term is each of so many single votes.


class BootstrapUnits(NamedTuple):
    """What a bootstrap draws. Where there are clusters, the units are the table's rows."""

    copies: Float[np.ndarray, " units"]  # How many there are of each.
    unit: Int[np.ndarray, " terms"]  # The one that a term belongs to.
    place: Int[np.ndarray, " terms"]  # Where the term lies in the fit's flattened `counts`.
    share: PerTerm  # What each copy of the unit adds there.


def touched_parameters(
    ends: Int[np.ndarray, "terms 2"], items: int, effects: int
) -> list[Int[np.ndarray, " terms"]]:
    """Those of votes on pairs: the two items, and then the effects, which follow all the items."""
    return [*ends.T, *(np.full(len(ends), items + k) for k in range(effects))]
