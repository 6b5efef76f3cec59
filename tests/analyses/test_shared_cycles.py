import numpy as np
import pandas as pd
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import as_frame, cast, complete, dense, draw
from btjax import Verdict
from tests.examples import counts


def test_a_position_effect_is_no_shared_cycle():
    rng, edges = np.random.default_rng(0), complete(4)
    logits = draw(rng, edges, 1, 400).logits
    frame = pd.concat([cast(rng, edges, logits + 1, 6), cast(rng, edges[:, ::-1], 1 - logits, 1)])
    summary = btjax.audit(frame).summary
    assert (summary.verdict, summary.adjusted.verdict) == (Verdict.obstructed, Verdict.inconclusive)
    assert summary.shared_cycles.witness is None


def test_names_that_recur_in_no_pair_share_no_cycle():
    """Ten triangles on nine names, of which no two have a pair in common."""
    lines = ["012", "345", "678", "036", "147", "258", "048", "156", "237", "057"]
    triangles = {x: [(a, b, 3, 1, 0) for a, b in zip(x, x[1:] + x[0], strict=True)] for x in lines}
    summary = btjax.audit(counts(**triangles)).summary
    assert (summary.shared_cycles, summary.testable) == (None, 10)
    assert summary.pooled is not None


def test_pooling_scalar_prompts_makes_a_cycle():
    rewards = 3.0 * np.array([np.roll([1, 0, -1], k) for k in range(3)] * 10)
    edges = complete(3)
    summary = btjax.audit(cast(np.random.default_rng(0), edges, rewards @ dense(edges), 30)).summary
    assert summary.verdict != Verdict.obstructed
    assert summary.shared_cycles.witness is None
    assert summary.pooled.verdict == Verdict.obstructed


def test_a_few_prompts_get_no_pooled_verdict():
    rewards = 3.0 * np.array([np.roll([1, 0, -1], k) for k in range(3)])
    frame = cast(np.random.default_rng(0), complete(3), rewards @ dense(complete(3)), 30)
    pooled = btjax.audit(frame).summary.pooled
    assert (pooled.verdict, pooled.p_value, pooled.effect) == (Verdict.inconclusive, None, None)
    assert "there are 3" in pooled.reason


def test_a_certainty_does_not_pool_to_a_cycle():
    logits = draw(np.random.default_rng(0), complete(3), 1, 12).logits
    logits[0] = 20, 40, 20
    summary = btjax.audit(as_frame(complete(3), p_a=expit(logits))).summary
    assert summary.verdict == Verdict.scalar
    assert summary.pooled.verdict != Verdict.obstructed


def test_a_cycle_shared_by_a_judges_probabilities():
    sample = draw(np.random.default_rng(0), complete(4), 1, 30, cyclic=0.3)
    logits = sample.logits + np.array([0, 0, 0, -1, 1, -1])
    summary = btjax.audit(as_frame(sample.edges, p_a=expit(logits))).summary
    assert summary.shared_cycles.witness == list("132")
