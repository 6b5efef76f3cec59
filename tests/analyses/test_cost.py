from dataclasses import astuple

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import btjax
from benchmarks.designs.choosers import subsets, table_of_choices
from benchmarks.designs.collectors import Collection, evenly
from benchmarks.designs.contests import UNBEATEN, Contest, by_strangers, by_voters, fields
from benchmarks.designs.electorates import Electorate
from benchmarks.designs.rankers import utilities
from benchmarks.designs.synthetic import as_frame, complete, dense, draw
from benchmarks.designs.tables import as_read
from btjax.analyses import cost
from tests.examples import CYCLE, counts

FOUR = complete(4)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def regret_of(source, **settings):
    return btjax.audit(source, **settings).summary.cost.regret


def scaled(rows, times=100, names="xyz"):
    rename = dict(zip("xyz", names, strict=True))
    return [(rename[a], rename[b], times * won, times * lost, 0) for a, b, won, lost, _ in rows]


def test_without_a_cycle_there_is_no_cost():
    assert btjax.audit(counts(q=CYCLE[:2])).summary.cost is None


def test_the_mean_is_over_prompts_and_components_that_have_a_cycle():
    ordered = [("x", "y", 15, 5, 0), ("y", "z", 15, 5, 0), ("x", "z", 18, 2, 0)]
    split = [*scaled(CYCLE), *scaled(ordered, names="abc"), ("u", "v", 9, 1, 0)]
    found = regret_of(counts(whole=scaled(CYCLE), split=split, tree=CYCLE[:2]))
    assert_allclose(found.estimate, (0.35 + 0.35 / 2) / 2)
    assert 0.1 < found.lower < found.estimate < found.upper < 0.35


def test_one_clear_rival_has_a_binomial_interval():
    rows = [("x", "y", 999, 1, 0), ("y", "z", 990, 10, 0), ("z", "x", 300, 100, 0)]
    margin = 1.96 * np.sqrt(0.25 / 400)
    expected = 0.25, 0.25 - margin, 0.25 + margin
    assert_allclose(astuple(regret_of(counts(q=rows)))[:3], expected, atol=1e-3)


def test_a_judges_regret_is_exact(rng):
    chance = expit(fields(rng, FOUR, 9, 1.0))
    table = as_read(as_frame(FOUR, p_a=chance))
    truth = Contest(table, FOUR, chance).regrets().mean()
    assert truth > 0.05
    assert_allclose(astuple(regret_of(table))[:3], truth)


def test_a_rounded_judge_may_be_off_by_half_a_step(rng):
    chance = expit(fields(rng, FOUR, 9, 1.0))
    found = regret_of(as_frame(FOUR, p_a=chance.round(2)))
    assert found.lower < Contest(None, FOUR, chance).regrets().mean() < found.upper


def test_a_top_that_may_not_be_the_true_one_shows_nothing(rng):
    """The fitted top is often the second response, which loses. The true top beats all."""
    found = regret_of(by_strangers(rng, FOUR, np.tile(UNBEATEN, (200, 1)), 20).table)
    assert found.lower == 0 < found.estimate - 0.03


def test_voters_who_span_prompts_widen_the_interval(rng):
    """Nine of twelve voters go round one way on every prompt, and three the other."""
    won = np.tile((np.array([[1], [-1], [1]]) * (8.5 - np.arange(12))) > 0, (30, 1, 1))
    table = by_voters(rng, Electorate(complete(3), won, np.zeros((30, 3)))).table
    assert regret_of(table).lower == 0
    assert regret_of(table, independent=True).lower > 0.1


def test_a_large_table_is_sampled(rng, monkeypatch):
    contest = by_strangers(rng, FOUR, fields(rng, FOUR, 200, 1.2), 200)
    whole = regret_of(contest.table)
    monkeypatch.setattr(cost, "_MOST_PAIRS", 1)
    monkeypatch.setattr(cost, "_FEWEST_PROMPTS", 50)
    part = regret_of(contest.table)
    assert part.lower < contest.regrets().mean() < part.upper
    assert part.upper - part.lower > 1.2 * (whole.upper - whole.lower)


@pytest.mark.slow
def test_the_audit_agrees_with_the_pure_function(rng):
    table = by_strangers(rng, FOUR, fields(rng, FOUR, 300, 1.2), 12).table
    wins, losses, _ = table.tallies.reshape(300, 6, 3).transpose(2, 0, 1)
    keys = jax.random.split(jax.random.key(0), 300)
    each = btjax.map_prompts(btjax.regret, (0, None, 0, 0))(keys, dense(FOUR), wins, losses)
    assert_allclose(regret_of(table).estimate, each.mean(), atol=0.008)


@pytest.mark.slow
def test_choices_and_rounds_have_none(rng):
    offered = np.tile(subsets(4, 2, 3), (5, 1))
    assert regret_of(table_of_choices(offered, utilities(rng, 1, len(offered), 4))) is None
    assert regret_of(Collection.of(rng, draw(rng, FOUR, 1, 3), evenly, 4).table()) is None


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.parametrize(
    ("path", "columns", "wins"),
    [
        ("arguments/votes.csv", "topic arg1 arg2 value", dict(a1=1, equal=0.5, a2=0)),
        (
            "llmfao/crowd-comparisons.csv",
            "prompt left right winner",
            dict(left=1, tie=0.5, right=0),
        ),
    ],
)
def test_on_held_out_voters_a_shrunk_lottery_keeps_up(rng, data, path, columns, wins):
    """Its share of wins against the top score, over the pairs that the other half compared."""
    frame, (prompt, a, b, winner) = pd.read_csv(data / path), columns.split()
    number = pd.factorize(frame[prompt])[0]
    ends = frame.groupby(prompt)[[a, b]].apply(
        lambda x: pd.DataFrame(pd.factorize(x.to_numpy().ravel())[0].reshape(-1, 2), x.index)
    )
    (i, j), voter = ends.droplevel(0).sort_index().to_numpy().T, pd.factorize(frame.worker)[0]
    n, won = max(i.max(), j.max()) + 1, frame[winner].map(wins).to_numpy()
    edges, found = complete(n), []

    def beats(kept):
        counts = np.zeros((number.max() + 1, n, n))
        np.add.at(counts, (number, i, j), won * kept)
        np.add.at(counts, (number, j, i), (1 - won) * kept)
        return counts

    @btjax.map_prompts
    def play(counts):
        votes = btjax.incidence(edges, n, sparse=True), counts[*edges.T], counts[*edges.T[::-1]]
        both = jax.numpy.stack([btjax.shrunk_preferences(*votes), counts / (counts + counts.T)])
        return jax.vmap(btjax.maximal_lottery)(both).policy, btjax.fit(*votes).rewards.argmax()

    for _ in range(10):
        seen = (rng.random(voter.max() + 1) < 0.5)[voter]
        (policy, top), fresh = jax.device_get(play(beats(seen))), beats(~seen)
        ahead, behind = fresh[np.arange(len(top)), :, top], fresh[np.arange(len(top)), top]
        judged = (ahead + behind > 0) | (np.arange(n) == top[:, None])
        margin = (ahead - behind) / np.maximum(ahead + behind, 1) / 2
        found.append(
            np.einsum("pkn,pn->k", policy, margin) / np.einsum("pkn,pn->k", policy, judged)
        )
    shrunk, raw = 0.5 + np.mean(found, axis=0)
    print(f"shrunk {shrunk:.3f}, raw {raw:.3f}")
    assert shrunk > max(raw, 0.495)
