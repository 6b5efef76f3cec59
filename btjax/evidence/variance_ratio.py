"""The F test of a sum of squares against the scatter between independent units."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import scipy
from jaxtyping import ArrayLike, Float, Real

from btjax.numerics import AnyArray, array_module, divide

# Beyond so many degrees of freedom float32 loses the incomplete beta function, and Paulson's normal
# approximation is the more accurate.
_MANY = 100


class Noise(NamedTuple):
    """What a sum of squares would be with no cycle, as the units' scatter shows it."""

    mean: Float[AnyArray, "*#batch"]
    variance: Float[AnyArray, "*#batch"]  # That of the sum less this estimate of its mean.
    units: Real[AnyArray, "*#batch"]

    def p_value(self, excess: Float[ArrayLike, "*#batch"]) -> AnyArray:
        """The chance that the sum exceeds the `mean` by this much.

        Their ratio is taken to follow the F law that gives the excess its variance (Box, 1954).
        """
        xp = array_module(excess, *self)
        others = xp.maximum(self.units - 1, 1)
        df = xp.clip(divide(2 * xp.square(self.mean), self.variance) * (1 + 1 / others), 1, 1e9)
        ratio = xp.maximum(1 + divide(excess, self.mean), 0)
        return xp.where(self.mean > 0, f_tail(ratio, df, df * others), 1.0)


def f_tail(
    ratio: Float[ArrayLike, "*#batch"],
    above: Float[ArrayLike, "*#batch"],
    below: Float[ArrayLike, "*#batch"],
) -> AnyArray:
    """The chance that F, on these two degrees of freedom, exceeds the ratio. It has no gradient."""
    if array_module(ratio, above, below) is not jnp:
        return scipy.special.fdtrc(above, below, ratio)
    ratio, above, below = jax.lax.stop_gradient((ratio, above, below))
    few, their_below = jnp.minimum(above, _MANY), jnp.minimum(below, _MANY**2)
    exact = jax.lax.betainc(their_below / 2, few / 2, their_below / (their_below + few * ratio))
    top, bottom, cube_root = 2 / (9 * above), 2 / (9 * below), jnp.cbrt(ratio)
    z = ((1 - bottom) * cube_root - (1 - top)) / jnp.sqrt(top + bottom * cube_root**2)
    return jnp.where(jnp.greater(above, _MANY), jax.scipy.special.ndtr(-z), exact)
