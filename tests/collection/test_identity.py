"""What tells one judge from another."""

import functools
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

from btjax.collection.identity import Identity, identify
from tests.cli.process import ROOT

SOURCE = """
import os, time
MODEL, API_KEY, MODE, STARTED, calls = "small", "secret-1", "up", time.time(), 0
TEXT = "Which is better, {} or {}?"
CONFIG = dict(system_prompt="Be fair.", seen=0)

def one(prompt):
    message = {"role": "user", "content": f"Judge {prompt}"}
    return send(MODEL, TEXT, CONFIG, os.environ["RUBRIC"], message, temperature=0, engine=MODE)

def ask(prompts, firsts, seconds, retries=3):
    global calls
    calls += 1
    return [one(x).strip(" .") for x in prompts if API_KEY]
"""


@pytest.mark.parametrize(
    ("old", "new", "differences"),
    [
        ('"small"', '"large"', ["MODEL"]),
        ("better", "worse", ["TEXT"]),
        ("Be fair", "Be harsh", ["system_prompt"]),
        ("Judge {", "Rank {", ["prompt"]),
        ("temperature=0", "temperature=0.7", ["temperature"]),
        ("import os, time", "import os, time; os.environ['RUBRIC'] = 'style'", ["RUBRIC"]),
        ("def ask(", "def other(*_): ...\nask = other\ndef _(", ["function"]),
        ("secret-1", "secret-2", []),
        ("retries=3", "retries=9", []),
        ('"up"', '"down"', []),
        ('" ."', '" .*"', []),
    ],
)
def test_a_modules_settings_tell_judges_apart_but_a_mend_does_not(
    old, new, differences, write, monkeypatch
):
    monkeypatch.setenv("RUBRIC", "truth")
    found = []
    for i, source in enumerate([SOURCE, SOURCE.replace(old, new)]):
        exec(compile(source, write(source, f"{i}.py"), "exec"), module := {"__name__": "judge"})
        found.append(identify(module["ask"]))
    assert found[0].differences(found[1]) == differences
    assert Identity.parse(str(found[0])) == found[0]
    assert "secret" not in str(found[0])
    if not differences:
        assert (found[0].rest == found[1].rest) == (old != '" ."')


def closure(name):
    count = 0

    def judge(*_):
        nonlocal count
        count += 1
        return name

    return judge


def taking(m, *texts, api_key=""):
    return m


@dataclass(slots=True)
class Counting:
    which: object
    spent: float = 0.0
    last: str = ""

    def __call__(self, *_):
        self.spent += 0.1
        self.last += "x"

    def method(self, *_):
        return self.which


def with_retries(judge):
    return functools.wraps(judge)(lambda *texts: judge(*texts))


@pytest.mark.parametrize(
    "make",
    [
        closure,
        Counting,
        lambda x: Counting(x).method,
        lambda x: partial(taking, x, api_key=os.urandom(4).hex()),
        lambda x: with_retries(closure(x)),
    ],
)
@pytest.mark.parametrize("values", [("small", "large"), (0.1, 0.2), (np.eye(2), np.ones(2))])
def test_what_a_judge_holds_tells_it_apart_but_what_it_counts_does_not(make, values):
    judge = make(values[0])
    before = identify(judge)
    judge([], [], [])
    assert identify(judge) == identify(make(values[0])) == before
    assert identify(make(values[1])).differences(before)


def test_lambdas_differ_by_their_bodies_and_a_wrapper_is_no_other_judge():
    assert identify(lambda x, *_: [0.1] * len(x)).differences(
        identify(lambda x, *_: ["a"] * len(x))
    )
    assert not identify(with_retries(closure("x"))).differences(identify(closure("x")))


def test_a_proxy_that_has_every_attribute_is_known_by_its_class():
    proxy = type("Remote", (), dict(__getattr__=lambda self, _: self, __call__=print))
    assert identify(proxy()).name == "Remote"


@pytest.mark.slow
def test_a_judge_is_the_same_in_a_script_and_imported_by_another_process(write, tmp_path):
    show = "from btjax.collection.identity import identify; print(identify(ask))"
    write(f"{SOURCE}\nif __name__ == '__main__':\n    {show}", "my_judge.py")
    printed = {
        subprocess.check_output(
            [sys.executable, *program],
            cwd=tmp_path,
            env=os.environ | dict(PYTHONPATH=str(ROOT), PYTHONHASHSEED=str(seed)),
        )
        for seed, program in enumerate([["my_judge.py"], ["-c", f"from my_judge import *; {show}"]])
    }
    assert len(printed) == 1
    assert printed.pop().startswith(b"ask (MODEL=")
