"""Maximum-likelihood rewards from rankings and choices."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.core import Tracer
from jaxtyping import Array, ArrayLike, Float, Int, Real

from btjax.errors import InputError
from btjax.fitting.estimate import BaseFit, Outcomes, maximise, of_each
from btjax.models.bradley_terry import BradleyTerry, Votes
from btjax.models.rankings import Block, PlackettLuce
from btjax.numerics import as_float
from btjax.tensors import takes_tensors


class Rankings(Outcomes):
    """The ballots of a fit."""

    blocks: tuple[Block, ...]
    n: int = eqx.field(static=True)

    def votes(self) -> Votes:
        broken = PlackettLuce.of(self.blocks, self.n).broken
        valid = jnp.stack([block.valid for block in self.blocks]).all()
        return Votes(broken.graph, broken.wins, broken.losses, valid).only(valid)

    def likelihood(self, component: Int[Array, " n"]) -> PlackettLuce:
        def inside(block: Block) -> Block:
            label = block.at_places(component)
            together = jnp.all((label == label[:1]) | ~block.places.real, axis=0)
            return replace(block, weights=jnp.where(together, block.weights, 0))

        votes = self.votes()
        votes = votes.only(votes.graph.difference(component) == 0)
        broken = BradleyTerry(votes.graph, votes.wins, votes.losses)
        return replace(PlackettLuce.of(list(map(inside, self.blocks)), self.n), broken=broken)


class RankingFit(BaseFit):
    """A Plackett–Luce fit. It has the fields of `fit`'s result, and no `effects`.

    Its properties are computed when asked for, and work on batches too.
    """

    _data: Rankings  # pyright: ignore[reportIncompatibleVariableOverride]

    @property
    @of_each
    def deviance(self) -> Float[Array, "*batch"]:
        """Minus twice the log-likelihood."""
        loss = self._data.likelihood(self.component).loss(self.rewards)
        return jnp.where(jnp.isnan(self.rewards).any(), jnp.nan, 2 * loss)

    @property
    @of_each
    def skipped(self) -> Int[Array, "*batch"]:
        """How many rows of positive weight held just one response, and so told nothing."""
        return jnp.stack([block.skipped for block in self._data.blocks]).sum(dtype=jnp.int32)


@takes_tensors
def fit_rankings(
    orders: Int[ArrayLike, "ballots k"],
    n: int,
    weights: Float[ArrayLike, " ballots"] | None = None,
    *,
    ranks: Real[ArrayLike, "ballots k"] | None = None,
    top: Int[ArrayLike, "*#ballots"] | None = None,
    ridge: Float[ArrayLike, ""] = 0.0,
    optimizer: optax.GradientTransformation | None = None,
    max_steps: int | None = None,
) -> RankingFit:
    """Fits one reward to each response from rankings or choices, by Plackett–Luce's likelihood.

    A ranking is a series of choices: the best of all, then the best of the rest, each in
    proportion to `exp(reward)`. A tie is an order that nobody recorded, so the likelihood sums
    over its orders. Its members beat those below it, and not one another. But a ballot of two is a
    vote, as in `fit`, so a tie of two alone is half a win each way.

    Statuses, components and the ridge where no finite MLE exists are those of `fit`. The result
    is differentiable with respect to `weights` and `ridge`, implicitly at the solution.

    Args:
        orders: Each row lists the responses of one ballot, best first. −1 is padding, wherever it
            stands: the row closes up. A response that is left out is not ranked on that ballot.
        n: The number of responses. Static under `jit`.
        weights: How many times each ballot was cast.
        ranks: The rank of each entry of `orders`, which then may be in any order. The lowest is
            best, equal ranks tie, and gaps mean nothing.
        top: Only so many places are ranked, and the rest merely lost to them. One number, or one
            for each ballot. `top=1` is a choice. A tie that begins within them is ranked whole.
        ridge: Adds `ridge/2 · ‖r‖²` to the summed negative log-likelihood.
        optimizer: Any optax optimiser, in place of damped Newton.
        max_steps: By default 200 for Newton and 10,000 for others.

    Raises:
        InputError: If an index is outside `−1..n−1`, or twice in a row. Traced indices cannot
            raise, and give `Status.invalid_input`. So do a negative weight, a rank that is NaN,
            and a `top` below 1.

    Examples:
        >>> import btjax
        >>> result = btjax.fit_rankings([[0, 1, 2], [1, 0, 2], [2, 0, -1]], 3, [5, 2, 1])
        >>> print(result.rewards.round(2))
        [ 1.06  0.55 -1.61]
    """
    if not any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves(orders)):
        orders = _checked(orders, n)
    orders = jnp.asarray(orders)
    chex.assert_rank(orders, 2)
    chex.assert_type(orders, int)
    (weights,) = as_float(jnp.ones(len(orders)) if weights is None else weights)
    chex.assert_shape(weights, orders.shape[:1])
    if ranks is not None:
        chex.assert_shape(ranks := jnp.asarray(ranks), orders.shape)
    if top is not None:
        chex.assert_shape(top := jnp.asarray(top), weights.shape if top.ndim else ())
        chex.assert_type(top, int)
    return fit_blocks([(orders, weights, ranks, top)], int(n), ridge, optimizer, max_steps)


@functools.partial(jax.jit, static_argnames=("n", "optimizer", "max_steps"))
def fit_blocks(
    blocks: Sequence[tuple[Array, Array, Array | None, Array | None]],
    n: int,
    ridge: Float[ArrayLike, "..."] = 0.0,
    optimizer: optax.GradientTransformation | None = None,
    max_steps: int | None = None,
) -> RankingFit:
    """`fit_rankings` on several `(orders, weights, ranks, top)`, each of its own width, together.

    The work and the memory grow with the pairs of places, padding included, and not with `n²`.
    `ranks=None` saves the work of ties. `estimate.information` and `known` take the result,
    and so does `entry_scores`.
    """
    data = Rankings(tuple(Block.of(x[0], n, *x[1:]) for x in blocks), n)
    return maximise(RankingFit, data, ridge, optimizer, max_steps)


@jax.jit
def entry_scores(
    fit: RankingFit, rewards: Float[Array, " n"]
) -> list[tuple[Float[Array, "_ _"], Float[Array, "_ _"]]]:
    """For each block of a fit, `Block.scores` at these rewards: its residual and its variance."""
    return [block.scores(rewards) for block in fit._data.blocks]


def _checked(orders: ArrayLike, n: int) -> Int[np.ndarray, "ballots k"]:
    """Checks indices on the host, where an error can name the row."""
    try:
        orders = np.asarray(orders)
    except ValueError:
        raise InputError("The rows of orders differ in length. Pad them with -1.") from None
    if orders.size == 0:
        return np.full((len(orders), 2), -1, np.int32)
    if orders.ndim != 2 or orders.dtype.kind not in "iu":
        found = f"{orders.dtype}{orders.shape}"
        raise InputError(f"orders must be integers, of shape (ballots, places), not {found}.")
    if orders.min() < -1:
        raise InputError(f"orders holds the index {orders.min()}. To pad, use -1.")
    if orders.max() >= n:
        raise InputError(f"orders holds the index {orders.max()}, but n is {n}. Count from 0.")
    rows = np.sort(orders := orders.astype(np.int32), axis=1)
    if (twice := (rows[:, 1:] == rows[:, :-1]) & (rows[:, 1:] >= 0)).any():
        row, place = np.argwhere(twice)[0]
        raise InputError(f"Row {row} of orders holds the response {rows[row, place]} twice.")
    return orders
