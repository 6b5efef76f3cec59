"""One kernel on some prompts, cut into chunks, with the program for each shape."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic

import jax
import numpy as np

from btjax.batching.kernel import Kernel, Result, over_chunks
from btjax.batching.padding import (
    SMALLEST_SHAPE,
    Chunk,
    Indices,
    Shape,
    assign_shapes,
    chunk_size,
    is_light,
)
from btjax.batching.program import Program, program_for
from btjax.table.ragged import PromptGraphs


class Work(Generic[Result]):
    """Making one starts to compile its programs. A shape's chunks have one size, and share one."""

    def __init__(
        self,
        kernel: Kernel[Result],
        graphs: PromptGraphs,
        prompts: Indices,
        arrays: dict[str, Any],
        preferred: Sequence[Shape],
    ) -> None:
        self.kernel, self.graphs, self.prompts = kernel, graphs, prompts
        leaves, self._structure = jax.tree.flatten_with_path((graphs.edges, arrays))
        self._arguments: list[tuple[Any, np.ndarray]] = [("pairs", graphs.edges)]
        self._arguments += [(kernel.axis(path), x) for path, x in leaves[1:]]

        self._parts: list[tuple[Shape, int, Indices, Program]] = []
        for shape, member in assign_shapes(graphs, preferred).items():
            if len(jobs := np.flatnonzero(member[prompts])):
                size = chunk_size(shape, int(member.sum()), kernel.tables)
                size = min(size, kernel.most)
                size *= jax.device_count() if len(jobs) > 1 or size > 1 else 1
                once = kernel.tables == 1 and not kernel.searches
                program = self._program(shape, size, once and is_light(shape, int(member.sum())))
                self._parts.append((shape, size, jobs, program))
                program.compile()

    def tasks(self) -> Iterator[Callable[[], tuple[Chunk, Result]]]:
        """Each pads one chunk and runs it. Its result has no row for an empty prompt."""

        def run(shape: Shape, size: int, jobs: Indices, program: Program) -> tuple[Chunk, Result]:
            chunk = Chunk(self.graphs, self.prompts, jobs, shape, size)
            padded = self._structure.unflatten(chunk.pad(*x) for x in self._arguments)
            found = program.compile().result()(*padded)
            return chunk, jax.tree.map(lambda x: np.asarray(x)[: len(jobs)], found)

        for shape, size, jobs, program in self._parts:
            for start in range(0, len(jobs), size):
                yield functools.partial(run, shape, size, jobs[start : start + size], program)

    def zeros(self) -> Result:
        """A flat result of zeros, for all the prompts of the graphs."""
        graphs = self.graphs
        program = self._parts[0][-1] if self._parts else self._program(SMALLEST_SHAPE, 1)
        lengths = dict(pairs=len(graphs.edges), responses=graphs.responses.starts[-1])

        def like(path: Any, padded: Any) -> np.ndarray:
            if (axis := self.kernel.axis(path)) in lengths:
                return np.zeros((lengths[axis], *padded.shape[2:]), padded.dtype)
            return np.zeros((len(graphs), *padded.shape[1:]), padded.dtype)

        return jax.tree.map_with_path(like, program.results)

    def _program(self, shape: Shape, size: int, light: bool = True) -> Program:
        widths = dict(pairs=(shape.m,), responses=(shape.n,))
        types = (
            ((size, *widths.get(axis, ()), *x.shape[1:]), jax.dtypes.canonicalize_dtype(x.dtype))
            for axis, x in self._arguments
        )
        fn = over_chunks(self.kernel.fn, shape.n)
        return program_for(fn, self._structure, tuple(types), light)
