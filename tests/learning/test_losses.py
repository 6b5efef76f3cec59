import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.testing import assert_allclose

import btjax


@jax.enable_x64()
def test_losses_agree_with_optax():
    logits, labels = np.array([-200.0, -1, 0, 3, 200]), np.array([0.3, 0, 1, 0.5, 1])
    expected = optax.sigmoid_binary_cross_entropy(logits, labels)
    assert_allclose(btjax.bradley_terry_loss(logits, labels), expected, rtol=1e-6)
    assert_allclose(
        btjax.bradley_terry_loss(logits, 4 * labels, 4 - 4 * labels), 4 * expected, rtol=1e-6
    )
    assert_allclose(
        btjax.dpo_loss(logits - 7, -3.0, -5.0, -1.0, beta=1.0, label=labels), expected, rtol=1e-6
    )
    assert_allclose(jax.grad(btjax.dpo_loss, (0, 1, 2, 3))(0.0, 0.0, 0.0, 0.0), [-0.05, 0.05, 0, 0])
    assert jax.value_and_grad(btjax.bradley_terry_loss)(jnp.nan, 0.0, 0.0) == (0, 0)
