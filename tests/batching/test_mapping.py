import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import btjax

pytestmark = pytest.mark.usefixtures("strict")


def toy(x, pair, scale):
    return {"sum": jnp.sum(x * pair[0]) * scale, "shifted": x + pair[1]}


@pytest.mark.parametrize("prompts", [0, 3, 8, 11])
def test_map_prompts_is_vmap(prompts):
    rng = np.random.default_rng(0)
    args = rng.normal(size=(prompts, 5)), (rng.normal(size=(5, prompts)), rng.normal(size=5)), 2.0
    axes = (0, (1, None), None)
    mapped = btjax.map_prompts(toy, axes, chunk_size=4)(*args)
    chex.assert_trees_all_close(mapped, jax.vmap(toy, axes)(*args))


def test_map_prompts_inside_jit_and_grad():
    x = jnp.arange(11.0)

    def total(scale):
        return btjax.map_prompts(lambda x: jnp.sin(scale * x), chunk_size=4)(x).sum()

    assert_allclose(jax.jit(jax.grad(total))(0.3), np.sum(x * np.cos(0.3 * np.asarray(x))))


def test_map_prompts_traces_once():
    double = chex.assert_max_traces(lambda x, by: by * x, 1)
    for _ in range(2):
        assert_array_equal(btjax.map_prompts(double, chunk_size=4)(jnp.ones(11), by=2), 2)


def test_map_prompts_refuses_unequal_batches():
    with pytest.raises(btjax.InputError, match="in_axes"):
        btjax.map_prompts(jnp.add)(jnp.ones(3), jnp.ones(4))


@pytest.fixture
def compilations():
    events = []

    def note(name, *_, **__):
        if name.endswith("backend_compile_duration"):
            events.append(name)

    jax.monitoring.register_event_duration_secs_listener(note)
    yield events
    jax.monitoring.unregister_event_duration_listener(note)


@pytest.mark.parametrize(
    ("chunk_size", "counts"), [(None, (64, 33, 50, 63)), (4, (17, 32, 21, 26))]
)
def test_other_numbers_of_prompts_compile_nothing(compilations, chunk_size, counts):
    def shifted(key, x):
        return key, x + jax.random.normal(key)

    keys, x = jax.random.split(jax.random.key(0), 64), np.arange(64.0)
    expected = np.asarray(jax.vmap(shifted)(keys, x)[1])
    batches = [(keys[:count], jnp.asarray(x[:count])) for count in counts]
    mapped = btjax.map_prompts(shifted, chunk_size=chunk_size)
    compilations.clear()
    found = [mapped(*batch) for batch in batches]
    assert len(compilations) == 1
    for (same, values), (given, _) in zip(found, batches, strict=True):
        assert_array_equal(jax.random.key_data(same), jax.random.key_data(given))
        assert_allclose(values, expected[: len(given)])


def test_grad_of_other_numbers_of_prompts_traces_nothing():
    mapped = btjax.map_prompts(chex.assert_max_traces(lambda a, x: a * x**2, 1), (None, 0))
    for count in (9, 13):
        x = np.arange(count, dtype=float)
        by_scale, by_x = jax.grad(lambda a, x: mapped(a, x).sum(), (0, 1))(3.0, x)
        assert_allclose(by_scale, np.sum(x**2))
        assert_allclose(by_x, 6 * x)


def test_shared_work_is_done_once_and_idle_chunks_not_at_all():
    calls = []

    def counted(name, x):
        return jax.pure_callback(lambda x: calls.append(name) or x, x, x, vmap_method="expand_dims")

    @jax.jit
    def both(shared, own):
        return counted("shared", shared) * counted("own", own)

    found = btjax.map_prompts(both, (None, 0), chunk_size=2)(np.array(2.0), np.arange(9.0))
    assert_array_equal(found, 2 * np.arange(9))
    assert sorted(calls) == ["own"] * 5 + ["shared"]


@pytest.mark.parametrize("count", [4, 5])
def test_padding_keeps_a_weak_type(count):
    found = btjax.map_prompts(jnp.multiply)(jnp.full(count, 2.0), np.ones(count, "f2"))
    assert found.dtype == np.float16


def test_a_mapped_scalar_is_told_to_be_shared():
    with pytest.raises(btjax.InputError, match=r"a scalar and 3\. Mark an argument"):
        btjax.map_prompts(jnp.multiply)(np.ones(3), 2.0)
