"""Products with a matrix of 0 and ±1, such as `B` or `Z`."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from btjax.numerics import matmul
from btjax.vmap_rules import batch_finite


def signed_sums(x: Float[Array, " k"], matrix: Float[Array, "k sums"]) -> Float[Array, " sums"]:
    """`x @ matrix`, where an entry of `x` that is not finite spoils only the sums that use it."""

    def with_bad_values() -> Array:
        # An infinite sum keeps its sign only if all of its bad terms are infinite, and agree.
        finite, signs = jnp.isfinite(x), jnp.sign(matrix)
        bad = matmul((~finite).astype(x.dtype), jnp.abs(signs))
        net = matmul(jnp.where(jnp.isinf(x), jnp.sign(x), 0), signs)
        spoilt = jnp.where(net == bad, jnp.inf, jnp.where(net == -bad, -jnp.inf, jnp.nan))
        return matmul(jnp.where(finite, x, 0), matrix) + jnp.where(bad == 0, 0, spoilt)

    return jax.lax.cond(batch_finite(x), lambda: matmul(x, matrix), with_bad_values)
