"""The advantage of being shown first, from pairs that were shown in both orders."""

from typing import NamedTuple

from jaxtyping import Float

from btjax.numerics import AnyArray, array_module, divide, root


class PositionEffect(NamedTuple):
    """In logits, for independent votes. If no pair could show one, the error is infinite."""

    estimate: Float[AnyArray, ""]
    standard_error: Float[AnyArray, ""]
    z: Float[AnyArray, ""]  # The size of the test's score, in standard deviations.


def mantel_haenszel(
    first: Float[AnyArray, "pairs 2"], second: Float[AnyArray, "pairs 2"]
) -> PositionEffect:
    """Compares each pair with itself in the other order, so that no reward is estimated.

    `first` and `second` count the wins of each position, in each of a pair's two orders. A pair's
    odds ratio is `exp(2 · effect)` whatever its rewards. The estimate is Mantel and Haenszel's,
    which at one vote an order is `½ log(first won both / second won both)`, and its variance is
    that of Robins, Breslow and Greenland. A pair with an order that has no votes adds nothing.
    """
    xp, shown, wins = array_module(first, second), first + second, first[:, 0] + second[:, 1]
    votes = shown.sum(axis=1)
    both_first, both_second = (divide(x[:, 0] * x[:, 1], votes) for x in (first, second))
    R, S = both_first.sum(), both_second.sum()

    # The Cochran–Mantel–Haenszel test, with a continuity correction.
    margins = shown[:, 0] * shown[:, 1] * wins * (votes - wins)
    spread = divide(margins, votes**2 * (votes - 1)).sum()
    z = divide(xp.maximum(xp.abs(R - S) - 0.5, 0), root(spread))

    # If one position never won both, half a pair stands in, to keep the estimate finite.
    each_won, share = (R > 0) & (S > 0), divide(first.sum(axis=1), votes)
    R, S = xp.where(R > 0, R, 0.25), xp.where(S > 0, S, 0.25)
    variance = xp.sum((both_first / R + both_second / S) * (share / R + (1 - share) / S)) / 2
    variance = xp.where(each_won, variance, 1 / (2 * R) + 1 / (2 * S))
    error = xp.where(spread > 0, root(variance) / 2, xp.inf)
    return PositionEffect(xp.log(R / S) / 2, error, z)
