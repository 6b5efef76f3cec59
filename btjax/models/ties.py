"""The probability that all of a tie stand above the rest of a ballot, in any order.

Plackett–Luce is a race, in which each response arrives after an exponential time at the rate
`exp(reward)`. Let the rest have a rate of 1 together, and the tie's members the rates `aᵢ`. The
last of those arrives by time `t` with probability `F(t) = Π (1 − exp(−aᵢt))`, and the rest are
still out with probability `exp(−t)`. So the sum over the tie's orders is `∫ exp(−t) dF(t)`
(DeLong, Guirguis and So, 1994), which takes time linear in its size. The trapezoid rule in `log t`
converges geometrically on it.

Arrays have the places first, and broadcast over the axes that follow.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from btjax.graphs.incidence import complete_edges
from btjax.numerics import divide, matmul
from btjax.vmap_rules import batch_max

Gaps = Float[Array, "k ..."]  # Each member's `log aᵢ`.
Labels = Int[Array, "k ..."]  # Each place's tie, numbered from 0 within its ballot; or −1.

# By the bits of a float: the nodes, and how far the log of the integrand falls within them.
_RULES = {32: (32, 15.0), 64: (64, 25.0)}
_SCOUTS = 16  # The nodes of a rough pass, which finds where the integrand lies.
_AT_ONCE = 2**10  # Places that are integrated together, so that their nodes stay in the cache.


class TieMoments(NamedTuple):
    """The derivatives of each tie's log-probability, which are 0 outside the ties.

    Minus its Hessian is a Laplacian in which the rest are one vertex. The weights are covariances
    of functions that fall with `t`, so none is negative.
    """

    residual: Float[Array, "k ..."]  # The derivative in each member's gap.
    to_rest: Float[Array, "k ..."]  # The weight between each member and the rest.
    within: Float[Array, "pairs ..."]  # That between two members of one tie.
    spread: Float[Array, "k ..."]  # At each member, the variance of its tie's last arrival.


@jax.custom_jvp
def tie_log_probability(gaps: Gaps, tie: Labels) -> Float[Array, "..."]:
    """Summed over each ballot's ties."""
    return _each_ballot(lambda *x: _Race.of(*x).log_probability, gaps, tie)


@tie_log_probability.defjvp
def _(primals: tuple[Gaps, Labels], tangents: tuple[Gaps, Any]) -> tuple[Array, Array]:
    """The residual keeps its digits where a tie is nearly certain, and needs no nodes kept."""

    def with_residual(gaps: Array, tie: Array) -> tuple[Array, Array]:
        race = _Race.of(gaps, tie)
        return race.log_probability, race.residual

    value, residual = _each_ballot(with_residual, *primals)
    return value, jnp.sum(residual * tangents[0], axis=0)


def tie_moments(gaps: Gaps, tie: Labels) -> TieMoments:
    """The first and second derivatives of `tie_log_probability`."""
    return _each_ballot(_moments, gaps, tie)


class _Race(NamedTuple):
    """One ballot's ties at the nodes. Each place has a row, which is its tie's, or 0."""

    log_probability: Float[Array, ""]
    time: Float[Array, "k nodes"]
    mass: Float[Array, "k nodes"]  # Times a member's `slope`, the chance that it came last, then.
    slope: Float[Array, "k nodes"]  # The member's part in `d log F / d log t`.
    slopes: Float[Array, "k nodes"]  # Their sum over the tie.

    @classmethod
    def of(cls, gaps: Float[Array, " k"], tie: Int[Array, " k"]) -> "_Race":
        log_time, step = _nodes(jax.lax.stop_gradient(gaps), tie)
        log_parted, slope = _parted(log_time, gaps, tie)
        peak = jax.lax.stop_gradient(log_parted).max(axis=1)
        parted, slopes = jnp.exp(log_parted - peak[:, None]), _by_tie(slope, tie)
        total = jnp.sum(parted * slopes, axis=1)
        real = _by_tie(jnp.ones_like(gaps), tie) > 0
        logs = jnp.where(real, peak + jnp.log(step * jnp.where(real, total, 1)), 0)
        time, mass = jnp.exp(log_time), parted * divide(1.0, total)[:, None]
        mass = jnp.where(tie[:, None] >= 0, mass[tie], 0)
        logs += _by_tie(jnp.minimum(gaps, 0), tie)
        return cls(jnp.minimum(logs, 0).sum(), time[tie], mass, slope, slopes[tie])

    @property
    def residual(self) -> Float[Array, " k"]:
        return jnp.sum(self.mass * self.time * self.slope, axis=1)


def _moments(gaps: Float[Array, " k"], tie: Int[Array, " k"]) -> TieMoments:
    race, (upper, lower) = _Race.of(gaps, tie), complete_edges(len(gaps)).T
    residual, last = race.residual, race.mass * race.slopes
    late = race.time - jnp.sum(last * race.time, axis=1, keepdims=True)
    each = race.mass * race.time * race.slope
    both = matmul(each, race.slope.T)[upper, lower] - residual[upper] * residual[lower]
    rounding = jnp.finfo(gaps.dtype).eps * residual  # A weight of 0 would cut the graph.
    return TieMoments(
        residual=residual,
        to_rest=jnp.maximum(jnp.sum(each * (1 - late), axis=1), rounding),
        within=jnp.where(tie[upper] == tie[lower], jnp.maximum(both, 0), 0),
        spread=jnp.sum(last * late**2, axis=1),
    )


def _nodes(
    gaps: Float[Array, " k"], tie: Int[Array, " k"]
) -> tuple[Float[Array, "ties nodes"], Float[Array, " ties"]]:
    """Even steps in `log t` across each tie's integrand, and their size.

    In units of `1 / (1 + min aᵢ)`, the last of `m` arrives later than an exponential time, and
    sooner than the sum of `m`. Rough passes narrow that range, which is too wide for a large tie.
    """
    nodes, depth = _RULES[jnp.finfo(gaps.dtype).bits]
    size = _by_tie(jnp.ones_like(gaps), tie)
    weakest = jax.ops.segment_min(gaps, tie, len(size))
    unit = -jax.nn.softplus(jnp.where(size > 0, weakest, 0))

    def spaced(ends: tuple[Array, Array], many: int) -> tuple[Array, Array]:
        step = (ends[1] - ends[0]) / (many - 1)
        return ends[0][:, None] + step[:, None] * jnp.arange(many, dtype=step.dtype)[None], step

    def narrowed(_: Array, ends: tuple[Array, Array]) -> tuple[Array, Array]:
        log_time, step = spaced(ends, _SCOUTS)
        log_parted, slope = _parted(log_time, gaps, tie)
        height = log_parted + jnp.log(_by_tie(slope, tie))
        kept = height >= height.max(axis=1, keepdims=True) - depth
        first = jnp.where(kept, log_time, jnp.inf).min(axis=1)
        last = jnp.where(kept, log_time, -jnp.inf).max(axis=1)
        return jnp.maximum(ends[0], first - step), jnp.minimum(ends[1], last + step)

    ends = unit - depth, unit + jnp.log(size + jnp.sqrt(2 * depth * size) + depth)
    passes = math.ceil(math.log(len(gaps), _SCOUTS))
    return spaced(jax.lax.fori_loop(0, passes, narrowed, ends), nodes)


def _parted(
    log_time: Float[Array, "ties nodes"], gaps: Float[Array, " k"], tie: Int[Array, " k"]
) -> tuple[Float[Array, "ties nodes"], Float[Array, "k nodes"]]:
    """`log F(t) − t`, that all of a tie and none of the rest are in; and each member's slope.

    The first is less the sum of the negative gaps, which would swamp its changes with `t`.
    """
    info, own_time, weak = jnp.finfo(gaps.dtype), log_time[tie], jnp.minimum(gaps, 0)[:, None]
    z = jnp.exp(jnp.minimum(own_time + gaps[:, None], math.log(-0.6 * info.minexp)))
    # The series serve where `1 − exp(−z)` would lose its digits, or its derivatives overflow.
    small, square = z < float(info.eps) ** (1 / 8), z * z
    out = jnp.exp(-jnp.where(small, 1, z))
    early = own_time + (gaps[:, None] - weak) - z / 2 + square * (1 / 24 - square / 2880)
    arrived = jnp.where(small, early, jnp.log(1 - out) - weak)
    slope = jnp.where(small, 1 - z / 2 + square * (1 / 12 - square / 720), z * out / (1 - out))
    return _by_tie(arrived, tie) - jnp.exp(log_time), slope


def _by_tie(x: Float[Array, "k *nodes"], tie: Int[Array, " k"]) -> Float[Array, "ties *nodes"]:
    """Sums over each tie. It takes two places, and leaves one for the rest."""
    return jax.ops.segment_sum(x, tie, (len(tie) - 1) // 2)


def _each_ballot(fn: Callable[[Array, Array], Any], gaps: Gaps, tie: Labels) -> Any:
    """A function of one ballot, on a chunk of them at a time. A chunk with no tie gives zeros."""
    gaps, tie = jnp.broadcast_arrays(gaps, tie)
    k, *lanes = gaps.shape
    ballots = math.prod(lanes)
    chunks = max(math.ceil(ballots / max(_AT_ONCE // k, 1)), 1)
    size, of_chunk = math.ceil(ballots / chunks), jax.vmap(fn, -1, -1)

    def split(x: Array, padding: int) -> Array:
        ends = (0, 0), (0, chunks * size - ballots)
        x = jnp.pad(x.reshape(k, ballots), ends, constant_values=padding)
        return x.reshape(k, chunks, size).swapaxes(0, 1)

    def zeros(*chunk: Array) -> Any:
        return jax.tree.map(jnp.zeros_like, jax.eval_shape(of_chunk, *chunk))

    @jax.checkpoint
    def unless_untied(chunk: tuple[Array, Array]) -> Any:
        return jax.lax.cond(batch_max(jnp.any(chunk[1] >= 0)), of_chunk, zeros, *chunk)

    def joined(x: Array) -> Array:
        own = x.shape[1:-1]
        x = jnp.moveaxis(x, 0, -2).reshape(*own, chunks * size)
        return x[..., :ballots].reshape((*own, *lanes))

    return jax.tree.map(joined, jax.lax.map(unless_untied, (split(gaps, 0), split(tie, -1))))
