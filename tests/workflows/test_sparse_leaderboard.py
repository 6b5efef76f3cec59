import itertools
import json
from dataclasses import asdict

import choix
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit

import btjax
from benchmarks.designs.seasons import knockout_season, marking
from tests.examples import PUDDING, PUDDING_PAIRS, pairs, run

ABC = ("A", "B", 60, 40), ("B", "C", 60, 40), ("A", "C", 70, 30)
ESTIMATES = "reward", "se", "lower", "upper", "rank", "rank_best", "rank_worst"


def listed(board, *fields):
    return [tuple(getattr(x, name) for name in fields) for x in board.items]


@pytest.fixture(scope="module")
def season():
    frame, _ = knockout_season(np.random.default_rng(0), 120, 20)
    return frame, btjax.leaderboard(frame)


@pytest.mark.parametrize(
    "newcomers",
    [
        [("N", "C", 1, 0)],
        [("N", "A", 1, 1)],
        [("N", "A", 3, 0), ("N", "M", 2, 1), ("L", "B", 0, 2), ("X", "Y", 2, 1)],
    ],
)
def test_newcomers_neither_lead_nor_move_the_others(newcomers):
    alone, board = (btjax.leaderboard(pairs(*ABC, *x)) for x in ([], newcomers))
    assert_allclose(listed(board, *ESTIMATES)[:3], listed(alone, *ESTIMATES), atol=1e-9)
    assert [x.provisional for x in board.items] == [False] * 3 + [True] * (len(board.items) - 3)
    assert (board.items[3].name, board.items[3].rank) == ("N", 4)
    assert board.reliability == pytest.approx(alone.reliability)
    assert_allclose(board.versus("A", "C").lower, alone.versus("A", "C").lower)


def test_the_bootstrap_and_the_swaps_survive_a_newcomer():
    board = btjax.leaderboard(pairs(*ABC, ("N", "C", 1, 1)), bootstrap=300, swaps=1)
    assert board.intervals.degenerate_draws == 0
    ends = listed(board, "lower", "bootstrap_lower")
    assert_allclose(*np.transpose(ends[:3]), atol=0.05)
    assert ends[3][1] is None
    assert btjax.leaderboard(pairs(*ABC, ("N", "C", 1, 0)), swaps=1).swaps[0].votes


def test_a_sparse_season_agrees_with_statsmodels_on_the_items_that_have_an_mle(season):
    frame, board = season
    core = [x for x in board.items if x.se is not None and x.component == 0]
    number = {int(x.name): i for i, x in enumerate(core)}
    inside = frame[frame.isin(list(number)).all(axis=1)].map(number.get)
    design = np.eye(len(core))[inside.winner] - np.eye(len(core))[inside.loser]
    fitted = sm.Logit(np.ones(len(design)), design[:, 1:]).fit(disp=0)
    weights = np.array([not x.provisional for x in core])
    centring = (np.eye(len(core)) - weights / weights.sum())[:, 1:]
    assert_allclose([x.reward for x in core], centring @ fitted.params, atol=1e-6)
    own = np.ix_(*[[board.items.index(x) for x in core]] * 2)
    assert_allclose(board.covariance[own], centring @ fitted.cov_params() @ centring.T, atol=1e-6)

    found, gap = board.versus(core[1].name, core[0].name), fitted.t_test(np.eye(len(core) - 1)[0])
    ends, expected = logit([found.lower, found.probability, found.upper]), gap.conf_int()[0]
    assert_allclose(ends[:2], [expected[0], fitted.params[0]], atol=1e-6)
    assert expected[1] < ends[2] < expected[1] + 0.1  # Knockouts pair by results.
    assert len(core) < len(board.items) - 20
    assert [x.provisional for x in board.items] == [x.votes < 10 for x in board.items]


def test_min_votes_and_top_shorten_the_list_and_leave_the_fit(season):
    frame, whole = season
    busy, top = btjax.leaderboard(frame, min_votes=25), btjax.leaderboard(frame, top=3)
    kept = [(x.name, x.reward, x.se) for x in whole.items if x.votes >= 25]
    assert listed(busy, "name", "reward", "se") == kept
    assert [x.rank for x in busy.items] == list(range(1, len(kept) + 1))
    assert (top.items, top.omitted) == (whole.items[:3], len(whole.items) - 3)
    assert_allclose(top.covariance, whole.covariance[:3, :3])
    last = whole.items[-1].name
    assert top.versus(last, top.items[0].name) == whole.versus(last, top.items[0].name)


def test_an_unbeaten_item_with_many_votes_leads_with_a_bound():
    board = btjax.leaderboard(pairs(("U", "A", 30, 0), ("A", "B", 5000, 5000)))
    best = board.items[0]
    assert (best.name, best.provisional, best.rank, best.upper) == ("U", False, 1, None)
    assert best.reward == pytest.approx(np.log(30 / 0.5))
    exact = stats.binomtest(30, 30).proportion_ci().low
    assert expit(best.at_least) == pytest.approx(exact, abs=1e-4)
    assert (board.versus("U", "B").lower, board.versus("U", "B").upper) == (
        pytest.approx(exact, abs=0.005),
        1,
    )


def test_an_unbeaten_run_counts_no_more_than_its_voters():
    votes = [("A", "B", "ab"[i % 2], i % 25) for i in range(1000)]
    votes += [("U", "A", "a", i % 3) for i in range(30)]
    board = btjax.leaderboard(pd.DataFrame(votes, columns=["a", "b", "winner", "voter"]))
    exact = stats.binomtest(3, 3).proportion_ci().low
    assert expit(board.items[0].at_least) == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize(("wins", "groups"), [(1, [0, 0, 0, 1, 1]), (20, [0] * 5)])
def test_two_leagues_are_ranked_together_only_if_enough_votes_tie_them(wins, groups):
    board = btjax.leaderboard(pairs(*ABC, ("X", "Y", 30, 10), ("X", "A", wins, 0)))
    assert [x.component for x in board.items] == groups
    assert (board.items[0].name == "X") == (board.versus("X", "A").lower is not None) == (wins > 1)
    assert not any(x.provisional for x in board.items)
    assert board.versus("X", "Y").probability == pytest.approx(0.75)
    assert board.versus("X", "Y").lower > 0.5


def test_a_chain_of_single_wins_is_all_provisional_and_antisymmetric():
    board = btjax.leaderboard(pairs(*((f"{i:02}", f"{i + 1:02}", 1, 0) for i in range(14))))
    rewards = np.array([x.reward for x in board.items])
    assert_allclose(rewards, -rewards[::-1], atol=1e-8)
    assert [x.name for x in board.items] == [f"{i:02}" for i in range(15)]
    assert set(listed(board, "provisional", "se")) == {(True, None)}
    assert board.reliability is board.covariance is None
    assert (board.versus("00", "14").lower, board.versus("00", "14").upper) == (0, 1)


def test_an_even_design_of_few_votes_and_a_star_keep_their_items():
    frame, _ = marking(np.random.default_rng(1), 12, 8, 0.3)
    star = pairs(*((name, "base", 4, 2) for name in "pqrstuvwxyz"))
    for table in frame, star:
        assert not any(x.provisional for x in btjax.leaderboard(table).items)


def test_rankings_with_an_unbeaten_guest_agree_with_choix():
    rng = np.random.default_rng(0)
    orders = np.argsort(-np.arange(4) / 2 - rng.gumbel(size=(40, 4)), axis=1).tolist()
    ballots = [*orders[:-2], [9, *orders[-2]], [9, *orders[-1], 8]]
    board = btjax.leaderboard(
        pd.DataFrame(dict(ranking=[" > ".join(map(str, x)) for x in ballots]))
    )
    expected = choix.ilsr_rankings(4, orders, tol=1e-12)[[int(x.name) for x in board.items[:4]]]
    assert_allclose([x.reward for x in board.items[:4]], expected, atol=1e-6)
    assert listed(board, "name", "provisional")[4:] == [("9", True), ("8", True)]
    assert all(x.se for x in board.items[:4])


def test_the_reliability_is_the_share_of_variance_that_is_not_error():
    board = btjax.leaderboard(marking(np.random.default_rng(0), 12, 30, 0.8)[0])
    rewards, errors = np.transpose(listed(board, "reward", "se"))
    assert board.reliability == pytest.approx(1 - np.mean(errors**2) / np.var(rewards, ddof=1))
    against = btjax.leaderboard(pairs(*ABC), reference="B")
    assert against.reliability == pytest.approx(btjax.leaderboard(pairs(*ABC)).reliability)
    assert_allclose(np.diag(against.covariance), [x.se**2 for x in against.items], atol=1e-12)


@pytest.mark.parametrize("adaptive", [False, True])
def test_pairing_by_results_widens_the_intervals_of_equal_items(adaptive):
    board = btjax.leaderboard(marking(np.random.default_rng(0), 100, 12, 0, adaptive)[0])
    reward, se, lower, upper = np.array(listed(board, *ESTIMATES[:4]), float).T
    assert (np.mean(np.abs(reward) > 1.96 * se) > 0.3) == adaptive == (board.reliability > 0.7)
    assert np.mean((lower > 0) | (upper < 0)) < 0.1
    assert ("paired with winners" in "".join(board.warnings)) == adaptive


def test_head_to_head_follows_the_model_of_ties():
    frame = pd.DataFrame(
        np.c_[PUDDING_PAIRS, *PUDDING], columns=["a", "b", "wins_a", "wins_b", "ties"]
    )
    for model in "davidson", "rao-kupper":
        board = btjax.leaderboard(frame[:1] * [1, 1, 3, 1, 1], tie_model=model)
        assert board.versus(0, 1).probability == pytest.approx(57 / 79)


def test_head_to_head_of_grades_is_the_share_of_wins():
    grades = np.repeat([2, 1, 0, -1, -2], [160, 40, 30, 10, 10])  # Exactly adjacent-category.
    frame = pd.DataFrame(dict(a="x", b="y", winner=grades))
    found = btjax.leaderboard(frame, grades="2,1,0,-1,-2").versus("x", "y")
    assert found.probability == pytest.approx(200 / 220)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(versus=["A"]), "takes two items"),
        (dict(versus="AB"), "takes two items"),
        (dict(versus=["A", "A"]), "two different items"),
        (dict(versus=["A", "b"]), "No item is called 'b'"),
        (dict(top=0), "top is 0"),
        (dict(min_votes=201), "the most that one has is 200"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(btjax.InputError, match=message):
        btjax.leaderboard(pairs(*ABC), **settings)


def test_the_command(write, tmp_path):
    frame = pairs(*ABC, ("N", "C", 1, 0), ("X", "Y", 2, 1))
    path, flags = write(frame.to_csv(index=False)), ("--versus", "A", "--versus", "C")
    printed = json.loads(run("leaderboard", path, *flags, "--top", 2, "--json").stdout)
    assert printed["versus"] == asdict(btjax.leaderboard(frame).versus("A", "C"))
    assert [(x["name"], x["provisional"]) for x in printed["items"]] == [("A", False), ("B", False)]
    shown = run("leaderboard", path, *flags).stdout
    assert "Is A better than C?\n  Yes. A would win 70% of" in shown
    assert "B  " not in shown
    shown = run("leaderboard", path, "--output", tmp_path / "items.csv").stdout
    assert shown.index("C  ") < shown.index("provisional, with") < shown.index("not comparable")
    assert pd.read_csv(tmp_path / "items.csv").provisional.tolist() == [False] * 3 + [True] * 3
    assert "cannot say" in run("leaderboard", path, "--versus", "A", "--versus", "X").stdout
    assert "N  " not in run("leaderboard", path, "--min-votes", 5).stdout


def test_contests_that_never_meet_have_no_overall_winner(write):
    frames = [
        pairs(*((a + topic, b + topic, 4, 3) for a, b in itertools.combinations(items, 2))).assign(
            topic=topic
        )
        for topic, items in dict(p="ABCD", q="ABCDE", r="ABCD", s="ABCD").items()
    ]
    frames.append(pairs(("new", "Ar", 1, 0)).assign(topic="r"))
    path = write(pd.concat(frames).to_csv(index=False))
    text = " ".join(run("leaderboard", path, "--prompt", "topic").stdout.split())
    assert "No one overall: 4 groups" in text
    assert "In topic q, Aq leads" in text
    assert "could rank last of 5" in text
    assert "Collect more votes before you publish" in text
    assert "--pool" not in text.split("What do I do next?")[1].split("rank item")[0]
    assert "topic s, not comparable with those above: 1 As" in text
    assert "topic r, not comparable with those above (1 with too few votes did better)" in text
    assert "… and 6 more." in text
