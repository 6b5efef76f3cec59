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


def test_map_prompts_does_not_copy_an_argument_that_is_returned():
    @jax.jit
    def echo(x, y, z):
        return dict(first=y, second=x, changed=x + 1, across=z)

    x, y, z = jnp.arange(11.0), -jnp.arange(11.0), jnp.arange(22.0).reshape(2, 11)
    mapped, axes = btjax.map_prompts(echo, (0, 0, 1), chunk_size=4), (0, 0, 1)
    assert mapped(x, y, z)["first"] is y
    for found in (mapped(x, y, z), mapped(np.asarray(x), y, z), jax.jit(mapped)(x, y, z)):
        chex.assert_trees_all_equal(found, jax.vmap(echo, axes)(x, y, z))
    assert_array_equal(jax.grad(lambda x: mapped(x, y, z)["second"].sum())(x), 1)


def test_a_mapped_fit_keeps_its_counts():
    B, wins = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3), jnp.arange(1.0, 34).reshape(11, 3)
    found = btjax.map_prompts(btjax.fit, (None, 0, 0), chunk_size=4)(B, wins, wins[::-1])
    assert_allclose(found.deviance, jax.vmap(btjax.fit, (None, 0, 0))(B, wins, wins[::-1]).deviance)
