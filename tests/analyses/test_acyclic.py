import itertools
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
import scipy
from numpy.testing import assert_allclose

import btjax
from btjax import Verdict
from tests.examples import CYCLE, chat, counts, lines, run, said


def texts(prompts=200):
    """One vote a prompt, in which both the first and the longer response have an advantage."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 9, (prompts, 2))
    a, b = (
        [f"{side} {i} " + "é" * n for i, n in enumerate(x)]
        for side, x in zip("zy", sizes.T, strict=True)
    )
    gap = np.sign(sizes[:, 0] - sizes[:, 1])
    won = rng.random(prompts) < 0.6 + 0.25 * gap
    columns = dict(response_a=a, response_b=b, winner=np.where(won, "a", "b"), gap=gap)
    return pd.DataFrame(dict(prompt=range(prompts), **columns)), won, (won == (gap > 0))[gap != 0]


SIDES = dict(a="response_a", b="response_b")


def test_position_and_length_are_binomial_shares_that_copies_do_not_sharpen():
    frame, first, longer = texts()
    result = btjax.audit(frame, covariates="gap", **SIDES)
    found, copied = result.summary.acyclic, btjax.audit(pd.concat([frame] * 9), **SIDES)
    for share, wins in ((found.first_wins, first), (found.longer_wins, longer)):
        exact = scipy.stats.binomtest(wins.sum(), len(wins)).proportion_ci()
        assert_allclose(share.estimate, wins.mean())
        assert_allclose([share.lower, share.upper], exact, atol=0.025)
    assert found.larger_wins == dict(gap=found.longer_wins)
    assert (found.single_pairs, found.agreement, found.models) == (200, None, None)
    assert f"the longer response wins {longer.mean():.0%} (" in said(result)
    assert_allclose(copied.summary.acyclic.first_wins.lower, found.first_wins.lower, atol=0.005)
    assert "100% of the time, on 200 repeated pairs" in said(copied)


@pytest.mark.parametrize("spoken", [False, True])
def test_lengths_come_from_the_texts_beside_the_models(write, spoken):
    frame, _, longer = texts()
    form = (lambda x: chat("a question", x)) if spoken else str
    rows = (
        dict(
            question_id=i,
            model_a="xyz"[i % 3],
            model_b="www"[: 1 + i % 2],
            winner=f"model_{x.winner}",
        )
        # The first text is written with escapes, which are no part of its length.
        | dict(
            conversation_a=form(x.response_a.replace("é", '"')), conversation_b=form(x.response_b)
        )
        for i, x in frame.iterrows()
    )
    path = write(lines(*rows), "battles.jsonl")
    found = json.loads(run("audit", path, "--json").stdout)["summary"]["acyclic"]
    assert_allclose(found["longer_wins"]["estimate"], longer.mean())
    assert (found["models"], found["first_wins"]) == (5, None)

    table = btjax.read(path)
    path.unlink()
    assert btjax.audit(table).summary.acyclic.longer_wins is None
    assert "cannot be told from merit" in said(btjax.audit(table))


@pytest.mark.parametrize("names", [("big model {}", "small {}"), ("id{}", "long_id{}")])
def test_names_have_no_length_and_sorted_sides_no_position(names):
    ids = np.arange(60) % 3 if " " in names[0] else np.arange(60)
    chosen, rejected = ([name.format(i) for i in ids] for name in names)
    votes = pd.DataFrame(dict(prompt=range(60), chosen=chosen, rejected=rejected))
    found = btjax.audit(votes).summary.acyclic
    assert found.longer_wins is found.first_wins is None


def test_long_texts_have_a_length_under_any_heading_even_if_they_recur():
    sizes = np.arange(80).reshape(40, 2) % 7 + 10
    a, b = (["word " * n for n in x] for x in sizes.T)
    votes = pd.DataFrame(dict(prompt=range(40), a=a, b=b, winner=["a", "b"] * 20))
    longer = (sizes[:, 0] > sizes[:, 1]) == (votes.winner == "a")
    assert_allclose(btjax.audit(votes).summary.acyclic.longer_wins.estimate, longer.mean())


def test_a_better_model_that_is_mostly_first_is_no_position_effect():
    rows = [("good", "bad", "a")] * 72 + [("good", "bad", "b")] * 18
    rows += [("bad", "good", "b")] * 8 + [("bad", "good", "a")] * 2
    votes = pd.DataFrame(rows, columns=["a", "b", "winner"]).assign(prompt=range(100))
    assert_allclose(btjax.audit(votes).summary.acyclic.first_wins.estimate, 0.5)


def test_agreement_is_between_different_voters_and_a_judge_counts_as_it_leans():
    won = np.random.default_rng(0).random((20, 4)) < 0.7
    prompt, voter = np.indices(won.shape).reshape(2, -1)
    pairs = pd.DataFrame(dict(prompt=prompt, a="x", b="y", voter=voter))
    votes = pairs.assign(winner=np.where(won, "a", "b").ravel())
    expected = np.mean([x == y for row in won for x, y in itertools.combinations(row, 2)])
    judged = pairs.assign(p_a=np.where(won, 0.61, 0.07).ravel())
    for table in (pd.concat([votes, votes[votes.voter == 0]]), judged):
        found = btjax.audit(table).summary.acyclic
        assert_allclose([found.repeated_pairs, found.agreement], [20, expected])


def test_the_flags_that_are_offered_find_a_cycle_among_the_models(write):
    frame, *_ = texts(90)
    models = {"chosen_model": list("rps") * 30, "Rejected Model": list("srp") * 30}
    frame = pd.DataFrame(
        dict(prompt=frame.prompt, chosen=frame.response_a, rejected=frame.response_b, **models)
    )
    frame.loc[:8, list(models)] = frame.loc[:8, list(models)].to_numpy()[:, ::-1]
    path = write(frame.to_csv(index=False))
    text = " ".join(run("audit", path).stdout.split())
    assert "btjax probe can ask a judge that gives probabilities, in at most 624 calls" in text
    flags = shlex.split(re.search(r"Models (--a .*) looks for", text)[1])
    text = " ".join(run("audit", path, *flags).stdout.split())
    assert "the same 3 names recur" in text
    assert "no scores for the names fit (obstructed" in text


@pytest.mark.parametrize("outcome", [dict(winner="a"), dict(p_a=0.613)])
def test_the_budget_that_is_offered_closes_a_cycle_in_every_star(write, outcome):
    stars = pd.DataFrame(
        dict(prompt=np.repeat(range(6), 3), a="base", b=list("xyz") * 6, **outcome)
    )
    old = write(stars.to_csv(index=False))
    budget = re.search(r"btjax suggest \S+ --budget (\d+)", said(btjax.audit(old)))[1]
    sheet = btjax.suggest(old, int(budget)).to_frame().assign(**outcome)
    result = btjax.audit([old, write(sheet.to_csv(index=False), "new.csv")])
    assert [prompt.cycles > 0 for prompt in result.prompts] == [True] * 6
    assert result.summary.acyclic is None
    assert "no one round" not in said(result)


def test_one_cycle_by_accident_hides_nothing_and_few_votes_give_no_share():
    votes = counts(q=CYCLE, **{f"p{i}": [(f"x{i}", f"y{i}", 1, 1, 0)] for i in range(9)})
    summary = btjax.audit(votes).summary
    assert (summary.verdict, summary.acyclic.single_pairs) == (Verdict.obstructed, 9)
    assert btjax.audit(votes[3:]).summary.acyclic.first_wins is None
    assert btjax.audit(votes[:-1]).summary.acyclic is None


@pytest.mark.real_data
def test_alpaca_evals_judge_prefers_the_longer_output(data):
    path = data / "layouts" / "alpaca_eval_annotations.json"
    rows = pd.read_json(path)
    longer = (rows.output_2.str.len() > rows.output_1.str.len()) == (rows.preference > 1.5)
    found = btjax.audit(path).summary.acyclic.longer_wins
    assert_allclose(found.estimate, longer.mean())
    assert found.lower > 0.75
