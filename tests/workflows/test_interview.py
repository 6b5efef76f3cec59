"""No answer that was paid for is lost, whatever the judge or the user does."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from btjax import InputError
from btjax.io.responses import read_responses
from tests.collection.judges import (
    ENOUGH,
    POISON,
    Flaky,
    answers_in,
    assert_complete,
    interviewed,
    judge_of,
    on,
)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


@pytest.mark.parametrize(
    ("manner", "n", "budget"),
    [
        *((x, *size) for x in ("soft", "greedy", "sampled") for size in [(3, 6), (4, 31)]),
        *((x, 11, 150) for x in ("soft", "greedy")),
        pytest.param("sampled", 11, 150, marks=pytest.mark.slow),  # It compiles for its own size.
    ],
)
def test_the_budget_and_the_batch_are_never_passed(manner, n, budget, log):
    judge, sizes = judge_of(n=n, manner=manner), []

    def counting(*texts):
        sizes.append(len(texts[0]))
        return judge(*texts)

    interviewed(counting, log, budget, batch=7, responses=read_responses(judge.responses())[0])
    assert budget - 1 <= sum(sizes) == len(pd.read_csv(log)) <= budget
    assert max(sizes) <= 7


def test_a_second_run_is_refused_before_any_call_by_any_name_even_after_a_rewrite(log, tmp_path):
    (link := tmp_path / "link.csv").symlink_to(log)
    second, headers = Flaky(), set()

    def intrude(judge, _):
        headers.add(log.exists() and log.read_text().split(",")[3])
        for path in log, link:
            with ThreadPoolExecutor() as pool, pytest.raises(InputError, match="in use by another"):
                pool.submit(interviewed, second, path).result()
        return ...

    first = Flaky(lambda x, q: intrude(x, q) if len(x.asked) in (1, 2, 33) else ...)
    first.parts[2] = lambda replies: ("a" if len(first.asked) == 1 else x for x in replies)
    interviewed(first, link, budget=40)
    assert (headers, second.asked) == ({False, "winner", "p_a"}, [])
    assert answers_in(log) == len(first.asked)
    assert sorted(x.name for x in tmp_path.iterdir()) == ["link.csv", "log.csv"]


@pytest.mark.parametrize(
    ("stop", "raised"),
    [(KeyboardInterrupt,) * 2, (SystemExit,) * 2, (asyncio.CancelledError, InputError)],
)
def test_a_stop_within_a_batch_loses_nothing(log, stop, raised):
    with pytest.raises(raised):
        interviewed(Flaky(on(lambda n, _: n > 20, stop)), log)
    assert answers_in(log) == 20
    interviewed(judge := Flaky(), log, ENOUGH)
    assert_complete(log)
    assert len(judge.asked) == answers_in(log) - 20


@pytest.mark.parametrize("moment", [1, 13, 25, 59])
def test_a_budget_that_is_just_enough_still_is_after_a_stop_between_two_orders(log, moment):
    with pytest.raises(KeyboardInterrupt):
        interviewed(Flaky(on(lambda n, _: n > moment, KeyboardInterrupt)), log, ENOUGH, batch=4)
    interviewed(Flaky(), log, ENOUGH)
    assert_complete(log)


@pytest.mark.parametrize("form", [iter, list])
@pytest.mark.parametrize(
    ("value", "failure"),
    [
        (None, "empty"),
        ("A good case can be made for B", "unreadable"),
        ("skip", "skipped"),
        (1.2, "out_of_range"),
        (OSError, "error"),
    ],
)
def test_one_bad_question_is_named_and_blocks_nothing(log, value, failure, form):
    fault = on(lambda _, question: question == POISON, value)
    warned = interviewed(Flaky(fault, form), log)
    assert "1 question with no usable answer, such as 'r0' against 'r2' on '1'" in warned
    assert pd.read_csv(log).btjax_failure.dropna().tolist() == [failure] * 3
    assert_complete(log, questions=35)
    assert "secret" not in log.read_text() + warned

    interviewed(again := Flaky(fault, form), log)
    assert again.asked == [POISON]
    assert "no usable answer, such" not in interviewed(Flaky(), log)


@pytest.mark.parametrize("form", [iter, list])
def test_a_judge_that_drops_an_answer_shifts_no_other(log, form):
    fault = on(lambda _, question: question == POISON, "drop")
    interviewed(Flaky(fault, lambda replies: form(x for x in replies if x != "drop")), log)
    rows = pd.read_csv(log)
    assert rows.query("btjax_failure == 'unmatched'").btjax_reply.count() >= 31
    rows = rows.dropna(subset="btjax_answer")
    truth = judge_of(manner="soft")(rows.prompt, rows.a.str[1], rows.b.str[1])
    assert_allclose(rows.btjax_answer, truth)
    assert len(rows.value_counts(["prompt", "a", "b"])) == 35


@pytest.mark.parametrize(
    ("judge", "message"),
    [
        (lambda *_: {}["API key"], "11 times in a row.* raised KeyError: \"'API key'\""),
        (lambda *_: None, "returned nothing. It must return a list"),
        (lambda *_: "abab", "returned 'abab' for 1 question. It must return a list"),
        (lambda x, *_: ["a", *x], "returned 2 answers for 1 question"),
        (lambda x, *_: ["first"] * len(x), "said 'first'. It must be the probability"),
        (lambda _, x, y: [1 + (a < b) for a, b in zip(x, y, strict=True)], "no probabilities"),
    ],
)
def test_a_judge_that_keeps_failing_is_stopped_with_the_cause(log, judge, message):
    with pytest.raises(InputError, match=message):
        interviewed(judge, log, budget=10_000)
    assert len(pd.read_csv(log)) <= 32 + 3


def test_a_log_with_no_answer_yet_is_no_judges(log):
    with pytest.raises(InputError, match="has 0 answers, and a rerun with it goes on"):
        interviewed(lambda *_: 1 / 0, log, ENOUGH)
    interviewed(Flaky(), log, ENOUGH)
    assert_complete(log)


@pytest.mark.parametrize("value", ["skip", None, ConnectionError])
@pytest.mark.parametrize("begins", [0, 10, 40])
def test_an_outage_burns_no_budget(log, value, begins):
    with pytest.raises(InputError, match=f"times in a row.* has {begins} answers, and a rerun"):
        interviewed(Flaky(on(lambda n, _: n > begins, value)), log, ENOUGH)
    interviewed(up := Flaky(), log, ENOUGH)
    assert_complete(log)
    assert len(up.asked) == answers_in(log) - begins


@pytest.mark.parametrize("prompt", "012")
def test_a_prompt_that_is_always_declined_is_no_outage(log, prompt):
    declining = Flaky(on(lambda _, question: question[0] == prompt, "skip"))
    warned = interviewed(declining, log, batch=4)
    assert_complete(log, questions=24)
    assert "left 12 questions with no usable answer" in warned
    assert "budget ran out" not in warned


def by_length(model, sign=1):
    def judge(prompts, firsts, seconds):
        calls.extend(prompts)
        return [0.5 + sign * (int(a) - int(b)) / 9 for a, b in zip(firsts, seconds, strict=True)]

    def with_model(*texts):
        return model and judge(*texts)

    with_model.calls = calls = []
    return with_model


def test_another_judge_is_refused_before_any_call_unless_it_is_named_the_same(log):
    interviewed(by_length("small"), log, budget=40)
    content, other = log.read_bytes(), by_length("large")
    with pytest.raises(InputError, match=r"differs in its 'model'.* judge_name='with_model'"):
        interviewed(other, log)
    with pytest.raises(InputError, match="is called 'large'"):
        interviewed(other, log, judge_name="large")
    assert (log.read_bytes(), other.calls) == (content, [])
    warned, content = interviewed(other, log, judge_name="with_model"), log.read_bytes()
    assert (interviewed(other, log), log.read_bytes()) == (warned, content)


def test_an_edited_judge_is_asked_whether_it_is_the_same(log):
    warned = interviewed(by_length("small"), log)
    content, answers = log.read_bytes(), answers_in(log)
    with pytest.raises(InputError, match="answers logged questions otherwise"):
        interviewed(other := by_length("small", sign=-1), log)
    assert (log.read_bytes(), len(other.calls)) == (content, 2)

    log.write_bytes(re.sub(rb"\+\w{6}\)", b"+edited)", content))
    for _ in range(2):
        assert interviewed(same := by_length("small"), log) == warned
        assert answers_in(log) == answers + 8
    assert same.calls == []
