"""What `Objective` and `minimise` ask of a likelihood, on ours and on a new one."""

import choix
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import btjax
from benchmarks.designs.synthetic import complete, dense
from btjax.fitting.loop import minimise
from btjax.fitting.objective import Objective
from btjax.graphs.incidence import Graph
from btjax.models.bradley_terry import BradleyTerry
from btjax.models.likelihood import Curvature, Likelihood
from btjax.models.paired_outcomes import PairedOutcomes
from tests.derivatives import own_and_automatic

pytestmark = pytest.mark.usefixtures("strict")


class Choices(Likelihood):
    """Luce's model: how often each response was chosen from each of some sets."""

    graph: Graph
    offered: jax.Array
    chosen: jax.Array

    @property
    def observed(self):
        return self.graph.real

    def loss(self, parameters):
        rewards = jnp.broadcast_to(parameters, self.offered.shape)
        logs = jax.nn.log_softmax(rewards, where=self.offered)
        return -jnp.sum(self.chosen * jnp.where(self.offered, logs, 0))

    def derivatives(self, parameters):
        weights = -self.graph.entries(jax.hessian(self.loss)(parameters))
        return jax.grad(self.loss)(parameters), Curvature(weights)

    def start(self):
        return jnp.zeros(self.graph.n)

    def largest_change(self, parameters, step):
        return jnp.ptp(step)


@pytest.mark.parametrize("tie_model", ["plain", None, "davidson", "rao-kupper"])
def test_the_derivatives_are_those_of_the_loss(tie_model):
    rng, graph = np.random.default_rng(0), btjax.incidence(complete(4), 4, sparse=True)
    counts, design = jnp.asarray(rng.uniform(1, 5, (3, 6))), jnp.asarray(rng.normal(size=(2, 6)))
    model = PairedOutcomes(graph, counts, design, tie_model)
    if tie_model == "plain":
        model = BradleyTerry(graph, counts[0], counts[1], design[0])
    x = jnp.asarray(rng.uniform(0.5, 1.5, len(model.start())))
    (gradient, (weights, border, corner)), slope, hessian = own_and_automatic(model, x)
    B = dense(complete(4))
    assert_allclose(gradient, slope)
    assert_allclose(B * np.asarray(weights) @ B.T, hessian[:4, :4])
    if border is not None:
        assert_allclose(np.hstack([border, corner]), hessian[4:])


def test_a_new_likelihood_gets_the_loop_and_its_derivative():
    offered = ~np.eye(4, dtype=bool)
    chosen = np.random.default_rng(0).integers(1, 6, (4, 4)) * offered
    graph = btjax.incidence(complete(4), 4, sparse=True)

    @jax.jit
    def gaps(chosen):
        model = Choices(graph, jnp.asarray(offered), chosen)
        rewards = minimise(Objective(model, jnp.zeros(4))).parameters
        return rewards - rewards[0]

    choices = [
        (i, sorted({0, 1, 2, 3} - {s, i})) for (s, i), k in np.ndenumerate(chosen) for _ in range(k)
    ]
    expected = choix.ilsr_top1(4, choices, tol=1e-12)
    assert_allclose(gaps(1.0 * chosen), expected - expected[0], atol=1e-8)
    step = 1e-5 * np.arange(16.0).reshape(4, 4) * offered
    change = jax.jvp(gaps, (1.0 * chosen,), (step,))[1]
    assert_allclose(change, (gaps(chosen + step) - gaps(chosen - step)) / 2, atol=1e-10)
