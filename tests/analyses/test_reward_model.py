import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import as_frame, complete, dense
from tests.examples import CYCLE, counts, run


def test_scores_beside_the_audit(write, tmp_path):
    rng = np.random.default_rng(0)
    rewards, edges = rng.normal(size=(300, 4)), complete(4)
    wins = rng.binomial(10, expit(rewards @ dense(edges)))
    votes = write(as_frame(edges, wins_a=wins, wins_b=10 - wins).to_csv())
    table = pd.DataFrame(
        dict(
            Prompt=np.repeat(range(300), 4), response=np.tile(range(4), 300), score=rewards.ravel()
        )
    )

    right = btjax.audit(votes, scores=table).summary.scores
    assert abs(right.floor) < 3 * right.floor_se < 0.01
    assert abs(right.excess) < 3 * right.excess_se < 0.01
    assert_allclose(
        right.accuracy, np.mean(np.where(rewards @ dense(edges) > 0, wins, 10 - wins)) / 10
    )
    assert_allclose(
        right.loss, btjax.bradley_terry_loss(rewards @ dense(edges), wins / 10).mean(), rtol=1e-5
    )
    assert right.calibration_error < 0.015

    scores = write(
        table.assign(score=3 * table.score)[1:].to_csv(sep=";", decimal=","), "scores.csv"
    )
    printed = json.loads(
        run("audit", votes, "--scores", scores, "--json", "--output", tmp_path / "o.csv").stdout
    )
    bold = printed["summary"]["scores"]
    assert_allclose([bold["best_scale"], bold["votes"]], [1 / 3, 17970], rtol=0.05)
    assert min(bold["excess"], bold["calibration_error"]) > 0.1
    assert "without 1 response" in " ".join(printed["summary"]["warnings"])
    assert_allclose(pd.read_csv(tmp_path / "o.csv").excess.mean(), bold["excess"], rtol=0.02)
    assert run("audit", votes, "--scores", scores, "--output", scores).exit_code == 2


def test_single_votes_cannot_clear_a_useless_model():
    votes = counts(**{f"q{i}": [("x", "y", 1, 0, 0)] for i in range(20)})
    summary = btjax.audit(votes, scores=pd.DataFrame(dict(response=["x", "y"], score=0))).summary
    assert summary.scores.entropy is summary.scores.floor is summary.scores.excess is None
    assert_allclose([summary.scores.loss, summary.scores.resolution], [np.log(2), 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,score\nx,1\n", "needs 'response' and 'score'"),
        ("response,score\nx,high\n", "'score' holds 'high' in row 2"),
        ("response,score\nx,1\nx,2\n", "scores 1 and 2"),
        ("prompt,response,score\nother,x,1\nother,y,2\n", "No decided pair has two scores"),
    ],
)
def test_bad_scores(write, text, message):
    with pytest.raises(btjax.InputError, match=message):
        btjax.audit(counts(q=CYCLE), scores=write(text))
