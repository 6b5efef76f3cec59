from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from btjax.batching import traces
from btjax.batching.traces import Shelf, keeping_traces, recalled
from btjax.graphs.incidence import Graph
from btjax.inference.decision import Decision

TRACED = []


def scaling(factor):
    def scale(x):
        TRACED.append(factor)
        ends = jnp.zeros(1, jnp.int32)
        return Decision(None, *[factor * x["value"]] * 3, q_value=Graph(ends, ends, 3))

    return scale


@pytest.fixture
def run(tmp_path):
    """Gives a result as a fresh process would, and says whether that took a trace."""

    def run(factor=2, value=1, folder=tmp_path):
        TRACED.clear()
        x = dict(value=np.float32(value))
        with keeping_traces(Shelf(folder, lambda path, entry: path.write_bytes(entry))):
            types = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), x)
            found = jax.jit(recalled(scaling(factor), types))(x)
        assert (type(found), found.verdict, found.q_value.n) == (Decision, None, 3)
        return found.effect.tolist(), bool(TRACED)

    return run


def test_a_function_is_traced_once(run):
    assert [run(), run(value=3)] == [(2, True), (6, False)]


def test_a_trace_is_for_one_closure_shape_setting_and_source(run, monkeypatch):
    run()
    assert [run(factor=5), run(value=[1, 2])] == [(5, True), ([2, 4], True)]
    with jax.default_matmul_precision("bfloat16"):
        assert run() == (2, True)
    monkeypatch.setattr(traces, "_code", lambda: "edited")
    assert run() == (2, True)


@pytest.mark.parametrize("change", [Path.touch, lambda path: path.symlink_to("nothing")])
def test_source_that_changes_under_a_process_leaves_no_trace(run, tmp_path, monkeypatch, change):
    (package := tmp_path / "package").mkdir()
    change(package / "edited.py")
    monkeypatch.setattr(traces, "_SOURCE", package)
    monkeypatch.setattr(traces, "_code", traces._code.__wrapped__)
    assert [run(), run()] == [(2, True), (2, True)]


@pytest.mark.parametrize("damage", [lambda x: x[:-9], lambda _: b"", lambda x: x[:99] + x[100:]])
def test_a_damaged_trace_is_replaced(run, tmp_path, damage):
    run()
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [run(), run()] == [(2, True), (2, False)]


def test_a_shelf_that_cannot_be_written_is_harmless(run, write):
    assert run(folder=write("a file") / "cache") == (2, True)
