import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import comb

import btjax
from btjax import Verdict
from btjax.report.audit.terminal import render
from tests.examples import CYCLE, counts


def test_the_adjusted_effect_is_the_conditional_mle():
    """Round a triangle the totals leave one free count, so the law can be written out."""
    wins = np.array([14, 11, 15])
    steps = np.arange(-11, 6)
    mass = comb(20, wins[:, None] + steps).prod(axis=0)
    exact = brentq(lambda beta: (mass * np.exp(3 * beta * steps)) @ steps, -3, 3)
    rows = [(a, b, w, 20 - w, 0) for (a, b, *_), w in zip(CYCLE, wins, strict=True)]
    adjusted = btjax.audit(counts(q=rows), position=True).summary.adjusted
    assert_allclose(adjusted.effects["position"].estimate, exact, atol=0.03)
    assert adjusted.verdict == Verdict.inconclusive
    assert btjax.audit(counts(q=rows[:2]), position=True).summary.adjusted.p_value is None


def test_an_infinite_position_effect_is_not_estimated():
    rows = [(*pair, 30, 0, 0) for a, b, *_ in CYCLE for pair in ((a, b), (b, a))]
    summary = btjax.audit(counts(q=rows)).summary
    assert summary.adjusted is None
    assert "not accounted for" in " ".join(summary.warnings)


def test_a_responses_own_length_is_absorbed_by_its_reward():
    frame = counts(q=CYCLE)
    lengths = dict(x=100, y=250, z=30)
    frame = frame.assign(la=frame.a.map(lengths), lb=frame.b.map(lengths))
    result = btjax.audit(frame, covariates="la,lb")
    assert result.summary.adjusted.effects == {"la,lb": None}
    assert result.summary.adjusted.verdict == Verdict.obstructed
    assert "absorbed by the scores" in " ".join(render(result, "t").split())
