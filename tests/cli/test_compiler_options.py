import jax
import numpy as np
import pytest

from btjax.batching.program import Program


@pytest.mark.parametrize(("backend", "passed"), [("cpu", True), ("gpu", False), ("tpu", False)])
def test_only_the_cpu_gets_the_cpus_option(monkeypatch, backend, passed):
    program = Program(lambda x: x + 1, jax.tree.structure((0,)), [((2,), np.int32)])
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    monkeypatch.setattr(jax.stages.Lowered, "compile", lambda _, options: options or {})
    assert ("xla_cpu_prefer_vector_width" in program.compile().result()) == passed
