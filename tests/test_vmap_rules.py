import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import btjax
from benchmarks.designs.synthetic import complete, dense
from btjax import vmap_rules
from btjax.vmap_rules import batch_last, batch_sharing

pytestmark = pytest.mark.usefixtures("strict")


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(vmap_rules, "_BLOCK_BYTES", 1)
    monkeypatch.setattr(vmap_rules, "_FEWEST_LANES", 8)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("size", [23, 24, 25, 61])
def test_blocks_cover_a_batch_of_any_size(size):
    x, y = np.arange(size * 3.0).reshape(size, 3), np.arange(3.0)
    found = jax.vmap(batch_last(lambda x, y: ((x * y).sum(axis=0), y)), (0, None))(x, y)
    assert_array_equal(found[0], x @ y)
    assert_array_equal(found[1], np.broadcast_to(y, x.shape))


def test_sharing_is_told_from_the_axes():
    x = jnp.ones(2)
    assert batch_sharing(x, x) == 1
    assert_array_equal(jax.vmap(batch_sharing)(x, x), 1)
    inner, many = jax.vmap(batch_sharing, (None, 0)), jnp.ones((2, 3))
    assert_array_equal(jax.vmap(inner)(x, many), 3)
    assert_array_equal(jax.vmap(inner, (None, 0))(x, many), 6)
    assert_array_equal(jax.vmap(jax.vmap(batch_sharing), (None, 0))(many[0], many), 1)


@pytest.mark.slow
@pytest.mark.parametrize("tie_model", ["half", "rao-kupper"])
def test_a_fit_with_effects_is_the_same_in_nested_batches(tie_model):
    rng, B = np.random.default_rng(0), dense(complete(5))
    votes, covariates = rng.uniform(1, 9, (3, 10)), rng.normal(size=(3, 10, 2))
    covariates[2, 0], ridges = np.nan, np.array([0.0, 2.0])

    def fit(covariates, ridge):
        model = dict(ties=votes[2], tie_model=tie_model, position=True, ridge=ridge)
        found = btjax.fit(B, *votes[:2], covariates=covariates, **model)
        return jnp.hstack([found.rewards, found.effects, found.status.astype(float)])

    found = jax.vmap(jax.vmap(fit, (0, None)), (None, 0))(covariates, ridges)
    assert_allclose(found, [[fit(x, ridge) for x in covariates] for ridge in ridges], atol=1e-10)
    assert_array_equal(np.isnan(found[..., 0]), [[False, False, True]] * 2)
