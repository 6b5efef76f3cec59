"""Judges that fail on cue, and a way to question them with no audit at the end."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from benchmarks.designs.judges import Judge
from btjax.batching.runner import Runner
from btjax.collection.probing import Planner
from btjax.collection.unanswered import coverage_notices, failure_notices
from btjax.inference.study import Rules
from btjax.io.probe_log import open_log
from btjax.io.responses import read_responses
from btjax.report.warnings import sentences
from btjax.workflows.interview import interview


def judge_of(cyclic=(2.5, 0, 0), n=4, **how):
    return Judge.of(np.random.default_rng(1), n, np.array(cyclic), **how)


RESPONSES, POISON = judge_of().responses(), ("1", "0", "2")
KNOWN, _ = read_responses(RESPONSES)
ENOUGH = 36 + 24  # Every question once, and the repeats.


class Flaky:
    """`fault(self, question)` raises, or gives what takes the answer's place, or `...` for none."""

    def __init__(self, fault=lambda *_: ..., form=iter, manner="soft"):
        judge, self.asked = judge_of(manner=manner), []
        self.parts = [judge, fault, form]

    def __call__(self, *texts):
        return self.parts[2](map(self.one, zip(*texts, strict=True)))

    def one(self, question):
        self.asked.append(question)
        instead = self.parts[1](self, question)
        return self.parts[0](*zip(question, strict=True))[0] if instead is ... else instead


def on(condition, value):
    def fault(judge, question):
        if not condition(len(judge.asked), question):
            return ...
        if isinstance(value, type):
            raise value("sk-secret")
        return value

    return fault


def interviewed(judge, path, budget=200, batch=32, judge_name=None, responses=KNOWN):
    """What `probe` does before its audit. Returns the warnings that are not the audit's."""
    rules = Rules(independent=True)
    with open_log(path, responses) as log:
        planner = Planner(responses, budget, batch, rules, Runner(), len(log.rows))
        notices = interview(judge, judge_name, planner, log, lambda *_: None)
    notices += failure_notices(responses, log.answers, [row.text for row in log.rows])
    return " ".join(sentences(notices + coverage_notices(responses, log.answers, False)))


def answers_in(log):
    return int(pd.read_csv(log).btjax_answer.count())


def assert_complete(log, questions=36):
    """It has the true answers to so many questions, and knows that they do not change."""
    rows = pd.read_csv(log).dropna(subset="btjax_answer")
    truth = judge_of(manner="soft")(rows.prompt, rows.a.str[1], rows.b.str[1])
    assert_allclose(rows.steady_p_a, truth)
    assert len(rows.value_counts(["prompt", "a", "b"])) == questions


AWKWARD = {
    'Say "no",\n  twice': {"b": "0", "a": "1", "=1+1": "2"},
    "-1": {"'@x": "0", " 007": "1", "tie": "2"},
    "[] set-0123456789abcdef?": {"NA": "0", "é\0\n": "1", "1.0": "2"},
}
