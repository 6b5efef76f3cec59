import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import ring
from tests.cases import matrix

pytestmark = pytest.mark.usefixtures("strict")


def test_simulation():
    B = np.stack([matrix(ring(6, (0, 3))), matrix([(0, 1), (1, 2)])] * 200)
    keys = jax.random.split(jax.random.key(0), len(B))
    drawn = jax.device_get(jax.vmap(lambda key, B: btjax.simulate(key, B, 20, cyclic=0.7))(keys, B))
    real = B.any(axis=1)
    swirl = drawn.logits - np.einsum("pnm,pn->pm", B, drawn.rewards)
    assert_allclose(np.einsum("pnm,pm->pn", B, swirl), 0, atol=1e-9)
    assert_allclose(np.sqrt(np.sum(swirl**2, axis=1) / real.sum(axis=1)), [0.7, 0] * 200, atol=1e-9)
    assert_array_equal(drawn.wins + drawn.losses, 20 * real)
    p = expit(drawn.logits[real])
    z = (drawn.wins[real] - 20 * p) / np.sqrt(20 * p * (1 - p))
    assert_allclose([z.mean(), z.std(), drawn.rewards.std()], [0, 1, 1], atol=0.07)
