"""The Monte Carlo p-value, exact whenever the observed table and the draws are exchangeable."""

import numpy as np
from jaxtyping import ArrayLike, Float, Real

from btjax.numerics import AnyArray


def monte_carlo_p(statistic: Float[ArrayLike, ""], draws: Float[AnyArray, " draws"]) -> AnyArray:
    """The share of tables, the observed one included, whose statistic is at least as large."""
    return p_from_counts(exceedances(statistic, draws), len(draws))


def exceedances(statistic: Float[ArrayLike, ""], draws: Float[AnyArray, " draws"]) -> AnyArray:
    """How many draws reach the statistic, where equal up to rounding counts as equal."""
    eps = float(np.finfo(draws.dtype).eps)
    rounding = eps**0.5 * (1 + draws.std()) + 16 * eps * statistic
    return (draws >= statistic - rounding).sum(dtype=draws.dtype)


def p_from_counts(
    exceedances: Real[ArrayLike, "*#batch"], draws: Real[ArrayLike, "*#batch"]
) -> AnyArray:
    """`(1 + exceedances) / (1 + draws)`, for a caller who counted the draws as they came."""
    return (1 + exceedances) / (1 + draws)
