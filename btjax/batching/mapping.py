"""Mapping a function of one prompt over many."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Int, PyTree

from btjax.batching.hoisting import hoisted
from btjax.batching.kept import kept
from btjax.batching.layout import Layout
from btjax.errors import InputError
from btjax.tensors import takes_tensors

Result = TypeVar("Result")


def map_prompts(
    fn: Callable[..., Result],
    in_axes: int | Sequence[Any] | None = 0,
    *,
    chunk_size: int | None = None,
) -> Callable[..., Result]:
    """`jax.jit(jax.vmap(fn, in_axes))`, a chunk of prompts at a time, over all devices.

    Working memory is that of one chunk, and a prompt that is slow to converge holds up only its
    own chunk. What depends only on shared arguments is worked out once. The result can be called
    inside `jit` and `grad`.

    One program serves any number of prompts up to the next power of two, unless a `jit` of your own
    fixes that number. For that, arguments and results are padded to at most twice their size, and a
    callback in `fn` sees copies of some prompts. Old programs are freed before they can exhaust the
    process.

    Chunks are shared among `jax.devices()`. After `jax.distributed.initialize` that spans machines,
    and every process must pass the same arguments. Results do not depend on the number of devices.
    Under a mesh of your own, or with arrays committed to some devices, nothing is moved.

    Args:
        fn: A function of one prompt.
        in_axes: As for `jax.vmap`; `None` marks an argument that all prompts share.
        chunk_size: Prompts per chunk. By default it follows from the size of one prompt.

    Examples:
        >>> import btjax, jax.numpy as jnp
        >>> B = btjax.incidence([(0, 1)], 2)
        >>> wins = jnp.array([[7.0], [5.0], [3.0]])
        >>> fits = btjax.map_prompts(btjax.fit, in_axes=(None, 0, 0))(B, wins, 10 - wins)
        >>> fits.rewards.shape
        (3, 2)
    """
    if chunk_size is not None and chunk_size < 1:
        raise InputError(f"chunk_size must be at least 1, not {chunk_size}.")
    axes = tuple(in_axes) if isinstance(in_axes, Sequence) else in_axes

    @takes_tensors
    def mapped(*args: Any, **shared: Any) -> Result:
        devices, (own, others) = devices_for((args, shared)), _split(axes, args)
        layout = Layout.of(own, chunk_size, len(devices) or 1)
        tracers = (x for x in jax.tree.leaves((args, shared)) if isinstance(x, Tracer))
        # Under `jit` or `vmap`, the caller compiles for this very number of prompts anyway.
        exact = any(x.to_concrete_value() is None for x in tracers)
        own, rounds = (own, None) if exact else (jax.tree.map(layout.pad, own), layout.rounds)

        call = fn, layout.size, devices, rounds, own, others, shared
        leaves, structure = jax.tree.flatten(call)
        static = tuple(None if eqx.is_array(x) else x for x in leaves)
        arrays = [x for x in leaves if eqx.is_array(x)]
        types = tuple(map(type, static)), tuple((x.shape, x.dtype) for x in arrays)
        results = kept(_jitted, structure, static, types)(arrays)
        return results if exact else jax.tree.map(layout.trim, results)

    return mapped


def _split(in_axes: PyTree, args: tuple) -> tuple[tuple, tuple]:
    """The mapped arguments, prompts first, and the others. Each has None for the rest."""
    axes = jax.tree.broadcast(in_axes, args, is_leaf=lambda x: x is None)
    own = jax.tree.map(
        lambda x, axis: x if axis == 0 else None if axis is None else jnp.moveaxis(x, axis, 0),
        args,
        axes,
    )
    lengths = {np.shape(x)[:1] for x in jax.tree.leaves(own)}
    if len(lengths) != 1 or () in lengths:
        found = " and ".join(str(x[0]) if x else "a scalar" for x in sorted(lengths)) or "none"
        raise InputError(
            f"The mapped arguments must have one number of prompts, not {found}. "
            "Mark an argument that all prompts share with None in in_axes."
        )
    return own, jax.tree.map(lambda x, axis: x if axis is None else None, args, axes)


def _jitted(structure: Any, static: tuple[Any, ...], types: Any) -> Callable[[list[Any]], Any]:
    """`in_chunks`, as a function of the arrays, which stand where `static` has None."""
    del types  # They only give each program its own place among those that are `kept`.

    @jax.jit
    def mapped(arrays: list[Array]) -> Any:
        each = iter(arrays)
        call = structure.unflatten(next(each) if x is None else x for x in static)
        fn, size, devices, rounds, own, others, shared = call
        return in_chunks(
            lambda x: fn(*eqx.combine(x, others), **shared), own, size, devices, rounds
        )

    return mapped


def in_chunks(
    fn: Callable[[PyTree], Result],
    prompts: PyTree,
    size: int,
    devices: tuple,
    rounds: Int[Array, ""] | None = None,
) -> Result:
    """`vmap(fn)`, by `size` prompts. Each device gives zeros after so many `rounds` of chunks."""
    count, on_chunk = len(jax.tree.leaves(prompts)[0]), jax.vmap(fn)
    if count <= size:
        return on_chunk(prompts)

    # Copies of the last prompt fill the last chunk, so `fn` is compiled only once.
    shards = len(devices) or 1
    filled = -(-count // (size * shards)) * size * shards

    def as_chunks(x: Array) -> Array:
        copies = jnp.broadcast_to(x[-1:], (filled - count, *x.shape[1:]))
        return jnp.concatenate([x, copies]).reshape(filled // size, size, *x.shape[1:])

    def run(chunks: PyTree) -> PyTree:
        if filled == size * shards:
            return jax.lax.map(on_chunk, chunks)
        like = jax.tree.map(lambda x: x[0], chunks)
        rest = jax.jit(hoisted(on_chunk, like))
        if rounds is None:
            return jax.lax.map(rest, chunks)

        def idle(_: PyTree) -> PyTree:
            return jax.tree.map(jnp.zeros_like, rest.eval_shape(like))

        needed = jnp.arange(filled // (size * shards), dtype=rounds.dtype) < rounds
        return jax.lax.map(lambda x: jax.lax.cond(x[0], rest, idle, x[1]), (needed, chunks))

    chunks = (_on_each(devices, run) if devices else run)(jax.tree.map(as_chunks, prompts))
    return jax.tree.map(lambda x: x.reshape(filled, *x.shape[2:])[:count], chunks)


def devices_for(arguments: PyTree) -> tuple[Any, ...]:
    """All the devices, or none if there is only one or the caller has placed the work already."""
    devices = tuple(jax.devices())
    if len(devices) == 1 or not jax.sharding.get_abstract_mesh().empty:
        return ()
    for leaf in jax.tree.leaves(arguments):
        concrete = isinstance(leaf, jax.Array) and not isinstance(leaf, Tracer)
        if concrete and leaf.committed and leaf.sharding.device_set != set(devices):
            return ()
    return devices


def _on_each(
    devices: tuple[Any, ...], run: Callable[[PyTree], PyTree]
) -> Callable[[PyTree], PyTree]:
    """Gives each device an equal share of the chunks, which are the same for any number."""
    mesh, split = Mesh(np.array(devices), ("prompts",)), PartitionSpec("prompts")
    sharded = jax.shard_map(run, mesh=mesh, in_specs=split, out_specs=split, check_vma=False)
    if jax.process_count() == 1:
        return sharded
    # Every process gets every result, so that each can read them as it would alone.
    everywhere = NamedSharding(mesh, PartitionSpec())
    return lambda chunks: jax.lax.with_sharding_constraint(sharded(chunks), everywhere)
