import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import btjax
from benchmarks.designs.misfits import Truth
from benchmarks.designs.synthetic import complete, dense, ring
from btjax.evidence.absorption import Absorption
from btjax.evidence.effect import Exposure, noncentrality_bound
from btjax.evidence.null_law import condition
from btjax.graphs.laplacian import Laplacian
from btjax.models.bradley_terry import as_votes

pytestmark = pytest.mark.usefixtures("strict")


@pytest.mark.parametrize("z", [1.645, 2.5, 3.9])
def test_the_noncentral_bound_agrees_with_scipy(z):
    df, excess = (x.ravel() for x in np.meshgrid([1.0, 2, 10, 300, 1e5], [0.0, 1, 10, 1e3, 1e5]))
    exact = [
        optimize.brentq(
            lambda nc, d=d, x=x: stats.ncx2.cdf(d + x, d, nc) - stats.norm.sf(z),
            x + 1e-6,
            2 * x + 5e3,
        )
        for d, x in zip(df, excess, strict=True)
    ]
    on_host = noncentrality_bound(excess, df, z)
    assert isinstance(on_host, np.ndarray)
    assert_allclose(on_host, exact, rtol=0.03)
    assert_allclose(jax.jit(noncentrality_bound)(excess, df, z), on_host, rtol=1e-9)


def test_absorption_is_its_dense_quadratic_form():
    edges, rng = ring(6, (0, 3), (1, 4)), np.random.default_rng(0)
    weights, scale, votes = rng.uniform(1, 3, (3, len(edges)))
    errors, apart = rng.normal(size=(2, len(edges), 3))
    B, WA = dense(edges), np.diag(weights * scale * (1 - 1 / votes))
    K = B.T @ np.linalg.pinv(B * weights @ B.T) @ B
    Q = K @ WA * weights @ K - K @ WA - WA @ K

    @jax.jit
    def found(graph):
        laplacian = Laplacian.of(graph, jnp.asarray(weights))
        absorbed = Absorption.of(laplacian, laplacian.green(), *map(jnp.asarray, (scale, votes)))
        return absorbed.diagonal(), absorbed.leaning(*map(jnp.asarray, (errors, apart)))

    diagonal, leaning = found(btjax.incidence(edges, 6, sparse=True))
    assert_allclose(diagonal, Q.diagonal())
    assert_allclose(
        leaning, [np.sum(apart * ((M - np.diag(M.diagonal())) @ errors)) for M in (-K, Q)]
    )


@jax.jit
def _products(wins, votes):
    """Those of each table of a triangle, and its exposure."""
    graph = btjax.incidence(complete(3), 3, sparse=True)

    def of_table(wins):
        law = condition(as_votes(graph, wins, votes - wins))
        return law.products(law.wins[:, None])[0]

    return jax.vmap(of_table)(wins), Exposure.of(graph, votes)


@pytest.mark.parametrize("votes", [(2, 2, 2), (3, 3, 3), (5, 5, 5), (20, 4, 2)])
@pytest.mark.parametrize(
    ("chance", "bias"),
    [((0.6, 0.4, 0.6), 0.05), ((0.8, 0.7, 0.75), 0.15), ((0.95, 0.85, 0.9), 0.2)],
)
def test_the_mean_excess_on_a_triangle_gives_its_effect(votes, chance, bias):
    """Over every table, each less the mean of those with its totals.

    The exposure is that of even pairs, so on lopsided ones with so few votes it is only close.
    """
    votes, truth = np.array(votes), Truth(complete(3), np.array([chance]), np.array(votes))
    tables = np.array(list(itertools.product(*map(range, votes + 1))))
    padded = np.pad(tables, ((0, 315 - len(tables)), (0, 0)))
    products, design = _products(1.0 * padded, 1.0 * votes)
    products, ways = np.array(products)[: len(tables)], special.comb(votes, tables).prod(axis=1)
    totals = np.unique(tables @ dense(truth.edges).T, axis=0, return_inverse=True)[1].ravel()
    excess = products - (np.bincount(totals, ways * products) / np.bincount(totals, ways))[totals]
    mean = stats.binom.pmf(tables, votes, chance).prod(axis=1) @ excess
    assert_allclose(np.sqrt(mean / design.exposure), truth.sizes()[0], rtol=bias)
    assert np.sqrt(mean / design.replication) > truth.sizes()[0]


def test_the_bound_relies_less_on_long_cycles_and_on_those_closed_by_one_vote():
    @jax.jit
    def relied(edges, votes):
        design = Exposure.of(btjax.incidence(edges, 12, sparse=True), votes)
        return design.replication / jnp.sum(jnp.maximum(votes - 1, 0) / 4)

    def on(edges, votes):
        padding = 0, 12 - len(edges)
        return relied(
            np.pad(edges, (padding, (0, 0))), np.pad(np.ones(len(edges)) * votes, padding)
        )

    assert_allclose([on(complete(5), 3), on(ring(4), 2), on(ring(12), 4)], [1, 1, np.exp(-2)])
    assert on(complete(3), np.array([1e6, 1e6, 1])) < 1e-6
