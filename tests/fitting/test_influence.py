import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import btjax
from tests.examples import example

pytestmark = pytest.mark.usefixtures("strict")


@pytest.mark.slow
def test_influence_on_the_cyclic_energy():
    B, (wins, losses, _), _ = example()

    def energy(fit):
        return btjax.cyclic_energy(B, fit.logits, fit.weights)

    refitted = jax.jit(lambda wins: energy(btjax.fit(B, wins, losses)))
    moves = jax.jit(lambda wins: btjax.influence(energy, B, wins, losses))(wins)
    step = np.eye(20)[3] * 1e-4
    difference = refitted(wins + step) - refitted(wins - step)
    assert_allclose(moves.wins[3], difference / 2e-4, rtol=1e-6)
