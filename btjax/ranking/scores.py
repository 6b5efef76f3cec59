"""What each vote or ballot adds to a fit's gradient, from which the sandwich is made."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from btjax.table.clusters import Labels


class Scores(NamedTuple):
    """A *term* is a row's votes, or one entry of a ballot. It touches a few parameters."""

    row: Labels | slice  # For each term, a row of the table whose clusters it shares.
    parameters: list[Int[np.ndarray, " terms"]]
    slopes: list[Float[np.ndarray, " terms"]]  # Of its weighted log-likelihood, in each of those.
    sizes: list[Float[np.ndarray, " terms"]]  # How many weighted votes it brings to each.
    information: Float[np.ndarray, " rows"]  # What each row tells of its logit, weighted.
    copies: Float[np.ndarray, " terms"] | None = None  # If a term is each of so many single votes.


class Units(NamedTuple):
    """What a bootstrap draws. Where there are clusters, the units are the table's rows."""

    copies: Float[np.ndarray, " units"]  # How many there are of each.
    unit: Int[np.ndarray, " terms"]  # Each copy of this unit …
    place: Int[np.ndarray, " terms"]  # … adds to this place of the fit's flattened `counts` …
    share: Float[np.ndarray, " terms"]  # … so much.
