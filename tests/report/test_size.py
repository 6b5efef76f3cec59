"""The first screen says how large an obstruction is, and whether it matters."""

from dataclasses import replace

import pytest

import btjax
from btjax import Verdict
from btjax.analyses.cost import Cost
from btjax.inference.estimate import Estimate
from btjax.report.audit.answers import can_i_use
from btjax.report.audit.next_step import next_step
from btjax.report.audit.size import cost_line
from btjax.report.numerals import points
from tests.examples import CYCLE, counts, run
from tests.report.built import audit_of, built

SLIGHT = [("x", "y", 5301, 4699, 0), ("y", "z", 5302, 4698, 0), ("z", "x", 5300, 4700, 0)]
ORDERLY = [("x", "y", 91, 9, 0), ("y", "z", 90, 10, 0), ("x", "z", 56, 44, 0)]


def test_an_effect_is_four_times_the_error_in_a_chance():
    assert [points(x) for x in (0.04, 0.111, 0.2, 2)] == [
        "1 point",
        "2.8 points",
        "5 points",
        "50 points",
    ]
    assert (points(0.2001, bound=True), points(0.2, bound=True)) == ("5.1 points", "5 points")


def test_a_real_but_harmless_cycle_gets_the_scores():
    audit = audit_of(*SLIGHT)
    assert can_i_use(audit).startswith("Nearly (obstructed).")
    assert "by 3 points in 100 (at most 3.5)" in can_i_use(audit)
    assert next_step(audit).advice.startswith("Use the scores: the misfit is harmless.")


def test_harmless_prompts_are_counted_and_kept():
    text = " ".join(str(btjax.audit(counts(p=SLIGHT, q=SLIGHT))).split())
    assert "2 of 2 prompts are shown to be at fault" in text
    assert "Use the scores, and keep every prompt" in text
    assert "--keep" not in text
    assert "blame" not in text


def test_a_large_cycle_is_not_hidden_by_the_votes_of_other_prompts():
    audit = btjax.audit(counts(p=SLIGHT, q=CYCLE))
    assert audit.summary.effect < 0.2
    assert can_i_use(audit).startswith("Not everywhere (obstructed).")
    assert next_step(audit).advice.startswith("Use the scores, but not for the blamed pairs.")


@pytest.mark.parametrize(
    ("regret", "sentence", "line"),
    [
        (Estimate(0.18, 0.16), "loses 68–32 to its best rival.", "18.0 (at least 16.0)"),
        (Estimate(0.02, 0.0, 0.1), "No rival is shown to beat the top score.", "2.0 (0.0 to 10.0)"),
        (Estimate(0.0, 0.0, 0.0), "The top score hardly loses to any rival.", "0.0"),
    ],
)
def test_a_regret_is_claimed_only_if_its_bound_shows_one(regret, sentence, line):
    audit = built(ORDERLY, cost=Cost(Estimate(0.03, 0.01, 0.05), regret))
    assert can_i_use(audit).endswith(sentence)
    assert cost_line(audit) == f"log loss +0.03 (0.01 to 0.05); regret in points {line}."


def test_a_beaten_top_is_told_though_the_mean_regret_shows_nothing():
    audit = built(cost=Cost(None, Estimate(0.02, 0.0, 0.1)))
    assert can_i_use(audit).endswith("A rival beats the top score.")


def test_without_an_obstruction_no_cost_is_printed():
    audit = built()
    assert cost_line(audit)
    assert not cost_line(replace(audit, summary=replace(audit.summary, verdict=Verdict.scalar)))


def test_print_shows_what_the_command_does(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    counts(q=CYCLE).to_csv(path := tmp_path / "votes.csv", index=False)
    assert f"{btjax.audit(path)}\n" == run("audit", path).stdout
    assert f"{btjax.leaderboard(path)}\n" == run("leaderboard", path).stdout


def test_a_table_with_an_obstructed_prompt_fails_on_obstructed(tmp_path):
    """Two of the three prompts fit exactly, so the mean effect is within the tolerance."""
    fair = [("x", "y", 0.61), ("y", "z", 0.5), ("x", "z", 0.61)]
    rows = dict(p=fair, q=fair, r=[("x", "y", 0.5731), ("y", "z", 0.5712), ("z", "x", 0.5693)])
    lines = [f"{prompt},{a},{b},{p}\n" for prompt in rows for a, b, p in rows[prompt]]
    (path := tmp_path / "judge.csv").write_text("prompt,a,b,p_a\n" + "".join(lines))
    summary = btjax.audit(path).summary
    assert summary.effect < 0.2
    assert (summary.verdict, summary.verdicts["obstructed"]) == (Verdict.obstructed, 1)
    assert run("audit", path, "--fail-on", "obstructed").exit_code == 1


def test_a_top_score_that_loses_is_not_harmless():
    audit = built(SLIGHT, cost=Cost(None, Estimate(0.22, 0.15, 0.3)))
    assert can_i_use(audit).startswith("Not to pick the best (obstructed).")
    assert next_step(audit).advice.startswith("Do not trust the top score.")


def test_prompts_within_the_tolerance_are_not_dropped_with_those_beyond_it():
    slight = [(a, b, wins // 10, losses // 10 + 1, 0) for a, b, wins, losses, _ in SLIGHT]
    audit = btjax.audit(counts(o=slight, p=slight, q=slight, r=CYCLE), tolerance=0.15)
    assert "4 of 4 prompts are shown to be at fault, 1 of them beyond" in can_i_use(audit)
    advice = next_step(audit).advice
    assert advice.startswith("Use the scores, but not in the 1 prompt with a size above 0.15.")
