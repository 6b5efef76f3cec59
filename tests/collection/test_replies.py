"""Reading one reply of a judge."""

import math

import numpy as np

from btjax.collection.replies import read_reply
from btjax.table.questions import Failure

PLAIN = {
    1.0: ["a", "A.", " **A**\n", "[[A]]", "Answer: A", "Response A", b"a", True, "1", '"A".'],
    0.0: ["**B**", "`b`", "(B)", "**Verdict:** B!", "Winner: Answer B", "0.0", np.int8(0)],
    0.5: ["tie", "Tie."],
    0.33: [0.33, "0.33", '"0.33"', ".33", "33%", "3.3e-1", "Answer: 0.33", np.array(0.33)],
}
FAILED = dict(
    unreadable=["A good case can be made for B", "A or B", "A?", "not A", "AB", "~~A~~", "A%"],
    out_of_range=[1.2, -0.3, "-0.3", "2", "7.5", math.inf],
    empty=[None, "", " \n", math.nan],
    skipped=["skip", "**Skip**"],
    error=[KeyError("x")],
)
FAILED["unreadable"] += ["Answer", "Response 0", "0,33", "B\n\nOr A.", {"winner": "A"}, [0.2, 0.8]]
FAILED["unreadable"] += ["*" * 10**5, "answer " * 10**4]


def test_what_is_plainly_an_answer_is_read_and_nothing_else_is():
    for p, values in PLAIN.items():
        assert [read_reply(x).p for x in values] == [p] * len(values)
    for failure, values in FAILED.items():
        assert [read_reply(x).failure.name for x in values] == [failure] * len(values)
        assert all(math.isnan(read_reply(x).p) for x in values)


def test_an_error_is_kept_without_its_message():
    assert read_reply(OSError("Bad key: sk-123"))[1:3] == ("OSError", Failure.error)
