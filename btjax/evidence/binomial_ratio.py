"""`log C(k, won + step) − log C(k, won)`, in float32: the inner loop of the exact test."""

import math

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

FEW = 11  # Up to this many votes, `log C(k, y)` is a polynomial of degree 5 in `(y − k/2)²`.


def _polynomial(k: int) -> Float[np.ndarray, " degree"]:
    """It passes through every `y`, as each has a mirror image. Highest power first, no constant."""
    y = np.arange(k // 2 + 1)
    found = np.polyfit((y - k / 2) ** 2, np.log([math.comb(k, x) for x in y]), k // 2) if k else [0]
    return np.pad(found[:-1], (FEW // 2 - k // 2, 0))


_POLYNOMIALS = np.array([_polynomial(k) for k in range(FEW + 1)], np.float32)


def log_ratio_of_few(won: Array, votes: Int[Array, ""], step: Array) -> Array:
    """For at most `FEW` votes, with no logarithm and no division."""
    coefficients, half = jnp.asarray(_POLYNOMIALS)[jnp.minimum(votes, FEW)], votes.astype("f4") / 2

    def log_binomial(lead: Array) -> Array:
        value = jnp.zeros_like(lead)
        for coefficient in coefficients:
            value = (value + coefficient) * lead**2
        return value

    old = won.astype(jnp.float32) - half
    new = old + step.astype(jnp.float32)
    return jnp.where(jnp.abs(new) <= half, log_binomial(new) - log_binomial(old), -jnp.inf)


def log_binomial_ratio(won: Array, lost: Array, step: Array) -> Array:
    """For any `k = won + lost`.

    Stirling's series is differenced term by term, since a difference of log-factorials would
    lose all its digits at large counts.
    """
    possible = (won + step >= 0) & (lost - step >= 0)
    step = jnp.clip(step, -won, lost)
    t = step.astype(jnp.float32)
    x, y, new_x, new_y = ((n + 1).astype(jnp.float32) for n in (won, lost, won + step, lost - step))
    main = (x - 0.5) * jnp.log1p(t / x) + (y - 0.5) * jnp.log1p(-t / y) + t * jnp.log(new_x / new_y)
    rest = (_stirling_rest(new_x) - _stirling_rest(x)) + (_stirling_rest(new_y) - _stirling_rest(y))
    return jnp.where(possible, -main - rest, -jnp.inf)


def _stirling_rest(x: Array) -> Array:
    """`log Γ(x) − (x − ½) log x + x − ½ log 2π` at whole `x ≥ 1`, to within 3e-6.

    The last coefficient is not the series' own: it makes the sum exact at 1.
    """
    r = 1 / x
    return r * (1 / 12 - r**2 * (1 / 360 - r**2 * (1 / 1260 - r**2 * 2.87740e-4)))
