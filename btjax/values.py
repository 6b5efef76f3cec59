"""Numbers as results hold them."""

from typing import Any

import numpy as np


def optional(values: Any) -> list[Any]:
    """Numbers, with None for those that are not finite."""
    values = np.asarray(values)
    if values.dtype.kind != "f" or (finite := np.isfinite(values)).all():
        return values.tolist()
    return np.where(finite, values, np.array(None)).tolist()


def whole(value: float) -> float:
    """A count as an integer, if it is one up to rounding."""
    return round(value) if abs(value - round(value)) < 1e-6 else float(value)
