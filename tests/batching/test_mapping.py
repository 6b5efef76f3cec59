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
