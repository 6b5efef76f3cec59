"""Ragged prompts into padded batches, and their results back out."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Int, PRNGKeyArray

from btjax.batching.mapping import map_prompts
from btjax.batching.padding import Chunk, buckets
from btjax.errors import InputError
from btjax.graphs.incidence import Graph, checked_edges, incidence
from btjax.table.ragged import PromptGraphs, Runs
from btjax.tensors import takes_tensors

Result = TypeVar("Result")


@dataclass(frozen=True)
class Packed:
    """Prompts in padded batches, one for each bucket of sizes. Iterating gives the batches.

    Attributes:
        batches: Each is `(B, *values)`, with a leading axis of prompts.
        prompts: For each batch, the indices of its prompts.
        sizes: For each prompt, its own numbers of responses and of edges.
    """

    batches: tuple[tuple[Array, ...], ...]
    prompts: tuple[Int[np.ndarray, " members"], ...]
    sizes: Int[np.ndarray, "prompts 2"]

    def __iter__(self) -> Iterator[tuple[Array, ...]]:
        return iter(self.batches)

    def map(self, fn: Callable[..., Result], *, key: PRNGKeyArray | None = None) -> list[Result]:
        """`fn(B, *values)` of every prompt, unpacked. With `key`, each gets its own first.

        An axis of the result is cut to the prompt's own size if its length follows `n` or `m`.
        """
        keys = None if key is None else jax.random.split(key, len(self.sizes))
        results, axes = [], []
        for (B, *values), prompts in zip(self.batches, self.prompts, strict=True):
            first = () if keys is None else (keys[prompts],)
            results.append(map_prompts(fn)(*first, B, *values))
            # One more response and two more edges show which axes stand for which.
            grown = (*map(_of_one, first), _of_one(B, 1, 2), *(_of_one(x, 2) for x in values))
            probe = jax.eval_shape(fn, *grown)
            leaves = zip(*map(jax.tree.leaves, (results[-1], probe)), strict=True)
            growth = (np.subtract(y.shape, x.shape[1:]).tolist() for x, y in leaves)
            axes.append([list(map({1: 0, 2: 1}.get, each)) for each in growth])
        return self._split(results, axes)

    def unpack(self, results: Sequence[Result], *, trim: bool = True) -> list[Result]:
        """From one result for each batch to one for each prompt, in order and as NumPy arrays.

        With `trim`, any axis as long as the padded number of responses or of edges is cut to the
        prompt's own. If another axis could have such a length, turn it off, or use `map`.
        """
        if len(results) != len(self.batches):
            raise InputError(f"unpack needs {len(self.batches)} results, one for each batch.")
        axes = []
        for result, (B, *_) in zip(results, self.batches, strict=True):
            meaning = {B.shape[1]: 0, B.shape[2]: 1} if trim else {}
            axes.append([list(map(meaning.get, x.shape[1:])) for x in jax.tree.leaves(result)])
        return self._split(results, axes, trim)

    def _split(self, results: Sequence[Result], axes: list[Any], trim: bool = True) -> list[Result]:
        """`axes` says, by batch, leaf and axis, which column of `sizes` to cut to, if any."""
        unpacked: list[Any] = [None] * len(self.sizes)
        batches = zip(self, results, axes, self.prompts, strict=True)
        for (B, *_), result, meanings, prompts in batches:
            leaves = list(zip(jax.tree.leaves(jax.device_get(result)), meanings, strict=True))
            structure = functools.cache(functools.partial(_structure, result, B.shape[1]))
            for row, prompt in enumerate(prompts):
                n, m = self.sizes[prompt].tolist()
                cuts = {None: slice(None), 0: slice(n), 1: slice(m)}
                own = [x[row, *map(cuts.get, meaning)] for x, meaning in leaves]
                unpacked[prompt] = structure(n if trim else B.shape[1]).unflatten(own)
        return unpacked


def _of_one(batch: Array, *more: int) -> jax.ShapeDtypeStruct:
    """The type of one prompt's array, with so many `more` entries along its first axes."""
    lengths = itertools.zip_longest(batch.shape[1:], more, fillvalue=0)
    return jax.ShapeDtypeStruct(tuple(map(sum, lengths)), batch.dtype)


def _structure(result: Any, padded: int, n: int) -> Any:
    """That of a result cut to `n` responses. A graph in it, as a fit has, knows their number."""
    graphs, outer = jax.tree.flatten(result, is_leaf=lambda x: isinstance(x, Graph))
    cut = (replace(x, n=n) if isinstance(x, Graph) and x.n == padded else x for x in graphs)
    return jax.tree.structure(outer.unflatten(cut))


@takes_tensors
def pack(
    edges: Sequence[Int[ArrayLike, "m 2"]],
    *values: Sequence[ArrayLike],
    n: int | Sequence[int] | None = None,
) -> Packed:
    """Puts prompts with different graphs and sizes into padded batches.

    Prompts are bucketed by size, so a large one does not inflate the rest, and few shapes are
    compiled. Padding is zero columns of `B` and zero values, and changes no result.

    Args:
        edges: For each prompt, its pairs, as for `incidence`.
        *values: Each has, for each prompt, one value for each edge: wins and losses, say.
        n: The number of responses of every prompt, or of each. By default, the largest index + 1.

    Examples:
        >>> import btjax
        >>> edges = [[(0, 1)], [(0, 1), (1, 2), (2, 0)]]
        >>> wins, losses = [[7], [2, 2, 2]], [[3], [1, 1, 1]]
        >>> [fit.rewards.shape for fit in btjax.pack(edges, wins, losses).map(btjax.fit)]
        [(2,), (3,)]
    """
    given = [n] * len(edges) if n is None or isinstance(n, int | np.integer) else list(n)
    if len(edges) == 0 or any(len(each) != len(edges) for each in (given, *values)):
        raise InputError(
            "pack needs at least one prompt, and each argument must have every prompt."
        )
    checked = [checked_edges(pairs, size) for pairs, size in zip(edges, given, strict=True)]
    given = [x or pairs.max(initial=-1) + 1 for x, pairs in zip(given, checked, strict=True)]
    sizes = np.column_stack([given, [len(pairs) for pairs in checked]])
    runs = Runs.of(sizes[:, 1])
    graphs = PromptGraphs(Runs.of(sizes[:, 0]), runs, np.concatenate(checked))
    flat = [graphs.edges, *(_flatten(each, runs) for each in values)]

    groups = buckets(*sizes.T)
    batches = []
    for shape, prompts in groups.items():
        chunk = Chunk(graphs, np.arange(len(graphs)), prompts, shape, len(prompts))
        pairs, *padded = (jax.device_put(chunk.pad("pairs", x)) for x in flat)
        # In one chunk, `B` stays on one device, beside the values.
        B = map_prompts(incidence, chunk_size=sys.maxsize)(pairs, n=shape.n)
        batches.append((B, *padded))
    return Packed(tuple(batches), tuple(groups.values()), sizes)


def _flatten(values: Sequence[ArrayLike], runs: Runs) -> np.ndarray:
    arrays = [np.asarray(each) for each in values]
    for prompt, (array, m) in enumerate(zip(arrays, runs.sizes, strict=True)):
        if array.shape[:1] != (m,):
            raise InputError(f"Prompt {prompt} has {m} edges, but values of shape {array.shape}.")
    # An empty list has no dtype of its own, and must not decide the others'.
    return np.concatenate([array for array in arrays if len(array)] or arrays)
