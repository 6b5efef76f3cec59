import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear
from scipy.special import expit, logit

import btjax
from benchmarks.designs.synthetic import complete, dense, draw, newton
from btjax.evidence.link_test import LinkSums, effect_beyond_links, link_sums, nonnegative_misfit

pytestmark = pytest.mark.usefixtures("strict")
EDGES = complete(6)


@pytest.mark.parametrize("rows", [2, 4, 6])
def test_nonnegative_slopes_agree_with_scipy(rows):
    rng = np.random.default_rng(rows)
    design, targets = rng.normal(size=(rows, 5)), rng.normal(size=(rows, 20))
    expected = [2 * lsq_linear(design, x, (0, np.inf), "bvls").cost for x in targets.T]
    assert_allclose(nonnegative_misfit(design, targets), expected, atol=1e-9)


def test_a_link_leaves_nothing_of_a_saturating_judge_and_most_of_a_cycle():
    graph, B = btjax.incidence(EDGES, 6, sparse=True), dense(EDGES)
    each = jax.jit(jax.vmap(link_sums, (None, 0, 0, 0, 0)))
    left = jax.jit(effect_beyond_links, static_argnums=2)
    for cyclic, least, most in (0.0, 0.0, 0.05), (0.5, 0.35, 0.65):
        H = expit(1.5 * draw(np.random.default_rng(0), EDGES, 1, 30, cyclic).logits).clip(0.1, 0.9)
        p = expit(newton(B, H, 1 - H) @ B)
        found = each(graph, logit(p), p * (1 - p), H - p, np.stack([H, 1 - H], axis=2))
        sums, information = (
            LinkSums(*(np.sum(np.asarray(x), axis=0) for x in found)),
            np.sum(p * (1 - p)),
        )
        assert np.sqrt(sums.gram[-1, -1] / information) > 0.2
        on_host = effect_beyond_links(sums, information, 300)
        assert least <= on_host <= most
        assert_allclose(left(sums, information, 300), on_host, atol=1e-6)
