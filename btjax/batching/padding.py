"""The few padded shapes, since each costs a compilation; and flat arrays into them and back."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Int

from btjax import limits
from btjax.table.ragged import PromptGraphs


class Shape(NamedTuple):
    """The padded numbers of responses and of edges. They are never equal."""

    n: int
    m: int

    @property
    def work(self) -> int:
        """About the operations that one padded prompt takes, for each table that is drawn."""
        return self.n**3 + 4 * self.n * self.m + 200 * self.m


# Compiling for a shape takes seconds, so prompts go to these shapes, which small tables all
# share, unless the padding would cost more than that: about this much `work`.
_COMMON_SHAPES = (Shape(8, 28), Shape(64, 504), Shape(64, 2016))
SMALLEST_SHAPE = Shape(4, 6)
_MIDDLE_SHAPE = Shape(16, 120)  # In place of the larger two, where it holds every prompt.
_WORK_OF_COMPILING = 3 * 10**8
_MANY = 1024  # Prompts of one shape.
_LIGHT_WORK = 2 * 10**7  # Without optimisation, this much adds about 0.1 s to an audit.


def assign_shapes(
    graphs: PromptGraphs, preferred: Sequence[Shape] = ()
) -> dict[Shape, Bool[np.ndarray, " prompts"]]:
    """The prompts of each shape: their own bucket's, or a larger one that is compiled anyway."""
    members, preferred = {}, [x for x in preferred if x.n <= limits.MAX_TESTED]
    responses, pairs = graphs.responses.sizes, graphs.pairs.sizes
    for shape in preferred[:1]:  # The usual case of a small table, which needs no buckets.
        cheap = len(graphs) * shape.work <= _WORK_OF_COMPILING
        if cheap and np.all((responses <= shape.n) & (pairs <= shape.m)):
            return {shape: np.ones(len(graphs), bool)}
    own, common = buckets(responses, pairs), _COMMON_SHAPES
    if all(x.n <= _MIDDLE_SHAPE.n and x.m <= _MIDDLE_SHAPE.m for x in own):
        common = common[0], _MIDDLE_SHAPE
    for bucket, prompts in reversed(own.items()):
        shape = _snug(bucket, responses[prompts].max(), pairs[prompts].max())
        taken = sorted(x for x in members if x.n <= limits.MAX_TESTED)
        roomy = (x for x in (*preferred, *taken, *common) if shape.n <= x.n and shape.m <= x.m)
        for other in roomy:
            if len(prompts) * (other.work - shape.work) <= _WORK_OF_COMPILING:
                shape = other
                break
        members.setdefault(shape, np.zeros(len(graphs), bool))[prompts] = True
    return members


def _snug(bucket: Shape, n: int, m: int) -> Shape:
    """Large prompts are dear to test, and other tables seldom share their shapes."""
    if not _COMMON_SHAPES[-1].n < bucket.n <= limits.MAX_TESTED:
        return bucket
    return Shape(-(-int(n) // 16) * 16, int(_quarter_up(np.maximum(m, 64))) + 1)


def chunk_size(shape: Shape, prompts: int, tables: int) -> int:
    """How many of a table's prompts of this shape run side by side, each with so many tables.

    On a CPU a chunk stays in a core's cache. Empty prompts cost as much as real ones, so only a
    table of many prompts gets large chunks.
    """
    if jax.default_backend() != "cpu":
        return max(1, min(4096 // shape.n, 2**24 // (shape.n * shape.m)))
    if prompts <= _MANY:
        return min(2048 // shape.n**2, 64) if shape.n <= _MIDDLE_SHAPE.n else 1
    fitting = min(4096 // shape.n, 2**17 // (shape.m * tables), 2**20 // (shape.n * shape.m))
    return 1 << max(fitting.bit_length() - 1, 0)


def is_light(shape: Shape, prompts: int) -> bool:
    """Whether so many prompts are too few to repay optimising a program that sees each once."""
    return prompts <= _MANY and prompts * shape.work <= _LIGHT_WORK


def buckets(
    responses: Int[np.ndarray, " prompts"], edges: Int[np.ndarray, " prompts"]
) -> dict[Shape, Int[np.ndarray, " members"]]:
    """Groups prompts by padded shape, from a ladder coarse enough that few need compiling.

    Responses are padded to a power of two from 4 to 64, and beyond to a multiple of 64. Edges are
    padded to the complete graph on those, times a power of four. Past what can be tested,
    both are padded by at most a quarter.
    """
    responses = np.maximum(responses, 4)
    n = np.minimum(2 ** np.ceil(np.log2(responses)), 64 * np.ceil(responses / 64))
    complete = n * (n - 1) / 2
    m = np.ceil(complete * 4 ** np.ceil(np.log2(np.maximum(edges, n) / complete) / 2))
    large = responses > limits.MAX_TESTED
    n[large], m[large] = _quarter_up(responses[large]), _quarter_up(np.maximum(edges[large], 8)) + 1
    codes, which = np.unique(n.astype(np.int64) << 32 | m.astype(np.int64), return_inverse=True)
    shapes = (Shape(*divmod(code, 2**32)) for code in codes.tolist())
    return {shape: np.flatnonzero(which == i) for i, shape in enumerate(shapes)}


def _quarter_up(x: np.ndarray) -> np.ndarray:
    unit = 2 ** (np.floor(np.log2(x)) - 2)
    return unit * np.ceil(x / unit)


Indices = Int[np.ndarray, " _"]
Axis = Literal["pairs", "responses", "prompts", "jobs"]  # What a flat array has an entry for.


class Chunk:
    """The `jobs` are indices into a list of prompts. Empty prompts fill the chunk up to `size`."""

    def __init__(
        self, graphs: PromptGraphs, prompts: Indices, jobs: Indices, shape: Shape, size: int
    ) -> None:
        self.jobs, self.prompts, self.shape, self.size = jobs, prompts[jobs], shape, size
        everyone = np.ones(len(jobs), bool)
        self._places = dict(
            pairs=graphs.pairs.locate(self.prompts, shape.m),
            responses=graphs.responses.locate(self.prompts, shape.n),
            prompts=(self.prompts, everyone),
            jobs=(jobs, everyone),
        )

    def pad(self, axis: Axis, flat: np.ndarray) -> np.ndarray:
        """These prompts' entries, each prompt's followed by zeros."""
        index, real = self._places[axis]
        padded = np.zeros((self.size, *real.shape[1:], *flat.shape[1:]), flat.dtype)
        padded[: len(real)][real] = flat[index]
        return padded

    def put(self, axis: Axis, flat: np.ndarray, padded: np.ndarray) -> None:
        """The inverse of `pad`: writes these prompts' entries into `flat`."""
        index, real = self._places[axis]
        flat[index] = padded[: len(real)][real]
