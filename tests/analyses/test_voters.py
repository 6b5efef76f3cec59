import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import btjax
from benchmarks.designs.electorates import rankers, with_own_judge


def test_flips_ties_and_agreement():
    games = dict(steady="a b a b", first="a a a a", shy="tie tie b a")
    frame = pd.concat(
        pd.DataFrame(
            dict(prompt=list("ppqq"), a=list("xyxy"), b=list("yxyx"), winner=x.split(), voter=name)
        )
        for name, x in games.items()
    )
    result = btjax.audit(frame)
    voters = {voter.name: voter for voter in result.voters}
    assert [voters[x].flips.rate for x in games] == [0, 1, 0]
    assert [voters[x].tie_rate for x in games] == [0, 0, 0.5]
    assert voters["steady"].agreement_with == dict(first=0.5, shy=0)
    assert_allclose(voters["steady"].agreement, 4 / 12)
    assert (result.summary.flips.pairs, result.summary.flips.flipped) == (6, 2)
    apart = btjax.audit(frame.rename(columns=dict(voter="judge")), by="judge")
    assert apart["steady"].summary.among_groups.agreement_with == dict(first=0.5, shy=0)


def test_a_voter_whom_nothing_checks_gets_no_score():
    alone = pd.DataFrame(dict(prompt=range(30), voter=["busy"] * 25 + list("abcde")))
    shared = pd.DataFrame(dict(prompt=99, voter=list("abf")))
    frame = pd.concat([alone, shared]).assign(a="x", b="y", winner="a")
    scored = {x.name for x in btjax.audit(frame).voters if x.score is not None}
    assert scored == set("abf")


def test_a_fair_judge_is_not_blamed_for_its_peers_favour():
    """Everyone else sides with the first of two, unless the second is themselves."""
    rows = [
        (prompt, a, b, "b" if judge == b != "x" else "a", judge)
        for prompt in range(6)
        for a, b in ("xy", "xz", "yz")
        for judge in "xyz"
    ]
    frame = pd.DataFrame(rows, columns=["prompt", "a", "b", "winner", "voter"])
    favour = {x.name: x.self_preference.estimate for x in btjax.audit(frame).voters}
    assert favour == pytest.approx(dict(x=0, y=0.5, z=1))


def test_one_upset_ranks_below_a_habit():
    rows = [("good", "a")] * 300 + [("once", "b")] + [("often", x) for x in "ab" * 15]
    frame = pd.DataFrame(rows, columns=["voter", "winner"]).assign(a="x", b="y")
    voters = btjax.audit(frame, independent=True).voters
    assert [(x.name, x.q_value < 0.001) for x in voters] == [
        ("often", True),
        ("once", False),
        ("good", False),
    ]


@pytest.mark.parametrize(
    "model",
    [dict(sharp=3, ahead=1), dict(sharp=0.3, ahead=-1, star=True), dict(first=0.7)],
    ids=["sharp", "noisy", "swayed by position"],
)
def test_a_judge_is_accused_only_of_favour(model):
    for favour in 0, 2:
        frame = with_own_judge(np.random.default_rng(0), 300, favour=favour, **model)
        (judge,) = (x for x in btjax.audit(frame).voters if x.name == "r0")
        assert (judge.self_preference.lower > 0) == (favour > 0)


def test_favour_is_not_told_from_position_if_its_own_always_comes_first():
    frame = with_own_judge(np.random.default_rng(0), 300, first=0.7, star=True)
    (judge,) = (x for x in btjax.audit(frame).voters if x.name == "r0")
    assert judge.self_preference.lower is judge.self_preference.p_value is None


def test_rankers_and_those_who_tie_do_not_fit_badly():
    rng = np.random.default_rng(0)
    frame = rankers(rng, 12, 8, 12).frame(rng)
    frame.loc[(frame.voter == 0) & (rng.random(len(frame)) < 0.6), "winner"] = "tie"
    assert min(x.q_value for x in btjax.audit(frame).voters) > 0.05
    frame.loc[frame.voter == 1, "winner"] = rng.choice(["a", "b"], 12 * 28)
    assert [x.name for x in btjax.audit(frame).voters if x.q_value <= 0.05] == ["1"]
