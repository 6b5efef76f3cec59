"""θ, the size of the cyclic part of the preferences in logits, and its upper confidence bound.

With `H` the true probabilities and `p` their fit, `θ² = Σ k (H − p)² / p(1 − p) / Σ kp(1 − p)`.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from btjax.evidence.null_law import NullLaw
from btjax.numerics import AnyArray, array_module, count, divide, root

Z = 1.6448536269514722  # The bound is one-sided, at 95%.
_NEWTON_STEPS = 4  # They leave a relative error below 1e-8, for any `z` up to 4.


def theta(
    excess: Float[ArrayLike, "*#batch"], information: Float[ArrayLike, "*#batch"]
) -> AnyArray:
    """θ from the part of Pearson's X² that noise does not explain, and `Σ kp(1 − p)`."""
    return root(divide(excess, information))


@jax.custom_jvp
def exact_theta(energy: Float[Array, ""], information: Float[Array, ""]) -> Float[Array, ""]:
    """`theta` of probabilities with no noise, whose square has its true curvature even at 0.

    θ is a cone there, and the chain rule could not recover θ² from it. So for derivatives the tip
    is rounded off, a little above the rounding of the residuals.
    """
    return theta(energy, information)


@exact_theta.defjvp
def _(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    tip = float(jnp.finfo(primals[0].dtype).eps) ** 1.5
    return jax.jvp(lambda *sums: jnp.sqrt(divide(*sums) + tip), primals, tangents)


def replication(law: NullLaw) -> Float[Array, ""]:
    """`J = Σ (k − 1) p(1 − p)`, unless most of that is on edges that nothing checks.

    An edge is checked by the others only to the extent `1 − leverage`, so two heavy edges closed
    by one vote test almost nothing. Weighting by that, scaled to average 1, leaves `J` nearly
    unchanged on an even design. It applies only where it takes off more than half.
    """
    dtype = law.variance.dtype
    each = law.variance - divide(law.variance, law.votes.astype(dtype))
    mean_slack = divide(law.df.astype(dtype), count(law.free).astype(dtype))
    return jnp.minimum(each.sum(), 2 * divide(jnp.sum(each * law.slack()), mean_slack))


def excess_bound(
    excess: Float[AnyArray, "*batch"],
    variance: Float[AnyArray, "*batch"],
    df: Float[AnyArray, "*batch"],
    z: Float[ArrayLike, ""] = Z,
) -> Float[AnyArray, "*batch"]:
    """A bound on the expected excess of X² over its null mean.

    It is the larger of two. The normal bound knows the statistic's real variance, which heavy
    tails and unlike prompts raise. The noncentral χ² bound knows that the variance grows with the
    excess, which matters where there are few cycles.
    """
    xp = array_module(excess, variance, df)
    excess = xp.maximum(excess, 0)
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
