import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import btjax
from benchmarks.designs.synthetic import complete, dense, newton
from tests.cases import matrix

pytestmark = pytest.mark.usefixtures("strict")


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


@pytest.mark.slow
@pytest.mark.parametrize("model", [{}, dict(position=True, ridge=0.5)])
def test_an_unpacked_fit_has_every_property_of_an_unpadded_one(model):
    edges, wins, losses = [(0, 1), (1, 2), (0, 2)], [3.0, 2.0, 4.0], [1.0, 3.0, 2.0]
    fit = functools.partial(btjax.fit, **model)
    packed, alone = btjax.pack([edges], [wins], [losses]), fit(matrix(edges, 3, 3), wins, losses)
    batches = [btjax.map_prompts(fit)(*batch) for batch in packed]
    for (found,) in (packed.map(fit), packed.unpack(batches)):
        for name in ("logits", "weights", "deviance", "covariance", "effect_errors"):
            assert_allclose(getattr(found, name), getattr(alone, name), atol=1e-9)
    assert packed.unpack(batches, trim=False)[0].covariance.shape == (4, 4)
