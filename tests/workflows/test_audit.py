from dataclasses import astuple

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import btjax
from benchmarks.designs.misfits import Truth
from benchmarks.designs.synthetic import as_table, complete, draw
from benchmarks.designs.tables import findings_of
from btjax import Verdict
from btjax.batching.padding import Shape
from btjax.batching.runner import Runner
from btjax.inference import exact_tests
from btjax.report.audit.terminal import render
from tests.examples import CYCLE, EVEN, counts, said


def warned(result, words):
    return any(words in warning for warning in result.summary.warnings)


def test_four_verdicts():
    few = [(a, b, 3, 2, 1) for a, b, *_ in EVEN]
    tree = [("x", "y", 7, 3, 0), ("y", "z", 2, 1, 0), ("x", "z", 0, 0, 9)]
    result = btjax.audit(counts(cycle=CYCLE, even=EVEN, few=few, tree=tree))
    cycle, even, few, tree = result.prompts
    assert [p.verdict.name for p in result.prompts] == [
        "obstructed",
        "scalar",
        "inconclusive",
        "unidentifiable",
    ]
    assert (result.summary.verdict, result.summary.testable) == (Verdict.obstructed, 3)
    assert (result.summary.votes, result.summary.ties) == (3100, 12)
    assert cycle.witness == ["x", "y", "z"]
    assert cycle.circulation > 0
    assert [(s.wins_a, s.wins_b) for s in cycle.witness_steps] == [(19, 1), (18, 2), (17, 3)]
    assert even.witness is few.witness is few.blame is None
    assert (tree.edges, tree.cycles, tree.coverage, tree.p_value, tree.effect) == (
        2,
        0,
        0,
        None,
        None,
    )
    assert not jax.config.jax_enable_x64


def test_exact_probabilities_that_fit_leave_no_cycle_unseen():
    r = dict(x=0.137, y=-0.41, z=0.77)
    rows = [(p, a, b, expit(r[a] - r[b] + 0.4 * (p == 0))) for p in range(9) for a, b, *_ in CYCLE]
    frame = pd.DataFrame(rows, columns=["prompt", "a", "b", "p_a"])
    assert "Yes (scalar)" in (text := said(btjax.audit(frame[3:])))
    assert "shift a chance of winning by at most 0 points in 100" in text
    text = said(btjax.audit(frame))
    assert "(obstructed)" in text
    assert "1 of 9 prompts" in text


def test_an_effect_that_noise_could_give_is_not_called_cycles():
    result = btjax.audit(counts(q=[(a, b, 4, 2, 0) for a, b, *_ in CYCLE]))
    assert (result.summary.verdict, result.summary.effect > 0.2) == (Verdict.inconclusive, True)
    assert "Noise could give as much" in said(result)


def test_rewards():
    apart = [("x", "y", 6, 2, 2), ("u", "v", 3, 0, 0), ("u", "idle", 0, 0, 0)]
    result = btjax.audit(counts(q=apart))
    (prompt,) = result.prompts
    assert_allclose(prompt.rewards["x"] - prompt.rewards["y"], np.log(7 / 3), rtol=1e-10)
    assert prompt.rewards["idle"] is None
    assert prompt.reward_groups == [["idle"], ["u", "v"], ["x", "y"]]
    assert (prompt.finite_mle, prompt.components) == (False, 3)
    assert warned(result, "never lose")
    assert warned(result, "never meet")


def test_two_orders_of_one_pair_are_no_cycle():
    result = btjax.audit(counts(q=[("x", "y", 30, 0, 0), ("y", "x", 30, 0, 0)]))
    assert (result.summary.verdict, result.summary.p_value) == (Verdict.unidentifiable, None)


def test_the_seed_decides_and_the_row_order_does_not():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 5, (400, 3)), columns=["prompt", "a", "b"])
    frame["winner"] = rng.choice(["a", "b", "tie"], 400)
    first = btjax.audit(frame, seed=3).to_dict()
    assert first == btjax.audit(frame.sample(frac=1, random_state=0), seed=3).to_dict()
    assert first["prompts"] != btjax.audit(frame, seed=4).to_dict()["prompts"]


def test_a_position_effect_blocks_scalar():
    def both_orders(first):
        return [(*pair, first, 500 - first, 0) for a, b, *_ in EVEN for pair in ((a, b), (b, a))]

    assert btjax.audit(counts(q=both_orders(252))).summary.verdict == Verdict.scalar
    result = btjax.audit(counts(q=both_orders(400)))
    assert result.summary.verdict == result.prompts[0].verdict == Verdict.inconclusive
    assert_allclose(result.summary.position.estimate, np.log(4))
    assert warned(result, "position effect")


def test_scalar_says_when_it_rests_on_few_prompts():
    result = btjax.audit(counts(even=EVEN, **{f"q{i}": [("x", "y", 1, 0, 0)] for i in range(9)}))
    assert result.summary.verdict == Verdict.scalar
    assert warned(result, "about 1 of the 10 prompts")
    assert astuple(result.summary.scope) == (1, 3, 3000, 9, 9, 9)
    assert "1 prompt, 3 pairs and 3,000 votes. It says nothing of the other 9" in said(result)


def test_scalar_does_not_cover_a_bridge_or_a_lone_vote():
    result = btjax.audit(
        counts(q=[*EVEN, ("z", "w", 30, 20, 5), ("v", "x", 1, 0, 0), ("v", "y", 0, 1, 0)])
    )
    assert astuple(result.summary.scope) == (1, 3, 3000, 0, 3, 57)
    assert btjax.audit(counts(q=CYCLE)).summary.scope is None


def test_one_upset_on_a_lopsided_pair_is_no_large_effect():
    chain = [(a, b, 500, 1, 0) for a, b in ("xy", "yz")]
    summary = btjax.audit(counts(q=[*chain, ("x", "z", 2, 1, 0)])).summary
    votes = np.array([501, 3, 501])
    as_seen, _ = Truth(complete(3), np.array([[500, 2, 500]]) / votes, votes).sizes()
    assert summary.effect <= as_seen <= summary.effect_upper


def test_a_repeated_voter_blocks_scalar_if_votes_are_declared_independent():
    result = btjax.audit(counts(q=EVEN).assign(judge="j"), voter="judge", independent=True)
    assert result.summary.verdict == result.prompts[0].verdict == Verdict.inconclusive
    assert warned(result, "voter repeats")


def test_pairs_expanded_from_rankings_block_scalar():
    edges = complete(6)
    scores = np.random.default_rng(0).gumbel(size=(40, 30, 6))
    wins = np.sum(scores[..., edges[:, 0]] > scores[..., edges[:, 1]], axis=1)
    result = btjax.audit(
        as_table(draw(np.random.default_rng(0), edges, 1, 40)._replace(wins=wins, losses=30 - wins))
    )
    assert result.summary.effect_upper < 0.2
    assert result.summary.verdict == Verdict.inconclusive
    assert warned(result, "too regular")


def test_one_vote_a_pair_blocks_scalar():
    result = btjax.audit(
        as_table(draw(np.random.default_rng(0), complete(6), 1, 50)), tolerance=9.0
    )
    assert (result.summary.effect, result.summary.effect_upper) == (None, None)
    assert result.summary.verdicts["inconclusive"] == 50
    assert warned(result, "One vote a pair")


def test_fractions_get_rewards_and_no_p_value():
    halves = [(a, b, w + 0.5, x, 0) for a, b, w, x, _ in CYCLE]
    result = btjax.audit(counts(q=halves))
    (prompt,) = result.prompts
    assert (prompt.verdict, prompt.p_value, prompt.cycles, prompt.coverage) == (
        Verdict.inconclusive,
        None,
        1,
        1,
    )
    assert (result.summary.verdict, result.summary.p_value) == (Verdict.inconclusive, None)
    assert next(iter(prompt.rewards)) == "x"
    assert warned(result, "not whole numbers")
    mixed = btjax.audit(counts(even=EVEN, q=halves))
    assert (mixed.prompts[0].verdict, mixed.summary.verdict) == (
        Verdict.scalar,
        Verdict.inconclusive,
    )


def test_small_p_values_are_refined_or_the_user_is_warned(monkeypatch):
    table = counts(
        cycle=CYCLE, **{f"q{i}": [(a, b, 3, 2, 0) for a, b, *_ in EVEN] for i in range(100)}
    )
    refined = btjax.audit(table).prompts[0]
    assert refined.verdict == Verdict.obstructed
    assert refined.p_value <= 0.05 / 101
    monkeypatch.setattr(exact_tests, "_EXTRA_WORK", 0)
    monkeypatch.setattr(exact_tests, "_EXTRA_SHARE", 0)
    result = btjax.audit(table)
    assert result.prompts[0].verdict == Verdict.inconclusive
    assert warned(result, "budget")


def test_a_small_alpha_gets_enough_draws(monkeypatch):
    monkeypatch.setattr(exact_tests, "_EXTRA_WORK", 100)
    assert btjax.audit(counts(q=CYCLE), alpha=5e-4).summary.verdict == Verdict.obstructed
    beyond = btjax.audit(counts(q=CYCLE), alpha=1e-12, tolerance=99.0)
    assert beyond.summary.verdicts["scalar"] == 0
    assert beyond.summary.verdict == Verdict.inconclusive
    assert warned(beyond, "cannot resolve")


def test_probabilities():
    rewards = dict(x=2, y=1, z=0)
    scalar = [
        ("scalar", a, b, expit(r - s + 1)) for a, r in rewards.items() for b, s in rewards.items()
    ]
    cyclic = [("cyclic", a, b, 0.9) for a, b, *_ in CYCLE]
    frame = pd.DataFrame(
        [*scalar, *cyclic, ("pair", "x", "y", 0.7)], columns=["prompt", "a", "b", "p_a"]
    )
    result = btjax.audit(frame)
    cyclic, pair, scalar = result.prompts
    assert [p.verdict.name for p in result.prompts] == ["obstructed", "unidentifiable", "scalar"]
    assert_allclose(
        [cyclic.effect, pair.rewards["x"] - pair.rewards["y"]], [1.6, 0.8473], atol=5e-5
    )
    assert_allclose([step.p_a for step in cyclic.witness_steps], 0.9)
    assert scalar.rewards == pytest.approx(dict(x=1, y=0, z=-1))
    summary = result.summary
    assert (summary.verdict, summary.p_value, summary.skipped_rows) == (Verdict.obstructed, None, 3)
    assert_allclose(summary.position.estimate, 1)
    assert warned(result, "50–50 into 73–27 (+1.00 in log-odds)")
    assert "no one pair stands out" in render(result, "judge", width=100)
    assert "x → y → z → x (0.90, 0.90, 0.90)" in render(result, "judge")


def test_progress_reaches_its_total():
    calls = []
    btjax.audit(counts(q=CYCLE), progress=lambda *call: calls.append(call))
    assert {task for task, done, total in calls if done == total} == {task for task, *_ in calls}
    assert len(calls) >= 4


def test_fractions_that_sum_to_whole_numbers_are_still_fractions():
    result = btjax.audit(counts(q=[(a, b, 0.5, 0.5, 0) for a, b, *_ in CYCLE] * 2))
    assert (result.summary.votes, result.summary.p_value) == (6, None)
    assert warned(result, "not whole numbers")


@pytest.mark.slow
def test_padding_changes_no_draw():
    """A prompt with a bridge, whose free edges leave out the first response."""
    table = counts(q=[("a", "x", 2, 1, 0), *[(a, b, 4, 2, 0) for a, b, *_ in CYCLE]])
    graphs = btjax.read(table)._table
    runners = Runner(), Runner(shapes=(Shape(4, 6),))
    found = [findings_of(graphs, runner).evidence.statistics() for runner in runners]
    assert np.ptp(found[0]) > 0
    assert_allclose(*found, atol=1e-12)
