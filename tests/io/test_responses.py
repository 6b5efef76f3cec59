"""The responses that a judge is to compare."""

import pandas as pd
import pytest

import btjax
from btjax import InputError
from btjax.io.responses import read_responses
from tests.collection.judges import (
    AWKWARD,
)


def test_responses_are_the_same_from_a_mapping_a_frame_or_a_file(write):
    rows = [(p, name, text) for p, x in AWKWARD.items() for name, text in x.items()]
    frame = pd.DataFrame(rows[::-1], columns=["Prompt", "response", "text"])
    frame = frame.replace("\n", "\r\n", regex=True)
    file = write(frame.to_csv(index=False, sep=";"), encoding="utf-8-sig")
    digests = {read_responses(x)[0].digest for x in (AWKWARD, frame, file)}
    assert len(digests) == 1
    unnamed = read_responses(frame.drop(columns="text"))[0]
    assert unnamed.texts == unnamed.names


@pytest.mark.parametrize(
    ("responses", "message"),
    [
        ({}, "no responses"),
        ({"q": ["x", "y", "z"]}, "must map names to texts"),
        ({"q": dict(x=None)}, "must be a text"),
        ({"q": dict(x="", y="")}, "No prompt has three"),
        ({" ": dict(x="")}, "needs both a name and a prompt"),
        ({"\ud83d": dict(x="")}, "half of a surrogate pair"),
        (pd.DataFrame(dict(prompt="q", response="x", text=["1", "2"])), "two different responses"),
        (pd.DataFrame(dict(question=["q"], answer="x")), "needs 'prompt', 'response'"),
    ],
)
def test_bad_responses_are_refused(responses, message):
    with pytest.raises(InputError, match=message):
        btjax.probe(print, responses, budget=10)
