"""Batching rules that make code written for one prompt fast under `vmap`."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap, sequential_vmap
from jaxtyping import Array, Bool, Float, Int, PyTree, Shaped

Result = TypeVar("Result")

# On a CPU, a block of lanes holds about this many bytes of input, so that its work stays in cache.
_BLOCK_BYTES, _FEWEST_LANES = 2**16, 112


def batch_last(fn: Callable[..., Result]) -> Callable[..., Result]:
    """Makes `vmap` hand `fn` its batch as a trailing axis, over which `fn` must broadcast.

    `vmap` puts the batch first, which leaves a tiny axis innermost and the SIMD lanes idle.
    Arguments that are not batched get an axis of size 1. A CPU takes a large batch in blocks.
    Not differentiable.
    """
    wrapped = custom_vmap(fn)

    @wrapped.def_vmap
    def _(size: int, batched: list[Any], *args: Any) -> tuple[Any, Any]:
        spread = _spread(args)

        def each(of_batch: Callable, of_shared: Callable, args: Any) -> list[Any]:
            return jax.tree.map(
                lambda x, own: of_batch(x) if own else of_shared(x), list(args), list(batched)
            )

        def on_block(start: Array | int, lanes: int) -> Any:
            def last(x: Array) -> Array:
                moved = jnp.moveaxis(jax.lax.dynamic_slice_in_dim(x, start, lanes), 0, -1)
                if spread:
                    return moved
                # Flat and behind a barrier, it is transposed once, not by each of its users.
                return jax.lax.optimization_barrier(moved.ravel()).reshape(moved.shape)

            def first(x: Array) -> Array:
                return jnp.moveaxis(jnp.broadcast_to(x, (*x.shape[:-1], lanes)), -1, 0)

            return jax.tree.map(first, wrapped(*each(last, lambda x: jnp.expand_dims(x, -1), args)))

        held = sum(jax.tree.leaves(each(lambda x: x.size * x.dtype.itemsize, lambda _: 0, args)))
        blocks = min(held // _BLOCK_BYTES, size // _FEWEST_LANES)
        if blocks <= 2 or jax.default_backend() != "cpu" or spread:
            result = on_block(0, size)
        else:
            result = _in_blocks(on_block, size, 8 * -(-size // (8 * blocks)))
        return result, jax.tree.map(lambda _: True, result)

    return wrapped


def value_batch_last(fn: Callable[..., Result]) -> Callable[..., Result]:
    """`batch_last`, except where `fn` is differentiated: there it is batched as usual."""
    wrapped = jax.custom_jvp(batch_last(fn))
    wrapped.defjvp(lambda primals, tangents: jax.jvp(fn, primals, tangents))
    return wrapped


def _spread(arrays: PyTree) -> bool:
    """Whether any may be sharded. Flattened or cut into blocks, it would go to every device."""
    meshes = (jax.typeof(x).sharding.mesh for x in jax.tree.leaves(arrays))
    return any(mesh.size > 1 and not mesh.are_all_axes_manual for mesh in meshes)


def _in_blocks(on_block: Callable[[Array, int], Result], size: int, lanes: int) -> Result:
    """The results for a whole batch. The last block overlaps the one before, to be as wide."""
    block = jax.jit(lambda start: on_block(start, lanes))

    def fill(i: Array, results: Any) -> Any:
        start = jnp.minimum(i * lanes, size - lanes)
        return jax.tree.map(
            lambda x, part: jax.lax.dynamic_update_slice_in_dim(x, part, start, 0),
            results,
            block(start),
        )

    shapes = block.eval_shape(jnp.uint32(0))
    empty = jax.tree.map(lambda x: jnp.zeros((size, *x.shape[1:]), x.dtype), shapes)
    return jax.lax.fori_loop(jnp.uint32(0), jnp.uint32(-(-size // lanes)), fill, empty)


def in_turn(fn: Callable[..., Result]) -> Callable[..., Result]:
    """Makes `vmap` a loop on a CPU, for work that fills the lanes by itself. Not differentiable."""
    return sequential_vmap(fn) if jax.default_backend() == "cpu" else fn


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


def batch_finite(x: Float[Array, "..."]) -> Bool[Array, ""]:
    """True only if `x` is finite in the whole batch. One sum tells, and copies nothing."""
    return jnp.isfinite(_batch_sum(jax.lax.stop_gradient(x)))


@custom_vmap
def _batch_sum(x: Float[Array, "..."]) -> Float[Array, ""]:
    return x.sum()


_batch_sum.def_vmap(lambda size, batched, x: (_batch_sum(x), False))


def batch_sharing(shared: PyTree, own: PyTree) -> Int[Array, ""]:
    """How many values of `own` the enclosing `vmap`s hold for each value of `shared`.

    It is a constant, so the compiler drops the branch that it rules out.
    """
    return _batch_sharing(*jax.lax.stop_gradient((shared, own)))


@custom_vmap
def _batch_sharing(shared: PyTree, own: PyTree) -> Int[Array, ""]:
    return jnp.int32(1)


@_batch_sharing.def_vmap
def _(size: int, batched: list[Any], *args: PyTree) -> tuple[Array, bool]:
    unshared = any(jax.tree.leaves(batched[0]))
    return jnp.int32(1) if unshared else size * _batch_sharing(*args), False
