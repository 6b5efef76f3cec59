"""Ballots of one prompt, the graph of the pairs within them, and their likelihood."""

import math
from collections.abc import Sequence
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Real

from btjax.graphs.incidence import Graph, complete_edges, sum_at, take
from btjax.models.bradley_terry import BradleyTerry, damped_change
from btjax.models.likelihood import Curvature, Likelihood, Parameters
from btjax.models.plackett_luce import Places, log_probability, moments, residual_of
from btjax.models.tallies import MAX_TALLIED, Tally, against, tally, tally_moments
from btjax.numerics import count
from btjax.vmap_rules import batch_max


class Block(eqx.Module):
    """Ballots that are padded to one width, with the places first."""

    response: Int[Array, "k ..."]  # 0 on padding.
    places: Places
    weights: Float[Array, "ballots ..."]  # Counts.
    valid: Bool[Array, "..."]

    @classmethod
    def of(
        cls,
        orders: Int[Array, "ballots k"],
        n: int,
        weights: Float[Array, " ballots"],
        ranks: Real[Array, "ballots k"] | None = None,
        top: Int[Array, "*#ballots"] | None = None,
    ) -> "Block":
        """Checks and masks the arguments of `fit_rankings`, which describes them."""
        response, ranks = orders.T, None if ranks is None else ranks.T
        real = (response >= 0) & (response < n)
        valid = jnp.all(real | (response == -1)) & jnp.all(jnp.isfinite(weights) & (weights >= 0))
        if ranks is not None:
            valid &= ~jnp.any(real & jnp.isnan(ranks))
        if top is not None:
            top = jnp.broadcast_to(top, weights.shape)
            valid &= jnp.all((top > 0) | ~real.any(axis=0))
        response = jnp.where(real, response, 0).astype(jnp.int32)
        real, ranks, response = in_order(real, ranks, response)
        upper, lower = complete_edges(len(real)).T
        valid &= ~jnp.any(real[lower] & (response[upper] == response[lower]))
        return cls(response, Places.of(real, ranks, top), jnp.where(valid, weights, 0), valid)

    @property
    def skipped(self) -> Int[Array, ""]:
        """How many ballots have just one response."""
        return count((self.places.real.sum(axis=0) == 1) & (self.weights > 0))

    def at_places(self, x: Real[Array, "n ..."]) -> Real[Array, "k ..."]:
        """The value of the response at each place."""
        taken = take(x, _flat(self.response))
        return taken.reshape(*self.response.shape[:2], *taken.shape[1:])

    def scores(
        self, rewards: Float[Array, " n"]
    ) -> tuple[Float[Array, "ballots k"], Float[Array, "ballots k"]]:
        """Each entry's residual and its variance, for a ballot of weight 1. Both are 0 on padding.

        They are the derivative of the ballot's log-probability in the entry's reward, and minus
        the second. The entries are those of `response.T`: as in `orders`, if they were in order.
        """
        flow, weights = moments(self.at_places(rewards), self.places)
        upper, lower = complete_edges(len(flow)).T
        residual = residual_of(flow).T
        return residual, jnp.zeros_like(flow).at[upper].add(weights).at[lower].add(weights).T

    def ends(self) -> tuple[Int[Array, "pairs ..."], Int[Array, "pairs ..."]]:
        """The upper and the lower response of each pair in each ballot. Padding has one twice."""
        upper, lower = complete_edges(len(self.response)).T
        head = self.response[upper]
        return _flat(head), _flat(jnp.where(self.places.real[lower], self.response[lower], head))

    def wins(self) -> tuple[Float[Array, " pairs"], Float[Array, " pairs"] | None]:
        """The votes for each of those two ends. Places in no known order have none together."""
        votes = jnp.where(self.places.beats(), self.weights[None], 0)
        if self.places.drawn is None:
            return _flat(votes), None
        half = jnp.where(self.places.drawn[None], votes / 2, 0)
        return _flat(votes - half), _flat(half)


def in_order(real: Bool[Array, "k ..."], ranks: Array | None, values: Array) -> tuple:
    """All three, with each ballot sorted by rank and its padding last. A sort is seldom needed."""
    astray = ~real[:-1] if ranks is None else ~real[:-1] | (ranks[1:] < ranks[:-1])

    def sort(real: Array, ranks: Array | None, values: Array) -> tuple:
        order = jnp.lexsort([~real] if ranks is None else [ranks, ~real], axis=0)
        return jax.tree.map(lambda x: jnp.take_along_axis(x, order, 0), (real, ranks, values))

    needed = batch_max(jnp.any(astray & real[1:]))
    return jax.lax.cond(needed, sort, lambda *same: same, real, ranks, values)


class PlackettLuce(Likelihood):
    """Its graph is that of the pairs within ballots, or the complete one if that is smaller."""

    blocks: tuple[Block, ...]
    broken: BradleyTerry  # The ballots as votes on pairs, which say who beat whom.
    chosen: Tally | None  # Where that is quicker to work on than the ballots.

    broadcasts: ClassVar[bool] = True

    @classmethod
    def of(cls, blocks: Sequence[Block], n: int) -> "PlackettLuce":
        """The likelihood of all the blocks together."""
        chosen = None
        if _tallied(blocks, n):
            chosen = jnp.stack([tally(x.response, x.places, x.weights, n) for x in blocks]).sum(0)
        if _merged(blocks, n):
            graph = Graph(*jnp.asarray(complete_edges(n).T), n=n)
            beats = _beats(blocks, n) if chosen is None else against(chosen).T
            wins, losses = graph.entries(beats), graph.entries(beats.T)
        else:
            head, tail = map(jnp.concatenate, zip(*(x.ends() for x in blocks), strict=True))
            graph = Graph(head, tail, n)
            votes = [(w, jnp.zeros_like(w) if x is None else x) for w, x in map(Block.wins, blocks)]
            wins, losses = map(jnp.concatenate, zip(*votes, strict=True))
        broken = BradleyTerry(graph, wins, losses)
        return cls(tuple(blocks), broken, chosen)  # pyright: ignore[reportCallIssue]

    @property
    def graph(self) -> Graph:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.broken.graph

    @property
    def observed(self) -> Bool[Array, "m *batch"]:
        return self.broken.observed

    def loss(self, parameters: Parameters) -> Float[Array, ""]:
        each = (x.weights * log_probability(x.at_places(parameters), x.places) for x in self.blocks)
        return -jnp.concatenate(list(each)).sum()

    def derivatives(self, parameters: Parameters) -> tuple[Parameters, Curvature]:
        if self.chosen is not None:
            flow, weights = map(self.graph.entries, tally_moments(parameters, self.chosen))
            return -self.graph.precise_divergence(flow), Curvature(weights)
        n, gradient, weights = self.graph.n, jnp.zeros_like(parameters), []
        for block in self.blocks:
            response, counts = block.response, block.weights[None]
            flow, weight = moments(block.at_places(parameters), block.places)
            chain = Graph(_flat(response[:-1]), _flat(response[1:]), n)
            gradient -= chain.precise_divergence(_flat(counts * flow[:-1]))
            weights.append(_flat(counts * weight))
        if not _merged(self.blocks, n):
            return gradient, Curvature(jnp.concatenate(weights))
        edges = (_edge(*block.ends(), n) for block in self.blocks)
        m = len(self.graph.head)
        return gradient, Curvature(sum_at(m + 1, *zip(edges, weights, strict=True))[:m])

    def start(self) -> Parameters:
        return self.broken.start()

    def largest_change(self, parameters: Parameters, step: Parameters) -> Float[Array, "*batch"]:
        """As for pairs, but among many, only widening a wide gap lowers the curvature."""
        wide = 2 * math.log(max(2, *(len(block.response) for block in self.blocks)) - 1)
        gaps, moves = self.graph.difference(parameters), self.graph.difference(step)
        change = jnp.where(jnp.abs(gaps) > wide, damped_change(gaps, moves), jnp.abs(moves))
        return jnp.max(jnp.where(self.observed, change, 0), axis=0, initial=0)


def _merged(blocks: Sequence[Block], n: int) -> bool:
    """Whether the ballots hold more pairs than the complete graph."""
    return 0 < math.comb(n, 2) < sum(math.comb(len(x.response), 2) * len(x.weights) for x in blocks)


def _tallied(blocks: Sequence[Block], n: int) -> bool:
    """Whether the ballots have no ranks, and more stages than there are subsets of responses."""
    stages = sum((len(x.response) - 1) * len(x.weights) for x in blocks)
    untied = all(x.places.drawn is None for x in blocks)
    return untied and 1 < n <= MAX_TALLIED and 2**n < stages


def _beats(blocks: Sequence[Block], n: int) -> Float[Array, "n n"]:
    """The votes for each response against each other."""
    terms = []
    for block in blocks:
        (head, tail), (wins, losses) = block.ends(), block.wins()
        terms += [(head * n + tail, wins), (tail * n + head, losses)]
    return sum_at(n * n, *(x for x in terms if x[1] is not None)).reshape(n, n)


def _edge(head: Array, tail: Array, n: int) -> Array:
    """Where each pair is among the `complete_edges`. Padding comes after them."""
    i, j = jnp.minimum(head, tail), jnp.maximum(head, tail)
    return jnp.where(i < j, (i * (2 * n - 3 - i) >> 1) + j - 1, math.comb(n, 2))


def _flat(x: Array) -> Array:
    """Joins the axes of places, or of their pairs, and of ballots."""
    return x.reshape(x.shape[0] * x.shape[1], *x.shape[2:])
