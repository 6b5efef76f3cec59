import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import btjax
from benchmarks.synthetic import complete, dense, newton
from btjax.batching.padding import buckets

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


def test_pack_and_unpack():
    rng = np.random.default_rng(0)
    edges = [complete(n) for n in (3, 7, 2, 4, 6)]
    wins, losses = ([rng.integers(1, 9, len(e)) for e in edges] for _ in range(2))
    packed = btjax.pack(edges, wins, losses)
    assert [batch[0].shape for batch in packed] == [(3, 4, 6), (2, 8, 28)]
    for result, *votes in zip(packed.map(btjax.fit), edges, wins, losses, strict=True):
        assert_allclose(result.rewards, newton(dense(votes[0]), votes[1][None], votes[2][None])[0])
        assert result.weights.shape == votes[1].shape


def test_only_axes_of_responses_and_edges_are_cut():
    packed = btjax.pack([[(0, 1), (1, 2)]], [[1.0, 2.0]])

    def shapes(B, logits):
        return B.T, logits, jnp.zeros((4, 6))

    assert [x.shape for x in packed.map(shapes)[0]] == [(2, 3), (2,), (4, 6)]
    assert_array_equal(packed.unpack([logits for _, logits in packed]), [[1, 2]])
    assert packed.unpack([logits for _, logits in packed], trim=False)[0].shape == (6,)


def test_pack_gives_each_prompt_its_own_key():
    packed = btjax.pack([complete(n) for n in (3, 7, 3)] + [[]], n=[3, 7, 4, 1])
    drawn = packed.map(lambda key, B: jax.random.uniform(key, B.shape[:1]), key=jax.random.key(0))
    assert [len(x) for x in drawn] == [3, 7, 4, 1]
    assert len({x[0] for x in drawn}) == 4


@pytest.mark.parametrize("args", [([],), ([[(0, 1)]], []), ([[(0, 1)]], [[1, 2]]), ([[(0, -1)]],)])
def test_pack_refuses_what_does_not_line_up(args):
    with pytest.raises(btjax.InputError):
        btjax.pack(*args)


@given(st.integers(0, 10**6))
def test_buckets_are_few_and_tight(seed):
    rng = np.random.default_rng(seed)
    n = np.append(rng.integers(2, 17, 500), 300)
    m = rng.integers(1, n * (n - 1) // 2 + 1)
    groups = buckets(n, m)
    assert sorted(np.concatenate(list(groups.values()))) == list(range(501))
    assert len(groups) <= 6
    for shape, members in groups.items():
        assert shape.n != shape.m
        assert np.all((n[members] <= shape.n) & (shape.n <= 2 * n[members]))
        assert np.all((m[members] <= shape.m) & (shape.m <= 4 * np.maximum(m[members], shape.n)))
