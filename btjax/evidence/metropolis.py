"""One Metropolis–Hastings move among the tables of a null law.

Sending `t` wins round a cycle keeps each response's total. A move proposes `t` from a law close to
its conditional one, and then accepts it or not. So it is exact at every count, and a million votes
on a pair mix as quickly as ten.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, UInt32

from btjax import limits
from btjax.evidence.binomial_ratio import FEW, log_binomial_ratio, log_ratio_of_few
from btjax.evidence.grade_sums import TABULATED, GradeSums, row_start
from btjax.evidence.null_law import NullLaw
from btjax.graphs.forest import Carry, Cycles
from btjax.vmap_rules import batch_max


def move(
    law: NullLaw,
    cycles: Cycles,
    chord: UInt32[Array, ""],
    wins: Int[Array, "m draws"],
    noise: tuple[Array, Array],
) -> Int[Array, "m draws"]:
    """One move round the chord's cycle, in every table, from two uniform numbers each."""
    to_propose, to_accept = noise
    precision, remainder, tilt = (
        x.astype(jnp.float32) for x in (law.precision, law.remainder, law.tilt)
    )
    length, zero = batch_max(cycles.length[chord].astype(jnp.uint32)), jnp.zeros_like(to_propose)

    def round_the_cycle(visit: Callable[[Carry, Array, Array], Carry], carry: Carry) -> Carry:
        def step(i: Array, carry: Carry) -> Carry:
            edge, sign = cycles.edge[i, chord], cycles.sign[i, chord]
            return visit(carry, edge.astype(jnp.uint32), sign.astype(jnp.int32))

        return jax.lax.fori_loop(jnp.uint32(0), length, step, carry)

    # Propose from a rounded logistic law about the step that would minimise X².
    def add_pull(sums: tuple[Array, Array], edge: Array, sign: Array) -> tuple[Array, Array]:
        pull = sign.astype(jnp.float32) * precision[edge]
        residual = (wins[edge] - law.nearest[edge]).astype(jnp.float32) - remainder[edge]
        return sums[0] + pull * residual, sums[1] + jnp.abs(pull)

    pull, stiffness = round_the_cycle(add_pull, (zero, jnp.float32(0)))
    variance = 1 / jnp.maximum(stiffness, 1 / limits.MAX_VOTES)
    centre, scale = -variance * pull, jnp.sqrt(variance / 3 + 0.1)
    step = jnp.floor(centre + scale * jnp.log(to_propose / (1 - to_propose)) + 0.5)
    whole = step.astype(jnp.int32)

    def add_gain(sum: Array, edge: Array, sign: Array) -> Array:
        won, votes, change = wins[edge], law.votes[edge], sign * whole
        sum += tilt[edge] * change.astype(jnp.float32)
        if law.grades is not None:
            return sum + _log_graded_ratio(law.grades, edge, votes, won, change)

        # An edge's own count picks its form, so that a batch changes no draw.
        def of_few() -> Array:
            return sum + log_ratio_of_few(won, votes, change)

        def of_any() -> Array:
            return jnp.where(
                votes > FEW, sum + log_binomial_ratio(won, votes - won, change), of_few()
            )

        return jax.lax.cond(batch_max(votes > FEW), of_any, of_few)

    gain = round_the_cycle(add_gain, zero)
    (back, over_back), (forth, over_forth) = (_proposal(x, scale) for x in (centre, step - centre))
    odds = jnp.exp(gain + back - forth) * over_forth
    taken = jnp.where(to_accept * over_back < odds, whole, 0)
    return round_the_cycle(lambda wins, edge, sign: wins.at[edge].add(sign * taken), wins)


def _proposal(distance: Array, scale: Array) -> tuple[Array, Array]:
    """The integer at this distance from the centre has a probability `∝ exp(first) / second`."""
    far = jnp.abs(distance) * (1 / scale)
    tail = jnp.exp(-jnp.minimum(far, 30))
    return -far, 1 + tail * (2 * jnp.cosh(0.5 / scale) + tail)


def _log_graded_ratio(sums: GradeSums, edge: Array, votes: Array, won: Array, step: Array) -> Array:
    """`log W_k(won + step) − log W_k(won)`. Beyond the table, its mean and variance are right."""
    lost, first = votes * sums.span - won, row_start(jnp.minimum(votes, TABULATED), sums.span)
    tabulated = sums.log_weights[first + won + step] - sums.log_weights[first + won]
    dispersion, lean = (x[edge].astype(jnp.float32) for x in (sums.dispersion, sums.lean))
    scaled = (x.astype(jnp.float32) / dispersion for x in (won, lost, step))
    matched = log_binomial_ratio(*scaled) + lean * step.astype(jnp.float32)
    possible = (won + step >= 0) & (lost - step >= 0)
    return jnp.where(possible, jnp.where(votes <= TABULATED, tabulated, matched), -jnp.inf)
