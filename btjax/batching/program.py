"""Functions of host arrays, each traced once for a shape and compiled in the background."""

import functools
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

import jax
import numpy as np

from btjax.batching.kept import kept
from btjax.batching.traces import recalled

Result = TypeVar("Result")
_CPU_OPTIONS: Any = {"xla_cpu_prefer_vector_width": 512}  # The draws fill the widest vectors.
# Neither LLVM's optimiser, nor XLA's passes that split up long sums and loops.
_UNOPTIMISED = dict(
    xla_backend_optimization_level=0,
    xla_disable_hlo_passes="tree_reduction_rewriter,cpu-parallel-task-assigner",
)


class Program:
    """A function, traced for one structure of arguments, and a shape and dtype of each leaf.

    On a CPU, a `light` one is not optimised. It compiles in half the time, and runs a few times
    more slowly.
    """

    def __init__(
        self, fn: Callable[..., Any], structure: Any, types: Any, light: bool = False
    ) -> None:
        arguments = structure.unflatten(jax.ShapeDtypeStruct(*x) for x in types)
        own = functools.partial(recalled(fn, *arguments))  # See `kept`.
        self.traced, self._compiled = jax.jit(own).trace(*arguments), None
        self.results, self._options = self.traced.out_info, _UNOPTIMISED if light else {}

    def compile(self) -> Future[Callable[..., Any]]:
        """Starts XLA in a thread of its own, unless that has been done."""
        if self._compiled is None:
            options = _CPU_OPTIONS | self._options if jax.default_backend() == "cpu" else None
            self._compiled = ThreadPoolExecutor(1).submit(self.traced.lower().compile, options)
        return self._compiled


program_for = functools.partial(kept, Program)


class OnHost(Generic[Result]):
    """`jax.jit` in float64, for a caller who has NumPy arrays and wants NumPy arrays."""

    def __init__(self, fn: Callable[..., Result]) -> None:
        self._fn = fn

    def __call__(self, *args: Any, light: bool = False) -> Result:
        args = jax.tree.map(np.asarray, args)
        with jax.enable_x64():
            return jax.tree.map(np.asarray, self.prepare(*args, light=light).result()(*args))

    def prepare(self, *args: Any, light: bool = False) -> Future[Callable[..., Any]]:
        """Starts to compile for arguments of these shapes."""
        leaves, structure = jax.tree.flatten(args)
        types = tuple((x.shape, x.dtype) for x in map(np.asarray, leaves))
        with jax.enable_x64():
            return program_for(self._fn, structure, types, light).compile()
