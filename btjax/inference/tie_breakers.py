"""The first votes on each pair, where more were added after a disagreement.

Those are as many on every pair, whatever they say, so the exact test holds for them. The studies
`tie_breakers` and `uneven_counts` measure the level, and every constant here.
"""

import numpy as np
from jaxtyping import Int, UInt64

from btjax.notices import Notice
from btjax.numerics import divide
from btjax.table.distinct_votes import DistinctVotes, PerVote
from btjax.table.ragged import Runs, row_sums
from btjax.table.table import Table

_Z = 3.0  # By so many deviations, the pairs with more votes must disagree more than the others.
_IRREGULAR = 0.05  # This share of the pairs may have another number of first votes.
_UNBROKEN = 0.1  # A tally calls for more votes, even if this share of such pairs never got them.
_STRAYS = 0.02  # This share of the pairs with more votes may have got them against the rule.
_MOST_VOTES, _TRIES, _MEAN_TRIES = 32, 300, 20  # On a pair, and of its orders.
Sizes = Int[np.ndarray, " pairs"]


def without_tie_breakers(table: Table) -> tuple[Table, tuple[Notice, ...]]:
    """The table itself, unless the first votes can be told. Later rounds stay as they are."""
    if table.ballots or not table.is_whole():
        return table, ()
    rows = table.distinct_rows
    early = table
    if rows is not None and rows.round is not None:
        early = table.with_rows(rows.only(rows.round == table.rounds[0]))
    sizes = row_sums(early.tallies).round().astype(np.int64)
    first = _usual_least(sizes)
    if first < 2 or not _more_where_split(early, sizes, first):
        return table, ()

    votes = DistinctVotes.of(table)
    rows, row = table.rows(), votes.place // 3
    times = votes.times * (True if rows.round is None else rows.round[row] == table.rounds[0])
    pair, kept = rows.pair[row], None
    if rows.voter is not None and rows.several_voters():
        kept = _of_first_voters(pair, rows.voter[row] + 1, times, sizes, first)
    if kept is None:
        kept = _drawn(votes._replace(times=times), pair, sizes, first)
    if kept is None:
        return table, ()
    notice = Notice("tie_breakers", first=first, aside=int(np.sum(times - kept)))
    return votes.counted(votes.times - times + kept), (notice,)


def _usual_least(sizes: Sizes) -> int:
    """The fewest votes that many pairs have, or 0 if all have as many. A few may have lost some."""
    values, pairs = (x[:-1] for x in np.unique(sizes[sizes > 0], return_counts=True))
    return int(values[np.argmax(4 * pairs >= pairs.max())]) if len(pairs) else 0


def _more_where_split(table: Table, sizes: Sizes, first: int) -> bool:
    """Whether votes vary more on the pairs that have more. If numbers are fixed, they do not."""
    counts = table.grade_counts() if table.rows().grades else table.tallies[:, [0, 2, 1]]
    score, used = np.arange(counts.shape[1]), sizes >= first
    spread = divide(counts @ score**2 - divide((counts @ score) ** 2, sizes), sizes - 1)[used]
    more = sizes[used] > first
    terms = (more - more.mean()) * (spread - spread.mean())
    sums = np.bincount(table.pairs.prompts()[used], terms)
    variance = max(more.var() * spread.var() * len(terms), len(sums) * sums.var())
    return bool(terms.sum() > _Z * np.sqrt(variance))


def _of_first_voters(
    pair: PerVote, voter: PerVote, times: PerVote, sizes: Sizes, first: int
) -> PerVote | None:
    """The votes of those who judge the pairs that got no more. That holds under any rule."""
    plain = times * (sizes[pair] == first)
    share = divide(np.bincount(voter, plain), np.bincount(voter, times))
    kept = times * ((share > plain.sum() / times.sum() / 4)[voter] | (sizes[pair] <= first))
    regular = np.bincount(pair, kept, len(sizes))[sizes > first] == first
    usual = np.mean(sizes[(sizes > 0) & (sizes <= first)] == first)  # Lost rows lower both.
    return kept if regular.mean() >= usual - _IRREGULAR else None


def _drawn(votes: DistinctVotes, pair: PerVote, sizes: Sizes, first: int) -> PerVote | None:
    """Under a rule that looks only at a pair's own tally, and treats its two sides alike.

    Given the final tally, every order of the votes that does not stop earlier is equally likely,
    whatever the chances are. So the start of a random one has just the law of the first votes.
    The tallies that stop are those at which pairs are seen to end.
    """
    if sizes.max() > _MOST_VOTES or np.mean(sizes[sizes > 0] < first) > _IRREGULAR:
        return None
    rng, runs = votes.rng(), Runs.of(sizes)
    by_pair = np.argsort(pair, kind="stable")
    orders = np.full((len(sizes), sizes.max()), -1)
    orders[runs.prompts(), runs.places()] = np.repeat(by_pair, votes.times[by_pair])
    marks = rng.integers(2**63, size=len(votes.table.rows().grades) or 3, dtype=np.uint64)

    def tallies(pairs: Int[np.ndarray, " listed"]) -> UInt64[np.ndarray, "listed votes"]:
        """Shuffles their votes, and gives a hash of the tally after each, from either side."""
        own = orders[pairs]
        own = np.take_along_axis(own, np.argsort(rng.random(own.shape) + (own < 0)), axis=1)
        orders[pairs] = own
        return np.minimum(*(x[votes.says[own]].cumsum(axis=1) for x in (marks, marks[::-1])))

    pairs = np.flatnonzero(sizes >= first)
    cast = np.arange(1, sizes.max() + 1)
    passed = (cast >= first) & (cast < sizes[:, None])
    seen = tallies(pairs)
    stops, ended = np.unique(seen[cast == sizes[pairs, None]], return_counts=True)
    stops = stops[ended > _UNBROKEN * _times_among(stops, seen[passed[pairs]])]

    # Under the rule, more pairs stop at once than would have with their votes in another order.
    more, would_stop = sizes[pairs] > first, np.isin(seen[:, first - 1], stops)
    if np.sum(would_stop & more) > 1.5 * np.sum(would_stop & ~more) or not would_stop.any():
        return None
    left, tries = pairs[more], 0
    for _ in range(_TRIES):
        left = left[np.any(np.isin(tallies(left), stops) & passed[left], axis=1)]
        if not len(left) or (tries := tries + len(left)) > _MEAN_TRIES * more.sum() + _TRIES:
            break
    if len(left) > _STRAYS * more.sum():
        return None
    kept = orders[:, :first] >= 0
    return np.bincount(orders[:, :first][kept], minlength=len(pair))


def _times_among(
    values: UInt64[np.ndarray, " values"], others: UInt64[np.ndarray, " others"]
) -> Int[np.ndarray, " values"]:
    others = np.sort(others)
    return np.searchsorted(others, values, "right") - np.searchsorted(others, values)
