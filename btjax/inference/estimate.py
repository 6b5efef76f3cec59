"""An estimate with its uncertainty."""

import math
from dataclasses import dataclass

import scipy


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
