"""The law of one prompt's votes under Bradley–Terry, given each response's number of wins.

Given those totals, a table of wins `y` has probability proportional to `Π C(k, y) · exp(tilt · y)`,
whatever the rewards are. `tilt` is a known part of each logit, such as a position effect.
Estimating such effects from this law escapes the bias of a joint fit, since no reward appears.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from btjax import limits
from btjax.codes import status_of
from btjax.evidence.absorption import Absorption
from btjax.evidence.grade_sums import GradeSums
from btjax.evidence.links import link_fields
from btjax.evidence.statistics import fourth_power, pearson
from btjax.fitting.loop import minimise
from btjax.fitting.objective import Objective
from btjax.graphs.connectivity import components, strong_components
from btjax.graphs.incidence import Graph
from btjax.graphs.laplacian import Laplacian
from btjax.graphs.topology import Topology
from btjax.models.bradley_terry import BradleyTerry, Votes, moments, probabilities
from btjax.models.likelihood import deviance
from btjax.numerics import divide, matmul


class NullLaw(NamedTuple):
    """The tables that share the observed one's totals, and the one fit that they all have.

    Counts and moments are 0 on an edge that the totals fix. `draw_tables` samples the law.
    """

    graph: Graph  # The comparisons.
    component: Int[Array, " n"]  # Of the free edges.
    votes: Int[Array, " m"]  # `k`, the number of votes on each edge.
    wins: Int[Array, " m"]  # `y`, the observed table.
    tilt: Float[Array, " m"]  # The known part of each logit.
    logits: Float[Array, " m"]  # The fitted logits.
    residual: Float[Array, " m"]  # `y − kp`, the observed wins less the fitted ones.
    variance: Float[Array, " m"]  # `kp(1 − p)`.
    nearest: Int[Array, " m"]  # `kp = nearest + remainder`, split to keep its precision.
    remainder: Float[Array, " m"]  # See `nearest`.
    cast: Float[Array, " m"]  # `k` on every pair that lies on a cycle, free or not.
    scale: Float[Array, " m"]  # `4 / k`, which gives an even pair's squared residual χ²'s scale.
    own: Float[Array, " m"]  # What the votes' own squares add to `products` for each unit residual.
    df: Int[Array, ""]  # The number of independent cycles that the totals leave free.
    status: Int[Array, ""]  # A `Status`. The votes are invalid unless they are whole numbers.
    grades: GradeSums | None = None  # If the wins are steps of a scale, as in `graded_law.py`.

    @classmethod
    def of(cls, free: "FreeVotes", logits: Float[Array, " m"], status: Int[Array, ""]) -> "NullLaw":
        """With no tilt, from the fitted logits of the free votes."""
        votes, topology, on_cycles = free
        residual, variance = moments(logits, votes.wins, votes.losses)

        # All that the chain sees must follow from the totals, so the fitted wins are not derived
        # from the observed ones. Those of the side that trails have the more precise digits.
        wins, leads = votes.wins.astype(jnp.int32), logits >= 0
        count = wins + votes.losses.astype(jnp.int32)
        trailing = (votes.wins + votes.losses) * jax.nn.sigmoid(jnp.where(leads, -logits, logits))
        rounded = jnp.round(trailing)
        return cls(
            graph=votes.graph,
            component=components(votes.graph, topology.on_cycle),
            votes=count,
            wins=wins,
            tilt=jnp.zeros_like(logits),
            logits=logits,
            residual=residual,
            variance=variance,
            nearest=jnp.where(leads, count - rounded.astype(jnp.int32), rounded.astype(jnp.int32)),
            remainder=jnp.where(leads, rounded - trailing, trailing - rounded),
            cast=on_cycles,
            scale=divide(4.0, on_cycles),
            own=jnp.zeros_like(logits),
            df=topology.cycles,
            status=status,
        )

    @property
    def free(self) -> Bool[Array, " m"]:
        """The edges on which the tables can differ."""
        return self.votes > 0

    @property
    def precision(self) -> Float[Array, " m"]:
        """`1 / variance` on the free edges, and 0 on the others."""
        return divide(1.0, self.variance)

    def absorption(self, votes: Float[Array, " m"]) -> Absorption:
        """What its fit takes from the `products`, if each edge has so many votes."""
        laplacian = Laplacian.of(self.graph, self.variance)
        return Absorption.of(laplacian, laplacian.green(), self.scale, votes)

    def residual_of(self, tables: Int[Array, "m tables"]) -> Float[Array, "m tables"]:
        """The wins of each table less the fitted ones."""
        whole = (tables - self.nearest[:, None]).astype(self.remainder.dtype)
        return whole - self.remainder[:, None]

    def statistics(self, tables: Int[Array, "m tables"]) -> Float[Array, "2 tables"]:
        """Pearson's X² of each table, and its `fourth_power`."""
        residual = self.residual_of(tables)
        quartic = fourth_power(self.graph, residual, self.votes)
        return jnp.stack([pearson(residual, self.variance), quartic])

    def products(self, tables: Int[Array, "m tables"]) -> Float[Array, " tables"]:
        """`Σ 4/k · Σ (x − p)(x′ − p)` over every two votes on a pair, but for a constant.

        At the true fit its mean is `Σ 4 (k − 1)(H − p)²`, from which θ follows.
        """
        residual = self.residual_of(tables)
        return jnp.sum(residual * (self.scale[:, None] * residual - self.own[:, None]), axis=0)

    def deviance(self, tables: Int[Array, "m tables"]) -> Float[Array, " tables"]:
        """That of each table from the fit. For grades it is a quasi-likelihood's."""
        residual, votes = self.residual_of(tables), self.votes
        weight = jnp.ones_like(self.logits)
        if self.grades:
            votes, weight = votes * self.grades.span, divide(1.0, self.grades.dispersion)
        wins, votes = tables.astype(residual.dtype), votes.astype(residual.dtype)[:, None]
        expected = votes[None] * jnp.stack(probabilities(self.logits))[..., None]
        sides = jnp.stack([wins, votes - wins]), expected, jnp.stack([residual, -residual])
        return deviance(*(weight[None, :, None] * x for x in sides))

    def link_statistics(self, tables: Int[Array, "m tables"]) -> Float[Array, "7 tables"]:
        """What the votes' own squares add to X², and the score along each of `link_fields`."""
        own_squares = -jnp.tanh(self.logits / 2) * self.precision
        fields = jnp.column_stack([own_squares, link_fields(self.logits)])
        return matmul(fields.T, self.residual_of(tables))

    def clarity(self, tables: Int[Array, "m tables"]) -> Float[Array, "m tables"]:
        """1 if a free pair's margin exceeds a coin's deviation, as 4–1 does, and 3 if unanimous."""
        votes = self.votes[:, None].astype(self.logits.dtype)
        square = (2 * tables.astype(votes.dtype) - votes) ** 2
        return jnp.where(square > votes, jnp.where(square == votes**2, 3, 1), 0).astype(votes.dtype)

    def adjusted_statistics(
        self, pair: Int[Array, " m"], design: Float[Array, "m k"], tables: Int[Array, "m tables"]
    ) -> Float[Array, "3+k tables"]:
        """The two `statistics`, the `products`, and the effects' `Xᵀy` less its observed value.

        `pair` numbers the pairs. The edges of one are parallel and point the same way, and the
        statistics merge them, so that only cycles count.
        """
        merged = functools.partial(jax.ops.segment_sum, segment_ids=pair, num_segments=len(pair))
        residual = self.residual_of(tables)
        square = pearson(merged(residual), merged(self.variance))
        quartic = fourth_power(self.graph, residual, merged(self.votes)[pair])
        crossed = merged(residual) ** 2 - merged(divide(self.own, self.scale)[:, None] * residual)
        products = matmul(divide(4.0, merged(self.cast)), crossed)
        totals = matmul(design.T, (tables - self.wins[:, None]).astype(design.dtype))
        return jnp.vstack([square, quartic, products, totals])


class FreeVotes(NamedTuple):
    """The votes that the totals do not fix, which are invalid unless whole; and their cycles."""

    votes: Votes
    topology: Topology
    on_cycles: Float[Array, " m"]  # How many each pair has, free or not; but 0 on a bridge.

    @classmethod
    def of(cls, votes: Votes) -> "FreeVotes":
        graph, valid = votes.graph, votes.valid & are_counts(votes.wins, votes.losses)
        graph.require_at_most(limits.MAX_TESTED, "An exact test")
        votes = Votes(graph, votes.wins, votes.losses, valid).only(valid)
        on_cycles = votes.only(Topology.of(graph, votes.observed).on_cycle)

        # The totals fix every edge between strongly connected parts, and every bridge inside one.
        part = strong_components(graph, votes.wins > 0, votes.losses > 0)
        inside = Topology.of(graph, votes.observed & (graph.difference(part) == 0), part)
        return cls(votes.only(inside.on_cycle), inside, on_cycles.wins + on_cycles.losses)


def condition(votes: Votes, tilt: Float[Array, " m"] | None = None) -> NullLaw:
    """Finds the edges that the totals leave free, and fits them."""
    graph, free = votes.graph, FreeVotes.of(votes)
    tilt = jnp.zeros_like(votes.wins) if tilt is None else tilt
    likelihood = BradleyTerry(graph, free.votes.wins, free.votes.losses, tilt)
    solution = minimise(Objective(likelihood, jnp.zeros(graph.n, votes.wins.dtype)))
    logits = likelihood.logits(solution.parameters)
    status = status_of(free.votes.valid, solution.converged)
    law = NullLaw.of(free, logits, status)

    # A vote's squared error is `p(1 − p)`, plus `1 − 2p` times the error.
    own = -jnp.tanh(logits / 2) * (law.scale + law.absorption(law.cast).diagonal())
    return law._replace(tilt=tilt, own=own)


def are_counts(wins: Float[Array, "*shape"], losses: Float[Array, "*shape"]) -> Bool[Array, ""]:
    """Whether all are whole numbers, and few enough for the draws."""
    whole = (wins == jnp.round(wins)) & (losses == jnp.round(losses))
    return jnp.all(whole & (wins >= 0) & (losses >= 0) & (wins + losses <= limits.MAX_VOTES))
