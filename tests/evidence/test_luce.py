import itertools
from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import gammaln

import btjax
from btjax.evidence.chain import draw_tables
from btjax.evidence.effect import Exposure
from btjax.evidence.luce import Context, condition_choices, exposure_of_sets, fitted_choices
from btjax.evidence.null_law import condition
from btjax.evidence.seeds import as_seed
from btjax.evidence.statistics import pearson
from btjax.models.bradley_terry import as_votes

DRAWS = 4000


@pytest.fixture(autouse=True)
def _x64():
    with jax.enable_x64():
        yield


def cells(table):
    """The graph and the choices of sets × responses, with −1 for what is not offered."""
    sets, responses = np.nonzero(np.array(table) >= 0)
    edges = np.column_stack([responses, len(table[0]) + sets])
    graph = btjax.incidence(np.pad(edges, ((0, 12 - len(edges)), (0, 0))), 10, sparse=True)
    return graph, jnp.pad(np.array(table, float)[sets, responses], (0, 12 - len(edges)))


@jax.jit
def drawn(graph, chosen):
    """With the law, one table from each of many chains, none of which shares a hub."""
    law = condition_choices(graph, chosen)
    seeds = jax.vmap(as_seed)(jax.random.split(jax.random.key(0), DRAWS))
    return law, jax.vmap(lambda seed: draw_tables(seed, law, jnp.arange(1, dtype="int32")))(seeds)


def test_the_drawn_tables_follow_the_enumerated_law():
    table = np.array([[2, 1, -1], [-1, 3, 0], [1, -1, 2], [0, 1, 3]])
    offered, totals = table >= 0, table.clip(0)
    rows = [
        [y for y in itertools.product(*(range(n * x + 1) for x in marks)) if sum(y) == n]
        for marks, n in zip(offered, totals.sum(axis=1), strict=True)
    ]
    alike = (np.array(y) for y in itertools.product(*rows))
    alike = np.array([y[offered] for y in alike if (y.sum(axis=0) == totals.sum(axis=0)).all()])
    weights = np.exp(-gammaln(alike + 1).sum(axis=1))

    seen = Counter(map(tuple, np.array(drawn(*cells(table))[1])[:, :9, 0].tolist()))
    counts = np.array([seen[tuple(y)] for y in alike.tolist()])
    assert counts.sum() == DRAWS
    assert np.abs(counts / DRAWS - weights / weights.sum()).sum() / 2 < 0.05


@pytest.mark.parametrize("scale", [1, 10**5, 2 * 10**6])
def test_two_sets_agree_with_the_hypergeometric_law_at_any_count(scale):
    table = scale * np.array([[3, 1, 0], [3, 1, 0]]) + [[1, 2, -1], [3, 1, 0]]
    law, tables = drawn(*cells(table))
    both = table[:, :2]
    exact = stats.hypergeom(both.sum(), both[:, 0].sum(), both[0].sum())
    first = np.array(tables[:, 0, 0])
    assert abs(first.mean() - exact.mean()) < 0.06 * exact.std()
    assert_allclose(first.std(), exact.std(), rtol=0.05)
    assert law.df == 1


@pytest.mark.parametrize("scale", [1, 10**6])
def test_the_fit_and_pearsons_statistic_are_those_of_a_contingency_table(scale):
    table = scale * np.array([[1, 2, 4], [2, 4, 8], [1, 2, 4]]) + [[9, 0, 1], [0, 3, 0], [1, 7, 2]]
    law, _ = drawn(*cells(table))
    exact = stats.chi2_contingency(table)
    assert_allclose(fitted_choices(law)[:9], exact.expected_freq.ravel(), rtol=1e-7)
    assert_allclose(pearson(law.residual, law.variance), exact.statistic, rtol=0.02)
    assert law.df == exact.dof


@jax.jit
def of_votes(B, wins, losses):
    law = condition(as_votes(B, wins, losses))
    table = law.wins[:, None]
    sizes = law.products(table)[0], law.deviance(table)[0], law.swing
    return *law.statistics(table)[:, 0], *sizes, *Exposure.of(law.graph, law.cast)


@jax.jit
def of_choices(law):
    table, pooled = law.wins[:, None], Context.of(law, 4).fourth_power(law.residual[:, None])[0]
    sizes = law.products(table)[0], law.deviance(table)[0], law.swing
    return pearson(law.residual, law.variance), pooled, *sizes, *exposure_of_sets(law)


@pytest.mark.parametrize(
    "votes",
    [[[7, 1, 40, 3, 0, 2], [2, 4, 30, 3, 5, 9]], [[9, 5, 40, 3, 1, 2], [0, 0, 0, 3, 5, 9]]],
    ids=["all free", "one unbeaten"],
)
def test_sets_of_two_give_the_figures_of_votes(votes):
    pairs, votes = np.array(list(itertools.combinations(range(4), 2))), np.array(votes, float)
    table = np.full((6, 4), -1.0)
    table[np.arange(6)[:, None], pairs] = votes.T
    law, _ = drawn(*cells(table))
    assert_allclose(of_choices(law), of_votes(btjax.incidence(pairs, 4), *votes), rtol=1e-6)
