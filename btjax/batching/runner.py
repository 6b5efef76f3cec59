"""Running kernels over a table's prompts, a padded chunk at a time, on all cores or devices."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from jaxtyping import UInt32

from btjax.batching.kernel import Kernel, Result, over_chunks
from btjax.batching.mapping import map_prompts
from btjax.batching.padding import Chunk, Indices, Shape, assign_shapes, chunk_size
from btjax.batching.program import Program, program_for
from btjax.batching.threads import side_by_side
from btjax.table.ragged import PromptGraphs

Progress = Callable[[str, int, int], None]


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

        def start(chunk: Chunk) -> Callable[[], tuple[Chunk, Result]]:
            program, arguments = _load(kernel, graphs, chunk, arrays)
            compiled, size = program.compile(), len(chunk.jobs)

            def finish() -> tuple[Chunk, Result]:
                found = compiled.result()(*arguments)
                return chunk, jax.tree.map(lambda x: np.asarray(x)[:size], found)

            return finish

        if len(prompts):
            self.report(kernel.task, done := 0, len(prompts))
            chunks = itertools.chain(*self._chunks(kernel, graphs, prompts))
            for chunk, result in side_by_side(map(start, chunks)):
                yield chunk, result
                self.report(kernel.task, done := done + len(chunk.jobs), len(prompts))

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
        size = int(np.clip(2**21 // elements, 2, 128))
        mapped = map_prompts(fn, chunk_size=-(-size // jax.device_count()))

        def finish(drawn: np.ndarray) -> Any:
            return jax.device_get(mapped(drawn, **shared))

        self.report(task, 0, times)
        stacks = (np.stack([draw() for _ in range(size)]) for _ in range(0, times, size))
        found = [finish(next(stacks))]  # Alone, or every thread would compile.
        for each in side_by_side(functools.partial(finish, x) for x in stacks):
            self.report(task, len(found) * size, times)
            found.append(each)
        self.report(task, times, times)
        return jax.tree.map(lambda *chunks: np.concatenate(chunks)[:times], *found)

    def _chunks(
        self, kernel: Kernel, graphs: PromptGraphs, prompts: Indices
    ) -> list[Iterator[Chunk]]:
        """Those of each shape in use. They have one size, so a kernel compiles once for a shape."""

        def of_shape(shape: Shape, member: np.ndarray, jobs: np.ndarray) -> Iterator[Chunk]:
            size = min(chunk_size(shape, np.count_nonzero(member)), kernel.most)
            size *= jax.device_count() if len(jobs) > 1 or size > 1 else 1
            for start in range(0, len(jobs), size):
                yield Chunk(graphs, prompts, jobs[start : start + size], shape, size)

        members = assign_shapes(graphs, self.shapes)
        listed = {shape: np.flatnonzero(member[prompts]) for shape, member in members.items()}
        return [of_shape(x, members[x], jobs) for x, jobs in listed.items() if len(jobs)]


def _load(
    kernel: Kernel, graphs: PromptGraphs, chunk: Chunk, arrays: dict[str, Any]
) -> tuple[Program, Any]:
    """A chunk's program, and its padded arguments."""
    padded = jax.tree.map_with_path(lambda path, x: chunk.pad(kernel.axis(path), x), arrays)
    arguments = chunk.pad("pairs", graphs.edges), padded
    return program_for(over_chunks(kernel.fn, chunk.shape.n), *arguments), arguments
