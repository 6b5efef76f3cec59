import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import comb

import btjax
from benchmarks.designs.synthetic import complete, dense, ring
from btjax.evidence.enumeration import list_tables
from btjax.evidence.null_law import condition
from btjax.models.bradley_terry import as_votes

TWO_PARTS = np.array([(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)])


@jax.jit
def listed(B, wins, losses, tilt):
    return list_tables(condition(as_votes(B, wins, losses), tilt), 128)


@pytest.mark.parametrize(
    ("edges", "most"), [(complete(4), 4), (complete(5), 1), (ring(6, (0, 3)), 3), (TWO_PARTS, 3)]
)
def test_the_list_is_every_table_with_the_same_totals(edges, most, strict):
    rng, m, B = np.random.default_rng(most), len(edges), dense(edges)
    padded = btjax.incidence(np.pad(edges, ((0, 10 - m), (0, 0))), 6)
    for _ in range(10):
        votes, tilt = rng.integers(1, most + 1, m), rng.normal(size=m)
        wins = rng.binomial(votes, 0.5)
        every = np.array(list(itertools.product(*map(range, votes + 1))))
        every = every[np.all((every - wins) @ B.T == 0, axis=1)]
        weights = comb(votes, every).prod(axis=1) * np.exp(every @ tilt)
        expected = dict(zip(map(tuple, every), weights / weights.sum(), strict=True))

        arrays = (np.pad(x.astype(float), (0, 10 - m)) for x in (wins, votes - wins, tilt))
        tables, probability = jax.device_get(listed(padded, *arrays))
        free = np.ptp(every, axis=0) > 0  # The law holds zeros on the others.
        tables = np.where(free, tables[:m].T, wins)[probability > 0]
        assert sorted(map(tuple, tables)) == sorted(expected)
        assert_allclose(probability[probability > 0], [expected[tuple(x)] for x in tables])
