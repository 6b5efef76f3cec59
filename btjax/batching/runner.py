"""Running kernels over a table's prompts, a padded chunk at a time, on all devices."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from jaxtyping import UInt32

from btjax.batching.kernel import Kernel, Program, Result
from btjax.batching.mapping import map_prompts
from btjax.batching.padding import Chunk, Indices, Shape, assign_shapes
from btjax.table.ragged import PromptGraphs

Progress = Callable[[str, int, int], None]
_program = functools.lru_cache(64)(Program)


@dataclass(frozen=True)
class Runner:
    """How work is done, so that its callers say only what. Their arrays are flat and unpadded."""

    seed: int = 0  # Decides every random draw.
    progress: Progress | None = None  # Called between chunks. An exception from it cancels.
    shapes: tuple[Shape, ...] = ()  # Those to prefer, since they are compiled anyway.

    def suited_to(self, graphs: PromptGraphs) -> "Runner":
        """One that runs anything derived from these graphs in their shapes, if those will do."""
        return replace(self, shapes=tuple(sorted(assign_shapes(graphs))))

    def seeds(self, prompts: int, stream: int = 0) -> UInt32[np.ndarray, "prompts 2"]:
        """A seed for each prompt."""
        return np.random.SeedSequence(self.seed + stream).generate_state(2 * prompts).reshape(-1, 2)

    def rng(self, stream: int = 0) -> np.random.Generator:
        """For draws on the host."""
        return np.random.default_rng([self.seed, stream])

    def report(self, task: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(task, done, total)

    def run(
        self, kernel: Kernel[Result], graphs: PromptGraphs, prompts: Any = None, **arrays: Any
    ) -> Result:
        """The kernel's result for the listed prompts, by default all. The others get zeros."""
        prompts = np.arange(len(graphs)) if prompts is None else prompts
        gathered = self.prepare(kernel, graphs, prompts, **arrays)
        leaves = jax.tree.leaves_with_path(gathered)
        for chunk, result in self.stream(kernel, graphs, prompts, **arrays):
            for (path, flat), padded in zip(leaves, jax.tree.leaves(result), strict=True):
                chunk.put(kernel.axis(path), flat, padded)
        return gathered

    def stream(
        self, kernel: Kernel[Result], graphs: PromptGraphs, prompts: Indices, **arrays: Any
    ) -> Iterator[tuple[Chunk, Result]]:
        """Padded results as they come, for a caller who keeps only sums. Prompts may repeat."""

        def started() -> Iterator[tuple[Any, Any]]:
            for chunk in itertools.chain(*self._chunks(kernel, graphs, prompts)):
                program, arguments = _load(kernel, graphs, chunk, arrays)
                yield chunk, program.compile().result()(*arguments)
            yield None, None

        if len(prompts):
            self.report(kernel.task, done := 0, len(prompts))
            # The devices work on the next chunk while the host deals with this one.
            for (chunk, result), _ in itertools.pairwise(started()):
                size = len(chunk.jobs)
                yield chunk, jax.tree.map(lambda x, size=size: x[:size], jax.device_get(result))
                self.report(kernel.task, done := done + size, len(prompts))

    def prepare(
        self, kernel: Kernel[Result], graphs: PromptGraphs, prompts: Indices, **arrays: Any
    ) -> Result:
        """Starts to compile what these prompts need, and at once returns a result of zeros."""
        firsts = [next(chunks) for chunks in self._chunks(kernel, graphs, prompts)]
        for chunk in firsts:
            _load(kernel, graphs, chunk, arrays)[0].compile()
        example = firsts[0] if firsts else Chunk(graphs, prompts, prompts, Shape(4, 6), 1)
        types = _load(kernel, graphs, example, arrays)[0].traced.out_info
        lengths = dict(pairs=len(graphs.edges), responses=graphs.responses.starts[-1])

        def zeros(path: Any, padded: Any) -> np.ndarray:
            if (axis := kernel.axis(path)) in lengths:
                return np.zeros((lengths[axis], *padded.shape[2:]), padded.dtype)
            return np.zeros((len(graphs), *padded.shape[1:]), padded.dtype)

        return jax.tree.map_with_path(zeros, types)

    def replicate(
        self, task: str, fn: Callable, draw: Callable, times: int, elements: int, **shared: Any
    ) -> Any:
        """`fn(draw(), **shared)` so many times, stacked. One call works on about `elements`."""
        size, found = int(np.clip(2**21 // elements, 2, 128)), []
        mapped = map_prompts(fn, chunk_size=-(-size // jax.device_count()))
        for done in range(0, times, size):
            self.report(task, done, times)
            found.append(jax.device_get(mapped(np.stack([draw() for _ in range(size)]), **shared)))
        self.report(task, times, times)
        return jax.tree.map(lambda *chunks: np.concatenate(chunks)[:times], *found)

    def _chunks(
        self, kernel: Kernel, graphs: PromptGraphs, prompts: Indices
    ) -> list[Iterator[Chunk]]:
        """Those of each shape in use. They have one size, so a kernel compiles once for a shape."""

        def of_shape(shape: Shape, jobs: np.ndarray) -> Iterator[Chunk]:
            size = max(1, min(max(1024 // shape.n, 3), 2**24 // (shape.n * shape.m), kernel.most))
            size *= jax.device_count() if len(jobs) > 1 or size > 1 else 1
            for start in range(0, len(jobs), size):
                yield Chunk(graphs, prompts, jobs[start : start + size], shape, size)

        members = assign_shapes(graphs, self.shapes).items()
        listed = {shape: np.flatnonzero(member[prompts]) for shape, member in members}
        return [of_shape(shape, jobs) for shape, jobs in listed.items() if len(jobs)]


def _load(
    kernel: Kernel, graphs: PromptGraphs, chunk: Chunk, arrays: dict[str, Any]
) -> tuple[Program, Any]:
    """A chunk's program, and its padded arguments."""
    padded = jax.tree.map_with_path(lambda path, x: chunk.pad(kernel.axis(path), x), arrays)
    arguments = chunk.pad("pairs", graphs.edges), padded
    leaves, structure = jax.tree.flatten(arguments)
    types = tuple(jax.ShapeDtypeStruct(x.shape, x.dtype) for x in leaves)
    return _program(kernel.fn, chunk.shape.n, structure, types), arguments
