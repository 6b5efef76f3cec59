"""What a leaderboard holds. docs/leaderboard.md describes each field; None does not apply."""

import difflib
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from btjax.errors import InputError, listed, quoted
from btjax.notices import Notice
from btjax.ranking.cyclic_effect import CyclicEffect, PooledCycles
from btjax.ranking.groups import Group
from btjax.ranking.head_to_head import HeadToHead
from btjax.ranking.intervals import Rewards
from btjax.ranking.swaps import Reversal
from btjax.results.forms import Columns, plain
from btjax.results.tabular import Tabular
from btjax.table.origin import Origin
from btjax.table.pooling import numbered
from btjax.table.table import Table
from btjax.values import optional, whole

SCALES = {"logit": (0.0, 1.0), "elo": (1000.0, 400 / math.log(10))}  # The zero, and the unit.
_WORST_PAIRS, _REMOVALS = 5, 20  # How many of each are listed.


@dataclass(frozen=True, slots=True)
class Item:
    """One ranked item. The reward is in natural-log units, and the rating on the chosen scale."""

    name: str
    votes: float
    reward: float | None = None
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    rating: float | None = None
    rating_lower: float | None = None
    rating_upper: float | None = None
    bootstrap_lower: float | None = None
    bootstrap_upper: float | None = None
    rank: int | None = None
    rank_best: int | None = None
    rank_worst: int | None = None
    component: int | None = None
    provisional: bool = True
    at_least: float | None = None
    at_most: float | None = None


@dataclass(frozen=True, slots=True)
class Versus:
    """The probability that `a` beats `b`, with its 95% interval."""

    a: str
    b: str
    probability: float | None
    lower: float | None
    upper: float | None


@dataclass(frozen=True, slots=True)
class Effect:
    """An effect that all comparisons share."""

    estimate: float
    se: float | None
    lower: float | None
    upper: float | None


@dataclass(frozen=True, slots=True)
class Misfit:
    """A pair on which `a` does better than the `fitted` probability, by `z` standard errors."""

    a: str
    b: str
    wins_a: float
    wins_b: float
    fitted: float
    z: float | None


@dataclass(frozen=True, slots=True)
class Removal:
    """So many votes in which `a` beat `b`, or tied with it."""

    a: str
    b: str
    tie: bool
    votes: int


@dataclass(frozen=True, slots=True)
class Swap:
    """Two neighbours, and the votes without which a refit has them the other way round."""

    upper: str
    lower: str
    gap: float | None
    votes: int | None
    gap_after: float | None
    removals: list[Removal]


@dataclass(frozen=True, slots=True)
class Intervals:
    """How the intervals were made. `clustered_by` is None if votes were taken as independent."""

    clustered_by: str | None
    clusters: int | None
    bootstrap_draws: int | None
    degenerate_draws: int | None


class Contest(NamedTuple):
    """A component: how many of its items are ranked, and its prompt if it keeps to one."""

    ranked: int
    prompt: str | None


def check_versus(names: Sequence[str], items: Collection[str]) -> None:
    """They must be two different items."""
    for name in (name for name in names if name not in items):
        near = listed(difflib.get_close_matches(name, items, 5, 0))
        raise InputError(f"No item is called {quoted(name)}. The nearest are {near}.")
    if names[0] == names[1]:
        raise InputError(f"--versus needs two different items, not {quoted(names[0])} twice.")


@dataclass(frozen=True, eq=False)
class Leaderboard(Tabular):
    """The result of `leaderboard`. Its one table is `items`."""

    items: list[Item]
    effects: dict[str, Effect | None]
    deviance: float
    df: int
    votes: float
    prompts: int
    intervals: Intervals
    cyclic_effect: CyclicEffect | None
    worst_pairs: list[Misfit]
    swaps: list[Swap]
    warnings: list[str]
    settings: dict[str, Any]
    _origin: Origin
    ballots: int | None = None
    reliability: float | None = None
    omitted: int = 0
    _: KW_ONLY
    _numbers: dict[str, int]  # Of every item, listed or not.
    _contests: list[Contest]  # By `Item.component`.
    _head_to_head: HeadToHead
    _notices: list[Notice]

    _tables = ("items",)

    @property
    def covariance(self) -> Float[np.ndarray, "items items"] | None:
        """That of the rewards, in the order of `items`, as the intervals use it.

        It is NaN for an item with no `se` and between components, and None if there are too many
        items.
        """
        return self._head_to_head.covariance_of(self._listed())

    def versus(self, a: str, b: str) -> Versus:
        """Is `a` better than `b`? Any two items will do, even if `top` left them out.

        A tie is half a win under `tie_model="half"`, and is otherwise left out. Position and
        covariates are taken as even. Items of two components get no probability.
        """
        names = [str(a), str(b)]
        check_versus(names, self._numbers)
        found = self._head_to_head.chance(*(self._numbers[name] for name in names))
        return Versus(names[0], names[1], *optional(found))

    def to_dict(self) -> dict[str, Any]:
        """The object that `btjax leaderboard --json` prints."""
        return {"schema": 1, **plain(self), "versus": plain(self._asked())}

    def __repr__(self) -> str:
        best = self.items[0].name
        return f"Leaderboard({len(self.items)} items, best {best!r}, warnings={self.warnings})"

    @property
    def _unranked(self) -> int:
        """How many items are provisional, or have fewer than `min_votes`."""
        return len(self._numbers) - sum(contest.ranked for contest in self._contests)

    def _asked(self) -> Versus | None:
        return self.settings["versus"] and self.versus(*self.settings["versus"])

    def _listed(self) -> Int[np.ndarray, " items"]:
        return np.array([self._numbers[item.name] for item in self.items])

    def _columns(self, table: str) -> Columns:
        values = {x.name: [getattr(item, x.name) for item in self.items] for x in fields(Item)}
        types = {x: int if all(isinstance(y, int) for y in values[x]) else float for x in values}
        types |= dict(name=object, provisional=bool)
        return {x: np.array(values[x], types[x]) for x in values}


def name_items(
    names: list[str],
    votes: Float[np.ndarray, " n"],
    rewards: Rewards,
    groups: Iterable[tuple[Group, Float[np.ndarray, "items 3"]]],
    scale: str,
) -> list[Item]:
    """Each group with its ranks, and then any items that have no vote which counts."""
    (zero, unit), items, cast = SCALES[scale], [], list(map(whole, votes.tolist()))
    ratings = zero + unit * rewards.estimates[:, [0, 2, 3]]
    numbers = optional(np.column_stack([rewards.estimates, ratings, rewards.resampled]))
    group, bounds = rewards.group.tolist(), optional(rewards.bounds)
    for own, ranks in groups:
        for i, mark, row in zip(own.items, own.provisional.tolist(), optional(ranks), strict=True):
            values: list[Any] = [*numbers[i], *(place and int(place) for place in row), group[i]]
            values += [mark, *bounds[i]]
            items.append(Item(names[i], cast[i], *values))
    return items + [Item(names[i], cast[i]) for i in np.flatnonzero(rewards.group < 0)]


def name_contests(table: Table, groups: list[Group], group: Int[np.ndarray, " n"]) -> list[Contest]:
    """`group` is that of each of the table's distinct names, or −1."""
    prompts: list[set[str | None]] = [set() for _ in groups]
    if len(groups) > 1:
        seen = np.column_stack([group[numbered(table.names)[1]], table.responses.prompts()])
        for own, prompt in np.unique(seen[seen[:, 0] >= 0], axis=0).tolist():
            prompts[own].add(table.prompts[prompt])
    return [
        Contest(
            int(np.sum(~own.provisional)), names.pop() if len(names) == 1 < len(table) else None
        )
        for own, names in zip(groups, prompts, strict=True)
    ]


def name_effects(names: list[str], found: Float[np.ndarray, "k 4"]) -> dict[str, Effect | None]:
    """Position, the parameter of ties, and each covariate's effect."""
    rows = zip(names, optional(found), strict=True)
    fixed = {name: Effect(*row) for name, row in rows if row[0] is not None}
    return dict(position=None, tie=None) | fixed


def name_worst_pairs(names: list[str], cycles: PooledCycles) -> list[Misfit]:
    """Those furthest from the fit, each from the side that does better than it."""
    if (pairs := cycles.pairs) is None:
        return []
    z, worst, noisy = pairs.standardised(), [], cycles.p_value is not None
    for e in np.argsort(-np.abs(z).round(9), kind="stable")[:_WORST_PAIRS]:
        side = 1 if z[e] > 0 else -1
        a, b = (names[i] for i in pairs.ends[e, ::side])
        wins, losses = (float(x[e]) for x in (pairs.wins, pairs.losses)[::side])
        fitted = float(wins - abs(pairs.surplus[e]) / pairs.span) / (wins + losses)
        worst.append(Misfit(a, b, wins, losses, fitted, float(abs(z[e])) if noisy else None))
    return worst


def name_swap(pooled: Table, found: Reversal) -> Swap:
    """With the commonest of the removed votes."""
    upper, lower, removed = pooled.names[found.upper], pooled.names[found.lower], found.removed
    if removed is None:
        return Swap(upper, lower, optional([found.gap])[0], None, None, [])
    removals = []
    for place in np.argsort(-removed.ravel(), kind="stable")[:_REMOVALS].tolist():
        pair, outcome = divmod(place, 3)
        a, b = (pooled.names[i] for i in pooled.edges[pair, :: -1 if outcome == 1 else 1])
        if votes := int(removed[pair, outcome]):
            removals.append(Removal(a, b, outcome == 2, votes))
    return Swap(upper, lower, found.gap, int(removed.sum()), found.gap_after, removals)
