"""The few votes whose removal would swap two neighbours."""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from btjax.batching.program import on_host
from btjax.ranking.groups import RankedGroup
from btjax.ranking.pooled_fit import Edges, refit
from btjax.ranking.pooled_votes import PooledVotes
from btjax.table.ragged import sum_by


class Reversal(NamedTuple):
    """Two items' gap; and if they can be swapped, their gap then and the votes to remove."""

    upper: int
    lower: int
    gap: float
    gap_after: float | None = None
    removed: Float[np.ndarray, "pairs 3"] | None = None


def find_reversals(votes: PooledVotes, groups: list[RankedGroup], most: int) -> list[Reversal]:
    """For the first so many pairs of neighbours, from the top."""
    neighbours = itertools.chain.from_iterable(group.neighbours() for group in groups)
    return [_reversal(votes, *pair) for pair in itertools.islice(neighbours, most)]


def _reversal(votes: PooledVotes, upper: int, lower: int) -> Reversal:
    """Removes votes in order of their influence on the gap, as few as a refit confirms.

    The search is greedy, so the count is an upper bound on the fewest that would do.
    """
    counts, items = votes.cells.counts, np.array([upper, lower])
    gap, slopes = _gap_and_slopes(votes.edges, items)
    slopes = np.asarray(slopes)[: len(counts)].ravel()
    order = np.argsort(-slopes.round(12), kind="stable")[: np.sum(slopes > 1e-12)]
    available = np.floor(counts.ravel()[order])
    before, most = np.cumsum(available) - available, int(available.sum())

    def first(number: int) -> np.ndarray:
        removed = np.zeros(counts.size)
        removed[order] = np.clip(number - before, 0, available)
        return removed.reshape(counts.shape)

    def gap_without(number: int) -> float:
        edges = votes.with_counts(counts - first(number))
        return float(_gap_and_slopes(edges, items)[0])

    # Doubles until the order is lost or the fit is, and then bisects.
    low, high = 0, 1
    while high < most and gap_without(high) > -1e-9:
        low, high = high, min(2 * high, most)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if gap_without(middle) > -1e-9 else (low, middle)
    if not (after := gap_without(high)) <= -1e-9:
        return Reversal(upper, lower, float(gap))
    removed = sum_by(votes.cells.pair, first(high), len(votes.pairs))
    return Reversal(upper, lower, float(gap), after, removed)


@on_host
def _gap_and_slopes(edges: Edges, items: Int[Array, " 2"]) -> tuple[Array, Array]:
    """The gap between two items, NaN if it means nothing; and its derivative in every count."""

    def gap(counts: Float[Array, "m 3"]) -> tuple[Array, Array]:
        (upper, lower), (sound, _), (one, other) = (x[items] for x in refit(counts, edges))
        return upper - lower, sound & (one == other)

    (value, sound), slopes = jax.value_and_grad(gap, has_aux=True)(edges.counts)
    return jnp.where(sound, value, jnp.nan), slopes
