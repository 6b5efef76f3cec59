"""Runs the table of docs/migrating.md as it is written, against the real libraries."""

import json
import os
import re
import subprocess
from pathlib import Path

import choix
import evalica
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import btjax

PAGE = Path(__file__).parents[1] / "docs" / "migrating.md"
N = 4

# arena-rank pins an old JAX, so it runs in a Python of its own.
ARENA_RANK = """
import json, sys, pandas
from arena_rank.models.bradley_terry import BradleyTerry
from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
from arena_rank.utils.data_utils import ContextualPairDataset, PairDataset
df = pandas.read_csv(sys.stdin)
n = df.model_a.nunique()
print(json.dumps([eval(call)["ratings"].tolist() for call in sys.argv[1:]]))
"""


def row(start):
    """The first piece of code in each cell of the row that starts so."""
    (line,) = (x for x in PAGE.read_text("utf-8").splitlines() if x.startswith(f"| {start}"))
    return [re.findall("`(.+?)`", cell)[0] for cell in line.split(" | ")]


@pytest.fixture(scope="module")
def battles():
    """Uneven counts, ties, a cycle and a covariate, so that other weights give other ratings."""
    rng, size = np.random.default_rng(0), 900
    a, b = np.array([rng.choice(N, 2, False, [0.5, 0.3, 0.15, 0.05]) for _ in range(size)]).T
    length = rng.normal((a - b) / 2)
    won = rng.random(size) < expit(np.sin(2 * (a - b)) + (a - b) / 3 + length / 2)
    outcome = np.where(rng.random(size) < 0.2, 2, np.where(won, 0, 1))
    return pd.DataFrame(dict(a=a, b=b, outcome=outcome, length=length))


def by_name(board, field="reward"):
    return [getattr(item, field) for item in sorted(board.items, key=lambda item: item.name)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ilsr_pairwise", "ilsr_pairwise_dense", "opt_pairwise"])
def test_choix(battles, name):
    decisive = battles[battles.outcome < 2]
    data = [(x.a, x.b) if x.outcome == 0 else (x.b, x.a) for x in decisive.itertuples()]
    matrix, ones = np.zeros((N, N)), np.ones(len(data))
    np.add.at(matrix, tuple(np.transpose(data)), 1)
    names = dict(n=N, data=data, matrix=matrix, ones=ones, zeros=0 * ones, a=5.0)
    theirs, ours = (eval(x, dict(names, choix=choix, btjax=btjax)) for x in row(f"`choix.{name}("))
    assert_allclose(by_name(ours) if name.endswith("dense") else ours, theirs, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ilsr_rankings", "opt_rankings", "ilsr_top1"])
def test_choix_on_ballots(name):
    rng = np.random.default_rng(0)
    data = [rng.choice(N, k, False, [0.4, 0.3, 0.2, 0.1]).tolist() for k in [2, 3, 4] * 10]
    orders = [x + [-1] * (N - len(x)) for x in data]
    if name.endswith("top1"):
        data = [(x[0], x[1:]) for x in data]
    names = dict(choix=choix, btjax=btjax, n=N, data=data, orders=orders, a=5.0)
    theirs, ours = (eval(x, names) for x in row(f"`choix.{name}("))
    assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.slow
def test_evalica(battles):
    winners = [evalica.Winner.X, evalica.Winner.Y, evalica.Winner.Draw]
    df = battles[["a", "b"]].astype(str).set_axis(["left", "right"], axis=1)
    df["winner"] = [winners[x] for x in battles.outcome]
    there, here = row("`evalica.")

    def theirs(df):
        logs = np.log(eval(there, dict(evalica=evalica, df=df)).scores.sort_index())
        return logs - logs.mean()

    assert_allclose(by_name(eval(here, dict(btjax=btjax, df=df))), theirs(df), atol=1e-4)
    words = df.assign(winner=np.array(["left", "right", "tie"])[battles.outcome])
    assert_allclose(by_name(btjax.leaderboard(words)), theirs(df), atol=1e-4)

    df["prompt"] = np.resize(["p", "q"], len(df))
    ours = eval(row("the same")[1], dict(btjax=btjax, df=df)).sort_values(["prompt", "response"])
    expected = np.concatenate([theirs(each) for _, each in df.groupby("prompt")])
    assert_allclose(ours.reward, expected, atol=1e-4)


@pytest.mark.arena_rank
def test_arena_rank(battles):
    if not (python := os.environ.get("ARENA_RANK_PYTHON")):
        pytest.skip("ARENA_RANK_PYTHON names no Python with arena-rank")
    df = battles[["a", "b", "length"]].rename(columns=dict(a="model_a", b="model_b"))
    df["winner"] = np.array(["model_a", "model_b", "tie"])[battles.outcome]
    there, here = zip(row("`BradleyTerry"), row("`ContextualBradleyTerry"), strict=True)
    one_default = [re.sub(rf", {x}=\w+", "", there[1]) for x in ("reg", "reweighted")]
    command = [python, "-c", ARENA_RANK, *there, *one_default]
    theirs = json.loads(subprocess.check_output(command, input=df.to_csv(index=False), text=True))
    ours = [by_name(eval(call, dict(btjax=btjax, df=df)), "rating") for call in here]
    assert_allclose(ours, theirs[:2], atol=0.05)
    assert np.all(np.abs(np.subtract(theirs[2:], ours[1])).max(axis=1) > 1)
