import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from benchmarks.designs.synthetic import complete
from btjax.inference.triangle_test import _evenly, _products, _triangles
from btjax.table.ragged import PromptGraphs, Runs


def go_round(counts, u, v, w):
    """One way less the other, for a voter on each side."""
    ab, bc, ac = counts
    return ab[:, 0, u] * bc[:, 0, v] * ac[:, 1, w] - ab[:, 1, u] * bc[:, 1, v] * ac[:, 0, w]


@pytest.mark.parametrize("voters", [4, 5, 6, 7])
def test_products_are_sums_over_voters_who_all_differ(voters):
    counts = np.random.default_rng(0).integers(0, 4, (3, 9, 2, voters)) / 3
    own = np.tensordot([1, 1, -1], counts[:, :, 0] - counts[:, :, 1], 1)
    expected = sum(
        go_round(counts, *x[:3]) * (own[:, x[3]] if voters < 6 else go_round(counts, *x[3:]))
        for x in itertools.permutations(range(voters), 4 if voters < 6 else 6)
    )
    found = _products(counts, np.full(9, voters**3.0))
    assert_allclose(found / found[0], expected / expected[0], atol=1e-9)
    assert found[0] * expected[0] > 0


def test_rounding_is_no_cycle():
    """Equal shares of thirds cancel exactly, but their powers do not in floating point."""
    shares = np.random.default_rng(0).integers(1, 4, (3, 50, 1, 9)) / 3
    assert not _products(shares.repeat(2, axis=2), np.full(50, 9.0**3)).any()


def test_a_sample_of_paths_is_even_and_has_none_twice():
    paths = _evenly(1000, 300, np.random.default_rng(0))
    assert set(np.diff(paths)) == {3, 4}
    assert (len(paths), paths[0] // 4, paths[-1] // 4) == (300, 0, 249)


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
