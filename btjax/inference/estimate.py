"""An estimate with its uncertainty, and the allowance for testing many."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import ArrayLike, Float, Real

from btjax.numerics import AnyArray, divide


@dataclass(frozen=True, slots=True)
class Estimate:
    """A number, with its 95% interval and the p-value of its being 0."""

    estimate: float
    lower: float | None = None
    upper: float | None = None
    p_value: float | None = None

    @classmethod
    def normal(cls, estimate: float, se: float) -> "Estimate":
        """From a standard error."""
        estimate, margin = float(estimate), 1.959964 * float(se)
        p_value = 2 * normal_tail(abs(estimate) / se) if se > 0 else None
        return cls(estimate, estimate - margin, estimate + margin, p_value)


def normal_tail(z: float) -> float:
    """The chance that a standard normal exceeds `z`."""
    return math.erfc(z / math.sqrt(2)) / 2


def variance_ratio_p(
    excess: Float[ArrayLike, "*#batch"],
    noise: Float[ArrayLike, "*#batch"],
    variance: Float[ArrayLike, "*#batch"],
    units: Real[ArrayLike, "*#batch"],
) -> AnyArray:
    """The chance that a sum of squares exceeds its `noise`, as so many `units` show that, by this.

    Their ratio is taken to follow the F law under which the excess has that `variance` (Box, 1954).
    """
    others = np.maximum(np.subtract(units, 1), 1)
    df = np.clip(divide(2 * np.square(noise), variance) * (1 + 1 / others), 1, 1e9)
    ratio = np.maximum(1 + divide(excess, noise), 0)
    return np.where(np.greater(noise, 0), scipy.special.fdtrc(df, df * others, ratio), 1.0)


class VoterNoise(NamedTuple):
    """What voters' own votes add to a table's X², and the rest that `variance_ratio_p` needs."""

    shift: float
    noise: float
    variance: float
    voters: int

    def p_value(self, excess: float) -> float:
        """Of an excess of X² over its mean for independent votes."""
        return float(variance_ratio_p(excess - self.shift, self.noise, self.variance, self.voters))


def significant(found: Estimate | None, alpha: float) -> bool:
    """Whether it was tested, and differs from 0."""
    return found is not None and found.p_value is not None and found.p_value <= alpha
