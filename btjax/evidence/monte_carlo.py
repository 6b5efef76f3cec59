"""The Monte Carlo p-value, exact whenever the observed table and the draws are exchangeable."""

import numpy as np
from jaxtyping import ArrayLike, Float, Real

from btjax.numerics import AnyArray, array_module

_PEARSON, _FOURTH_POWER = 3, 7  # The tenths of the level that each statistic gets.


def monte_carlo_p(statistic: Float[ArrayLike, ""], draws: Float[AnyArray, " draws"]) -> AnyArray:
    """The share of tables, the observed one included, whose statistic is at least as large."""
    return p_from_counts(exceedances(statistic, draws), len(draws))


def exceedances(statistic: Float[ArrayLike, ""], draws: Float[AnyArray, " draws"]) -> AnyArray:
    """How many draws reach the statistic."""
    return (draws >= _less_rounding(statistic, draws)).sum(dtype=draws.dtype)


def tail(
    statistic: Float[ArrayLike, ""],
    values: Float[AnyArray, " tables"],
    probability: Float[AnyArray, " tables"],
) -> AnyArray:
    """The chance of reaching the statistic, under a law that is listed in full."""
    return (probability * (values >= _less_rounding(statistic, values))).sum().clip(max=1)


def p_from_counts(
    exceedances: Real[ArrayLike, "*#batch"], draws: Real[ArrayLike, "*#batch"]
) -> AnyArray:
    """`(1 + exceedances) / (1 + draws)`, for a caller who counted the draws as they came."""
    return (1 + exceedances) / (1 + draws)


def either_p(
    pearson: Float[AnyArray, " tables"], fourth_power: Float[AnyArray, " tables"]
) -> AnyArray:
    """One exact p-value for both statistics, each given on the observed table and then the draws.

    Every table is scored by the better of its two ranks, and the observed score is ranked among
    the others. That is Westfall and Young's min-p, and costs nothing where the two agree.
    """
    xp = array_module(pearson)
    one, other = (
        len(x) - xp.searchsorted(xp.sort(x), _less_rounding(x, x)) for x in (pearson, fourth_power)
    )
    score = xp.minimum(_FOURTH_POWER * one, _PEARSON * other)
    return (score <= score[0]).mean(dtype=pearson.dtype)


def bonferroni_p(
    pearson: Float[np.ndarray, "*batch"], fourth_power: Float[np.ndarray, "*batch"]
) -> Float[np.ndarray, "*batch"]:
    """An upper bound on `either_p` from the two p-values, for a caller who kept no draws."""
    return np.minimum(10 * np.minimum(pearson / _PEARSON, fourth_power / _FOURTH_POWER), 1)


def _less_rounding(statistic: Float[ArrayLike, "..."], draws: AnyArray) -> AnyArray:
    """Equal up to rounding counts as equal."""
    eps = float(np.finfo(draws.dtype).eps)
    return statistic - eps**0.5 * (1 + draws.std()) - 16 * eps * abs(statistic)
