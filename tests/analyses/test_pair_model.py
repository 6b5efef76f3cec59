import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, log_expit

import btjax
from benchmarks.designs.synthetic import as_frame, complete, dense, draw, newton
from tests.examples import CYCLE, counts, run, said

EDGES = complete(4)
B = dense(EDGES)
SAMPLE = draw(np.random.default_rng(0), EDGES, 30, 100, 0.8)
VOTES = as_frame(EDGES, wins_a=SAMPLE.wins, wins_b=SAMPLE.losses)
SCALAR_PART = SAMPLE.logits @ np.linalg.pinv(B) @ B


def loss(logits, share=SAMPLE.wins / 30):
    return -np.mean(share * log_expit(logits) + (1 - share) * log_expit(-logits))


def test_the_true_model_gains_the_floor_whatever_its_position_bias(write, tmp_path):
    shown = np.concatenate([EDGES, EDGES[:, ::-1]])
    logits = np.hstack([SAMPLE.logits, -SAMPLE.logits]) + 1
    scores = write(as_frame(shown, p_a=expit(logits)).to_csv(index=False), "scores.csv")
    flags = "--scores", scores, "--json", "--output", tmp_path / "o.csv"
    found = json.loads(run("audit", write(VOTES.to_csv()), *flags).stdout)["summary"]["scores"]

    H, model = expit(SAMPLE.logits), found["pairwise"]
    floor = loss(newton(B, H, 1 - H) @ B, H) - loss(SAMPLE.logits, H)
    assert_allclose(found["loss"], loss(SAMPLE.logits))
    assert_allclose([found["floor"], -found["excess"], model["gain"]["estimate"]], floor, rtol=0.1)
    assert_allclose(model["scalar_loss"], found["loss"] + model["gain"]["estimate"])
    assert_allclose(model["cyclic_gain"]["estimate"], loss(SCALAR_PART) - loss(SAMPLE.logits))
    assert_allclose(model["cyclic_size"], 0.8)
    assert model["beats_scalar"] is True
    assert (model["both_orders"], model["flipped"]) == (600, np.sum(np.abs(SAMPLE.logits) < 1))
    assert_allclose(pd.read_csv(tmp_path / "o.csv").excess.mean(), found["excess"])


@pytest.mark.parametrize(
    ("logits", "words"),
    [
        (SAMPLE.logits, ["It beats every scalar reward", "cyclic part saves"]),
        (SAMPLE.logits - SCALAR_PART, ["not shown to beat", "cyclic part saves"]),
        (2 * SCALAR_PART - SAMPLE.logits, ["not shown to beat", "cyclic part does harm"]),
        (SCALAR_PART, ["not shown to beat", "It has no cyclic part"]),
    ],
)
def test_what_is_said_of_a_model(logits, words):
    text = said(btjax.audit(VOTES, scores=as_frame(EDGES, logit=logits)))
    assert [x for x in words if x not in text] == []


def test_a_scalar_model_scores_the_same_in_either_form():
    rewards = SAMPLE.logits @ np.linalg.pinv(B)
    prompt, response = np.indices(rewards.shape).reshape(2, -1)
    each = pd.DataFrame(dict(prompt=prompt, response=response, score=rewards.ravel()))
    one, other = (
        btjax.audit(VOTES, scores=x).summary.scores
        for x in (each, as_frame(EDGES[:, ::-1], logit=-SCALAR_PART))
    )
    assert one.pairwise is None
    for field in ("loss", "floor", "excess", "accuracy", "best_scale"):
        assert_allclose(getattr(other, field), getattr(one, field), atol=1e-4)


def test_a_few_voters_speak_only_for_themselves():
    won = np.random.default_rng(1).random((3, 100, 6)) < expit(SAMPLE.logits)
    sheets = [as_frame(EDGES, winner=np.where(x, "a", "b"), voter=v) for v, x in enumerate(won)]
    result = btjax.audit(pd.concat(sheets), scores=as_frame(EDGES, logit=SAMPLE.logits))
    assert result.summary.scores.pairwise.cyclic_gain.lower > 0
    assert "just these 3 voters" in said(result)


def test_exact_probabilities_give_the_exact_floor():
    H = expit(SAMPLE.logits)
    judge = as_frame(EDGES, p_a=H)
    model = btjax.audit(judge, scores=judge).summary.scores.pairwise
    assert_allclose(model.scalar_loss, loss(newton(B, H, 1 - H) @ B, H), atol=2e-4)
    assert model.beats_scalar


def test_pairs_on_no_cycle_cannot_show_a_gain_and_texts_stay_text():
    votes = pd.DataFrame(dict(prompt=["p", "q", "r"], chosen="it's {0}", rejected=list("xyz")))
    result = btjax.audit(votes, scores=votes.assign(p_a=[0.8, 1, None]))
    assert_allclose(result.summary.scores.loss, -np.log([0.8, 0.999]).mean())
    assert result.summary.scores.pairwise.gain is None
    for words in ("form no cycle, so some scalar", "certain in 1 score", "it's {0}"):
        assert words in said(result)


def test_a_few_votes_give_no_interval_and_orders_that_cancel_are_refused():
    votes = counts(q=[("x", "y", 5, 0, 0), ("y", "z", 5, 0, 0), ("z", "x", 5, 0, 0)])
    scores = pd.DataFrame(dict(a=list("xyz"), b=list("yzx"), logit=3))
    model = btjax.audit(votes, scores=scores).summary.scores.pairwise
    assert (model.gain.estimate > 0.6, model.gain.lower, model.beats_scalar) == (True, None, False)
    copied = pd.concat([scores, scores.rename(columns=dict(a="b", b="a"))])
    with pytest.raises(btjax.InputError, match="same in both orders"):
        btjax.audit(votes, scores=copied)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,score\nx,y,1\n", "either 'p_a' or 'logit'"),
        ("a,b,p_a\nx,y,1.5\n", "'p_a' holds '1.5' in row 2"),
        ("a,b,logit\nx,y,1\nx,y,2\n", "scores 1 and 2"),
        ("a,b,p_a\nx,y,\n", "No decided pair has a score"),
        ("prompt,a,b,p_a\nother,x,y,0.6\n", "'x' against 'y', on the prompt 'q'"),
    ],
)
def test_bad_scores(write, text, message):
    with pytest.raises(btjax.InputError, match=message):
        btjax.audit(counts(q=CYCLE), scores=write(text))
