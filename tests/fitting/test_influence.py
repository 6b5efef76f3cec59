import numpy as np
import pytest
from numpy.testing import assert_allclose

import btjax
from tests.examples import example

pytestmark = pytest.mark.usefixtures("strict")


def test_influence_on_the_cyclic_energy():
    B, (wins, losses, _), _ = example()

    def energy(fit):
        return btjax.cyclic_energy(B, fit.logits, fit.weights)

    step = np.eye(20)[3] * 1e-4
    difference = energy(btjax.fit(B, wins + step, losses)) - energy(
        btjax.fit(B, wins - step, losses)
    )
    assert_allclose(btjax.influence(energy, B, wins, losses).wins[3], difference / 2e-4, rtol=1e-6)
