import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from benchmarks.designs.synthetic import complete
from btjax.inference.triangle_test import _triangles, _trios
from btjax.table.ragged import PromptGraphs, Runs


@given(st.integers(0, 10**6))
def test_trios_are_of_different_members(seed):
    rng = np.random.default_rng(seed)
    (x, y, z), members = rng.integers(0, 3, (3, 1, 7)) * 1.0, rng.random(7) < 0.7
    trios = itertools.permutations(np.flatnonzero(members), 3)
    expected = sum(x[0, u] * y[0, v] * z[0, w] for u, v, w in trios)
    assert_allclose(_trios(x, y, z, members[:, None] * 1.0), expected)


@given(st.integers(0, 10**6))
def test_every_triangle_is_found_once(seed):
    rng = np.random.default_rng(seed)
    edges = [complete(7)[np.append(True, rng.random(20) < 0.6)] for _ in range(2)]
    graphs = PromptGraphs(
        Runs.of(np.array([7, 7])), Runs.of(np.array(list(map(len, edges)))), np.vstack(edges)
    )
    pairs = set(map(tuple, graphs.ends().tolist()))
    sides = ([(a, b), (b, c), (a, c)] for a, b, c in itertools.combinations(range(14), 3))
    expected = np.reshape([x for x in sides if pairs.issuperset(x)], (-1, 3, 2))
    assert graphs.ends()[_triangles(graphs, rng)].tolist() == expected.tolist()
