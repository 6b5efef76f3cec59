import numpy as np
import pytest
from scipy.special import expit, logit, ndtr

import btjax
from benchmarks.designs.synthetic import as_frame, cast, complete, draw
from btjax import Verdict
from tests.examples import CYCLE, counts, said

EDGES = complete(6)


def gaps(cyclic=0.0):
    return 1.5 * draw(np.random.default_rng(0), EDGES, 1, 30, cyclic).logits


def audit(chance, votes):
    return btjax.audit(cast(np.random.default_rng(1), EDGES, logit(chance), votes))


@pytest.mark.parametrize(
    ("cyclic", "verdict", "words"),
    [(0, Verdict.inconclusive, "beyond what guesses"), (0.3, Verdict.obstructed, "cycles remain")],
)
def test_guessing_is_told_from_cycles(cyclic, verdict, words):
    result = audit(0.05 + 0.9 * expit(gaps(cyclic)), 200)
    guessing = result.summary.guessing
    assert (result.summary.verdict, guessing.verdict) == (Verdict.obstructed, verdict)
    assert guessing.lower < 0.1 < guessing.upper < 0.2
    assert guessing.explains == (guessing.lower > 0.05) == (cyclic == 0)
    assert guessing.estimate == pytest.approx(0.1, abs=0.025)
    assert words in said(result)


def test_a_link_sharper_than_the_logistic_is_not_guessing():
    result = audit(ndtr(gaps() / 1.7), 30000)
    assert (result.summary.guessing.estimate, result.summary.verdict) == (0, Verdict.obstructed)
    assert "another curve from scores to odds" in said(result)


@pytest.mark.parametrize(("cyclic", "remain"), [(0, False), (0.5, True)])
def test_a_judge_that_saturates(cyclic, remain):
    result = btjax.audit(as_frame(EDGES, p_a=expit(2 * np.tanh(gaps(cyclic)))))
    assert result.summary.verdict == Verdict.obstructed
    assert (result.summary.guessing.verdict == Verdict.obstructed) == remain
    assert ("a judge that is never quite certain" in said(result)) != remain


def test_a_cycle_in_one_prompt_is_not_put_down_to_a_link():
    summary = btjax.audit(as_frame(EDGES, p_a=expit(gaps(np.arange(30) == 0)))).summary
    assert (summary.verdicts["obstructed"], summary.guessing) == (1, None)
    assert summary.effect < 0.2


def test_no_link_explains_rock_paper_scissors():
    assert btjax.audit(counts(q=CYCLE)).summary.guessing is None  # All its gaps are 0.
    uneven = [("x", "y", 40, 2, 0), ("y", "z", 30, 10, 0), ("z", "x", 30, 15, 0)]
    assert not btjax.audit(counts(q=uneven)).summary.guessing.explains


def test_strong_cycles_at_few_votes_are_not_put_down_to_guessing():
    rng, edges = np.random.default_rng(0), complete(4)
    for _ in range(5):
        result = btjax.audit(cast(rng, edges, draw(rng, edges, 1, 100, 1.0).logits, 4))
        assert result.summary.verdict == Verdict.obstructed
        assert (result.summary.guessing.explains, result.summary.guessing.lower) == (False, 0)
        assert "may be sound" not in said(result)
