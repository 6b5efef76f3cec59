"""Random and named graphs, padded to one shape so that each function compiles once."""

from typing import NamedTuple

import networkx as nx
import numpy as np
import pytest
from hypothesis import strategies as st

N, M = 8, 28
TRIANGLE = [(0, 1), (1, 2), (2, 0)]


def slow(*values, **settings):
    """A case of a parametrised test that the quick tests leave out."""
    return pytest.param(*values, marks=pytest.mark.slow, **settings)


def matrix(edges, n=N, m=M):
    B = np.zeros((n, m))
    for e, (i, j) in enumerate(edges):
        B[i, e] += 1
        B[j, e] -= 1
    return B


def pad(values, size=M):
    return np.pad(np.asarray(values, float), (0, size - len(values)))


def padded(edges, *values):
    return matrix(edges), *map(pad, values)


class Case(NamedTuple):
    """A multigraph with padding, edges of weight 0, and often several components."""

    edges: np.ndarray
    B: np.ndarray
    logits: np.ndarray
    weights: np.ndarray
    rng: np.random.Generator

    @property
    def observed(self):
        return self.B.any(axis=0) & (self.weights > 0)

    @property
    def graph(self):
        graph = nx.MultiGraph()
        graph.add_nodes_from(range(N))
        graph.add_edges_from((*self.edges[e], e) for e in np.flatnonzero(self.observed))
        return graph

    @property
    def rank(self):
        return self.observed.sum() - N + nx.number_connected_components(self.graph)

    def least_squares(self, logits=None):
        """The potential and the residual."""
        logits = self.logits if logits is None else logits
        scale = np.sqrt(self.weights)
        r = np.linalg.lstsq(scale[:, None] * self.B.T, scale * logits, rcond=1e-10)[0]
        return r, np.where(self.observed, logits - self.B.T @ r, 0)


@st.composite
def cases(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    edges = np.zeros((M, 2), int)
    m = rng.integers(1, 20)
    edges[:m] = rng.integers(0, rng.integers(3, N + 1), (m, 2))
    weights = rng.lognormal(size=M) * (rng.random(M) > 0.1)
    return Case(edges, matrix(edges), 2 * rng.normal(size=M), weights, rng)


def is_simple_cycle(B, flow):
    """Whether the flow goes once round a single cycle."""
    used = np.flatnonzero(flow)
    graph = nx.MultiGraph([tuple(np.flatnonzero(B[:, e])) for e in used])
    return (
        set(np.abs(flow[used]).tolist()) == {1}
        and not np.any(B @ flow)
        and nx.is_connected(graph)
        and all(degree == 2 for _, degree in graph.degree)
    )


def unweighted(edges, logits):
    return padded(edges, logits, np.ones(len(edges)))
