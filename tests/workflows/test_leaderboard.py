import json
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit
from statsmodels.stats.sandwich_covariance import cov_cluster_2groups

import btjax
from benchmarks.designs.electorates import linked_groups
from benchmarks.designs.synthetic import complete
from tests.examples import CITATIONS, PUDDING, PUDDING_PAIRS, baseball, pairs, run


def table(edges, *counts):
    return pd.DataFrame(
        np.c_[edges, *counts], columns=["a", "b", "wins_a", "wins_b", "ties"][: 2 + len(counts)]
    )


def by_name(board, *fields):
    return np.array(
        [[getattr(x, f) for f in fields] for x in sorted(board.items, key=lambda x: x.name)]
    )


def battles(seed=0, size=900, prompts=30):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        rng.permuted(np.tile(np.arange(6), (size, 1)), axis=1)[:, :2], columns=["a", "b"]
    )
    frame["prompt"] = rng.integers(0, prompts, size)
    frame[["len_a", "len_b"]] = rng.integers(50, 500, (size, 2))
    own = np.arange(6) / 3 + rng.normal(size=(prompts, 6))
    logits = (
        own[frame.prompt, frame.a] - own[frame.prompt, frame.b] + (frame.len_a - frame.len_b) / 200
    )
    return frame.assign(winner=np.where(rng.random(size) < expit(logits + 0.4), "a", "b"))


def test_published_values():
    games = table(np.argwhere(~np.eye(7, dtype=bool)), *baseball()[1:])
    plain, home = (btjax.leaderboard(games, reference="6", position=x) for x in (False, True))
    assert_allclose(
        by_name(plain, "reward", "se")[[4, 0]], [[1.1077, 0.3339], [1.5814, 0.3433]], atol=5e-5
    )
    assert_allclose(by_name(home, "reward", "se")[[4, 6]], [[1.1438, 0.3378], [0, 0]], atol=5e-5)
    effect = home.effects["position"]
    assert_allclose([effect.estimate, effect.se], [0.3023, 0.1309], atol=5e-5)
    assert (round(home.deviance, 3), home.df, plain.df) == (38.643, 35, 15)

    cited = table(complete(4), *(x[:6] for x in CITATIONS[1:]))
    firth = btjax.leaderboard(cited, firth=True, reference=0)
    assert_allclose(by_name(firth, "reward")[1:, 0], [-2.9444, -0.4791, 0.2685], atol=5e-5)
    assert (round(firth.deviance, 4), firth.df) == (4.2957, 3)

    tie = btjax.leaderboard(table(PUDDING_PAIRS, *PUDDING), tie_model="davidson").effects["tie"]
    assert_allclose([tie.estimate, tie.se], [-0.2919, 0.0825], atol=3e-4)


def test_covariates_and_clustered_errors_agree_with_statsmodels():
    frame = battles()
    design = np.c_[
        (np.eye(6)[frame.a] - np.eye(6)[frame.b])[:, 1:], np.ones(900), frame.len_a - frame.len_b
    ]
    glm = sm.GLM((frame.winner == "a") * 1.0, design, family=sm.families.Binomial())
    robust = glm.fit(
        tol=1e-13, cov_type="cluster", cov_kwds=dict(groups=frame.prompt, use_correction=False)
    )
    for reading, errors, label in (
        (dict(pool=True), glm.fit(tol=1e-13).bse, None),
        ({}, robust.bse * np.sqrt(30 / 29), "prompt"),
        (dict(pool=True, cluster="prompt"), robust.bse * np.sqrt(30 / 29), "prompt"),
    ):
        board = btjax.leaderboard(
            frame, position=True, covariates="len_a,len_b", reference="0", **reading
        )
        effects = [
            (board.effects[x].estimate, board.effects[x].se) for x in ("position", "len_a,len_b")
        ]
        assert_allclose(
            [*by_name(board, "reward", "se")[1:], *effects], np.c_[robust.params, errors], rtol=1e-6
        )
        assert board.intervals.clustered_by == label
    best = board.items[0]
    assert stats.t(29).isf(0.025) <= (best.upper - best.reward) / best.se <= stats.t(20).isf(0.025)


def test_repeating_every_row_does_not_shrink_clustered_intervals():
    once, thrice = (btjax.leaderboard(pd.concat([battles()] * k)) for k in (1, 3))
    assert_allclose(by_name(thrice, "lower", "upper"), by_name(once, "lower", "upper"))


def test_an_item_in_one_prompt_gets_no_interval():
    guest = pd.DataFrame(dict(prompt=0, a=9, b=0, winner=list("aab")))
    board = btjax.leaderboard(pd.concat([battles(), guest]))
    missing = np.isnan(by_name(board, "se", "lower", "rank_best").astype(float))
    assert missing.tolist() == [[False] * 3] * 6 + [[True] * 3]
    assert "three prompts: '9'. If you care only about these very prompts" in board.warnings[-1]


def test_clusters_that_agree_by_luck_leave_an_interval():
    frame = pd.concat([pairs(("x", "y", 2, 1)).assign(prompt=p) for p in range(10)])
    plain, clustered = (btjax.leaderboard(frame, pool=x).items[0].se for x in (True, False))
    assert_allclose(clustered, plain / 2)
    frame = battles().assign(x=lambda f: 1.0 * (f.prompt == 0))
    board = btjax.leaderboard(frame, covariates="x")
    assert board.effects["x"].se is None
    assert "three prompts: 'x'" in board.warnings[-1]


def test_two_way_errors_agree_with_statsmodels():
    frame = battles(size=3000).assign(voter=np.arange(3000) % 25)
    frame["winner"] = frame.winner.mask(frame.a == frame.voter % 6, "a")
    design = (np.eye(6)[frame.a] - np.eye(6)[frame.b])[:, 1:]
    fitted = sm.Logit((frame.winner == "a") * 1.0, design).fit(disp=0)
    matrices = cov_cluster_2groups(fitted, frame.prompt.to_numpy(), frame.voter.to_numpy())
    errors = np.sqrt(np.max([np.diag(x) for x in matrices], axis=0) * (3000 - 5) / (3000 - 1))
    board = btjax.leaderboard(frame, reference="0")
    assert_allclose(by_name(board, "se")[1:, 0], errors, rtol=1e-6)
    assert (board.intervals.clustered_by, board.intervals.clusters) == ("prompt and voter", 25)
    assert btjax.leaderboard(frame, independent=True).intervals.clustered_by == "prompt"


def test_ties_shrink_only_their_own_pairs_variance():
    rows = [("A", "B", 24, 16, 0), ("C", "D", 90, 90, 420)]
    frame = pd.DataFrame(rows, columns=["a", "b", "wins_a", "wins_b", "ties"])
    assert_allclose(by_name(btjax.leaderboard(frame, reference="B"), "se")[0], 0.323, atol=5e-4)
    by_delta_method = 4 * np.sqrt(180 / 4) / 600
    found = by_name(btjax.leaderboard(frame, reference="D"), "se")[2]
    assert_allclose(found, by_delta_method, rtol=0.01)


@pytest.mark.parametrize(("column", "flag"), [("prompt", "--pool"), ("voter", "--independent")])
def test_too_few_clusters_withhold_the_cyclic_effect(column, flag):
    frame = battles(prompts=5).rename(columns=dict(prompt=column))
    board = btjax.leaderboard(frame)
    assert {*astuple(board.cyclic_effect), board.worst_pairs[0].z} == {None}
    assert f"by {column} takes 10 of those, and there are 5." in board.warnings[-1]
    assert board.warnings[-1].endswith(f"give {flag}.")
    best = board.items[0]
    assert (best.upper - best.reward) / best.se >= stats.t(4).isf(0.025)


def test_the_cyclic_effect_does_not_depend_on_the_names_or_the_size_of_a_covariate():
    frame = battles(size=3000)
    renamed = frame.assign(
        a=9 - frame.a, b=9 - frame.b, len_a=frame.len_a * 1e4, len_b=frame.len_b * 1e4
    )
    one, other = (btjax.leaderboard(x, covariates="len_a,len_b") for x in (frame, renamed))
    assert_allclose(astuple(one.cyclic_effect), astuple(other.cyclic_effect), atol=1e-6)


def test_a_weak_item_does_not_hide_a_cycle():
    rows = [(a, b, 90, 10, 0) for a, b in ("xy", "yz", "zx")] + [("w", "x", 0, 2, 1)]
    board = btjax.leaderboard(pd.DataFrame(rows, columns=["a", "b", "wins_a", "wins_b", "ties"]))
    assert_allclose(board.cyclic_effect.estimate, 1.6, atol=0.02)


def test_an_effect_that_only_a_ridge_fixes():
    frame = pairs(("x", "y", 5, 0), ("y", "z", 3, 2), ("x", "z", 4, 0), ("q", "r", 6, 2))
    with pytest.raises(btjax.InputError, match="do not fix the effect of 'position'"):
        btjax.leaderboard(frame, position=True)
    assert "Only the ridge" in btjax.leaderboard(frame, position=True, ridge=1).warnings[0]


def test_a_clone_has_equal_intervals_and_rank():
    top, one, two = btjax.leaderboard(
        pairs(("x", "y", 80, 20), ("x", "z", 80, 20), ("y", "z", 5, 5))
    ).items
    assert_allclose([one.lower, one.upper], [two.lower, two.upper])
    assert [(x.rank, x.rank_best, x.rank_worst) for x in (top, one, two)] == [
        (1, 1, 1),
        (2, 2, 3),
        (2, 2, 3),
    ]


def test_components_are_ranked_apart_and_the_unbeaten_are_named():
    frame = pairs(("x", "y", 7, 3), ("u", "v", 2, 0), ("v", "w", 1, 1), ("idle", "x", 0, 0))
    board = btjax.leaderboard(frame, reference="y", scale="elo")
    assert [(x.name, x.component, x.rank) for x in board.items if x.name not in "vw"] == [
        ("x", 0, 1),
        ("y", 0, 2),
        ("u", 1, 1),
        ("idle", None, None),
    ]
    x, u = board.items[0], board.items[2]
    assert_allclose(
        [x.reward, x.se, x.rating], [0.8473, 0.6901, 1000 + 400 * np.log10(7 / 3)], atol=5e-5
    )
    assert u.se is u.rank_best is board.cyclic_effect is None
    assert "never lose to the rest: 'u'." in board.warnings[-1]
    assert btjax.leaderboard(frame, firth=True).items[2].se > 0


def test_the_worst_pair_is_found():
    frame = table(complete(5), np.full(10, 50), np.full(10, 50))
    frame.loc[4, ["wins_a", "wins_b"]] = 10, 90
    board = btjax.leaderboard(frame)
    worst = board.worst_pairs[0]
    assert (worst.a, worst.b, worst.wins_a, worst.wins_b) == ("2", "1", 90, 10)
    assert board.cyclic_effect.lower > 0.2
    assert_allclose(board.cyclic_effect.estimate, btjax.audit(frame).summary.effect, rtol=0.02)


def test_the_bootstrap_matches_the_analytic_interval_and_reports_degenerate_draws():
    for pool in (False, True):
        board = btjax.leaderboard(battles(), bootstrap=500, pool=pool)
        ends = by_name(board, "lower", "upper", "bootstrap_lower", "bootstrap_upper")
        assert_allclose(np.mean(np.diff(ends[:, 2:]) / np.diff(ends[:, :2])), 1, atol=0.12)
        assert board.intervals.degenerate_draws == 0
    board = btjax.leaderboard(pairs(("x", "y", 9, 1), ("u", "v", 500, 0)), bootstrap=1000)
    assert_allclose(board.intervals.degenerate_draws / 1000, 0.9**10, atol=0.05)
    assert "bootstrap draws" in board.warnings[0]
    assert [item.bootstrap_lower for item in board.items] == [None] * 4


def test_draws_that_lose_one_item_leave_the_others_their_intervals():
    rows = [(f"m{i}", f"m{(i + k) % 12}", 30, 20) for i in range(12) for k in (1, 5)]
    board = btjax.leaderboard(pairs(*rows, ("rare", "m0", 40, 2)), bootstrap=500)
    assert board.intervals.degenerate_draws > 25
    rare, *others = board.items
    assert (rare.name, rare.bootstrap_upper) == ("rare", None)
    assert all(x.bootstrap_lower < x.reward < x.bootstrap_upper for x in others)


def test_a_swap_is_confirmed_by_a_refit():
    (swap,) = btjax.leaderboard(pairs(("x", "y", 12, 10)), swaps=3).swaps
    assert (swap.upper, swap.votes) == ("x", 3)
    assert_allclose(swap.gap_after, np.log(9 / 10))
    assert btjax.leaderboard(pairs(("x", "y", 5, 1)), swaps=1).swaps[0].votes is None

    frame = battles()
    swap = btjax.leaderboard(frame, swaps=1).swaps[0]
    winner, loser = np.where(frame.winner == "a", [frame.a, frame.b], [frame.b, frame.a]).astype(
        str
    )
    gone = [
        i
        for x in swap.removals
        for i in np.flatnonzero((winner == x.a) & (loser == x.b))[: x.votes]
    ]
    names = [item.name for item in btjax.leaderboard(frame.drop(gone)).items]
    assert len(gone) == swap.votes
    assert names.index(swap.lower) < names.index(swap.upper)


def test_probabilities_are_soft_labels():
    board = btjax.leaderboard(pd.DataFrame(dict(a=["x"], b="y", p_a=0.7)), reference="y")
    assert_allclose(board.items[0].reward, 0.8473, atol=5e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(reference="z"), "'z', but the items are 'x', 'y'"),
        (dict(position=True), "do not fix the effect of 'position'"),
        (dict(covariates="note"), "'note' holds 'long' in row 1"),
        (dict(cluster="note"), "one value"),
        (dict(tie_model="davidson", firth=True), "does not combine"),
        (dict(ridge=-1), "ridge is -1"),
        (dict(layout="winner-loser", a="a", b="b", position=True), "shown first"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(btjax.InputError, match=message):
        btjax.leaderboard(pairs(("x", "y", 7, 3)).assign(note="long"), **settings)


def test_the_command(write, tmp_path):
    path = write(
        battles()
        .assign(half=np.arange(900) % 2)
        .replace({"a": {5: "\x1b[2J"}, "b": {5: "\x1b[2J"}})
        .to_csv()
    )
    flags = "--position", "--covariate", "len_a,len_b", "--scale", "elo"
    printed = json.loads(
        run("leaderboard", path, *flags, "--json").stdout, parse_constant=pytest.fail
    )
    assert printed["items"][0].keys() >= {"name", "reward", "se", "lower", "upper"}
    assert printed["effects"]["position"].keys() >= {"estimate", "se"}
    assert (printed["schema"], printed["effects"]["tie"]) == (1, None)
    shown = run("leaderboard", path, "--by", "half", "--output", tmp_path / "items.csv").stdout
    assert shown.count("clustered by prompt") == 2
    assert "\x1b" not in shown
    assert len(pd.read_csv(tmp_path / "items.csv")) == 12


@pytest.mark.parametrize(("links", "withheld"), [(1, True), (2, True), (20, False)])
def test_groups_that_few_voters_link_get_no_intervals(links, withheld):
    board = btjax.leaderboard(linked_groups(np.random.default_rng(0), links))
    assert {(x.lower is None, x.rank_best is None) for x in board.items} == {(withheld, withheld)}
    assert bool(board.warnings) == withheld
