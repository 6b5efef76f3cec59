"""An order for each tie, drawn from its law under Plackett–Luce.

Whether two responses tie depends on their places, so the pairs that are left when ties are dropped
are not quite Bradley–Terry's. With these orders put back, they are. A cycle that only the dropping
made is then gone, and a real one is somewhat weaker.
"""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float

from btjax.table.ballots import Ballots
from btjax.table.ragged import Runs
from btjax.table.table import Table

_SWEEPS = 10  # And one more for each member of the largest tie, by which the chain slows.
_WIDEST = 100.0  # Of rewards about 0, so that their exponentials stay finite.


def inner_ties(ballots: Ballots) -> Bool[np.ndarray, " entries"]:
    """The entries that tie above others. To drop the pairs of a tie for last place is harmless."""
    ties, entries = ballots.ties(), ballots.entries
    last = entries.spread(ballots.rank[entries.starts[1:] - 1])
    return ties.spread(ties.sizes > 1) & (ballots.rank < last)


def strengths(rewards: Float[np.ndarray, " entries"]) -> Float[np.ndarray, " entries"]:
    """Their exponentials. A response with no reward is in no contest, so any will do for it."""
    return np.exp(np.nan_to_num(rewards).clip(-_WIDEST, _WIDEST))


def with_drawn_orders(
    table: Table, rewards: Float[np.ndarray, " entries"], rng: np.random.Generator
) -> Table:
    """The same rows, where each pair within one of the `inner_ties` has a winner."""
    ballots, rows = table.ballots, table.rows()
    assert ballots is not None
    rate, (upper, lower), member = strengths(rewards), ballots.pairs(), inner_ties(ballots)
    tied = ballots.rank[upper] == ballots.rank[lower]
    rest, ties = np.bincount(upper, rate[lower] * ~tied, len(rate)), ballots.ties()
    time, own = np.zeros(len(rate)), Runs.of(ties.sizes[member[ties.starts[:-1]]])
    time[member] = _arrivals(rate[member] / rest[member], own, rng)

    lost = (time[upper] > time[lower]) ^ (ballots.response[upper] > ballots.response[lower])
    counts = np.where((tied & member[upper])[:, None], np.eye(3)[1 * lost], rows.counts)
    return table.with_rows(replace(rows, counts=counts))


def _arrivals(
    rate: Float[np.ndarray, " members"], ties: Runs, rng: np.random.Generator
) -> Float[np.ndarray, " members"]:
    """Exponential times, given that each tie's all precede one of rate 1, by Gibbs sampling."""
    deadline = time = 1.0 * ties.sizes
    for _ in range(_SWEEPS + ties.sizes.max()):
        time = -np.log1p(rng.random(len(rate)) * np.expm1(-rate * ties.spread(deadline))) / rate
        deadline = np.maximum.reduceat(time, ties.starts[:-1]) + rng.exponential(size=len(deadline))
    return time
