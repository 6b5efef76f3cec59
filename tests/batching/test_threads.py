import functools
import threading

import jax
import jax.numpy as jnp
import pytest

from btjax.batching import threads
from btjax.batching.threads import side_by_side


def test_tasks_overlap_and_keep_their_order(monkeypatch):
    monkeypatch.setattr(threads, "_threads", lambda: 2)
    both = threading.Barrier(2, timeout=60)

    def task(i):
        both.wait()
        return i

    assert list(side_by_side(functools.partial(task, i) for i in range(20))) == list(range(20))


@pytest.mark.parametrize(("x64", "dtype"), [(True, "float64"), (False, "float32")])
def test_tasks_have_the_callers_precision(x64, dtype):
    with jax.enable_x64(x64):
        assert list(side_by_side([lambda: jnp.result_type(float).name])) == [dtype]


def test_a_failure_reaches_the_caller_and_ends_the_work():
    tasks = iter([lambda: 1 / 0] * 1000)
    with pytest.raises(ZeroDivisionError):
        list(side_by_side(tasks))
    assert len(list(tasks)) > 900
