"""Arithmetic that keeps its precision, and its gradients, where values are masked."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jaxtyping import Array, ArrayLike, Bool, DTypeLike, Float, Real, UInt32

AnyArray: TypeAlias = Any  # JAX's or NumPy's: an equation that the host needs too has one home.
State = TypeVar("State")

# Without this, float32 products mean TF32 on recent GPUs.
matmul = functools.partial(jnp.matmul, precision=jax.lax.Precision.HIGHEST)

get_slice = functools.partial(jax.lax.dynamic_index_in_dim, keepdims=False)
set_slice = functools.partial(jax.lax.dynamic_update_index_in_dim, axis=0)


def as_float(*values: ArrayLike) -> tuple[Float[Array, "..."], ...]:
    """The values in their common floating dtype, float32 at the least."""
    arrays = [jnp.asarray(value) for value in values]
    with jax.numpy_dtype_promotion("standard"):
        dtype = jnp.promote_types(jnp.result_type(float, *arrays), jnp.float32)
    return tuple(array.astype(dtype) for array in arrays)


def as_scalar(setting: ArrayLike, dtype: DTypeLike) -> Float[Array, ""]:
    """A setting that is one number. An array would broadcast into results that mean nothing."""
    setting = jnp.asarray(setting, dtype)
    chex.assert_size(setting, 1)
    return setting.reshape(())


def is_probability(x: Real[ArrayLike, "..."]) -> Bool[Array, "..."]:
    """Whether each value is from 0 to 1, which NaN is not."""
    x = jnp.asarray(x)
    return (x >= 0) & (x <= 1)


def array_module(*values: ArrayLike) -> Any:
    """`jax.numpy` if any value is JAX's, and otherwise NumPy, which compiles nothing."""
    return jnp if any(isinstance(value, Array) for value in values) else np


def divide(top: Real[ArrayLike, "..."], bottom: Real[ArrayLike, "..."]) -> AnyArray:
    """`top / bottom`, but 0, with a zero gradient, where `bottom` is 0."""
    xp, zero = array_module(top, bottom), bottom == 0
    quotient = _quotient if xp is jnp else np.divide
    return xp.where(zero, 0, quotient(top, xp.where(zero, 1, bottom)))


@jax.custom_jvp
def _quotient(top: Real[ArrayLike, "..."], bottom: Real[ArrayLike, "..."]) -> Array:
    """JAX's own derivative squares `bottom`, which overflows at a probability of 1e-19 in float32.

    Here it is divided by once for each order, and each time with the tangent that matches it.
    """
    return jnp.divide(top, bottom)


@functools.partial(_quotient.defjvp, symbolic_zeros=True)
def _(primals: tuple[Array, Array], tangents: tuple[Any, Any]) -> tuple[Array, Array]:
    (top, bottom), (of_top, of_bottom) = primals, tangents
    quotient = _quotient(top, bottom)
    change = jnp.zeros_like(quotient) if isinstance(of_top, SymbolicZero) else of_top
    if not isinstance(of_bottom, SymbolicZero):
        change -= quotient * of_bottom
    return quotient, jnp.broadcast_to(change * _quotient(1.0, bottom), quotient.shape)


@jax.custom_jvp
def log(x: Float[Array, "..."]) -> Float[Array, "..."]:
    """The logarithm, whose second derivative does not square a small `x` either."""
    return jnp.log(x)


log.defjvps(lambda change, _, x: change * _quotient(1.0, x))


def root(x: Float[ArrayLike, "..."]) -> AnyArray:
    """`sqrt(max(x, 0))`, with a zero gradient at 0."""
    xp = array_module(x)
    zero = xp.asarray(x) <= 0
    return xp.where(zero, 0, xp.sqrt(xp.where(zero, 1, x)))


def total(x: Float[AnyArray, " m"], where: Bool[AnyArray, " m"]) -> Float[AnyArray, ""]:
    """The sum of the selected entries, whatever the others hold."""
    return array_module(x, where).where(where, x, 0).sum()


def repeat(
    times: int | UInt32[Array, ""], body: Callable[[Array, State], State], state: State
) -> State:
    """A `fori_loop` whose counter is unsigned, so that an index made from it need not wrap."""

    def step(carry: tuple[Array, State]) -> tuple[Array, State]:
        return carry[0] + 1, body(*carry)

    return jax.lax.while_loop(lambda carry: carry[0] < times, step, (jnp.uint32(0), state))[1]


def sum_slices(x: Float[Array, "..."], axis: int = 0) -> Float[Array, "..."]:
    """`x.sum(axis)`. A CPU adds the slices in order, which is quicker for a few wide ones."""
    if jax.default_backend() != "cpu":
        return x.sum(axis)

    def add(k: Array, sums: Array) -> Array:
        return sums + get_slice(x, k, axis)

    zeros = jnp.zeros_like(x, shape=x.shape[:axis] + x.shape[axis + 1 :])
    return repeat(x.shape[axis], add, zeros)


def any_slice(mask: Bool[Array, "size *batch"]) -> Bool[Array, "*batch"]:
    """`mask.any(axis=0)`, which XLA would not vectorise over the batch on a CPU."""
    return jnp.max(mask.astype(jnp.float32), axis=0, initial=0) > 0


def diagonal(x: Float[Array, "k *batch"]) -> Float[Array, "k k *batch"]:
    """`jnp.diag`, for a trailing batch."""
    return jnp.where(jnp.expand_dims(jnp.eye(len(x), dtype=bool), range(2, x.ndim + 1)), x[None], 0)


def count(mask: Bool[Array, "..."]) -> Array:
    """How many entries are true, as an int32 in either precision."""
    return jnp.sum(mask, dtype=jnp.int32)
