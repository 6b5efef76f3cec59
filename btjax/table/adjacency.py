"""A list of edges as SciPy's sparse graph, for searches on the host that compile nothing."""

import numpy as np
import scipy
from jaxtyping import Int


def adjacency(ends: Int[np.ndarray, "m 2"], n: int) -> "scipy.sparse.csr_array":
    """With an arc from the first end of each edge to the second."""
    return scipy.sparse.csr_array((np.ones(len(ends)), tuple(ends.T.astype(np.int32))), (n, n))


def components(ends: Int[np.ndarray, "m 2"], n: int, strong: bool = False) -> Int[np.ndarray, " n"]:
    """A label for each node's component. In a `strong` one, all reach one another along arcs."""
    return scipy.sparse.csgraph.connected_components(adjacency(ends, n), strong, "strong")[1]
