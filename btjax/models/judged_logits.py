"""Bradley–Terry fitted to a judge's logits, which may be very large, or known only by bounds."""

from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from btjax.graphs.incidence import Graph
from btjax.graphs.laplacian import Laplacian
from btjax.models.bradley_terry import cross_entropy, damped_change, probabilities
from btjax.models.likelihood import Curvature, Likelihood, Parameters

OnPairs = Float[Array, "m *#batch"]

# By the bytes of a float: beside the largest residual, rounding hides a pair of less weight.
_FAINT = {4: 1e-7, 8: 1e-9}
# This many logits inside its bounds, a pair's curvature is down to this share. With none at all the
# steps would overshoot, and with more they are many. The study `cut_off_judges` runs such fits.
_SLACK = 0.01
_FARTHEST_START = 1e3  # In logits. From there the fit can still come back within `MOST_STEPS`.
MOST_STEPS = 1000  # A lopsided pair moves by one logit a step, and float64 tells 613 of them apart.


def chances(logits: OnPairs) -> tuple[OnPairs, OnPairs]:
    """`probabilities`, whose derivatives too keep their digits in both tails."""
    behind = logits < 0
    larger, smaller = probabilities(jnp.where(behind, -logits, logits))
    return jnp.where(behind, smaller, larger), jnp.where(behind, larger, smaller)


class JudgedLogits(Likelihood):
    """Each judged pair's logit lies from `least` to `most`, which are equal if it is known.

    The loss is `KL(H ‖ p)`, for the `H` between those bounds that is nearest to the fit `p`.
    """

    graph: Graph
    judged: Bool[Array, "m *#batch"]
    least: OnPairs
    most: OnPairs
    guess: OnPairs  # A finite logit to start from.

    broadcasts: ClassVar[bool] = True

    @property
    def observed(self) -> Bool[Array, "m *batch"]:
        return self.judged

    def nearest(self, gaps: OnPairs) -> OnPairs:
        """The logits of that `H`."""
        above = jnp.where(gaps <= self.least, self.least, gaps)
        return jnp.where(gaps >= self.most, self.most, above)

    def moments(self, gaps: OnPairs) -> tuple[OnPairs, OnPairs]:
        """`H − p` and `p(1 − p)`, which are 0 on a pair that was not judged."""
        (wins, losses), (p, q) = chances(self.nearest(gaps)), chances(gaps)
        return jnp.where(self.judged, wins * q - losses * p, 0), jnp.where(self.judged, p * q, 0)

    def loss(self, parameters: Parameters) -> Float[Array, ""]:
        gaps = self.graph.difference(parameters)
        H = chances(logits := self.nearest(gaps))
        return jnp.sum(cross_entropy(gaps, *H) - cross_entropy(logits, *H), where=self.judged)

    def derivatives(self, parameters: Parameters) -> tuple[Parameters, Curvature]:
        gaps = self.graph.difference(parameters)
        residual, variance = self.moments(gaps)
        slack = jax.lax.stop_gradient(jnp.minimum(gaps - self.least, self.most - gaps))
        variance *= jnp.maximum(1 - jnp.maximum(slack, 0) / _SLACK, _SLACK)
        gradient = -self.graph.precise_divergence(residual)
        weights = jnp.maximum(variance, _faint(residual, variance, gradient))
        return gradient, Curvature(jnp.where(self.judged, weights, 0))

    def start(self) -> Parameters:
        """Least squares on the logits, which for a scalar judge is the answer at any scale."""
        weights = self.judged.astype(self.guess.dtype)
        flow = weights * self.guess.clip(-_FARTHEST_START, _FARTHEST_START)
        return Laplacian.of(self.graph, weights).solve(self.graph.divergence(flow))

    def largest_change(self, parameters: Parameters, step: Parameters) -> Float[Array, "*batch"]:
        """A faint pair only creeps, and changes no result, so the fit does not wait for it."""
        gaps = self.graph.difference(parameters)
        residual, variance = self.moments(gaps)
        least = _faint(residual, variance, self.graph.precise_divergence(residual))
        change = damped_change(gaps, self.graph.difference(step))
        creeps = (variance < least) & (change <= 1)
        return jnp.max(jnp.where(self.judged & ~creeps, change, 0), axis=0, initial=0)


def _faint(residual: OnPairs, variance: OnPairs, gradient: Parameters) -> Float[Array, "1 *batch"]:
    """The least weight that a pair is given, or rounding elsewhere would throw it about."""
    eps = float(jnp.finfo(residual.dtype).eps)
    sizes = jnp.abs(residual) + eps * variance, jnp.abs(gradient)
    flow, slope = (x.max(axis=0, keepdims=True, initial=0) for x in sizes)
    return jax.lax.stop_gradient(_FAINT[flow.dtype.itemsize] * flow + eps**0.5 * slope)
