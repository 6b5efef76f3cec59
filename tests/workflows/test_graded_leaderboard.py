"""Leaderboards of grades, against a direct maximisation of their likelihood."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import btjax
from benchmarks.designs import graders
from btjax import InputError
from tests.workflows.test_ballots import NAMES, column, drawn

RNG, SHOWN = np.random.default_rng(0), drawn(6000, size=2)
SHOWN = RNG.permuted(SHOWN, axis=1)
GRADE = graders.adjacent(RNG, 0.3 + np.diff(SHOWN)[:, 0] / 2, graders.FIVE)
FRAME = pd.DataFrame(NAMES[SHOWN], columns=["a", "b"]).assign(winner=GRADE)
FIVE = "0,1,2,3,4"


def loss(x):
    """The last item and the tie are the references."""
    rewards, thresholds = np.r_[x[:4], 0], np.r_[x[5:], 0, x[:4:-1]]
    chances = graders.chances(x[4] - np.diff(rewards[SHOWN])[:, 0], thresholds)
    return -np.log(chances[np.arange(len(GRADE)), GRADE]).sum()


def test_rewards_and_errors():
    board = btjax.leaderboard(FRAME, grades=FIVE, position=True, reference="z")
    best, steps = minimize(loss, np.zeros(7), jac="3-point", tol=1e-6).x, 1e-3 * np.eye(7)
    hessian = [
        [sum(s * t * loss(best + s * i + t * j) for s in (1, -1) for t in (1, -1)) for i in steps]
        for j in steps
    ]
    errors = np.sqrt(np.diag(np.linalg.inv(np.array(hessian) / 4e-6)))
    position = board.effects["position"]
    assert_allclose([*column(board, "reward")[:4], position.estimate], best[:5], atol=1e-5)
    assert_allclose([*column(board, "se")[:4], position.se], errors[:5], rtol=1e-4)
    assert (board.df, board.settings["model"]) == (20 * 4 - 7, "adjacent-category")


def test_three_grades_are_davidsons_ties():
    frame = FRAME.assign(winner=np.array(["a", "a", "tie", "b", "b"])[GRADE])
    board = btjax.leaderboard(frame, grades="a,tie,b")
    davidson = btjax.leaderboard(frame, tie_model="davidson")
    for field in "reward", "se":
        assert_allclose(column(board, field), column(davidson, field), atol=1e-7)


def test_sides_can_be_swapped():
    swapped = pd.DataFrame(dict(a=FRAME.b, b=FRAME.a, winner=4 - GRADE))
    one, other = (btjax.leaderboard(x, grades=FIVE, position=True) for x in (FRAME, swapped))
    assert_allclose(column(one, "reward"), column(other, "reward"), atol=1e-8)
    assert_allclose(one.effects["position"].estimate, -other.effects["position"].estimate)


@pytest.mark.parametrize("setting", [dict(firth=True), dict(swaps=1), dict(tie_model="drop")])
def test_what_is_for_wins_alone_is_refused(setting):
    with pytest.raises(InputError, match=f"--{next(iter(setting)).replace('_', '-')}"):
        btjax.leaderboard(FRAME, grades=FIVE, **setting)


def test_an_item_that_divides_opinion_gets_the_sandwich():
    divides = (SHOWN == 0).any(axis=1)
    grade = graders.cut(RNG.logistic(scale=np.where(divides, 3, 1)), [0.5, 2])
    frame = FRAME.assign(winner=grade, own=range(len(grade)))
    board, clustered = (btjax.leaderboard(frame, grades=FIVE, cluster=x) for x in (None, "own"))
    assert_allclose(column(board, "se"), column(clustered, "se"))
