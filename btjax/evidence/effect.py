"""θ = 4 · RMS(H − p), the size of the cycles, and its upper confidence bound.

`H` is a pair's true chance and `p` its Bradley–Terry fit, and the mean is over the votes on pairs
that lie on a cycle. A quarter of θ is the typical error in a chance of winning. On even pairs it is
that error in logits, and no upset on a lopsided pair can inflate it.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from btjax.graphs.incidence import Graph
from btjax.graphs.laplacian import Laplacian, gap_variances
from btjax.numerics import AnyArray, array_module, count, divide, root

LARGEST = 2.0  # That of a unanimous cycle, where every fitted chance is wrong by a half.
Z = 1.6448536269514722  # The bound is one-sided, at 95%.
_SHORT = 4  # On cycles no longer than this, the estimate has no bias. See the study `sizes`.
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

        A cycle's misfit falls mostly on its pairs with the fewest votes, so two heavy pairs closed
        by one vote show almost nothing. Each pair therefore counts by its part of the misfit. The
        bound takes that loss half as far again, and allows for long cycles. See the study `sizes`.
        """
        slack, length = _cycles_through(graph, votes)
        room = jnp.where(jnp.less(share, 1), 1 - share, 1)  # A set's cells lose one to their sum.
        part, total = votes * slack**2 * length, jnp.sum(share * votes)
        slack, length, part = divide(slack, room), length * room, divide(part, part.sum())

        lost = divide(1.0, steps * votes)
        exposure = total / 4 * jnp.sum(part * jnp.maximum(1 - lost, 0) * (1 + (1 - slack) * lost))

        paired = jnp.maximum(1 - divide(1.0, votes), 0)
        uneven = divide(total * jnp.sum(part * paired), jnp.sum(share * votes * paired))
        shown = paired * shown_on_cycle(length, votes * slack * length)
        checked = total * jnp.sum(part * shown) * root(jnp.minimum(uneven, 1))
        checked = jnp.minimum(checked, _undiluted(votes * paired * share, slack * room))
        return cls(exposure, checked / 4, jnp.sum(share * votes, where=votes > 1), checked)


def _undiluted(repeats: Float[Array, " m"], slack: Float[Array, " m"]) -> Float[Array, ""]:
    """Twice the votes, if each counts as far as other pairs check it. Even designs lose nothing.

    One very heavy pair would otherwise make θ small, and so approve the few votes beside it.
    """
    mean_slack = divide(slack.sum(), count(slack > 0).astype(slack.dtype))
    return 2 * divide(jnp.sum(repeats * slack), mean_slack)


def _cycles_through(
    graph: Graph, votes: Float[Array, " m"]
) -> tuple[Float[Array, " m"], Float[Array, " m"]]:
    """The share of each edge's error that the fit leaves, and the length of the cycles it is on.

    What is left is a flow round those cycles. If it is 1 on the edge, their length is its sum of
    squares: `n` on a ring, and less than 3 where many triangles share it.
    """
    laplacian = Laplacian.of(graph, votes)
    green = laplacian.green()
    slack = jnp.where(votes > 0, jnp.maximum(1 - laplacian.leverage(green), 0), 0)
    moved = graph.entries(gap_variances(Laplacian.of(graph, votes**2).between(green)))
    return slack, jnp.clip(divide(2 * slack - 1 + moved, slack**2), 1, graph.n)


def shown_on_cycle(
    length: Float[Array, "*batch"], votes: Float[Array, "*batch"]
) -> Float[Array, "*batch"]:
    """The least share of θ² that the estimate sees on a cycle with so many votes a pair.

    Two unanimous pairs that point opposite ways fix all its votes, and a long cycle often has them.
    """
    return jnp.exp(-jnp.clip(divide(length - _SHORT, votes), 0, 30))


def unseen_swing(votes: Float[Array, " m"], ranks: Float[Array, ""]) -> Float[Array, ""]:
    """The swing at which `upset_bound` covers the upsets that these unanimous pairs could hide.

    To fit an upset of the first of so many `ranks` by the last, every step between them must give.
    """
    upsets = -jnp.expm1(divide(math.log(0.05), votes))  # So many are all missed 5% of the time.
    return ranks * jnp.max(4 * (votes - 1) * upsets**2, initial=0) / Z**2


def upset_bound(
    excess: Float[AnyArray, "*batch"], swing: Float[AnyArray, "*batch"], z: Float[ArrayLike, ""] = Z
) -> Float[AnyArray, "*batch"]:
    """A bound on the expected excess, if each unit of it adds a variance of `4 · swing`.

    Under χ²'s law the swing is 1. It is more where the fit finds an upset all but impossible.
    """
    return (root(excess) + z * root(swing)) ** 2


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
