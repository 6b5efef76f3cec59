import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import btjax
from benchmarks.designs.choosers import random_sets, table_of_choices
from benchmarks.designs.electorates import reversed_sides
from benchmarks.designs.rankers import ballots_table, utilities
from benchmarks.designs.repeats import as_rows, cast_votes, fresh, logits_of, rerun
from benchmarks.designs.synthetic import cast, complete
from benchmarks.designs.tables import as_read
from btjax import Verdict
from btjax.table.repeats import counted_once
from btjax.table.reruns import Triangles
from tests.examples import counts, pairs, read_comparisons, said


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def codes(table):
    return [x.code for x in table.notices]


def crowd(rng, votes=3, prompts=12):
    return fresh(rng, logits_of(rng, prompts, 5), votes, "random", ties=0.1)


@pytest.mark.parametrize("votes", [1, 2, 5])
@pytest.mark.parametrize("voters", [0, 1, 40])
@pytest.mark.parametrize(("times", "prompts"), [(2, 30), (3, 30), (2, 15)])
def test_copies_leave_the_table_that_was_copied(rng, votes, voters, times, prompts):
    once = crowd(rng, votes, 30)
    if voters:
        once["voter"] = np.arange(len(once)) % voters
    whole = as_read(pd.concat([once, *[once[once.prompt < prompts]] * (times - 1)]))
    found = counted_once(whole)
    assert_array_equal(found.counts, as_read(once).counts)
    assert found.as_read is whole
    assert sum(x.values["aside"][0] for x in found.notices) == whole.counts.sum() - len(once)


@pytest.mark.parametrize("votes", [1, 3])
@pytest.mark.parametrize("times", [1, 2])
def test_one_voters_mirrored_rows_count_once(rng, votes, times):
    once = crowd(rng, votes).assign(voter="judge")
    found = counted_once(as_read(pd.concat([once, reversed_sides(once)] * times)))
    assert_array_equal(found.tallies, as_read(once).tallies)
    assert codes(found)[0] == "mirrored_votes"


def test_counts_and_grades_are_divided(rng):
    frame = cast(rng, complete(8), logits_of(rng, 1, 8), 40)
    found = counted_once(read_comparisons(pd.concat([frame] * 3)))
    assert_array_equal(found.counts, read_comparisons(frame).counts)

    frame, scale = crowd(rng, 4), ["A>>B", "A>B", "A=B", "B>A", "B>>A"]
    frame["winner"] = rng.choice(scale, len(frame))
    once, twice = (read_comparisons(pd.concat([frame] * x), grades=scale) for x in (1, 2))
    assert_array_equal(counted_once(twice).grade_counts(), once.grade_counts())


def test_ballots_are_divided(rng):
    utility, offered = utilities(rng, 2, 60, 4), random_sets(rng, 4, [2, 3], (2, 60))
    for once, twice in (
        [ballots_table(utility[0], copies=x) for x in (1, 2)],
        [table_of_choices(offered, utility, copies=x) for x in (1, 2)],
    ):
        found = counted_once(twice)
        assert counted_once(once) is once
        assert_array_equal(found.ballots.response, once.ballots.response)
        assert_array_equal(found.rows().ballot, once.rows().ballot)
        assert_array_equal(found.counts, once.counts)


@pytest.mark.parametrize("orders", [1, 2])
@pytest.mark.parametrize(("runs", "redrawn"), [(3, 0), (2, 0.1), (8, 0.25)])
def test_reruns_leave_one_real_vote_in_each_order(rng, orders, runs, redrawn):
    table = as_read(rerun(rng, logits_of(rng, 30, 6), runs, redrawn, orders, ties=0.1, lost=0.2))
    found = counted_once(table)
    assert_array_equal(found.counts.sum(axis=2), table.shown())
    assert np.all(found.counts <= table.counts)


def test_the_run_that_is_kept_is_no_majority(rng):
    table = as_read(rerun(rng, logits_of(rng, 300, 6), 3, 0.3))
    kept = counted_once(table).counts
    assert_allclose(kept[table.counts == 1].mean(), 1 / 3, atol=0.03)


def test_triangles_against_every_draw(rng):
    table = as_read(fresh(rng, logits_of(rng, 1, 4), 5, "one"))
    p = np.zeros((4, 4))
    p[*table.edges.T], p[*table.edges.T[::-1]] = table.decisive().T / 5
    found = Triangles.of(table)
    assert found.total == 4
    assert_allclose(found.circular, np.einsum("ij,jk,ki", p, p, p) / 3)
    again = (5 * p - 1) / 4  # The chance that another of the five votes agrees.
    assert_allclose(found.echoes.sum(), np.einsum("ij,jk,ki", p * (2 * again - 1), p, p))


def test_fresh_votes_are_left_alone(rng):
    circles = np.broadcast_to(np.array([[1], [-1], [1]]), (40, 3, 10))
    honest = [
        pairs(("x", "y", 90, 10), ("y", "z", 90, 10), ("z", "x", 90, 10)),
        pairs(*[(a, b, 60, 40) for a, b in complete(6).astype(str)]),
        as_rows(circles),
        fresh(rng, logits_of(rng, 30, 6, 1e6), 4, "both"),
        fresh(rng, logits_of(rng, 30, 6), 6, "both", position=2),
        fresh(rng, logits_of(rng, 30, 6, 1, 1.5), 10, "one"),
    ]
    for table in map(as_read, honest):
        assert counted_once(table) is table


def test_a_winner_that_is_always_written_first_is_no_order(rng):
    frame = as_rows(cast_votes(rng, np.repeat(logits_of(rng, 12, 5)[..., None], 5, axis=2)))
    won = frame.winner == "a"
    sides = dict(chosen=frame.a.where(won, frame.b), rejected=frame.b.where(won, frame.a))
    frame = pd.DataFrame(dict(prompt=frame.prompt, **sides))
    once = read_comparisons(frame)
    assert counted_once(once) is once
    assert_array_equal(counted_once(read_comparisons(pd.concat([frame] * 2))).counts, once.counts)


@pytest.mark.slow
def test_the_audit_of_a_file_twice_is_that_of_the_file(rng):
    frame = crowd(rng, 3, 30)
    scores = pd.DataFrame(dict(response=[f"r{i}" for i in range(5)], score=range(5)))
    once, twice = (btjax.audit(pd.concat([frame] * x), scores=scores) for x in (1, 2))
    expected, found = (x.to_dict() for x in (once, twice))
    for name in "votes", "ties":
        assert found["summary"].pop(name) == 2 * expected["summary"].pop(name)
    assert "sets 900 of the 1,800 votes aside" in found["summary"]["warnings"].pop(0)
    assert found == expected
    assert "multiple of 2" in said(twice)
    wins = (x._details.comparisons()["wins_a"] for x in (once, twice))
    assert_array_equal(2 * next(wins), next(wins))
    declared = btjax.audit(pd.concat([frame] * 2), independent=True)
    assert declared.summary.verdict == Verdict.obstructed


@pytest.mark.slow
def test_a_leaderboard_counts_copies_once(rng):
    frame = fresh(rng, logits_of(rng, 1, 8), 20, "random").drop(columns="prompt")
    once, twice = (btjax.leaderboard(pd.concat([frame] * x)) for x in (1, 2))
    assert (twice.votes, twice.items) == (2 * once.votes, once.items)
    assert "multiple of 2" in twice.warnings[0]
    declared = btjax.leaderboard(pd.concat([frame] * 2), independent=True)
    assert_allclose(declared.items[0].se, once.items[0].se / np.sqrt(2), rtol=0.02)


def test_an_example_that_uses_a_few_round_tallies_again_and_again_is_left_whole():
    triangle = [("x", "y", 60, 40, 0), ("y", "z", 70, 30, 0), ("z", "x", 80, 20, 0)]
    table = btjax.read(counts(**{f"p{i}": triangle for i in range(30)}))._table
    assert counted_once(table) is table


def test_a_copy_that_lacks_a_row_is_counted_once(rng):
    once = fresh(rng, logits_of(rng, 1, 15), 8, "random")
    found = counted_once(as_read(pd.concat([once, once[1:]])))
    assert_array_equal(found.counts, as_read(once).counts)
    assert codes(found) == ["nearly_copied_votes"]


def test_runs_that_are_named_as_voters_are_counted_once(rng):
    once = fresh(rng, logits_of(rng, 40, 5), 1, "random")
    audit = btjax.audit(pd.concat([once.assign(voter=name) for name in "xyz"]))
    assert audit.summary.p_value == btjax.audit(once).summary.p_value
    assert audit.summary.votes == 3 * len(once)
    assert len(audit.to_frame("rows")) == 3 * len(once)
