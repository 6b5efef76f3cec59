"""Couples of numbers, numbered in their order."""

import numpy as np
from jaxtyping import Int

Numbers = Int[np.ndarray, " rows"]
_SPARSEST = 8  # Beyond so many possible couples for each row, sorting beats marking them.


def renumbered(major: Numbers, *minors: Numbers) -> tuple[list[np.ndarray], list[Numbers]]:
    """The distinct couples of `major` with any of the `minors`, and each one's place among them."""
    width = max(int(minor.max()) for minor in minors) + 1
    size = (int(major.max()) + 1) * width
    kind = np.int32 if size < 2**31 else np.int64
    codes = [major.astype(kind, copy=False) * kind(width) + minor for minor in minors]
    if size > _SPARSEST * len(major):
        distinct, places = np.unique(np.concatenate(codes), return_inverse=True)
        return list(np.divmod(distinct, width)), np.split(places, len(codes))
    present = np.zeros(size, bool)
    for own in codes:
        present[own] = True
    place = np.cumsum(present, dtype=kind)
    place -= 1
    return list(np.divmod(np.flatnonzero(present).astype(kind), width)), [place[x] for x in codes]
