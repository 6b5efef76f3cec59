import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, logit, rel_entr

import btjax
from benchmarks.designs.synthetic import as_frame, complete, dense, draw, true_effect
from btjax import Verdict
from btjax.table.censoring import Censored
from btjax.table.probabilities import grid_of
from tests.examples import read_comparisons, said

EDGES = complete(6)
BOTH = np.vstack([EDGES, EDGES[:, ::-1]])


def sample(cyclic=0.0):
    drawn = draw(np.random.default_rng(0), EDGES, 1, 30, cyclic / 2)
    return drawn._replace(logits=2 * drawn.logits)


GAPS = sample().logits
REPORTS = {
    "at 4": lambda x: expit(x.clip(-4, 4)),
    "at 2": lambda x: expit(x.clip(-2, 2)),
    "at 0.95, in float32": lambda x: expit(x).clip(0.05, 0.95).astype(np.float32),
    "above": lambda x: expit(x.clip(max=2)),
    "to 0 and 1": lambda x: np.where(np.abs(x) > 3, x > 0, expit(x)),
}


@pytest.mark.parametrize(
    ("values", "limits"),
    [
        (expit(GAPS), None),
        (expit(GAPS / 3).round(2), None),
        (np.where(GAPS > 0, 1, 0.5), None),
        (expit(GAPS.clip(-1, 3)), (-1, 3)),
        (expit(GAPS.clip(max=2)), (-np.inf, 2)),
        (expit(GAPS).clip(0.05, 0.95).round(2), logit([0.05, 0.95])),
        (expit(GAPS).round(1), logit([0.05, 0.95])),
        (np.where(GAPS > 3, 1, expit(GAPS)), (-np.inf, GAPS[GAPS <= 3].max())),
    ],
)
def test_the_limits_are_found(values, limits):
    table = read_comparisons(as_frame(EDGES, p_a=values))
    found = Censored.of(table, grid_of(table))
    assert (found and found.limits) == (None if limits is None else pytest.approx(tuple(limits)))


@pytest.mark.parametrize("position", [None, 1.0])
@pytest.mark.parametrize("name", REPORTS)
def test_a_cut_makes_no_cycle_and_hides_no_large_one(name, position):
    def audit(x):
        shown = (EDGES, x) if position is None else (BOTH, np.hstack([x, -x]) + position)
        return btjax.audit(as_frame(shown[0], p_a=REPORTS[name](shown[1])))

    scalar, cyclic = audit(GAPS), audit(sample(1.0).logits).summary
    assert (scalar.summary.verdicts["obstructed"], scalar.summary.effect < 1e-3) == (0, True)
    assert "count only as bounds" in said(scalar)
    assert "were clipped" not in said(scalar)
    if position:
        assert_allclose(scalar.summary.position.estimate, position, atol=1e-4)
    assert cyclic.verdict == Verdict.obstructed
    truth = true_effect(sample(1.0))
    assert 0.8 * truth < cyclic.effect < 1.02 * truth < 1.04 * cyclic.effect_upper


def test_the_floor_is_the_least_that_the_bounds_allow():
    x = sample(2.0).logits[0].clip(-2, 2)
    least, most = np.where(x == -2, -np.inf, x), np.where(x == 2, np.inf, x)

    def floor(rewards):
        gaps = rewards @ dense(EDGES)
        H, p = (expit([y, -y]) for y in (gaps.clip(least, most), gaps))
        return rel_entr(H, p).sum() / len(x)

    found = btjax.audit(as_frame(EDGES, p_a=expit(x[None])))._details.findings.evidence.floor
    assert_allclose(found.lower, minimize(floor, np.zeros(6), tol=1e-9).fun, rtol=1e-5)


def test_a_narrow_range_could_hide_a_cycle():
    narrow, wide = (btjax.audit(as_frame(EDGES, p_a=expit(GAPS.clip(-x, x)))) for x in (1, 4))
    assert (narrow.summary.verdict, wide.summary.verdict) == (Verdict.inconclusive, Verdict.scalar)
    assert "cut off at 0.269 and 0.731" in said(narrow)
    assert "could hide one" in said(narrow)


def test_a_common_value_that_fits_as_it_stands_hides_nothing():
    frame = as_frame(complete(3), p_a=expit(np.tile([0, 1.3, 1.3], (10, 1))))
    assert btjax.audit(frame).summary.verdict == Verdict.scalar


def test_rows_are_cut_before_they_are_averaged():
    runs = [as_frame(EDGES, p_a=expit((GAPS + x).clip(-2, 2))) for x in (-1.5, 1.5)]
    assert btjax.audit(pd.concat(runs)).summary.effect < 1e-3


def test_a_cut_makes_no_cycle_in_the_pooled_graph():
    rewards = 3 * np.arange(6) + np.random.default_rng(0).normal(size=(30, 6)) / 10
    gaps = np.where(np.arange(6) < 3, rewards / 6, rewards / 4) @ dense(EDGES)
    summary = btjax.audit(as_frame(EDGES, p_a=expit(gaps.clip(-1, 1)))).summary
    assert summary.pooled.verdict != Verdict.obstructed
