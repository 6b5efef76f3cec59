import numpy as np
import pytest

from btjax import Verdict
from btjax.inference.decision import Case, decide
from btjax.inference.study import Rules
from btjax.outcomes.rankings import _confirmed

SHARES = dict(q_value=0.01, at_most=0.5)


@pytest.mark.parametrize(
    ("case", "verdict"),
    [
        (Case.tested(False, 0.001, at_most=0.0), Verdict.unidentifiable),
        (Case.tested(True, 0.05, at_most=0.01), Verdict.obstructed),
        (Case.tested(True, 0.06, at_most=0.2), Verdict.scalar),
        (Case.tested(True, 0.06, at_most=0.2).never_scalar(), Verdict.inconclusive),
        (Case.tested(True, 0.06, at_most=0.21), Verdict.inconclusive),
        (Case.tested(True, np.nan, at_most=np.nan), Verdict.inconclusive),
        (Case.measured(True, 0.21), Verdict.obstructed),
        (Case.measured(True, 0.2), Verdict.scalar),
        (Case.measured(True, np.nan), Verdict.inconclusive),
        (Case(True, at_least=0.5, **SHARES), Verdict.obstructed),
        (Case(True, at_least=0.1, **SHARES), Verdict.inconclusive),
        (Case(True, at_least=0.5, **SHARES | dict(q_value=0.3)), Verdict.inconclusive),
        (Case(True), Verdict.inconclusive),
    ],
)
def test_either_verdict_has_to_be_shown(case, verdict):
    assert decide(case, Rules(alpha=0.05, tolerance=0.2)).verdict == verdict


def test_what_does_not_apply_is_nan_for_every_prompt():
    found = decide(Case.measured(np.array([True, False]), np.array([1.0, np.nan])), Rules())
    assert found.verdict.tolist() == [Verdict.obstructed, Verdict.unidentifiable]
    assert np.isnan(found.p_value).tolist() == [True, True]


def test_an_obstruction_that_a_second_test_cannot_confirm_does_not_stand():
    withheld = Case.tested(True, np.nan, at_most=np.nan)
    case = _confirmed(Case.tested(True, 0.01), withheld, Rules())
    assert decide(case, Rules()).verdict == Verdict.inconclusive
