"""The test of Bradley–Terry on one prompt's votes, with the voter as the independent unit."""

import functools
from dataclasses import fields, replace
from typing import TypeVar

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from btjax.codes import Status
from btjax.evidence.exact_test import rank_among_tables
from btjax.evidence.mean_votes import (
    BetweenMeans,
    between_means,
    in_parts,
    repeats_differ,
    with_mean_votes,
)
from btjax.evidence.null_law import are_counts, condition
from btjax.evidence.seeds import Seed, as_seed, fold, uniform
from btjax.evidence.verdict import ExactTest
from btjax.evidence.voter_correction import (
    BLOCS,
    BetweenVoters,
    Lasting,
    between_voters,
    correct_tests,
    shuffled_voters,
)
from btjax.graphs.incidence import Incidence, as_graph
from btjax.models.bradley_terry import as_votes
from btjax.numerics import as_float, count, divide
from btjax.tensors import takes_tensors

Tree = TypeVar("Tree")
_CHOICE = 3  # The counter of the seed that picks among repeats. The draws have those before it.


class VoterTest(ExactTest):
    """An `ExactTest` that allows for voters, with what `combine_tests` needs to do so too."""

    _independent_mean: Float[Array, "*batch"]  # `null_mean`, had the votes been independent.
    _between: BetweenVoters
    _means: BetweenMeans
    _differing: Float[Array, "*batch"]  # How often a voter's votes on an edge differ.
    _linked: Bool[Array, "*batch"]
    _voter: Int[Array, "*batch blocs"]  # The first row in each bloc.


@takes_tensors
@functools.partial(jax.jit, static_argnames="draws")
def voter_test(
    key: PRNGKeyArray,
    B: Incidence,
    wins: Int[ArrayLike, "voters m"],
    losses: Int[ArrayLike, "voters m"],
    *,
    draws: int = 999,
) -> ExactTest:
    """Tests whether voters, taken together, follow a Bradley–Terry model.

    One voter's votes may hang together in any way: as a taste, a ranking or a cycle of their own.
    Only the voters must be independent. A rejection by `exact_test` must then also stand out from
    the scatter between voters, and `null_mean`, the effect and its bound allow for what their own
    votes add. The level is approximate. `audit` makes the same correction.

    A voter has the weight of one vote on an edge. `statistic` and its draws are those of one vote
    picked at random. Where repeats differ, the p-value and the effect come from each voter's mean
    vote. If only one voter has votes, all are fresh draws, and the result is that of `exact_test`.

    Args:
        key: A JAX random key. Give each prompt its own.
        B: The incidence matrix.
        wins: For each voter, the wins of each edge's +1 end. Leave ties out. A voter with no
            votes is padding.
        losses: Those of its −1 end.
        draws: How many tables to draw. Static under `jit`.

    Examples:
        Seven voters go round a triangle one way, and two the other. That is 9 opinions, not 27.

        >>> import btjax, jax, jax.numpy as jnp
        >>> B, key = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3), jax.random.key(0)
        >>> wins = jnp.array([[1, 1, 1]] * 7 + [[0, 0, 0]] * 2)
        >>> by_vote = btjax.exact_test(key, B, wins.sum(axis=0), 9 - wins.sum(axis=0))
        >>> by_voter = btjax.voter_test(key, B, wins, 1 - wins)
        >>> print(by_vote.p_value < 0.05, by_voter.p_value < 0.05)
        True False
    """
    graph, seed, (wins, losses) = as_graph(B), as_seed(key), as_float(wins, losses)
    chex.assert_rank([wins, losses], 2, custom_message="Give a row for each voter.")
    chex.assert_shape([wins, losses], (len(wins), len(graph.head)))
    wins, losses = (jnp.where(graph.real[None], x, 0) for x in (wins, losses))
    valid, present = are_counts(wins, losses), jnp.any(wins + losses > 0, axis=1)
    counts, several = jnp.stack([wins, losses], axis=2), count(present) > 1
    means = jnp.where(several, divide(counts, counts.sum(axis=2, keepdims=True)), counts)
    counts = jnp.where(several, _one_vote_each(fold(seed, _CHOICE), counts), counts)

    votes = as_votes(graph, *jnp.where(valid, counts.sum(axis=0), jnp.nan).T)
    law = condition(votes)
    test = rank_among_tables(seed, votes, law, draws)

    blocs, rows = min(len(wins), BLOCS), jnp.arange(len(wins), dtype=jnp.int32)
    place = shuffled_voters(len(wins))
    bloc = (jnp.cumsum(present[place.argsort()], dtype=jnp.int32)[place] - 1) % BLOCS
    counts, means = (
        jax.ops.segment_sum(x, bloc, blocs).transpose(1, 2, 0)
        for x in (counts.astype(jnp.int32), jnp.where(valid, means, 0))
    )
    voter = jax.ops.segment_min(jnp.where(present, rows, len(wins)), bloc, blocs)
    linked = several & (law.df > 0) & (law.status != Status.invalid_input)
    weights = jnp.where(linked, law.variance, 0)
    between = between_voters(graph, law.logits, weights, law.scale, counts)

    fit = condition(as_votes(graph, *in_parts(means.sum(axis=2)).T))
    of_means = between_means(graph, fit.logits, fit.free, fit.cast > 0, means)
    differing = jnp.sum((wins > 0) & (losses > 0) & several & valid, dtype=wins.dtype)

    batch, sums, mean_sums, marked = jax.tree.map(
        lambda x: x[None], (test, between, of_means, linked)
    )
    found = correct_tests(batch, test.p_value, sums, marked, Lasting())
    found = found._replace(each=choose(linked, found.each, batch))
    averaged = with_mean_votes(found, mean_sums, Lasting())
    found = choose(repeats_differ(differing, of_means.votes), averaged, found)
    corrected = replace(jax.tree.map(lambda x: x[0], found.each), p_value=found.p_value)
    return VoterTest(
        **{x.name: getattr(corrected, x.name) for x in fields(ExactTest)},
        _independent_mean=test.null_mean,
        _between=between,
        _means=of_means,
        _differing=differing,
        _linked=linked,
        _voter=voter,
    )


def choose(first: Bool[Array, ""], one: Tree, other: Tree) -> Tree:
    """`jnp.where`, for results with many fields."""
    return jax.tree.map(functools.partial(jnp.where, first), one, other)


def _one_vote_each(seed: Seed, counts: Float[Array, "voters m 2"]) -> Float[Array, "voters m 2"]:
    """Of a voter's votes on an edge, one at random."""
    voter, edge = (jax.lax.broadcasted_iota(jnp.int32, counts.shape[:2], x) for x in (0, 1))
    votes, luck = counts.sum(axis=2), uniform(fold(seed, voter), edge).astype(counts.dtype)
    won = luck * votes < counts[..., 0]
    return jnp.where(votes[..., None] > 1, jnp.stack([won, ~won], 2).astype(counts.dtype), counts)
