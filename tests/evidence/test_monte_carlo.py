import jax
import numpy as np
import pytest

from btjax.evidence.monte_carlo import monte_carlo_p


@pytest.mark.parametrize("run", [monte_carlo_p, jax.jit(monte_carlo_p)])
@pytest.mark.parametrize(("statistic", "p"), [(9, 1 / 5), (2, 4 / 5), (2 + 1e-6, 4 / 5), (0, 1)])
def test_the_observed_table_counts_and_so_do_draws_equal_up_to_rounding(run, statistic, p):
    assert run(np.float32(statistic), np.float32([1, 2, 2, 3])) == pytest.approx(p)
