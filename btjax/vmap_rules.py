"""Two batching rules that make code written for one prompt fast under `vmap`."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap
from jaxtyping import Array, Shaped

Result = TypeVar("Result")


def batch_last(fn: Callable[..., Result]) -> Callable[..., Result]:
    """Makes `vmap` hand `fn` its batch as a trailing axis, over which `fn` must broadcast.

    `vmap` puts the batch first, which leaves a tiny axis innermost and the SIMD lanes idle.
    Arguments that are not batched get an axis of size 1. Not differentiable.
    """
    wrapped = custom_vmap(fn)

    @wrapped.def_vmap
    def _(size: int, batched: list[Any], *args: Any) -> tuple[Any, Any]:
        def last(x: Array, has_batch: bool) -> Array:
            if not has_batch:
                return jnp.expand_dims(x, -1)
            # Flat and behind a barrier, it is transposed once, and not again by each of its users.
            moved = jnp.moveaxis(x, 0, -1)
            return jax.lax.optimization_barrier(moved.ravel()).reshape(moved.shape)

        def first(x: Array) -> Array:
            return jnp.moveaxis(jnp.broadcast_to(x, (*x.shape[:-1], size)), -1, 0)

        result = wrapped(*jax.tree.map(last, list(args), list(batched)))
        return jax.tree.map(first, result), jax.tree.map(lambda _: True, result)

    return wrapped


@custom_vmap
def batch_max(x: Shaped[Array, ""]) -> Shaped[Array, ""]:
    """`x`, or under `vmap` the largest `x` of the batch.

    A loop whose bound differs across a batch copies its whole state at every step. With this
    bound it does not, but its body must then be harmless for members that have finished.
    """
    return x


@batch_max.def_vmap
def _(size: int, batched: list[bool], x: Shaped[Array, " batch"]) -> tuple[Array, bool]:
    del size, batched
    return batch_max(jnp.max(x, initial=x.dtype.type(0))), False
