"""θ = 4 · RMS(H − p), the size of the cycles, and its upper confidence bound.

`H` is a pair's true chance and `p` its Bradley–Terry fit, and the mean is over the votes on pairs
that lie on a cycle. A quarter of θ is the typical error in a chance of winning. On even pairs it is
that error in logits, and no upset on a lopsided pair can inflate it.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from btjax.graphs.incidence import Graph
from btjax.graphs.laplacian import Laplacian
from btjax.numerics import AnyArray, array_module, count, divide, root

LARGEST = 2.0  # That of a unanimous cycle, where every fitted chance is wrong by a half.
Z = 1.6448536269514722  # The bound is one-sided, at 95%.
_NEWTON_STEPS = 4  # They leave a relative error below 1e-8, for any `z` up to 4.


def theta(excess: Float[ArrayLike, "*#batch"], weight: Float[ArrayLike, "*#batch"]) -> AnyArray:
    """θ from an estimate of `Σ 4 (H − p)²` over some votes, and a quarter of their number."""
    size = root(divide(excess, weight))
    return array_module(size).where(size > LARGEST, LARGEST, size)


@jax.custom_jvp
def exact_theta(excess: Float[Array, ""], weight: Float[Array, ""]) -> Float[Array, ""]:
    """`theta` of probabilities with no noise, whose square has its true curvature even at 0.

    θ is a cone there, and the chain rule could not recover θ² from it. So for derivatives the tip
    is rounded off, a little above the rounding of the residuals.
    """
    return theta(excess, weight)


@exact_theta.defjvp
def _(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    tip = float(jnp.finfo(primals[0].dtype).eps) ** 1.5
    return jax.jvp(lambda *sums: jnp.sqrt(divide(*sums) + tip), primals, tangents)


class Exposure(NamedTuple):
    """How much a design can show of θ. It follows from who met whom, and not from who won."""

    exposure: Float[AnyArray, "*prompts"]  # The mean of `ExactTest.excess` for each unit of θ².
    replication: Float[AnyArray, "*prompts"]  # What a bound on θ may rely on, of that.
    repeated: Float[AnyArray, "*prompts"]  # The votes on cycles that are not alone on their pair.
    checked: Float[AnyArray, "*prompts"]  # `replication` as a number of votes, on any scale.

    @classmethod
    def of(
        cls,
        graph: Graph,
        votes: Float[Array, " m"],
        share: Float[ArrayLike, "*#m"] = 1.0,
        steps: int = 1,
    ) -> "Exposure":
        """About `Σ (k − 1) / 4`, from the votes on cycles. An edge may be a `share` of a pair.

        The vote that is lost to its own square is only a part of one on a scale of several `steps`,
        and the fit gives some of it back.

        An edge is checked by the others only to the extent `1 − leverage`, so two heavy edges
        closed by one vote test almost nothing. Weighting by that, scaled to average 1, changes
        little on an even design. It applies only where it takes off more than half.
        """
        laplacian, real = Laplacian.of(graph, votes), votes > 0
        slack = jnp.where(real, jnp.maximum(1 - laplacian.leverage(laplacian.green()), 0), 0)
        room = jnp.where(jnp.less(share, 1), 1 - share, 1)  # A set's cells lose one to their sum.
        fitted = 1 - divide(slack, room)
        exposure = (
            share * jnp.maximum(votes - 1 / steps, 0) * (1 + divide(fitted, steps * votes)) / 4
        )

        each = share * jnp.maximum(votes - 1, 0) / 4
        mean_slack = divide(slack.sum(), count(real).astype(votes.dtype))
        replication = jnp.minimum(each.sum(), 2 * divide(jnp.sum(each * slack), mean_slack))
        repeated = jnp.sum(share * votes, where=votes > 1)
        return cls(exposure.sum(), replication, repeated, 4 * replication)


def excess_bound(
    excess: Float[AnyArray, "*batch"],
    variance: Float[AnyArray, "*batch"],
    df: Float[AnyArray, "*batch"],
    z: Float[ArrayLike, ""] = Z,
) -> Float[AnyArray, "*batch"]:
    """A bound on the expected excess of a sum of squares, each with at most χ²'s scale.

    It is the larger of two. The normal bound knows the statistic's real variance, which heavy
    tails and unlike prompts raise. The noncentral χ² bound knows that the variance grows with the
    excess, which matters where there are few cycles. Lopsided pairs vary little, so it counts only
    as many of the `df` cycles as would give that variance.
    """
    xp = array_module(excess, variance, df)
    excess, df = xp.maximum(excess, 0), xp.minimum(df, variance / 2)
    return xp.maximum(excess + z * root(variance), noncentrality_bound(excess, df, z))


def noncentrality_bound(
    excess: Float[AnyArray, "*batch"], df: Float[AnyArray, "*batch"], z: Float[ArrayLike, ""] = Z
) -> Float[AnyArray, "*batch"]:
    """The `λ` at which `df + excess` is the noncentral χ²'s quantile `Φ(−z)`, to within 3%."""
    xp = array_module(excess, df, z)
    df = xp.maximum(df, 1)

    def overshoot(guess: AnyArray) -> AnyArray:
        """By how much that quantile exceeds `df + excess`, if `λ` is the guess."""
        # Sankaran (1963): the power h of a noncentral χ² is nearly normal.
        mean, half_variance = df + guess, df + 2 * guess
        h = 1 - 2 / 3 * (mean / half_variance) * ((df + 3 * guess) / half_variance)
        p, m = half_variance / mean / mean, (h - 1) * (1 - 3 * h)
        shift = h * p * (h - 1 - (2 - h) * m * p / 2) - z * h * xp.sqrt(2 * p) * (1 + m * p / 2)
        # Far enough into its tail, that normal law would put the quantile below 0.
        return guess - excess + mean * xp.expm1(xp.log1p(xp.maximum(shift, -0.999999)) / h)

    guess = excess + 2 * z * xp.sqrt(df + 2 * excess) + z**2
    for _ in range(_NEWTON_STEPS):
        error, step = overshoot(guess), 1e-3 * (1 + guess)
        guess = guess - error * (step / (overshoot(guess + step) - error))
    return guess
