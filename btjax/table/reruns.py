"""Whether one judge's repeats echo one another, as at a temperature of 0 with a little noise.

If two repeats have the correlation ρ, they differ 1 − ρ times as often as fresh draws would. What
fresh draws would do is seen in the other order, or failing that round triangles.
"""

from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float

from btjax.numerics import divide
from btjax.table.table import Table

# The least ρ that is taken for reruns. A position effect that varies from pair to pair gives some,
# and in one order so do real cycles. The studies `repeats_found` and `no_repeats` measure every
# constant here.
_ACROSS_ORDERS, _ROUND_TRIANGLES, _IN_FEW_RUNS = 0.25, 0.35, 0.55
_LEVEL, _Z = 0.01, 5.0  # Across orders; and round triangles, which enter their sum three times.
_DOUBT = 0.15  # Fresh draws with logits on both sides of 0 have a `_doubt` of 1/6 or more.
_MOST_PAIRS = 20_000  # Triangles are sought among only so many.
PerPair = Float[np.ndarray, " pairs"]


def seem_rerun(table: Table) -> bool:
    """For the votes of one voter. Ties are left out."""
    first, second = table.counts[..., 0], table.counts[..., 1]
    votes = first + second
    if table.origin.ordered and np.mean((votes[:, 0] > 0) & (votes[:, 1] > 0)) > 0.1:
        both = (votes[:, 0] > 1) & (votes[:, 1] > 1)
        return _echo_within_orders(first[both], second[both])
    return _echo_round_triangles(table)


def _echo_within_orders(
    first: Float[np.ndarray, "pairs 2"], second: Float[np.ndarray, "pairs 2"]
) -> bool:
    """Of two votes in each order, the first position may win all, or none, or one in each.

    For fresh draws the chances `a`, `b` and `c` of those have `c = 4 √(ab)`, whatever the pair's
    logit and the position effect are. Echoes shrink `c` by about `((1 − ρ) / (1 + ρ))²`.
    """
    both_first, both_second, split = _couples(first, second)
    a, b, c = (x[:, 0] @ x[:, 1] for x in (both_first, both_second, 2 * split))
    if not c < ((1 - _ACROSS_ORDERS) / (1 + _ACROSS_ORDERS)) ** 2 * 4 * np.sqrt(a * b):
        return False
    # The rarer of `a` and `b` is held to a Poisson law, with `c` at the most that it could be.
    expected = (np.sqrt(c) + 1.5) ** 4 / (16 * max(a, b))
    return bool(scipy.special.gammainc(min(a, b), expected) < _LEVEL)


def _echo_round_triangles(table: Table) -> bool:
    """Where three votes go round a triangle, a fresh draw under any rewards agrees half the time.

    Strong cycles raise that share too. They show in too many such triangles, or in even pairs.
    """
    wins, losses = table.decisive()[:_MOST_PAIRS].T
    split = _couples(wins, losses)[2][wins + losses > 1]
    many_runs = np.mean(wins + losses > 3) > 0.5
    least = _ROUND_TRIANGLES if many_runs else _IN_FEW_RUNS
    if not len(split) or split.mean() > (1 - least) / 4:
        return False
    if many_runs and _doubt(wins, losses) > _DOUBT:
        return False
    triangles = Triangles.of(table)
    echoes = triangles.echoes
    clear = echoes.sum() > max(least * triangles.repeated, _Z * np.sqrt(echoes @ echoes))
    return bool(clear) and not triangles.beyond_chance()


class Triangles(NamedTuple):
    """What happens if one decisive vote is drawn on each side of every triangle."""

    total: float
    circular: float  # On how many the three go round.
    repeated: float  # How many sides of those have a second vote.
    echoes: PerPair  # On each pair: how often that second vote agrees, less how often it differs.

    @classmethod
    def of(cls, table: Table) -> "Triangles":
        """Those among its first pairs."""
        ends, decisive = table.ends()[:_MOST_PAIRS], table.decisive()[:_MOST_PAIRS]
        votes, size = decisive.sum(axis=1), int(ends.max()) + 1
        tails, heads = ends.T.ravel(), ends[:, ::-1].T.ravel()

        def ways_back(arcs: Float[np.ndarray, "2 pairs"]) -> Float[np.ndarray, "2 pairs"]:
            matrix = scipy.sparse.csr_array((arcs.ravel(), (tails, heads)), (size, size))
            return np.asarray((matrix @ matrix)[heads, tails]).reshape(2, -1)

        shares, met = divide(decisive.T, votes), np.tile(1.0 * (votes > 0), (2, 1))
        back, (*same, split) = ways_back(shares), _couples(*decisive.T)
        circles = np.sum(shares * back, axis=0)
        echoes = np.sum((np.array(same) - split) * back, axis=0)
        total = float(np.sum(met * ways_back(met))) / 6
        return cls(total, circles.sum() / 3, circles[votes > 1].sum(), echoes)

    def beyond_chance(self) -> bool:
        """Whether more go round than with coin flips. Repeating votes cannot bring that about."""
        return bool(self.circular > self.total / 4 + 3 * np.sqrt(self.total * 3 / 16))


def _couples(wins: np.ndarray, losses: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unbiased estimates of `p²`, `q²` and `pq`. They are 0 without two votes."""
    couples = (wins + losses) * (wins + losses - 1)
    parts = wins * (wins - 1), losses * (losses - 1), wins * losses
    both_won, both_lost, split = (divide(x, couples) for x in parts)
    return both_won, both_lost, split


def _doubt(wins: PerPair, losses: PerPair) -> float:
    """`Σ (pq)² / Σ pq`: how even the pairs are on which votes differ."""
    wins, losses = (x[wins + losses > 3] for x in (wins, losses))
    split, again = _couples(wins, losses)[2], _couples(wins - 1, losses - 1)[2]
    return float(divide(split @ again, split.sum()))
