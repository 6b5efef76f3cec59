import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import as_frame, complete, draw, ring, true_effect
from btjax import Verdict
from tests.examples import said


@pytest.mark.parametrize(
    ("cyclic", "verdict"), [(0, Verdict.inconclusive), (0.4, Verdict.obstructed)]
)
def test_position_and_a_covariate_from_one_order_a_pair(cyclic, verdict):
    rng, edges = np.random.default_rng(0), complete(6)
    style = rng.normal(size=(40, 15))
    sample = draw(rng, edges, 1, 40, cyclic)
    logits = sample.logits + 0.8 - 0.5 * style
    frame = as_frame(edges[:, ::-1], p_a=expit(logits), style=1000 * style)
    summary = btjax.audit(frame, position=True, covariates="style").summary
    assert (summary.verdict, summary.adjusted.verdict) == (Verdict.obstructed, verdict)
    found = [x.estimate for x in summary.adjusted.effects.values()] * np.array([1, 1000])
    assert_allclose(found, [0.8, -0.5], atol=1e-9 + cyclic / 2)
    assert_allclose(summary.adjusted.effect, true_effect(sample), atol=1e-6 + cyclic / 40)


def test_a_position_that_is_a_gradient_or_takes_the_only_cycle():
    square = np.array([(0, 2), (0, 3), (1, 2), (1, 3)])
    frame = as_frame(square, p_a=np.array([[0.9, 0.2, 0.3, 0.8]]))
    adjusted = btjax.audit(frame, position=True).summary.adjusted
    assert (adjusted.effects, adjusted.verdict) == (dict(position=None), Verdict.obstructed)
    result = btjax.audit(as_frame(ring(3), p_a=np.array([[0.9, 0.9, 0.1]])), position=True)
    assert "nothing is left to test" in said(result)


def test_rounding_is_no_cycle_after_adjusting_either():
    logits = draw(np.random.default_rng(0), complete(4), 1, 40).logits
    frame = as_frame(complete(4), p_a=np.round(5 * expit(logits)) / 5)
    summary = btjax.audit(frame, position=True).summary
    assert (summary.verdicts["obstructed"], summary.adjusted.verdict) == (0, Verdict.inconclusive)


def test_logits_that_are_cut_off_bend_no_effect():
    logits = draw(np.random.default_rng(0), complete(6), 1, 40).logits + 0.8
    frame = as_frame(complete(6), p_a=expit(logits.clip(-2, 2)))
    adjusted = btjax.audit(frame, position=True).summary.adjusted
    assert_allclose([adjusted.effects["position"].estimate, adjusted.effect], [0.8, 0], atol=1e-4)


def test_a_cycle_in_one_prompt_remains():
    logits = draw(np.random.default_rng(0), complete(6), 1, 40, np.arange(40) == 0).logits + 0.8
    adjusted = btjax.audit(as_frame(complete(6), p_a=expit(logits)), position=True).summary.adjusted
    assert (adjusted.verdict, adjusted.effect < 0.2) == (Verdict.obstructed, True)
