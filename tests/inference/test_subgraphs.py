import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import Sample, as_table, dense
from btjax import Verdict, limits
from btjax.batching.padding import assign_shapes
from btjax.batching.runner import Runner
from btjax.inference.subgraphs import subgraphs_to_test


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cyclic", "verdict"), [(0, Verdict.inconclusive), (1, Verdict.obstructed)]
)
def test_the_audit_tests_a_core_and_says_so(monkeypatch, cyclic, verdict):
    monkeypatch.setattr(limits, "MAX_SUBGRAPH_PAIRS", 150)
    rng = np.random.default_rng(0)
    edges = np.array([(i, i + step) for i in range(1000) for step in (1, 2, 3) if i + step < 1000])
    logits = dense(edges).T @ rng.normal(size=1000) + cyclic * rng.normal(size=len(edges))
    wins = 1.0 * rng.binomial(500, expit(logits))[None]
    result = btjax.audit(as_table(Sample(edges, wins, 500 - wins, None)))
    (prompt,) = result.prompts
    assert prompt.verdict == result.summary.verdict == verdict
    assert (prompt.cycles, prompt.coverage, prompt.effect_upper) == (len(edges) - 999, 1, None)
    assert any("large graph" in warning for warning in result.summary.warnings)
    rewards = np.array([prompt.rewards[str(i)] for i in range(1000)])
    assert_allclose(dense(edges) @ (wins[0] - 500 * expit(dense(edges).T @ rewards)), 0, atol=1e-5)
    for step in prompt.witness_steps or ():
        e = edges.tolist().index(sorted([int(step.a), int(step.b)]))
        assert {step.wins_a, step.wins_b} == {wins[0, e], 500 - wins[0, e]}


def test_a_subgraph_is_not_padded_to_the_size_of_its_prompt():
    edges = np.array([(i, i + step) for i in range(598) for step in (1, 2)])
    table = as_table(Sample(edges, *np.ones((2, 1, len(edges))), None))
    subgraphs, _ = subgraphs_to_test(table)
    (shape,) = assign_shapes(subgraphs, Runner().suited_to(table).shapes)
    assert shape.n == limits.MAX_TESTED
