from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.designs.choosers import random_sets, table_of_choices
from btjax import limits
from btjax.outcomes.choice_sets import ChoiceSets, Choosers


def listed(sets):
    """Each cell as its set's responses and its own."""
    members = {s: tuple(sets.response[sets.set == s].tolist()) for s in set(sets.set.tolist())}
    return [(members[s], x) for s, x in zip(sets.set.tolist(), sets.response.tolist(), strict=True)]


@given(st.integers(0, 2**32))
def test_the_cells_count_the_choices_from_each_distinct_set(seed):
    rng = np.random.default_rng(seed)
    table = table_of_choices(random_sets(rng, 5, [2, 3, 4], (3, 20)), rng.random((3, 20, 5)))
    ballots, sets = table.ballots, ChoiceSets.of(table)
    lists = [ballots.response[ballots.entries[i]].tolist() for i in range(len(ballots))]
    expected = Counter((tuple(sorted(x)), x[0]) for x in lists)
    assert len(set(listed(sets))) == len(sets.set)
    assert +Counter(dict(zip(listed(sets), sets.wins().tolist(), strict=True))) == expected


def test_a_core_does_not_depend_on_who_won_and_keeps_the_sets_shown_most():
    rng = np.random.default_rng(0)
    for n in (40, 700):
        offered = random_sets(rng, n, [3, 4], (1, 2000))
        offered[:, :50] = offered[:, 50:51]
        tables = (table_of_choices(offered, rng.random((1, 2000, n))) for _ in range(2))
        one, other = (ChoiceSets.of(table).core() for table in tables)
        assert one.graphs.responses.sizes.tolist() == [limits.MAX_TESTED]
        assert listed(one) == listed(other)
        assert len(one.set) > 1.2 * limits.MAX_TESTED
        assert n > limits.MAX_TESTED or np.bincount(one.set, one.wins()).max() >= 51


def test_a_voters_one_choice_from_a_set_is_fair():
    table = table_of_choices(
        np.ones(2, bool), np.eye(2)[None, [0, 1, 1, 1] * 500], np.arange(2000) // 4
    )
    sets = ChoiceSets.of(table)
    first = Choosers.of(table.ballots, sets, np.random.default_rng(0)).first
    assert sorted(table.ballots.voter[first]) == list(range(500))
    assert abs(sets.cell[first].mean() - 0.75) < 0.06
