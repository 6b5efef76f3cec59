import pandas as pd
import pytest
from scipy.stats import binom

import btjax
from btjax.analyses.top import Top
from tests.examples import CYCLE, EVEN, counts


def tops(source, **settings):
    return [prompt.top for prompt in btjax.audit(source, **settings).prompts]


def losing(wins, votes=20):
    """`x` has the top score, and `z` wins so many of their votes."""
    return [("x", "y", 999, 1, 0), ("y", "z", 990, 10, 0), ("z", "x", wins, votes - wins, 0)]


def test_the_audit_says_whether_the_top_response_is_beaten():
    unbeaten = [("x", "y", 99, 1, 0), ("y", "z", 99, 1, 0), ("x", "z", 60, 40, 0)]
    found = tops(counts(a=[*CYCLE, ("u", "v", 1, 0, 0)], b=unbeaten))
    assert found == [Top("x", "z", 0.85, 20), Top("x")]


@pytest.mark.parametrize("wins", [11, 14, 15, 16, 17])
@pytest.mark.parametrize("others", [0, 4])
def test_a_rival_must_pass_a_sign_test_for_all_rivals_and_prompts(wins, others):
    top = tops(counts(a=losing(wins), **dict.fromkeys("bcde"[:others], EVEN)))[0]
    shown = binom.sf(wins - 1, 20, 0.5) * 2 * (1 + others) <= 0.05
    assert top == (Top("x", "z", wins / 20, 20) if shown else Top("x"))


def test_a_judges_probabilities_need_no_test():
    judged = pd.DataFrame(dict(a=list("xyz"), b=list("yzx"), p_a=[0.9731, 0.9113, 0.5017]))
    assert tops(judged) == [Top("x", "z", pytest.approx(0.5017))]


@pytest.mark.slow
def test_a_lead_that_comes_from_being_shown_first_is_no_win():
    """The first position wins 75% of the even pair, where `z` mostly has it."""
    rows = [("x", "y", 990, 10, 0), ("y", "x", 80, 920, 0), ("y", "z", 900, 100, 0)]
    rows += [("z", "y", 500, 500, 0), ("z", "x", 675, 225, 0), ("x", "z", 75, 25, 0)]
    assert tops(counts(a=rows)) == [Top("x")]
