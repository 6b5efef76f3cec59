import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import btjax
from btjax.evidence.chain import draw_tables
from btjax.evidence.grade_sums import TABULATED, log_weights
from btjax.evidence.graded_law import condition_grades
from btjax.evidence.null_law import condition
from btjax.evidence.seeds import as_seed
from btjax.models.bradley_terry import as_votes

pytestmark = pytest.mark.usefixtures("strict")
THRESHOLDS, DRAWS = np.array([-0.4, 0.3, -1.0, 0.3, -0.4]), 4000


@jax.jit
def drawn_totals(counts):
    graph = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3, sparse=True)
    law, _ = condition_grades(graph, counts.T, jnp.asarray(THRESHOLDS))
    law = law._replace(grades=law.grades._replace(log_weights=jnp.asarray(log_weights(THRESHOLDS))))
    return draw_tables(as_seed(jax.random.key(0)), law, jnp.arange(DRAWS, dtype=jnp.int32))


def weights_of_totals(votes):
    return np.polynomial.polynomial.polypow(np.exp(THRESHOLDS), votes, maxpower=None)


def test_the_table_sums_over_every_sequence_of_grades():
    sequences = np.array(list(itertools.product(range(5), repeat=3)))
    weights = np.bincount(sequences.sum(axis=1), np.exp(THRESHOLDS[sequences].sum(axis=1)))
    after = 1 + 5 + 9
    found = np.exp(log_weights(THRESHOLDS)[after : after + 13])
    np.testing.assert_allclose(found, weights / weights.max(), rtol=1e-6)


@pytest.mark.parametrize(
    "counts",
    [
        [[1, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 1, 0, 1, 1]],
        [[9, 12, 3, 6, 2], [1, 2, 0, 1, 0], [1, 4, 2, 9, TABULATED]],
        [[40, 30, 5, 20, 5], [60, 9, 1, 1, 0], [0, 1, 0, 4, 200]],
    ],
)
def test_the_draws_follow_the_enumerated_law(counts):
    """Round a triangle, the tables differ by one number. Some pairs lie beyond the table."""
    counts = np.array(counts, float)
    totals, votes = (counts @ [4, 3, 2, 1, 0]).astype(int), counts.sum(axis=1).astype(int)
    shifts = np.arange(-totals.min(), (4 * votes - totals).min() + 1)
    law = np.prod([weights_of_totals(k)[t + shifts] for k, t in zip(votes, totals, strict=True)], 0)
    moved = np.asarray(drawn_totals(counts)) - totals[:, None]
    assert not np.ptp(moved, axis=0).any()
    seen = np.bincount(moved[0] - shifts[0], minlength=len(shifts)) / DRAWS
    assert np.abs(np.cumsum(seen - law / law.sum())).max() < 0.035


def test_two_grades_give_the_products_of_votes():
    graph = btjax.incidence([(0, 1), (1, 2), (2, 0), (0, 3), (1, 3)], 4, sparse=True)
    counts = np.array([[7.0, 1, 40, 3, 1], [2, 4, 30, 3, 5]])

    @jax.jit
    def both(counts):
        laws = condition_grades(graph, counts, jnp.zeros(2))[0], condition(as_votes(graph, *counts))
        return [(law.scale, law.own, law.cast, law.residual) for law in laws]

    np.testing.assert_allclose(*both(counts), rtol=1e-6, atol=1e-9)
