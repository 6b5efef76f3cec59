"""A function of one prompt, declared so that a `Runner` can pad for it and compile it."""

import functools
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from btjax.batching.mapping import devices_for, in_chunks
from btjax.batching.padding import Axis
from btjax.graphs.incidence import Graph

Result = TypeVar("Result")


class Kernel(NamedTuple, Generic[Result]):
    """`fn(graph, **arrays)`, and which of its arguments and results are ragged."""

    fn: Callable[..., Result]  # A function of one padded prompt.
    task: str  # What `progress` is told while it runs.
    axes: dict[str, Axis]  # By argument or field of the result. Others run along the prompts.
    most: int = 1024  # A cap on the prompts of a chunk, for a function that is dear on padding.
    tables: int = 1  # How many it holds side by side for each prompt.
    searches: bool = False  # Whether it goes over a prompt many times, as a search or a chain does.

    def axis(self, path: jax.tree_util.KeyPath) -> Axis:
        """That of a leaf of the arguments or of the result."""
        return self.axes.get(_name(path[-1:]), "prompts")


_name = functools.cache(functools.partial(jax.tree_util.keystr, simple=True))


def kernel(task: str, **names: str) -> Callable[[Callable[..., Result]], Kernel[Result]]:
    """Declares a kernel. Each keyword is an `Axis`, with the names that run along it."""
    axes: dict[str, Any] = {name: axis for axis in names for name in names[axis].split()}
    return lambda fn: Kernel(fn, task, axes)


@functools.cache
def over_chunks(fn: Callable[..., Result], n: int) -> Callable[..., Result]:
    """A kernel's function, for a chunk's edges and arrays. The devices get equal shares."""

    def on_edges(edges: Int[Array, "m 2"], arrays: dict[str, Any]) -> Result:
        return fn(Graph(edges[:, 0], edges[:, 1], n), **arrays)

    def on_chunk(edges: Int[Array, "chunk m 2"], arrays: dict[str, Any]) -> Result:
        if len(edges) > 1:
            size, args = len(edges) // jax.device_count(), (edges, arrays)
            return in_chunks(lambda x: on_edges(*x), args, size, devices_for(args))
        # Without `vmap` there is half as much to trace, and a third less to compile.
        alone = on_edges(*jax.tree.map(lambda x: x[0], (edges, arrays)))
        return jax.tree.map(lambda x: jnp.asarray(x)[None], alone)

    return on_chunk
