"""How many votes a question needs."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri
from jaxtyping import Array, ArrayLike, Float

from btjax.evidence.effect import excess_bound, noncentrality_bound
from btjax.graphs.incidence import Incidence, as_graph
from btjax.graphs.topology import Topology
from btjax.hodge.potential import edge_logits
from btjax.models.bradley_terry import vote_information
from btjax.numerics import as_float, as_scalar, count, divide, is_probability, total
from btjax.tensors import takes_tensors

# The means of p(1 − p), and of its square, between two rewards drawn from N(0, 1).
TYPICAL = 0.1816, 0.0370


class VotesNeeded(eqx.Module):
    """Decisive votes on every pair. Both are infinite if the graph has no cycle.

    Attributes:
        to_detect: For the combined test to reject, if the effect is there.
        to_admit: For the effect's upper bound to be within the tolerance, if there is none.
    """

    to_detect: Float[Array, ""]
    to_admit: Float[Array, ""]


@takes_tensors
@jax.jit
def votes_needed(
    B: Incidence,
    *,
    prompts: Float[ArrayLike, ""] = 1,
    rewards: Float[ArrayLike, " n"] | None = None,
    effect: Float[ArrayLike, ""] = 0.2,
    tolerance: Float[ArrayLike, ""] = 0.2,
    alpha: Float[ArrayLike, ""] = 0.05,
    power: Float[ArrayLike, ""] = 0.8,
) -> VotesNeeded:
    """Plans a collection of votes, from the noncentral χ² laws of X² and of θ's estimate.

    A cycle is taken to move the logits of all pairs about equally.

    Args:
        B: The pairs that each prompt will have.
        prompts: How many prompts there will be.
        rewards: A guess at them, since lopsided pairs tell less. By default, draws from N(0, 1).
        effect: The θ to detect.
        tolerance: The bound to get within.
        alpha: The level of the test.
        power: The wanted chance of success.

    Examples:
        >>> import btjax
        >>> B = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3)
        >>> print(btjax.votes_needed(B, prompts=100, effect=0.5).to_detect)
        4.0
    """
    graph = as_graph(B)
    each = None if rewards is None else vote_information(edge_logits(graph, rewards))
    totals = design_totals(Topology.of(graph, graph.real), each)
    prompts, (effect, tolerance) = as_scalar(prompts, totals.dtype), as_float(effect, tolerance)
    totals = prompts * totals
    found = needed(totals, effect, tolerance, alpha, power)
    valid = (prompts >= 0) & is_probability(power) & graph.valid
    return VotesNeeded(
        to_detect=jnp.where(
            valid & (effect >= 0) & is_probability(alpha), found.to_detect, jnp.nan
        ),
        to_admit=jnp.where(valid & (tolerance >= 0), found.to_admit, jnp.nan),
    )


def design_totals(topology: Topology, information: Float[Array, " m"] | None) -> Float[Array, " 4"]:
    """All that the power depends on: the cycles, the pairs on them, and over those the sums of
    `p(1 − p)` and of its square. With no `information`, the rewards are typical."""
    (pairs,) = as_float(count(topology.on_cycle))
    sums = [pairs * x for x in TYPICAL]
    if information is not None:
        sums = [total(x, topology.on_cycle) for x in (information, information**2)]
    return jnp.stack([x.astype(sums[0].dtype) for x in (topology.cycles, pairs, *sums)])


def complete_design(n: int) -> list[float]:
    """Those of `n` responses that are all compared, at typical rewards."""
    pairs = n * (n - 1) / 2
    return [pairs - n + 1, pairs, *(pairs * x for x in TYPICAL)]


@jax.jit
def needed(totals: Float[Array, " 4"], *settings: Float[ArrayLike, ""]) -> VotesNeeded:
    """The same from the `design_totals` of all prompts."""
    cycles, pairs, information, squares = totals
    effect, tolerance, alpha, power = (jnp.asarray(x, totals.dtype) for x in settings)
    df, evenness = jnp.maximum(cycles, 1), divide(16 * squares, pairs)

    def null_excess(df: Array, quantile: Array) -> Array:  # Wilson and Hilferty's cube root.
        return df * (1 - 2 / (9 * df) + ndtri(quantile) * jnp.sqrt(2 / (9 * df))) ** 3 - df

    def votes(excess: Array, each: Array) -> Array:
        return jnp.where(cycles > 0, jnp.ceil(1 + excess / each), jnp.inf)

    to_reject = noncentrality_bound(null_excess(df, 1 - alpha), df, ndtri(power))
    noisy = jnp.maximum(df * evenness, 1)
    to_bound = excess_bound(null_excess(noisy, power), 2 * noisy, noisy)
    return VotesNeeded(
        to_detect=votes(to_reject, effect**2 * divide(information, evenness)),
        to_admit=votes(to_bound, tolerance**2 * pairs / 4),
    )
