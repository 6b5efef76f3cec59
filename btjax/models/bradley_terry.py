"""The Bradley–Terry model (Bradley and Terry, 1952) and its likelihood."""

from typing import ClassVar

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from btjax.graphs.incidence import Graph, Incidence, as_graph
from btjax.graphs.laplacian import MAX_DIRECT
from btjax.hodge.potential import edge_logits
from btjax.models.likelihood import Curvature, Likelihood, Parameters
from btjax.numerics import AnyArray, any_slice, array_module, as_float, divide, repeat, sum_slices
from btjax.tensors import takes_tensors

Values = Float[AnyArray, "*#batch"]

_SWEEPS = 7  # Odd, since on a bipartite graph every second sweep undoes the one before.


class Votes(eqx.Module):
    """Counts that are finite, not negative, and zero on padding.

    Invalid input becomes no votes at all, so that it cannot hold up or spoil a batch.
    """

    graph: Graph
    wins: Float[Array, "m *#batch"]
    losses: Float[Array, "m *#batch"]
    valid: Bool[Array, "*#batch"]

    @classmethod
    def of(
        cls, graph: Graph, wins: Float[Array, "m *#batch"], losses: Float[Array, "m *#batch"]
    ) -> "Votes":
        """Masks any counts. It takes a trailing batch."""
        valid = ~any_slice(graph.real & ~are_counts(wins, losses)) & graph.valid
        return cls(graph, wins, losses, valid).only(graph.real & valid[None])

    @property
    def observed(self) -> Bool[Array, "m *#batch"]:
        """Which edges have a vote."""
        return self.wins + self.losses > 0

    def only(self, edges: Bool[Array, "..."]) -> "Votes":
        """The votes on the selected edges."""
        wins, losses = jnp.where(edges, self.wins, 0), jnp.where(edges, self.losses, 0)
        return Votes(self.graph, wins, losses, self.valid)


def are_counts(wins: Values, losses: Values) -> Bool[Array, "*batch"]:
    """Where both are finite and not negative."""
    return jnp.isfinite(wins + losses) & (wins >= 0) & (losses >= 0)


def as_votes(B: Incidence, wins: Float[ArrayLike, " m"], losses: Float[ArrayLike, " m"]) -> Votes:
    """Checks and masks the arguments of a public function."""
    graph = as_graph(B)
    wins, losses = as_float(wins, losses)
    chex.assert_equal_shape([graph.head, wins, losses])
    return Votes.of(graph, wins, losses)


@takes_tensors
def preference_probability(
    r_a: Float[ArrayLike, "*#batch"], r_b: Float[ArrayLike, "*#batch"]
) -> Float[Array, "*batch"]:
    """The probability that `a` beats `b`, `σ(r_a − r_b)`.

    Examples:
        >>> import btjax
        >>> print(f"{btjax.preference_probability(1.0, 0.0):.3f}")
        0.731
    """
    r_a, r_b = as_float(r_a, r_b)
    return jax.nn.sigmoid(r_a - r_b)


@takes_tensors
@jax.jit
def log_likelihood(
    B: Incidence,
    rewards: Float[ArrayLike, " n"],
    wins: Float[ArrayLike, " m"],
    losses: Float[ArrayLike, " m"],
) -> Float[Array, ""]:
    """`Σ wins · log σ(ℓ) + losses · log σ(−ℓ)` with `ℓ = Bᵀr`. NaN if a count is invalid.

    Examples:
        >>> import btjax
        >>> B = btjax.incidence([(0, 1)], 2)
        >>> print(f"{btjax.log_likelihood(B, [0.0, 0.0], [7], [3]):.3f}")
        -6.931
    """
    rewards, wins, losses = as_float(rewards, wins, losses)
    votes = as_votes(B, wins, losses)
    loss = cross_entropy(edge_logits(votes.graph, rewards), votes.wins, votes.losses).sum()
    return jnp.where(votes.valid, -loss, jnp.nan)


def half_wins(counts: Float[AnyArray, "m 3"]) -> Float[AnyArray, "m 2"]:
    """From wins, losses and ties to wins and losses, with a tie as half of each."""
    return counts[:, :2] + counts[:, 2:] / 2


def log_probabilities(logits: Values) -> tuple[Values, Values]:
    """Those of a win and of a loss, `log σ(ℓ)` and `log σ(−ℓ)`. This is the model."""
    if array_module(logits) is not jnp:
        return -np.logaddexp(0, -logits), -np.logaddexp(0, logits)
    # Both share one logarithm. Unlike `abs`, `where` keeps every derivative right at 0.
    behind = logits < 0
    leader = -jnp.log1p(jnp.exp(jnp.where(behind, logits, -logits)))
    return jnp.where(behind, leader + logits, leader), jnp.where(behind, leader, leader - logits)


def cross_entropy(logits: Values, wins: Values, losses: Values) -> Float[AnyArray, "*batch"]:
    """The negative log-likelihood of each pair's votes."""
    win, loss = log_probabilities(logits)
    return -(wins * win + losses * loss)


def probabilities(logits: Values) -> tuple[Values, Values]:
    """`σ(ℓ)` and `σ(−ℓ)` from one exponential, with neither allowed to underflow."""
    xp = array_module(logits)
    limit = -0.6 * xp.finfo(logits.dtype).minexp
    odds = xp.exp(-xp.clip(logits, -limit, limit))
    p = 1 / (1 + odds)
    return p, odds * p


def moments(logits: Values, wins: Values, losses: Values) -> tuple[Values, Values]:
    """The residual `y − kp`, in a form accurate on lopsided pairs, and its variance.

    They are minus the loss's first derivative in each logit, and its second.
    """
    p, q = probabilities(logits)
    return wins * q - losses * p, (wins + losses) * p * q


def working_logits(gaps: Values, residual: Values, variance: Values) -> Float[AnyArray, "*batch"]:
    """The field of the votes, `Bᵀr + (y − kp)/w`, whose cyclic energy under `w` is Pearson's X²."""
    return array_module(gaps).where(variance == 0, 0, gaps + divide(residual, variance))


def vote_information(logits: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
    """`p(1 − p)`, what one more vote would tell of its logit. It is exactly even in `ℓ`."""
    return jax.nn.sigmoid(logits) * jax.nn.sigmoid(-logits)


def damped_change(logits: Values, step: Values) -> Float[Array, "*batch"]:
    """How far each logit moves, but at most 1 away from zero: there the curvature only falls."""
    return jnp.where(logits * step > 0, jnp.minimum(jnp.abs(step), 1), jnp.abs(step))


def _rough_rewards(beats: Float[Array, "n n *batch"]) -> Float[Array, "n *batch"]:
    """A few sweeps of Newman's (2023) iteration, which needs no exponential and no solve.

    At the fit, each response's wins balance its losses when both are weighted by their surprise.
    The first sweep gives the log-odds of winning.
    """
    beats = jnp.minimum(beats, 1e30)

    def sweep(_: Array, strength: Array) -> Array:
        surprise = beats * (strength[None, :] / (strength[:, None] + strength[None, :]))
        ratio = (sum_slices(surprise, 1) + 0.25) / (sum_slices(surprise, 0) + 0.25)
        return jnp.clip(strength * ratio, 1e-18, 1e18)

    return jnp.log(repeat(_SWEEPS, sweep, jnp.ones_like(beats[0])))


class BradleyTerry(Likelihood):
    """Rewards and nothing else, in closed forms. `offset` is a known addition to each logit."""

    graph: Graph
    wins: Float[Array, "m *#batch"]
    losses: Float[Array, "m *#batch"]
    offset: Float[Array, "m *#batch"] | None = None

    broadcasts: ClassVar[bool] = True

    @property
    def observed(self) -> Bool[Array, "m *batch"]:
        return self.wins + self.losses > 0

    def logits(self, rewards: Parameters) -> Float[Array, "m *batch"]:
        gaps = self.graph.difference(rewards)
        return gaps if self.offset is None else gaps + self.offset

    def loss(self, parameters: Parameters) -> Float[Array, ""]:
        return cross_entropy(self.logits(parameters), self.wins, self.losses).sum()

    def derivatives(self, parameters: Parameters) -> tuple[Parameters, Curvature]:
        residual, variance = moments(self.logits(parameters), self.wins, self.losses)
        return -self.graph.precise_divergence(residual), Curvature(variance)

    def start(self) -> Parameters:
        """Near the answer on a well-connected graph. A large one gets the log-odds of winning."""
        graph, wins, losses = self.graph, self.wins, self.losses
        if graph.n <= MAX_DIRECT:
            beats = graph.matrix(wins.astype(jnp.float32), losses.astype(jnp.float32))
            return _rough_rewards(beats).astype(wins.dtype)
        return jnp.log((graph.collect(wins, losses) + 0.5) / (graph.collect(losses, wins) + 0.5))

    def largest_change(self, parameters: Parameters, step: Parameters) -> Float[Array, "*batch"]:
        change = damped_change(self.logits(parameters), self.graph.difference(step))
        return jnp.max(jnp.where(self.observed, change, 0), axis=0, initial=0)
