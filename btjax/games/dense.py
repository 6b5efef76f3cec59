"""A small dense product and solve, which run the members of a trailing batch side by side."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from btjax.numerics import get_slice, matmul, repeat, set_slice, sum_slices

_MOST_IN_LANES = 20  # Unknowns. Beyond, a call of LAPACK for each member is quicker.
_System = tuple[Array, Array]


def times(
    matrix: Float[Array, "k k *#batch"], x: Float[Array, "k *#batch"]
) -> Float[Array, "k *batch"]:
    return matmul(matrix, x) if x.ndim == 1 else sum_slices(matrix * x[None], 1)


def solve(
    matrix: Float[Array, "k k *batch"], b: Float[Array, "k *batch"]
) -> Float[Array, "k *batch"]:
    """Gaussian elimination. In a batch it pivots pairwise, with no search."""
    k = len(b)
    if b.ndim == 1 or k > _MOST_IN_LANES:
        matrix, b = (jnp.moveaxis(x, (0, 1), (-2, -1)) for x in (matrix, b[:, None]))
        return jnp.moveaxis(jnp.linalg.solve(matrix, b)[..., 0], -1, 0)

    def clear(j: Array, state: _System) -> _System:
        """Of row `j` and the new row, the one whose entry `j` is larger clears the other."""
        upper, new = state
        old = get_slice(upper, j)
        one, other = get_slice(old, j)[None], get_slice(new, j)[None]
        swap = jnp.abs(other) > jnp.abs(one)
        factor = jnp.where(swap, one, other) / jnp.where(swap, other, jnp.where(one == 0, 1, one))
        stays, goes = jnp.where(swap, new, old), jnp.where(swap, old, new)
        return set_slice(upper, stays, j), goes - factor * stays

    def add_row(i: Array, upper: Array) -> Array:
        return set_slice(*repeat(i, clear, (upper, get_slice(upper, i))), i)

    upper = repeat(k, add_row, jnp.concatenate([matrix, b[:, None]], axis=1))

    def substitute(done: Array, state: _System) -> _System:
        (left, x), j = state, k - 1 - done
        column = get_slice(upper, j, 1)
        found = get_slice(left, j) / get_slice(column, j)
        return left - column * found[None], set_slice(x, found, j)

    return repeat(k, substitute, (upper[:, -1], b))[1]
