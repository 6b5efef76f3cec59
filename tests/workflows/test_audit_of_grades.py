import json

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import btjax
from benchmarks.designs.graders import FIVE, adjacent, chances
from benchmarks.designs.synthetic import as_frame, complete, dense
from btjax import Verdict
from btjax.cli.main import app

GRADES = ["A++", "A+", "even", "B+", "B++"]
EDGES = complete(5)


def graded(logits, votes):
    """From prompts × pairs, with one row a vote."""
    grade = adjacent(np.random.default_rng(0), np.tile(logits, votes), FIVE)
    return as_frame(np.tile(EDGES, (votes, 1)), winner=np.array(GRADES)[grade])


def test_a_cycle_in_the_sizes_alone_goes_from_a_file_to_every_output(tmp_path):
    """x ≫ y and y ≫ z, but x is only slightly over z."""
    rows = [("x", "y", "A++"), ("z", "y", "B++"), ("x", "z", "A+")] * 30
    votes, page, pairs = (tmp_path / x for x in ("votes.csv", "audit.html", "pairs.csv"))
    pd.DataFrame(rows, columns=["a", "b", "winner"]).to_csv(votes, index=False)
    flags = ["--grades", ",".join(GRADES), "--report", page, "--output-comparisons", pairs]
    ran = CliRunner().invoke(app, list(map(str, ["audit", votes, "--json", *flags])))
    found = json.loads(ran.stdout)
    assert (found["summary"]["verdict"], found["summary"]["guessing"]) == ("obstructed", None)
    assert found["prompts"][0]["witness"] == ["x", "y", "z"]
    steps = [x["grades"] for x in found["prompts"][0]["witness_steps"]]
    assert steps == [[30, 0, 0, 0, 0], [30, 0, 0, 0, 0], [0, 0, 0, 30, 0]]
    assert "0/0/0/30/0" in page.read_text("utf-8")
    assert "sizes of the grades" in found["summary"]["warnings"][0]
    assert "The grades have cycles" in page.read_text("utf-8")
    assert set(pd.read_csv(pairs).verdict) == {"obstructed"}


def test_fitted_is_the_chance_of_winning_and_pooled_grades_are_never_scalar():
    logits = np.tile(np.linspace(1, -1, 5) @ dense(EDGES), (12, 1))
    result = btjax.audit(graded(logits, 400), grades=GRADES)
    truth = chances(logits, FIVE).reshape(-1, 5)
    wins, losses = truth[:, :2].sum(axis=1), truth[:, 3:].sum(axis=1)
    fitted = result.to_frame("comparisons").fitted
    assert_allclose(fitted, wins / (wins + losses), atol=0.05)
    assert result.summary.verdict == Verdict.scalar
    pooled = result.summary.pooled
    assert (pooled.verdict, pooled.effect_upper < 0.2) == (Verdict.inconclusive, True)
    assert "sizes of the grades were not tested" in pooled.reason


def test_prompts_that_lean_round_one_cycle_share_it():
    swirl = np.select(
        [np.equal(EDGES, x).all(axis=1) for x in ([0, 1], [1, 2], [0, 2])], [1, 1, -1]
    )
    summary = btjax.audit(graded(np.tile(1.0 * swirl, (12, 1)), 6), grades=GRADES).summary
    assert summary.shared_cycles.witness == ["0", "1", "2"]
    assert summary.pooled.verdict == Verdict.obstructed
