"""The Plackett–Luce model (Luce, 1959; Plackett, 1975).

A ballot is a series of *stages*. Stage `s` chooses the response at place `s` from those at or
below it, in proportion to `exp(reward)`. A tie is an order that nobody recorded, so its stages are
summed over its orders, as `ties.py` does. Those of a tie for last place sum to 1.

Arrays have the places first, best first, and broadcast over the axes that follow. Pairs of places
are in the order of `complete_edges`, the upper place first.
"""

from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from btjax.graphs.incidence import complete_edges
from btjax.models.ties import tie_log_probability, tie_moments
from btjax.numerics import divide

ByPlace = Float[Array, "k ..."]


class Places(eqx.Module):
    """The form of some ballots, whoever stands on them."""

    real: Bool[Array, "k ..."]  # The others are padding, and come last.
    chosen: Bool[Array, "k ..."]  # Which have a stage to themselves. The last real one never has.
    # These are None if the ballots came without ranks, or are too short to have any such tie.
    tie: Int[Array, "k ..."] | None = None  # The ranked ties above others, numbered from 0; or −1.
    drawn: Bool[Array, "..."] | None = None  # A tie of two alone, which is half a win each way.

    @classmethod
    def of(
        cls,
        real: Bool[Array, "k ..."],
        ranks: Array | None = None,
        top: Int[Array, "..."] | None = None,
    ) -> "Places":
        """From places that are in order. The first `top` are ranked, and any that tie with them."""
        ranked = _next(real)
        if top is not None:
            ranked &= jax.lax.broadcasted_iota(top.dtype, real.shape, 0) < top[None]
        if ranks is None or len(real) < 2:
            return cls(real, ranked)
        follows = real & _previous(real) & (ranks == _previous(ranks))
        followed = _next(follows)
        above_others = _carried(_next(real), followed, reverse=True)
        member = (follows | followed) & above_others & _carried(ranked, follows)
        number = _running(jnp.add, -1, (member & ~follows).astype(jnp.int32))
        drawn = follows[1] & ~_next(real)[1]
        tie = jnp.where(member, number, -1) if len(real) > 2 else None
        return cls(real, ranked & (~(follows | followed) | drawn[None]), tie, drawn)

    @property
    def followed(self) -> Bool[Array, "k ..."]:
        """Which members of a tie are not its last."""
        assert self.tie is not None
        return _next(self.tie >= 0) & (self.tie == _next(self.tie))

    def beats(self) -> Bool[Array, "pairs ..."]:
        """In which pairs the upper place is known to stand above the lower, or draws with it."""
        upper, lower = complete_edges(len(self.real)).T
        above = self.chosen[upper]
        if self.tie is not None:
            above |= (self.tie[upper] >= 0) & (self.tie[upper] != self.tie[lower])
        return above & self.real[lower]


class _Stages(NamedTuple):
    """Sums of `exp(reward)`, each in the unit of its own stage, so that no span overflows."""

    rewards: ByPlace  # Very low on padding.
    peak: ByPlace  # The best reward that competes, whose exponential is the unit.
    fall: ByPlace  # The unit, over that of the stage before.
    own: ByPlace
    below: ByPlace  # The sum of `own` over the places below.

    @classmethod
    def of(cls, rewards: ByPlace, places: Places) -> "_Stages":
        lowest = jnp.finfo(rewards.dtype).min / 4
        rewards = jnp.maximum(jnp.where(places.real, rewards, lowest), lowest)
        peak = _running(jnp.maximum, lowest, jax.lax.stop_gradient(rewards), reverse=True)
        fall = _exp(jnp.minimum(peak - _previous(peak), 0))
        own = jnp.where(places.real, _exp(rewards - peak), 0)
        below = _next(fall * _accumulate(own, _next(fall), reverse=True))
        return cls(rewards, peak, fall, own, below)

    def rest(self, places: Places) -> tuple[ByPlace, ByPlace]:
        """For each member of a tie, the peak of those below the tie, and their sum in its unit."""
        assert places.tie is not None
        peak, total = (
            _carried(_next(x), places.followed, reverse=True)
            for x in (self.peak, self.own + self.below)
        )
        return peak, jnp.where(places.tie >= 0, total, 1)

    def gaps(self, places: Places) -> ByPlace:
        """The log of each member's strength, over that of all those below its tie."""
        assert places.tie is not None
        peak, total = self.rest(places)
        gaps = jnp.where(places.tie >= 0, self.rewards - peak - jnp.log(total), 0)
        return jnp.minimum(gaps, -_least_exponent(gaps))


def log_probability(rewards: ByPlace, places: Places) -> Float[Array, "..."]:
    """Of each ballot, given the reward at each place. This is the model."""
    rewards, peak, _, own, below = stages = _Stages.of(rewards, places)
    won = rewards - peak
    if places.drawn is not None:
        won = jnp.where(places.drawn[None], (won + (_next(rewards) - peak)) / 2, won)
    won -= jnp.log1p(jnp.where(places.chosen, own - 1 + below, 0))
    total = jnp.sum(jnp.where(places.chosen, won, 0), axis=0)
    if places.tie is None:
        return total
    return total + tie_log_probability(stages.gaps(places), places.tie)


def moments(rewards: ByPlace, places: Places) -> tuple[ByPlace, Float[Array, "pairs ..."]]:
    """The derivatives of `log_probability`: a flow down the ballot, and a weight on its pairs.

    The flow from a place to the next is the summed residual of all the places down to it, a form
    that stays accurate on lopsided ballots. Minus the Hessian is the Laplacian of the weights:
    the product of two places' probabilities of being chosen, summed over the stages.
    """
    rewards, peak, fall, own, below = stages = _Stages.of(rewards, places)
    upper, lower = complete_edges(len(rewards)).T
    share = divide(places.chosen.astype(rewards.dtype), own + below)
    once, twice, flow, weights = share, share**2, 0, 0
    if places.tie is not None:
        ties, followed = tie_moments(stages.gaps(places), places.tie), places.followed
        (rest, total), flow = stages.rest(places), _accumulate(ties.residual, _previous(followed))
        # Those below a tie share its residual and its spread by strength, as they do a stage's.
        once += _previous(jnp.where(followed, 0, flow / total))
        twice += _previous(jnp.where(followed, 0, ties.spread / total**2))
        together = places.tie[upper] == places.tie[lower]
        strength = _exp(jnp.where(together, 0, rewards[lower] - rest[upper]))
        weights = jnp.where(together, ties.within, (ties.to_rest / total)[upper] * strength)
    flow += _accumulate(once, fall) * below
    weights += (own * _accumulate(twice, fall**2))[upper] * _exp(rewards[lower] - peak[upper])
    if places.drawn is not None:
        flow -= jnp.where(places.drawn[None], 0.5, 0).astype(flow.dtype)
    weights = jnp.where(places.real[lower], weights, 0)
    # Fused with what flattens them, the weights would not be vectorised on a CPU.
    return jnp.where(_next(places.real), flow, 0), jax.lax.optimization_barrier(weights)


def residual_of(flow: ByPlace) -> ByPlace:
    """Each place's own residual: what flows out of it, less what flows in."""
    return flow - _previous(flow)


def _exp(x: Array) -> Array:
    """Never quite 0, which would cut the graph."""
    return jnp.exp(jnp.maximum(x, _least_exponent(x)))


def _least_exponent(like: Array) -> float:
    return 0.6 * jnp.finfo(like.dtype).minexp


def _previous(x: Array) -> Array:
    return jnp.concatenate([jnp.zeros_like(x[:1]), x[:-1]])


def _next(x: Array) -> Array:
    return jnp.concatenate([x[1:], jnp.zeros_like(x[:1])])


def _accumulate(x: ByPlace, kept: Array, reverse: bool = False) -> ByPlace:
    """Running sums, of which each place takes over the share `kept`."""
    return _running(lambda y, x, kept: x + kept * y, 0, x, kept.astype(x.dtype), reverse=reverse)


def _carried(x: Array, joined: Bool[Array, "k ..."], reverse: bool = False) -> Array:
    """Along each run of places that are `joined` to the one before, the value at its start."""
    return _running(lambda y, x, joined: jnp.where(joined, y, x), 0, x, joined, reverse=reverse)


def _running(
    step: Callable[..., Array], start: ArrayLike, *xs: Array, reverse: bool = False
) -> Array:
    """`y = step(y, *x)` at each place in turn."""
    first = jnp.full(jnp.broadcast_shapes(*(x.shape[1:] for x in xs)), start, xs[0].dtype)
    return jax.lax.scan(lambda y, x: (new := step(y, *x), new), first, xs, reverse=reverse)[1]
