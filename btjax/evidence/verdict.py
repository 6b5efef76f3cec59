"""The result of an exact test, of one prompt or of many, and the verdict that it supports."""

import chex
import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from btjax.codes import Status, Verdict, verdict_of
from btjax.evidence.effect import Z, excess_bound, theta
from btjax.numerics import array_module, divide, is_probability, root
from btjax.tensors import takes_tensors

# Independent votes fall this many standard deviations below their null mean once in a thousand.
_TOO_REGULAR = 3.0


class ExactTest(eqx.Module):
    """The evidence against a scalar reward. Its properties and `verdict` work on batches too.

    Attributes:
        p_value: The share of tables, the observed one included, that rank at least as high by
            `statistic` or by `fourth_power`.
        statistic: Pearson's X² against the fit inside each strongly connected part.
        null_mean: Its mean under Bradley–Terry, given each response's number of wins.
        null_variance: Its variance there.
        null_draws: Its value on each drawn table.
        status: `Status.converged`; `Status.invalid_input` if a count was not a whole number from
            0 to 10⁹; `Status.max_steps` if the fit did not converge.
        edges: The number of pairs that have votes.
        components: The number of connected components that they form.
        coverage: The share of them that lie on a cycle. The verdict says nothing of the others.
        cycles: The number of independent cycles among them.
        df: The number of those that the totals leave free. At 0 there is one table, and p is 1.
        information: `Σ kp(1 − p)` over the edges on free cycles.
        excess: The products of different votes' errors on each pair, times `4 / k`, less their
            mean under Bradley–Terry. It estimates θ² times `exposure`.
        excess_variance: Its variance, as far as `effect_upper` allows for that.
        exposure: `Σ (k − 1) / 4` over the pairs on a cycle, which have `k` votes.
        replication: What `effect_upper` relies on, of that. It is less only if the cycles are
            closed by far fewer votes than their other edges have.
        fourth_power: `sqrt(tr R⁴)` of the observed table and then of each drawn one, where the
            matrix `R` holds each pair's wins less its fitted wins, over the root of its votes.
    """

    p_value: Float[Array, "*batch"]
    statistic: Float[Array, "*batch"]
    null_mean: Float[Array, "*batch"]
    null_variance: Float[Array, "*batch"]
    null_draws: Float[Array, "*batch draws"]
    status: Int[Array, "*batch"]
    edges: Int[Array, "*batch"]
    components: Int[Array, "*batch"]
    coverage: Float[Array, "*batch"]
    cycles: Int[Array, "*batch"]
    df: Int[Array, "*batch"]
    information: Float[Array, "*batch"]
    excess: Float[Array, "*batch"]
    excess_variance: Float[Array, "*batch"]
    exposure: Float[Array, "*batch"]
    replication: Float[Array, "*batch"]
    fourth_power: Float[Array, "*batch tables"]

    @property
    def effect(self) -> Float[Array, "*batch"]:
        """θ = 4 · RMS(H − p), from 0 to 2. NaN if no pair on a cycle has two votes."""
        size = theta(self.excess, self.exposure)
        return array_module(size).where(self.replication > 0, size, jnp.nan)

    @property
    def effect_upper(self) -> Float[Array, "*batch"]:
        """A one-sided 95% upper bound on θ. NaN where `effect` is."""
        return effect_bound(self, Z)

    @property
    def z(self) -> Float[Array, "*batch"]:
        """The statistic in null standard deviations from its null mean."""
        return divide(self.statistic - self.null_mean, root(self.null_variance))

    @property
    def too_regular(self) -> Bool[Array, "*batch"]:
        """Whether the votes fit far better than independent votes would."""
        return self.z < -_TOO_REGULAR

    @takes_tensors
    def verdict(
        self,
        *,
        alpha: Float[ArrayLike, ""] = 0.05,
        tolerance: Float[ArrayLike, ""] = 0.2,
        q_value: Float[ArrayLike, "*batch"] | None = None,
        blocked: Bool[ArrayLike, "*#batch"] = False,
    ) -> Int[Array, "*batch"]:
        """A `Verdict`. Failing to reject is only `inconclusive`: `scalar` has to be shown.

        Args:
            alpha: The level at which the test rejects.
            tolerance: The largest `effect_upper` that counts as scalar.
            q_value: Used in place of the p-value. When judging many prompts, give `q_values`.
            blocked: Rules out `scalar`, as a position effect or a repeated voter should. Votes
                that are `too_regular`, or one to a pair, rule it out by themselves.
        """
        p_value = self.p_value if q_value is None else jnp.asarray(q_value)
        if p_value.ndim:
            chex.assert_equal_shape([p_value, self.p_value])
        sound = is_probability(alpha) & (jnp.asarray(tolerance) >= 0)
        sound &= ~(p_value < 0) & ~(p_value > 1) & (self.status != Status.invalid_input)
        scalar = (self.effect_upper <= tolerance) & can_approve(self) & ~jnp.asarray(blocked)
        verdict = verdict_of(self.cycles > 0, p_value <= alpha, scalar)
        return jnp.where(sound, verdict, jnp.int32(Verdict.inconclusive))


def effect_bound(test: ExactTest, z: Float[ArrayLike, ""]) -> Float[Array, "*batch"]:
    """An upper bound on θ that fails with the chance `Φ(−z)`."""
    xp = array_module(test.statistic)
    df = xp.asarray(test.df, test.statistic.dtype)
    bound = excess_bound(test.excess, test.excess_variance, df, z)
    return xp.where(test.replication > 0, theta(bound, test.replication), jnp.nan)


def can_approve(test: ExactTest) -> Bool[Array, "*batch"]:
    """Whether its bound can be trusted, which takes a fit and votes that look independent."""
    return (test.status == Status.converged) & ~test.too_regular
