"""Prompts of different sizes, held end to end in flat arrays, and their graphs."""

from dataclasses import dataclass

import numpy as np
import scipy
from jaxtyping import Bool, Float, Int, Real, Shaped

PerPrompt = Shaped[np.ndarray, " prompts"]
PerPair = Shaped[np.ndarray, "pairs ..."]


@dataclass(frozen=True)
class Runs:
    """Where each prompt's entries lie in a flat array: from `starts[p]` to `starts[p + 1]`."""

    starts: Int[np.ndarray, " bounds"]

    @classmethod
    def of(cls, sizes: Int[np.ndarray, " prompts"]) -> "Runs":
        """Runs of these sizes, one after another."""
        return cls(np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)]))

    @property
    def sizes(self) -> Int[np.ndarray, " prompts"]:
        """How many entries each prompt has."""
        return np.diff(self.starts)

    def prompts(self) -> Int[np.ndarray, " entries"]:
        """Each entry's prompt."""
        return self.spread(np.arange(len(self.starts) - 1))

    def spread(self, values: Shaped[np.ndarray, " prompts"]) -> Shaped[np.ndarray, " entries"]:
        """Each prompt's value, on all its entries."""
        return np.repeat(values, self.sizes)

    def places(self) -> Int[np.ndarray, " entries"]:
        """Each entry's index within its prompt."""
        return np.arange(self.starts[-1]) - self.spread(self.starts[:-1])

    def __getitem__(self, prompt: int) -> slice:
        return slice(self.starts[prompt], self.starts[prompt + 1])

    def count(self, flat: Shaped[np.ndarray, " entries"]) -> Int[np.ndarray, " prompts"]:
        """How many of each prompt's entries are true."""
        so_far = np.zeros(len(flat) + 1, np.int64)
        so_far[1:] = flat
        return np.diff(np.cumsum(so_far, out=so_far)[self.starts])

    def take(
        self, flat: Shaped[np.ndarray, "entries ..."], prompts: Int[np.ndarray, " listed"]
    ) -> Shaped[np.ndarray, "taken ..."]:
        """The entries of the listed prompts, end to end."""
        sizes = self.sizes[prompts]
        index = np.repeat(self.starts[prompts] - (np.cumsum(sizes) - sizes), sizes)
        index += np.arange(len(index))
        return flat.take(index, axis=0)

    def locate(
        self, prompts: Int[np.ndarray, " batch"], width: int
    ) -> tuple[Int[np.ndarray, " real"], Bool[np.ndarray, "batch width"]]:
        """Where those prompts' entries lie in the flat array, and which padded places they fill."""
        index = self.starts[prompts, None] + np.arange(width)
        real = index < self.starts[prompts + 1, None]
        return index[real], real


def row_sums(values: Float[np.ndarray, "rows ..."]) -> Float[np.ndarray, " rows"]:
    """NumPy's `sum` is several times slower along a short axis."""
    return np.einsum(values, range(values.ndim), [0])


def sum_by(
    group: Int[np.ndarray, " rows"], values: Shaped[np.ndarray, "rows *rest"], size: int
) -> Real[np.ndarray, "size *rest"]:
    """The sum of the values in each group."""
    columns = values.reshape(len(group), int(np.prod(values.shape[1:]))).T
    sums = [np.bincount(group, column, size) for column in columns]
    return np.array(sums).T.reshape(size, *values.shape[1:])


def adjacency(ends: Int[np.ndarray, "m 2"], n: int) -> "scipy.sparse.csr_array":
    """SciPy's graph, whose searches compile nothing. Arcs run from first ends to second ones."""
    return scipy.sparse.csr_array((np.ones(len(ends)), tuple(ends.T.astype(np.int32))), (n, n))


def components(ends: Int[np.ndarray, "m 2"], n: int, strong: bool = False) -> Int[np.ndarray, " n"]:
    """A label for each node's component. In a `strong` one, all reach one another along arcs."""
    return scipy.sparse.csgraph.connected_components(adjacency(ends, n), strong, "strong")[1]


def count_cycles(
    ends: Int[np.ndarray, "edges 2"], graph: Int[np.ndarray, " nodes"], size: int
) -> Int[np.ndarray, " size"]:
    """`m − n + components` of so many graphs at once, given the one that each node belongs to."""
    label = components(ends, len(graph))
    of_component = np.zeros(label.max(initial=-1) + 1, int)
    of_component[label] = graph
    m, n, parts = (np.bincount(x, minlength=size) for x in (graph[ends[:, 0]], graph, of_component))
    return m - n + parts


@dataclass(frozen=True)
class PromptGraphs:
    """The comparison graph of every prompt."""

    responses: Runs  # Where each prompt's lie, in any array with an entry for each response.
    pairs: Runs  # The same for its pairs.
    edges: Int[np.ndarray, "pairs 2"]  # Each as `(i, j)` with `i < j`, counted within its prompt.

    def __len__(self) -> int:
        return len(self.pairs.starts) - 1

    def ends(self) -> Int[np.ndarray, "pairs 2"]:
        """Each pair's two responses, counted over all prompts."""
        return self.edges + self.pairs.spread(self.responses.starts[:-1])[:, None]

    def has_cycle(self, pairs: Bool[np.ndarray, " pairs"]) -> bool:
        """Whether those that are marked close one."""
        return bool(count_cycles(self.ends()[pairs], self.responses.prompts(), len(self)).any())

    def gaps(self, values: Float[np.ndarray, " responses"]) -> Float[np.ndarray, " pairs"]:
        """For each pair, the value of its `i` less that of its `j`."""
        i, j = self.ends().T
        return values[i] - values[j]
