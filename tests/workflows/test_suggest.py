"""A program is compiled for each goal and power of eight in the budget, so most keep to one."""

import io

import pandas as pd
import pytest

import btjax
from btjax import Verdict
from tests.examples import CYCLE, counts, run


def test_a_sheet_is_filled_in_and_read_back_beside_another_layout(write):
    rows = "".join(f"{q},1,=base,{name},model_a\n" for q in (1, 2) for name in ("x", "'-y"))
    old = write("question_id,turn,model_a,model_b,winner\n" + rows)
    assert btjax.audit(old).summary.verdict == Verdict.unidentifiable
    printed = run("suggest", old, "--budget", 8)
    assert "as round 2" in printed.stderr
    sheet = pd.read_csv(io.StringIO(printed.stdout))
    assert (len(sheet), sheet.winner.isna().all()) == (8, True)
    assert sheet.btjax_reason[:3].tolist() == ["closes a cycle", *["completes a triangle"] * 2]
    assert "'=base" in {*sheet.a, *sheet.b}

    new = write(sheet.assign(winner=["a"] * 7 + [None]).to_csv(index=False), "new.csv")
    result = btjax.audit([old, new])
    assert [(p.prompt, p.responses, p.coverage) for p in result.prompts] == [
        ("1 | 1", 3, 1),
        ("2 | 1", 3, 1),
    ]
    assert (result.summary.votes, result.summary.skipped_rows) == (11, 1)
    assert (result.summary.anytime.rounds, btjax.suggest([old, new], 3).round) == (2, 3)


def test_a_sheet_is_filtered_with_the_rest_and_never_overwritten(write, tmp_path):
    old = write(counts(p=CYCLE, q=CYCLE).assign(lang=list("eeeddd")).to_csv())
    arguments = "suggest", old, "--budget", 2, "--where", "lang=e", "--output", tmp_path / "new.csv"
    assert [run(*arguments).exit_code for _ in range(2)] == [0, 2]
    new = write(pd.read_csv(tmp_path / "new.csv").assign(winner="a").to_csv(index=False), "new.csv")
    totals = [btjax.read([old, new], where=dict(lang=x)).counts[0].sum() for x in "ed"]
    assert (totals, btjax.read([old, new], where=dict(lang="d")).prompts) == ([62, 60], ["q"])
    with pytest.raises(btjax.InputError, match=r"'new.csv' has no column 'ties'"):
        btjax.audit([old, new], by="ties")


def test_the_budget_goes_where_it_helps_and_alternates_the_order():
    sure = {f"q{i}": [("x", "y", 500, 500, 0)] for i in range(40)}
    found = btjax.suggest(counts(new=[("x", "y", 1, 1, 0)], **sure), 40, goal="rank").to_frame()
    assert found.prompt.tolist() == ["new"] * 40
    assert found.a.value_counts().tolist() == [20, 20]


def test_a_triangle_changes_sides_from_round_to_round():
    votes = counts(q=CYCLE)
    shown = [btjax.suggest(votes.assign(r=r), 3, round="r").comparisons for r in (1, 2)]
    assert [(x.a, x.b) for x in shown[0]] == [(x.b, x.a) for x in shown[1]] != []


def test_nothing_is_suggested_where_nothing_helps():
    found = btjax.suggest(counts(q=CYCLE[:1]), 4)
    assert (found.comparisons, found.power.to_detect) == ([], None)
    assert "Only 0 comparisons" in found.warnings[0]
    judged = btjax.suggest(pd.DataFrame(dict(a=list("xy"), b=list("yz"), p_a=0.6)), 4).to_frame()
    assert judged.columns.tolist() == ["a", "b", "p_a", "btjax_reason"]
    assert [set(pair) for pair in judged[["a", "b"]].values] == [{"x", "z"}]
    with pytest.raises(btjax.InputError, match="budget is 0"):
        btjax.suggest(counts(q=CYCLE), 0)


def test_pairs_for_ballots_do_not_depend_on_who_won():
    orders = ["w > x > y > z", "z > y > x > w", "x > z > w > y"]
    frames = (pd.DataFrame(dict(ranking=orders, count=x)) for x in ([9, 1, 2], [1, 4, 7]))
    one, other = (btjax.suggest(frame, 4) for frame in frames)
    assert (one.comparisons, len(one.comparisons), len(one.warnings)) == (other.comparisons, 4, 1)
