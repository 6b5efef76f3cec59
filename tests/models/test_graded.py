import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy

import btjax
from btjax.fitting.loop import minimise
from btjax.fitting.objective import Objective
from btjax.graphs.incidence import Graph
from btjax.models.graded import Graded, scores
from tests.cases import slow
from tests.derivatives import own_and_automatic

pytestmark = pytest.mark.usefixtures("strict")
EDGES = np.column_stack(np.triu_indices(4, 1)).astype(np.int32)


def model(counts, position=True):
    design = jnp.ones((int(position), len(EDGES)))
    return Graded(Graph(*jnp.asarray(EDGES.T), 4), jnp.asarray(counts, float), design)


def votes(grades, seed=0):
    return np.random.default_rng(seed).integers(1, 9, (grades, len(EDGES))).astype(float)


@jax.jit
def solve(likelihood):
    found = minimise(Objective(likelihood, jnp.zeros(4)))
    return found.parameters.at[:4].add(-found.parameters[:4].mean()), found.converged


@jax.jit
def idle(likelihood):
    return likelihood.idle


def test_the_mildest_win_scores_a_half():
    assert scores(4).tolist() == [1.5, 0.5, -0.5, -1.5]
    assert scores(5).tolist() == [1, 0.5, 0, -0.5, -1]


@pytest.mark.parametrize("grades", [slow(2), 3])
def test_two_grades_are_bradley_terry_and_three_are_davidson(grades):
    counts = votes(grades)
    ties = dict(ties=counts[1], tie_model="davidson") if grades == 3 else {}
    plain = btjax.fit(btjax.incidence(EDGES, 4), counts[0], counts[-1], position=True, **ties)
    parameters, converged = jax.device_get(solve(model(counts)))
    assert converged
    np.testing.assert_allclose(parameters[:4], plain.rewards, atol=1e-9)
    np.testing.assert_allclose(
        parameters[4:][~np.asarray(idle(model(counts)))], plain.effects, atol=1e-9
    )


def test_it_is_the_fit_of_a_log_linear_model():
    counts = votes(5)

    def loss(x):
        logits = np.subtract(*np.append(x[:3], 0)[EDGES.T]) + x[3]
        exponents = np.outer([1, 0.5, 0, -0.5, -1], logits) + np.c_[[x[4], 0, x[5], 0, x[4]]]
        return -np.sum(counts * scipy.special.log_softmax(exponents, axis=0))

    x = scipy.optimize.minimize(loss, np.zeros(6), method="BFGS", jac="3-point", tol=1e-9).x
    found = np.asarray(solve(model(counts))[0])
    np.testing.assert_allclose(found[:3] - found[3], x[:3], atol=1e-6)
    np.testing.assert_allclose(found[4:], [x[3], x[4], 0, x[5]], atol=1e-6)


@pytest.mark.parametrize("unused", [[], [0, 4], [1, 3]])
def test_the_derivatives_are_those_of_the_loss(unused):
    counts = votes(5)
    counts[unused] = 0
    likelihood, x = model(counts), jnp.asarray(np.random.default_rng(1).normal(size=8))
    (gradient, (weights, border, corner)), slope, curvature = own_and_automatic(likelihood, x)
    B = np.asarray(btjax.incidence(EDGES, 4))
    hessian = np.block([[B * np.asarray(weights) @ B.T, border.T], [border, corner]])
    np.testing.assert_allclose(gradient, slope, atol=1e-9)
    np.testing.assert_allclose(hessian, curvature, atol=1e-9)


def test_a_size_that_nobody_used_changes_nothing():
    three = votes(3)
    short = np.asarray(solve(model(three))[0])
    mild, strong = np.zeros((2, 5, len(EDGES)))
    mild[1:4], strong[::2] = three, three
    for counts, scale, unused in ((mild, 1, [1, 1, 0]), (strong, 0.5, [1, 1, 0])):
        found, converged = solve(model(counts))
        assert converged
        assert idle(model(counts)).tolist()[1:] == unused
        np.testing.assert_allclose(found, [*scale * short[:5], 0, 0, short[-1]], atol=1e-9)


def test_only_the_worst_grade_in_use_gives_no_arc():
    counts = np.zeros((7, len(EDGES)))
    counts[[1, 2, 3, 5], range(4)] = 1
    forth, back = model(counts).arcs
    assert forth.tolist() == [True, True, True, False, False, False]
    assert back.tolist() == [False, True, True, True, False, False]


@pytest.mark.slow
def test_the_fit_maps_over_tables_and_is_differentiable_in_the_counts():
    def reward(counts):
        return solve(model(counts))[0][0]

    counts, step = jnp.asarray(votes(5)), jnp.asarray(votes(5, 1))
    above, below = jax.jit(jax.vmap(reward))(
        jnp.stack([counts + 1e-5 * step, counts - 1e-5 * step])
    )
    slope = jnp.sum(jax.jit(jax.grad(reward))(counts) * step)
    np.testing.assert_allclose(slope, (above - below) / 2e-5, rtol=1e-5)
