"""One set of votes, in every layout and every form, shuffled and with its sides swapped."""

import collections
import itertools
import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import btjax
from btjax.io.layouts.known import LAYOUTS
from tests.examples import chat, tallies
from tests.io.forms import FORMS, NAMES, TEXTS

# Each gives the row for a vote on prompt `p`, with `x` shown first. `won` is 1 if `x` won.
# fmt: off
ROWS = {
    "votes": lambda p, x, y, won: dict(prompt=p, a=x, b=y, winner="ba"[won]),
    "counts": lambda p, x, y, won: dict(prompt=p, a=x, b=y, wins_a=won, wins_b=1 - won),
    "probabilities": lambda p, x, y, won: dict(prompt=p, a=x, b=y, p_a=won),
    "steady": lambda p, x, y, won: dict(prompt=p, a=x, b=y, steady_p_a=won),
    "arena": lambda p, x, y, won: dict(id=p, model_a=x, model_b=y, winner="model_" + "ba"[won]),
    "arena-counts": lambda p, x, y, won: dict(
        id=p, model_a=x, model_b=y, wins_a=won, wins_b=1 - won),
    "arena-kaggle": lambda p, x, y, won: dict(
        id=p, model_a=x, model_b=y, winner_model_a=won, winner_model_b=1 - won, winner_tie=0),
    "fastchat": lambda p, x, y, won: dict(
        question_id=p, model_1=x, model_2=y, g1_winner="error", g2_winner=f"model_{2 - won}"),
    "arena-hard": lambda p, x, y, won: dict(
        uid=p, baseline=x, model=y, games=[dict(score=["B>A", "A>>B"][won]), dict(score="error")]),
    "alpaca-eval": lambda p, x, y, won: dict(
        instruction=p, generator_1=x, generator_2=y, preference=2.0 - won),
    "chosen-rejected": lambda p, x, y, won: dict(
        instruction=p, chosen=[y, x][won], rejected=[x, y][won]),
    "chosen-rejected, as messages": lambda p, x, y, won: dict(
        chosen=chat(p, [y, x][won]), rejected=chat(p, [x, y][won])),
    "chosen-rejected, as lists": lambda p, x, y, won: dict(
        messages=chat(p), chosen=[y, x][won], rejected=[[x, y][won]]),
    "ms-swift-messages": lambda p, x, y, won: dict(
        messages=chat(p, [y, x][won]), rejected_messages=chat(p, [x, y][won])),
    "ms-swift": lambda p, x, y, won: dict(
        messages=chat(p, [y, x][won]), rejected_response=[x, y][won]),
    "chosen-rejected, as lists on both sides": lambda p, x, y, won: dict(
        prompt=p, chosen=[[y, x][won]], rejected=[[x, y][won]]),
    "openai-summaries": lambda p, x, y, won: dict(
        info=dict(id=p), summaries=[dict(text=x), dict(text=y)], choice=1 - won),
    "shp": lambda p, x, y, won: dict(post_id=p, human_ref_A=x, human_ref_B=y, labels=won),
    "helpsteer2": lambda p, x, y, won: dict(
        prompt=p, response_1=x, response_2=y, preference_strength=[1, -3][won]),
    "helpsteer3": lambda p, x, y, won: dict(
        context=chat(p), response1=x, response2=y, overall_preference=[2, -1][won]),
    "evalica": lambda p, x, y, won: dict(prompt=p, left=x, right=y, winner=["right", "left"][won]),
    "crowd-kit": lambda p, x, y, won: dict(prompt=p, left=x, right=y, label=[y, x][won]),
    "winner-loser": lambda p, x, y, won: dict(prompt=p, winner=[y, x][won], loser=[x, y][won]),
    "custom, with ratings": lambda p, x, y, won: dict(question=p, a=x, b=y, r=9 + won, s=9.5),
    "custom, with voters": lambda p, x, y, won: dict(query=p, a=x, b=y, j=None, k="ba"[won]),
    "custom, nested": lambda p, x, y, won: dict(m=dict(p=p, sides=[x, y]), won=bool(won)),
    "custom, as elements": lambda p, x, y, won: dict(
        prompt=p, games=[dict(one=x, other=y, result="ba"[won])]),
}
FLAGS = {
    "probabilities": dict(samples=1),
    "steady": dict(samples=1),
    "custom, with ratings": dict(ratings="r,s"),
    "custom, with voters": dict(winner=["j", "k"]),
    "custom, nested": dict(
        prompt="m.p", a="m.sides.0", b="m.sides.1", winner="won", labels="true,false"),
    "custom, as elements": dict(a="games.*.one", b="games.*.other", winner="games.*.result"),
}
# fmt: on
VOTES = st.lists(
    st.tuples(NAMES, st.lists(NAMES, min_size=2, max_size=2, unique=True)), min_size=2, max_size=12
)


def written(votes, layout, rng):
    """`votes` holds prompts, each with a winner and a loser."""
    rows = []
    for prompt, pair in rng.sample(votes, len(votes)):
        won = rng.randrange(2)
        rows.append(ROWS[layout](prompt, *pair[:: 1 if won else -1], won))
    return pd.DataFrame(rows)


def check(folder, votes, seed, cases):
    expected = collections.defaultdict(lambda: [0, 0, 0])
    for prompt, (winner, loser) in votes:
        expected[prompt, min(winner, loser), max(winner, loser)][winner > loser] += 1
    for layout, form in cases:
        source = FORMS[form](folder.mktemp("votes"), written(votes, layout, random.Random(seed)))
        assert tallies(source, **FLAGS.get(layout, {})) == expected, (layout, form)


def test_every_layout_is_written():
    assert ROWS.keys() >= {layout.name for layout in LAYOUTS}


def test_every_layout_in_one_form(tmp_path_factory):
    rng = random.Random(1)
    votes = [(prompt, rng.sample(TEXTS, 2)) for prompt in TEXTS]
    check(tmp_path_factory, votes, 1, zip(ROWS, itertools.cycle(FORMS), strict=False))


@pytest.mark.slow
@settings(max_examples=3)
@given(VOTES, st.integers(0, 10**6))
def test_every_layout_in_some_form(tmp_path_factory, votes, seed):
    forms = random.Random(seed).choices(list(FORMS), k=len(ROWS))
    check(tmp_path_factory, votes, seed, zip(ROWS, forms, strict=True))


@pytest.mark.slow
def test_every_layout_in_every_form(tmp_path_factory):
    rng = random.Random(0)
    votes = [(prompt, rng.sample(TEXTS, 2)) for prompt in TEXTS * 3]
    check(tmp_path_factory, votes, 0, [(layout, form) for layout in ROWS for form in FORMS])


@pytest.mark.slow
def test_the_audit_is_the_same_too():
    rng = random.Random(0)
    votes = [(p, rng.sample("wxyz", 2)) for p in "pq" for _ in range(40)]
    layouts = [name for name in ROWS if "voters" not in name]
    found = (btjax.audit(written(votes, x, rng), **FLAGS.get(x, {})).to_dict() for x in layouts)
    first, *others = ((each["prompts"], each["summary"]["p_value"]) for each in found)
    assert others == [first] * len(others)
