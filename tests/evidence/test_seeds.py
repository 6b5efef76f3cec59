from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from btjax.evidence import seeds

pytestmark = pytest.mark.usefixtures("strict")


def test_the_noise_is_uniform_and_independent():
    @jax.jit
    def noise(key):
        folded = seeds.fold(seeds.as_seed(key), jnp.arange(500)[:, None])
        return seeds.uniform(folded, jnp.arange(400)[None, :])

    u = np.asarray(noise(jax.random.key(0)))
    assert stats.kstest(u.ravel(), "uniform").pvalue > 0.001
    for a, b in ((u[::2], u[1::2]), (u[:, ::2], u[:, 1::2])):
        cells = Counter(
            zip((a * 16).astype(int).ravel(), (b * 16).astype(int).ravel(), strict=True)
        )
        assert stats.chisquare(list(cells.values())).pvalue > 0.001
