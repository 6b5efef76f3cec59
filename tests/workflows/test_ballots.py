"""Leaderboards and audits of ballots, against likelihoods written out here."""

import itertools
import json

import choix
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import softmax

import btjax
from benchmarks.designs.rankers import ballots_table
from btjax import InputError, Verdict
from btjax.outcomes.ballot_orders import with_drawn_orders
from tests.examples import by_every_order

NAMES = np.array(list("vwxyz"))
TRUTH = np.linspace(-1, 1, 5)
CAMPS = pd.DataFrame(dict(ranking=["x > y > z", "y > z > x", "z > x > y"], count=[40, 35, 30]))
CAMPS = pd.concat([CAMPS, pd.DataFrame(dict(ranking=["z > y > x"], count=[3]))])


def drawn(ballots=400, size=5, seed=0):
    rng = np.random.default_rng(seed)
    shown = rng.permuted(np.tile(np.arange(5), (ballots, 1)), axis=1)[:, :size]
    return np.take_along_axis(shown, np.argsort(shown / 2 - rng.gumbel(size=shown.shape)), 1)


def ranked(orders, **columns):
    return pd.DataFrame(dict(ranking=NAMES[orders].tolist(), **columns))


def column(board, field):
    return np.array([getattr(x, field) for x in sorted(board.items, key=lambda x: x.name)])


def derivatives(orders, rewards, stages):
    """Each ballot's score and information."""
    scores, information = np.zeros((len(orders), 5)), np.zeros((len(orders), 5, 5))
    for i, order in enumerate(orders):
        for stage in range(stages):
            p = np.zeros(5)
            p[order[stage:]] = softmax(rewards[order[stage:]])
            scores[i] += np.eye(5)[order[stage]] - p
            information[i] += np.diag(p) - np.outer(p, p)
    return scores, information


def sandwich(scores, information, cluster):
    bread = np.linalg.pinv(information.sum(axis=0), hermitian=True, rtol=1e-10)
    sums = pd.DataFrame(scores).groupby(cluster).sum().to_numpy()
    return np.sqrt(np.diag(bread @ sums.T @ sums @ bread) * len(sums) / (len(sums) - 1))


def jackknifed(scores, weight):
    """Each score, over what the others leave of its item's weight."""
    shares = weight[:, None] * (scores != 0)
    return scores / (1 - shares / shares.sum(axis=0))


def test_rankings_have_their_own_likelihood():
    orders = drawn(size=4)
    board = btjax.leaderboard(ranked(orders))
    rewards = choix.ilsr_rankings(5, orders.tolist(), tol=1e-12)
    assert_allclose(column(board, "reward"), rewards, atol=1e-7)
    information = derivatives(orders, rewards, 3)[1].sum(axis=0)
    assert_allclose(column(board, "se"), np.sqrt(np.diag(np.linalg.pinv(information, 1e-10))))
    assert (board.ballots, board.df, board.settings["model"]) == (400, 2396, "plackett-luce")
    audited = btjax.audit(ranked(orders)).prompts[0].rewards
    assert_allclose([audited[x] for x in NAMES], rewards, atol=1e-7)


def test_choices_do_not_rank_the_losers():
    orders = drawn(size=4)
    frame = pd.DataFrame(dict(chosen=NAMES[orders[:, 0]], rejected=NAMES[orders[:, 1:]].tolist()))
    board = btjax.leaderboard(frame)
    rewards = choix.ilsr_top1(5, [(x[0], x[1:]) for x in orders.tolist()], tol=1e-12)
    assert_allclose(column(board, "reward"), rewards, atol=1e-7)
    assert (board.df, board.settings["model"]) == (1196, "luce")


@pytest.mark.parametrize("way", ["voter", "prompt"])
def test_intervals_are_clustered_as_for_pairs(way):
    orders, cluster = drawn(size=4), np.arange(400) % 40
    board = btjax.leaderboard(ranked(orders, **{way: cluster}))
    expected = sandwich(*derivatives(orders, column(board, "reward"), 3), cluster)
    assert_allclose(column(board, "se"), expected, rtol=1e-6)
    assert (board.intervals.clustered_by, board.intervals.clusters) == (way, 40)


def test_weighted_rankings():
    orders, weight = drawn(size=4), np.random.default_rng(1).lognormal(size=400, sigma=0.5)
    board = btjax.leaderboard(ranked(orders, w=weight), weight="w")
    scores, information = derivatives(orders, column(board, "reward"), 3)
    scores, information = weight[:, None] * scores, weight[:, None, None] * information
    assert_allclose(scores.sum(axis=0), 0, atol=1e-6)
    expected = sandwich(jackknifed(scores, weight), information, np.arange(400))
    assert_allclose(column(board, "se"), expected, rtol=1e-6)


def test_rankings_of_two_are_pairs():
    orders = drawn(size=2)
    pairs = btjax.leaderboard(pd.DataFrame(NAMES[orders], columns=["winner", "loser"]))
    board = btjax.leaderboard(ranked(orders))
    for field in "reward", "se", "lower", "votes":
        assert_allclose(column(board, field), column(pairs, field), atol=1e-8)


@pytest.mark.parametrize(("top", "model"), [(1, "luce"), (2, "plackett-luce")])
def test_those_who_tie_for_last_merely_lost(top, model):
    orders = drawn(size=4)
    texts = [" > ".join([*x[:top], " = ".join(x[top:])]) for x in NAMES[orders]]
    board = btjax.leaderboard(pd.DataFrame(dict(ranking=texts)))
    stages = [(x[i], x[i + 1 :]) for x in orders.tolist() for i in range(top)]
    assert_allclose(column(board, "reward"), choix.ilsr_top1(5, stages, tol=1e-12), atol=1e-7)
    assert board.settings["model"] == model


def texts(rankings, counts):
    return pd.DataFrame(dict(ranking=rankings, count=counts))


def rated(ratings, **columns):
    """From ballots × responses, with NaN for those that were not shown."""
    frame = pd.DataFrame(ratings, columns=NAMES[: ratings.shape[1]]).assign(**columns)
    frame = frame.rename_axis("voter").reset_index()
    return frame.melt(["voter", *columns], var_name="response", value_name="rating").dropna()


def five_points(ballots, size=3, seed=0):
    rng = np.random.default_rng(seed)
    ratings = np.digitize(TRUTH + rng.gumbel(size=(ballots, 5)), [-1.5, -0.8, -0.1, 0.8]) + 1.0
    return np.where(rng.random((ballots, 5)).argsort() < size, ratings, np.nan)


def test_best_and_worst_ballots_give_the_true_rewards():
    rankings = ["v > w = x > y", "w > v = y > x", "x > v = y > w", "y > w = x > v"]
    counts = [400, 100, 100, 25]
    ratings = np.repeat([[5, 3, 3, 1], [3, 5, 1, 3], [3, 1, 5, 3], [1, 3, 3, 5]], counts, axis=0)
    for frame in texts(rankings, counts), rated(ratings):
        board = btjax.leaderboard(frame)
        assert_allclose(column(board, "reward")[0], 1.27, atol=5e-3)
        assert board.df == 625 * 5 - 3
        assert_allclose(btjax.audit(frame).prompts[0].rewards["v"], 1.27, atol=5e-3)


@pytest.mark.slow
def test_ties_of_any_size_have_the_sum_over_their_orders():
    ranks = np.array([[0, 1, 1, 1, 2], [1, 0, 0, 2, 2], [2, 2, 1, 1, 0], [1, 1, 0, 0, 0]])
    ranks, counts = np.r_[ranks, [[0, 0, 0, 0, 0]]], np.array([90, 70, 50, 40, 30])
    rankings = [" > ".join(" = ".join(NAMES[x == i]) for i in np.unique(x)) for x in ranks]
    board = btjax.leaderboard(texts(rankings, counts), bootstrap=200)

    def loss(r):
        return -counts @ [by_every_order(r, np.arange(5), x, 5) for x in ranks]

    best = minimize(lambda r: loss(r) + r.sum() ** 2, np.zeros(5), jac="3-point", tol=1e-7)
    assert_allclose(column(board, "reward"), best.x, atol=1e-5)
    assert_allclose(board.deviance, 2 * best.fun)
    assert (board.df, board.items[0].votes) == (counts[:4] @ [7, 8, 8, 6] - 4, 250)
    width = column(board, "bootstrap_upper") - column(board, "bootstrap_lower")
    assert_allclose(width, column(board, "upper") - column(board, "lower"), rtol=0.25)


def test_an_item_that_only_ties_at_the_top_never_loses():
    frame = texts(["x = y > z", "z > y", "x = y = w"], [12, 9, 20])
    board = btjax.leaderboard(frame)
    assert any("never lose to the rest: 'x'" in x for x in board.warnings)
    found = {x.name: x.reward for x in board.items}
    assert_allclose(found["y"] - found["z"], np.log(12 / 9))
    assert found["w"] is None
    assert not btjax.audit(frame).prompts[0].finite_mle


def test_a_tie_of_two_alone_is_half_a_win_each_way():
    board = btjax.leaderboard(texts(["x > y", "y > x", "x = y"], [6, 2, 2]), reference="y")
    assert_allclose(board.items[0].reward, np.log(7 / 3))


def test_ballots_that_are_all_ties_rank_nothing():
    frame = texts(["x = y = z"], [5])
    with pytest.raises(InputError, match=r"Every vote is a tie, so none is left\.$"):
        btjax.leaderboard(frame)
    assert btjax.audit(frame).summary.verdict == Verdict.unidentifiable


@pytest.mark.slow
@pytest.mark.parametrize("size", [2, 3])
def test_ratings_cut_at_thresholds_give_the_true_rewards(size):
    """The sum over their orders would stretch them by a fifth, and half wins would shrink them."""
    board = btjax.leaderboard(rated(five_points(20_000, size)))
    assert_allclose(column(board, "reward"), TRUTH, atol=0.04)


@pytest.mark.slow
def test_ratings_have_the_deviance_and_the_bootstrap_of_ballots():
    ratings = five_points(300)
    board = btjax.leaderboard(rated(ratings), bootstrap=400)
    rewards, shown = column(board, "reward"), np.where(np.isnan(ratings), -1, np.arange(5))
    each = [by_every_order(rewards, *x, 5) for x in zip(shown, -ratings, strict=True)]
    assert_allclose(board.deviance, -2 * np.sum(each))
    width = column(board, "bootstrap_upper") - column(board, "bootstrap_lower")
    assert_allclose(width, column(board, "upper") - column(board, "lower"), rtol=0.2)


def test_weights_on_ratings_count_as_copies_do():
    ratings, weight = five_points(100), np.arange(100) % 3 + 1
    weighted = btjax.leaderboard(rated(ratings, share=weight), weight="share")
    copied = btjax.leaderboard(rated(np.repeat(ratings, weight, axis=0)))
    assert_allclose(column(weighted, "reward"), column(copied, "reward"), atol=1e-5)


def test_an_item_that_always_has_the_best_rating_never_loses():
    ratings = five_points(300, 5)
    without = btjax.leaderboard(rated(ratings[:, :4]))
    ratings[:, 4] = 5
    board = btjax.leaderboard(rated(ratings))
    assert any("never lose to the rest: 'z'" in x for x in board.warnings)
    found = column(board, "reward")[:4]
    assert_allclose(found - found.mean(), column(without, "reward"), atol=0.03)


def expected_best_worst(rewards, ballots):
    """Each best and worst of the five, as often as Plackett–Luce expects them."""
    ends = np.array([*itertools.permutations(range(5), 2)])
    ranks = 1 - np.eye(5)[ends[:, 0]] + np.eye(5)[ends[:, 1]]
    chances = np.exp([by_every_order(rewards, np.arange(5), x, 5) for x in ranks])
    rankings = [" > ".join(" = ".join(NAMES[x == i]) for i in range(3)) for x in ranks]
    return texts(rankings, np.round(ballots * chances).astype(int))


def test_dropping_the_ties_of_best_and_worst_makes_no_cycle():
    frame = expected_best_worst(2 * TRUTH, 10_000)
    assert btjax.audit(frame).summary.verdict == Verdict.scalar
    board = btjax.leaderboard(frame)
    assert board.cyclic_effect.lower == 0
    assert_allclose(column(board, "reward"), 2 * TRUTH, atol=0.01)


def test_camps_of_best_and_worst_still_make_a_cycle():
    camps = [np.roll([4.0, -4, 0, 0, 0], i) for i in range(5)]
    frame = pd.concat([expected_best_worst(x, 200) for x in camps])
    assert btjax.audit(frame).summary.verdict == Verdict.obstructed
    assert btjax.leaderboard(frame).cyclic_effect.lower > 0


def test_drawn_orders_follow_the_law_of_a_tie():
    rewards = np.array([1.5, 0.0, -1.0, 0.5])
    table = ballots_table(np.array([[1.0, 1, 1, 0]]), copies=20_000)
    whole = with_drawn_orders(table, rewards[table.ballots.response], np.random.default_rng(0))
    orders = np.array([(*x, 3) for x in itertools.permutations(range(3))])
    chances = softmax([by_every_order(rewards, x, np.arange(4), 4) for x in orders])
    i, j = np.argsort(orders)[:, table.edges].T
    assert_allclose(whole.tallies[:, 0] / 20_000, (i < j) @ chances, atol=0.012)


def test_winners_of_one_set_are_no_evidence():
    winners = dict(ranking=["x > y = z", "y > z = x", "z > x = y"], count=[400, 350, 300])
    frame = pd.concat([pd.DataFrame(winners).assign(prompt=0), CAMPS.assign(prompt=1)])
    verdicts = [x.verdict for x in btjax.audit(frame).prompts]
    assert verdicts == [Verdict.unidentifiable, Verdict.obstructed]


def test_camps_that_all_go_round_one_way_are_found_from_any_seed():
    ballots = btjax.read(CAMPS[:3])
    verdicts = {btjax.audit(ballots, seed=seed).summary.verdict for seed in range(12)}
    assert verdicts == {Verdict.obstructed}


@pytest.mark.slow
def test_the_bootstrap_draws_whole_ballots():
    board = btjax.leaderboard(ranked(drawn(size=4)), bootstrap=400)
    width = column(board, "bootstrap_upper") - column(board, "bootstrap_lower")
    assert_allclose(width, column(board, "upper") - column(board, "lower"), rtol=0.2)


def test_an_unbeaten_item_is_named_and_a_ridge_places_it():
    frame = pd.DataFrame(dict(ranking=["x > y > z", "x > z > y"], count=[9, 7]))
    assert "never lose to the rest: 'x'" in btjax.leaderboard(frame).warnings[0]
    assert np.isfinite(column(btjax.leaderboard(frame, ridge=0.1), "se")).all()


@pytest.mark.parametrize(
    "setting", [dict(firth=True), dict(swaps=1), dict(position=True), dict(tie_model="davidson")]
)
def test_what_is_for_pairs_alone_is_refused(setting):
    with pytest.raises(InputError, match=f"--{next(iter(setting)).replace('_', '-')}"):
        btjax.leaderboard(CAMPS, **setting)


def test_camps_of_rankers_make_a_cycle(tmp_path):
    result = btjax.audit(CAMPS)
    (prompt,) = result.prompts
    assert (result.summary.ballots, result.summary.unit) == (108, "voter")
    assert prompt.verdict == Verdict.obstructed
    assert "".join(prompt.witness) in "xyzxy"
    assert btjax.leaderboard(CAMPS).cyclic_effect.lower > 0
    assert json.loads(json.dumps(result.to_dict()))["summary"]["ballots"] == 108
    btjax.write_report(result, tmp_path / "audit.html")
    assert "Groups of rankers may disagree" in (tmp_path / "audit.html").read_text()


def test_one_ranking_a_prompt_is_unidentifiable():
    frame = ranked(drawn(30), prompt=range(30))
    result = btjax.audit(frame)
    assert result.summary.verdicts["unidentifiable"] == 30
    assert result.summary.verdict == Verdict.unidentifiable
    assert "Have several voters rank the same three or more" in result._repr_html_()
    suggested = btjax.suggest(frame, budget=5)
    assert suggested.comparisons
    assert "These are pairs" in suggested.warnings[-1]
