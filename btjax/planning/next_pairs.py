"""Which comparisons to collect next."""

import functools
from enum import IntEnum
from typing import Literal, NamedTuple

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from btjax import limits
from btjax.errors import InputError
from btjax.fitting.fit import fit
from btjax.graphs.connectivity import touched
from btjax.graphs.incidence import Incidence
from btjax.graphs.laplacian import Laplacian, gap_variances
from btjax.graphs.topology import Topology
from btjax.models.bradley_terry import as_votes, moments, vote_information
from btjax.numerics import divide
from btjax.tensors import takes_tensors

Goal = Literal["test", "rank"]
Square = Float[Array, "n n"]

_RIDGE = 1.0  # A prior of N(0, 1) on the rewards, so that every pair has a resistance.
_PRIOR = 0.25  # The variance of a pair's cyclic part, before its votes are seen.
_JOINS, _CLOSES = 4.0 * limits.MAX_ALL_PAIRS, 2.0  # Gains above those of any lower step.


class Reason(IntEnum):
    """Why a pair is wanted. Only the first two do not depend on who won."""

    joins_components = 0
    closes_a_cycle = 1
    tests_a_cycle = 2
    sharpens_rewards = 3
    completes_a_triangle = 4


class NextPairs(eqx.Module):
    """One vote for each row, the most useful first.

    Attributes:
        pairs: The two responses. A row of `(0, 0)` means that nothing more would help.
        gain: Its worth. It never rises, so the best of several prompts can be found by sorting.
        reason: 0 joins two components, 1 closes a cycle over bridges, 2 adds power where a cycle
            is suspected, 3 sharpens the rewards, and 4 completes a triangle with the rows before.
            Only 0 and 1 do not depend on who won.
    """

    pairs: Int[Array, "size 2"]
    gain: Float[Array, " size"]
    reason: Int[Array, " size"]


class _Plan(NamedTuple):
    covariance: Square
    residual: Square
    measured: Bool[Array, "n n"]  # The pairs that have a residual, since they had votes.
    weights: Square
    bridges: Square  # How many lie between two responses; infinite if they are not connected.
    compared: Bool[Array, "n n"]


class _Round(NamedTuple):
    """The votes chosen so far, each of which is to lie on a cycle of them."""

    component: Int[Array, " n"]
    owed: Int[Array, ""]  # How many sides the latest triangle lacks.
    ends: Int[Array, " 2"]  # Those of the path that it has.
    gain: Float[Array, ""]  # That of its first side.


@takes_tensors
@functools.partial(jax.jit, static_argnames=("size", "goal", "as_round"))
def next_pairs(
    B: Incidence,
    wins: Float[ArrayLike, " m"],
    losses: Float[ArrayLike, " m"],
    size: int,
    *,
    goal: Goal = "test",
    responses: Bool[ArrayLike, " n"] | None = None,
    repeats: Bool[ArrayLike, ""] = True,
    as_round: bool = False,
) -> NextPairs:
    """Chooses votes greedily, each allowing for those before it.

    With `R` a pair's effective resistance and `δ = p(1 − p)`, a vote raises the log-determinant of
    the information by `log(1 + δR)`: that is the gain for `rank`. It can leave a tree, which tests
    nothing. So `test` first joins components, then closes cycles over as many bridges as it can,
    and then raises the test's noncentrality by `δρ²/(1 + δR)`, with `ρ²` shrunk towards a prior.

    Votes that were chosen by who won void the exact test of the old ones, but not `e_value`.

    Args:
        B: The incidence matrix.
        wins: Wins of each edge's +1 end.
        losses: Wins of its −1 end.
        size: How many votes to choose. Static under `jit`, as `goal` is.
        goal: `test` or `rank`.
        responses: Which responses may be chosen; by default, those on an edge.
        repeats: Whether a pair may be compared again, which is useless for a judge's probability.
        as_round: Follow each vote that closes no cycle of the new ones with two that make it a
            triangle, since only a round's own cycles count in `e_value`. Static under `jit`.

    Examples:
        >>> import btjax
        >>> chain = btjax.incidence([(0, 1), (1, 2), (2, 3)], 4)
        >>> print(btjax.next_pairs(chain, [2, 2, 2], [1, 1, 1], 1).pairs)
        [[0 3]]
    """
    if goal not in ("test", "rank"):
        raise InputError(f"goal is {goal!r}, but must be 'test' or 'rank'.")
    votes = as_votes(B, wins, losses)
    graph, n, dtype = votes.graph, votes.graph.n, votes.wins.dtype
    graph.require_at_most(limits.MAX_ALL_PAIRS, "next_pairs")
    present = touched(graph, graph.real) if responses is None else jnp.asarray(responses)
    chex.assert_shape(present, (n,))
    allowed = jnp.triu(present[:, None] & present[None, :], 1) & votes.valid
    allowed &= present.sum() >= (3 if as_round else 2)

    rewards = fit(graph, votes.wins, votes.losses, ridge=_RIDGE).rewards
    delta = vote_information(rewards[:, None] - rewards[None, :])
    residual, weights = moments(graph.difference(rewards), votes.wins, votes.losses)
    merged = graph.matrix(weights, weights)
    start = _Plan(
        covariance=Laplacian(graph, weights, jnp.full(n, _RIDGE, dtype)).green(),
        residual=divide(graph.matrix(residual, -residual), merged + 1 / _PRIOR),
        measured=merged > 0,
        weights=merged,
        bridges=_bridges_between(Topology.of(graph, votes.observed), dtype),
        compared=merged > 0,
    )

    def choose(state: tuple[_Plan, _Round], _: None) -> tuple[tuple[_Plan, _Round], tuple]:
        plan, round = state
        resistance = gap_variances(plan.covariance)
        ranks = goal == "rank"
        gain = jnp.log1p(delta * resistance) if ranks else _test_gain(plan, delta, resistance)
        gain = jnp.where(allowed & (jnp.asarray(repeats) | ~plan.compared), gain, 0)
        i, j = jnp.unravel_index(jnp.argmax(gain), (n, n))
        tier = jnp.where(gain[i, j] >= _JOINS, 0, jnp.where(gain[i, j] >= _CLOSES, 1, 2))
        reason = jnp.int32(Reason.sharpens_rewards.value if ranks else tier)
        pair, worth = jnp.stack([i, j]).astype(jnp.int32), gain[i, j]
        if as_round:
            reason = jnp.where(round.owed > 0, Reason.completes_a_triangle.value, reason)
            round, pair = _within_a_cycle(round, pair, gain + gain.T, present)
            (i, j), worth = pair, round.gain
        return (_add(plan, i, j, delta[i, j], resistance[i, j]), round), (pair, worth, reason)

    empty = _Round(jnp.arange(n, dtype="int32"), jnp.int32(0), jnp.zeros(2, "int32"), delta[0, 0])
    pairs, gain, reason = jax.lax.scan(choose, (start, empty), length=size)[1]
    gain = jnp.where(votes.valid, jax.lax.cummin(gain), jnp.nan)
    return NextPairs(jnp.where(gain[:, None] > 0, pairs, 0), gain, reason)


def _within_a_cycle(
    round: _Round, best: Int[Array, " 2"], gain: Square, present: Bool[Array, " n"]
) -> tuple[_Round, Int[Array, " 2"]]:
    """The round with one more vote; and that, which is the `best` unless a triangle is open."""
    component, owed, (first, last), worth = round
    others = present.at[round.ends].set(False)
    third = jnp.argmax(jnp.where(others, gain[first] + gain[last], -1)).astype(jnp.int32)
    pair = jnp.where(owed == 0, best, jnp.stack([last, jnp.where(owed == 2, third, first)]))
    one, other = component[pair]
    return _Round(
        component=jnp.where(component == one, other, component),
        owed=jnp.where(owed > 0, owed - 1, jnp.where(one == other, owed, 2)),
        ends=jnp.where(owed == 0, best, jnp.stack([first, third])),
        gain=jnp.where(owed == 0, gain[*best], worth),
    ), jnp.sort(pair)


def _test_gain(plan: _Plan, delta: Square, resistance: Square) -> Square:
    slack = 1 - plan.weights * resistance
    expected = plan.residual**2 + _PRIOR * slack**2 / (1 + _PRIOR * plan.weights)
    gain = jnp.minimum(delta * expected / (1 + delta * resistance), _CLOSES / 2)
    gain = jnp.where(plan.bridges > 0, 0, gain)  # Votes on a bridge test nothing.
    gain = jnp.where((plan.bridges > 0) & ~plan.compared, _CLOSES + plan.bridges, gain)
    return jnp.where(jnp.isinf(plan.bridges), _JOINS, gain)


def _add(plan: _Plan, i: Array, j: Array, delta: Array, resistance: Array) -> _Plan:
    """The plan with one more vote between `i` and `j`."""
    pull, share = plan.covariance[i] - plan.covariance[j], delta / (1 + delta * resistance)
    shift = share * plan.residual[i, j] * (pull[:, None] - pull[None, :])

    # Bridges form a tree. A new pair joins two trees, or takes a path out of one.
    D = plan.bridges
    one_way = D[:, i, None] + D[None, j, :]
    joined = jnp.minimum(D, 1 + jnp.minimum(one_way, one_way.T))
    closed = D - jnp.where(jnp.isfinite(one_way), jnp.abs(one_way - one_way.T) / 2, 0)
    return _Plan(
        covariance=plan.covariance - share * pull[:, None] * pull[None, :],
        residual=jnp.where(plan.measured, plan.residual - shift, 0),
        measured=plan.measured,
        weights=plan.weights.at[i, j].add(delta).at[j, i].add(delta),
        bridges=jnp.where(jnp.isinf(D[i, j]), joined, closed),
        compared=plan.compared.at[i, j].set(True).at[j, i].set(True),
    )


def _bridges_between(topology: Topology, dtype: jnp.dtype) -> Square:
    """Shortest paths, by Floyd and Warshall, in which only bridges have any length."""
    graph = topology.graph
    every, cyclic = topology.edges.astype(dtype), topology.on_cycle.astype(dtype)
    lengths = jnp.where(graph.matrix(every, every) > 0, 1, jnp.inf).astype(dtype)
    free = (graph.matrix(cyclic, cyclic) > 0) | jnp.eye(graph.n, dtype=bool)
    start = jnp.where(free, 0, lengths)
    return jax.lax.fori_loop(
        0, graph.n, lambda k, D: jnp.minimum(D, D[:, k, None] + D[k][None]), start
    )
