import io
import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import btjax
from benchmarks.synthetic import complete, dense
from btjax import Verdict
from btjax.planning.power import TYPICAL_INFORMATION
from tests.graphs import M, N, cases
from tests.test_audit import CYCLE, counts
from tests.test_cli import run


@pytest.mark.usefixtures("strict")
@given(cases())
def test_the_goal_test_joins_components_and_then_covers_every_bridge(case):
    wins, losses = case.rng.integers(1, 4, (2, M)) * case.observed * 1.0
    found = btjax.next_pairs(case.B, wins, losses, 16, responses=np.ones(N, bool))
    graph = case.graph
    assert np.all(np.diff(found.reason) >= 0)
    for pair, reason in zip(found.pairs.tolist(), found.reason, strict=True):
        before = nx.number_connected_components(graph), len(list(nx.bridges(graph)))
        assert reason == (0 if before[0] > 1 else 1 if before[1] else 2)
        graph.add_edge(*pair)
        assert (
            reason == 2
            or (nx.number_connected_components(graph), len(list(nx.bridges(graph)))) < before
        )


@pytest.mark.usefixtures("strict")
@given(cases())
def test_the_goal_rank_raises_the_determinant_most(case):
    wins, losses = case.rng.integers(0, 4, (2, M)) * case.observed * 1.0
    found = btjax.next_pairs(case.B, wins, losses, 3, goal="rank", responses=np.ones(N, bool))
    rewards, B = np.asarray(btjax.fit(case.B, wins, losses, ridge=1.0).rewards), dense(complete(N))

    def information(B, votes):
        return B * votes * expit(rewards @ B) * expit(-rewards @ B) @ B.T

    now = information(case.B, wins + losses) + np.eye(N)
    for pair, gain in zip(found.pairs.tolist(), found.gain, strict=True):
        options = [now + information(b[:, None], 1) for b in B.T]
        assert_allclose(
            gain, np.linalg.slogdet(options)[1].max() - np.linalg.slogdet(now)[1], rtol=1e-8
        )
        now = options[complete(N).tolist().index(pair)]


def test_a_sheet_is_filled_in_and_read_back_beside_another_layout(write):
    rows = "".join(f"{q},1,=base,{name},model_a\n" for q in (1, 2) for name in ("x", "'-y"))
    old = write("question_id,turn,model_a,model_b,winner\n" + rows)
    assert btjax.audit(old).summary.verdict == Verdict.unidentifiable
    printed = run("suggest", old, "--budget", 8)
    assert "voids the exact test" in " ".join(printed.stderr.split())
    sheet = pd.read_csv(io.StringIO(printed.stdout))
    assert (len(sheet), sheet.winner.isna().all()) == (8, True)
    assert sheet.btjax_reason[:2].tolist() == ["closes a cycle"] * 2
    assert "'=base" in {*sheet.a, *sheet.b}

    new = write(sheet.assign(winner=["a"] * 7 + [None]).to_csv(index=False), "new.csv")
    result = btjax.audit([old, new])
    assert [(p.prompt, p.responses, p.coverage) for p in result.prompts] == [
        ("1 | 1", 3, 1),
        ("2 | 1", 3, 1),
    ]
    assert (result.summary.votes, result.summary.skipped_rows) == (11, 1)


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


def test_nothing_is_suggested_where_nothing_helps():
    found = btjax.suggest(counts(q=CYCLE[:1]), 5)
    assert (found.comparisons, found.power.to_detect) == ([], None)
    assert "Only 0 comparisons" in found.warnings[0]
    judged = btjax.suggest(pd.DataFrame(dict(a=list("xy"), b=list("yz"), p_a=0.6)), 5).to_frame()
    assert judged.columns.tolist() == ["a", "b", "p_a", "btjax_reason"]
    assert [set(pair) for pair in judged[["a", "b"]].values] == [{"x", "z"}]
    with pytest.raises(btjax.InputError, match="budget is 0"):
        btjax.suggest(counts(q=CYCLE), 0)


def test_votes_needed_agrees_with_scipy():
    votes = float(
        btjax.votes_needed(dense(complete(5)), prompts=3, rewards=np.zeros(5), effect=0.1).to_detect
    )
    power = stats.ncx2.sf(stats.chi2.isf(0.05, 18), 18, 0.1**2 * (votes - 1) * 30 / 4)
    assert_allclose(power, 0.8, atol=0.01)
    assert np.isposinf(btjax.votes_needed(dense(complete(2))).to_admit)
    gap = stats.norm(scale=np.sqrt(2))
    assert_allclose(gap.expect(lambda x: expit(x) * expit(-x)), TYPICAL_INFORMATION, atol=1e-4)
    printed = json.loads(run("power", "--responses", 6, "--prompts", 100, "--json").stdout)
    assert printed["to_admit"] == btjax.votes_needed(dense(complete(6)), prompts=100).to_admit
