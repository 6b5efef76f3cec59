import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import btjax
from benchmarks.designs.synthetic import as_table, complete, draw
from btjax.batching import kept
from btjax.batching.program import OnHost


def programs():
    return len(jax.devices()[0].client.live_executables())


@pytest.fixture
def crowded(monkeypatch):
    """As if the process were near its limit of memory maps."""
    monkeypatch.setattr(kept, "_FEW_PROGRAMS", 3)
    monkeypatch.setattr(kept, "memory_maps", lambda: 50_000)
    kept.kept.cache_clear()


@pytest.mark.usefixtures("crowded")
@pytest.mark.parametrize("compiled", [btjax.map_prompts, OnHost])
def test_ever_new_shapes_stay_bounded_and_leave_the_callers_programs(compiled):
    traced = []
    own = jax.jit(lambda x: traced.append(x) or x + 1)
    own(np.ones(2))
    fn, before = compiled(jnp.cumsum), programs()
    for size in range(1, 13):
        assert np.max(np.asarray(fn(np.ones((size, 3))))) in (3, 3 * size)
        assert programs() <= before + 4
    own(np.ones(2))
    assert len(traced) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory maps")
def test_a_freed_program_gives_back_its_maps():
    kept.kept.cache_clear()
    before = kept.memory_maps()
    for size in range(1, 21):
        btjax.map_prompts(jnp.sort)(np.ones((2, size)))
    grown = kept.memory_maps()
    kept.kept.cache_clear()
    assert grown - kept.memory_maps() >= 20
    assert grown - before >= 20


def test_packing_ever_more_prompts_leaves_no_program_behind():
    def left_after(prompts):
        btjax.pack([[(0, 1)]] * prompts, [[1.0]] * prompts).map(lambda B, x: B @ x)
        kept.kept.cache_clear()
        return programs()

    assert left_after(2) >= left_after(3)


@pytest.mark.slow
def test_repeated_work_compiles_nothing_and_all_its_programs_can_be_freed():
    table = as_table(draw(np.random.default_rng(0), complete(4), 6, 12))

    def work():
        btjax.audit(table)
        btjax.leaderboard(table, bootstrap=100)
        return kept.kept.cache_info().misses, programs()

    kept.kept.cache_clear()
    before = programs()
    assert work() == work()
    assert programs() > before
    kept.kept.cache_clear()
    assert programs() <= before
