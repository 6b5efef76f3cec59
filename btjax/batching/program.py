"""Functions of host arrays, each traced once for a shape and compiled in the background."""

import functools
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import jax

from btjax.batching.traces import recalled

Result = TypeVar("Result")
_CPU_OPTIONS: Any = {"xla_cpu_prefer_vector_width": 512}  # The draws fill the widest vectors.


class Program:
    """A function, traced for one structure of arguments. `types` are those of its leaves."""

    def __init__(self, fn: Callable[..., Any], structure: Any, types: Any) -> None:
        arguments = structure.unflatten(types)
        self.traced, self._compiled = jax.jit(recalled(fn, *arguments)).trace(*arguments), None

    def compile(self) -> Future[Callable[..., Any]]:
        """Starts XLA in a thread of its own, unless that has been done."""
        if self._compiled is None:
            options = _CPU_OPTIONS if jax.default_backend() == "cpu" else None
            self._compiled = ThreadPoolExecutor(1).submit(self.traced.lower().compile, options)
        return self._compiled


_program = functools.lru_cache(64)(Program)


def program_for(fn: Callable[..., Any], *args: Any) -> Program:
    """The one that takes arguments like these."""
    leaves, structure = jax.tree.flatten(args)
    types = (jax.ShapeDtypeStruct(x.shape, x.dtype) for x in map(jax.typeof, leaves))
    return _program(fn, structure, tuple(types))


def on_host(fn: Callable[..., Result]) -> Callable[..., Result]:
    """`jax.jit`, for a caller who has NumPy arrays and wants NumPy arrays."""

    @functools.wraps(fn)
    def call(*args: Any) -> Result:
        return jax.device_get(program_for(fn, *args).compile().result()(*args))

    return call
