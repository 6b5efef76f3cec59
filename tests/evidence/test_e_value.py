import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit

import btjax
from btjax import Status

B = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3)
KEY = jax.random.key(0)


def e_values(wins, losses):
    keys = jax.random.split(KEY, len(wins))
    return jax.vmap(btjax.e_value, (0, None, 0, 0))(keys, B, 1.0 * wins, 1.0 * losses)


@pytest.mark.slow
@pytest.mark.usefixtures("strict")
def test_after_any_past_a_round_multiplies_it_by_one_on_average():
    """Over all 27 tables of two votes a pair, after a past that looks very cyclic."""
    tables = np.array(list(itertools.product(range(3), repeat=3)))
    wins = np.stack([np.full((27, 3), 6), tables], axis=1).repeat(40, axis=0)
    log_e = e_values(wins, np.array([[7], [2]]) - wins).log_e
    factors = np.exp(np.diff(log_e)).reshape(27, 40).mean(axis=1)
    assert factors.max() > 4
    for rewards in ([0, 0, 0], [2, 0, -1]):
        chances = stats.binom.pmf(tables, 2, expit(rewards @ np.asarray(B))).prod(axis=1)
        assert_allclose(chances @ factors, 1, atol=0.02)


def test_it_grows_on_a_cycle_and_later_rounds_leave_earlier_values_alone():
    wins, losses = np.full((6, 3), 4.0), np.ones((6, 3))
    log_e = btjax.e_value(KEY, B, wins, losses).log_e
    assert np.all(np.diff(log_e) > 0)
    assert log_e[-1] > np.log(1000)
    wins[3:], losses[3:] = 1, 4
    turned = btjax.e_value(KEY, B, wins, losses).log_e
    assert_array_equal(turned[:3], log_e[:3])
    assert turned[-1] < 0


def test_a_round_that_closes_no_cycle_changes_nothing():
    wins = np.tile(5 * np.eye(3), (2, 1))
    found = btjax.e_value(KEY, B, wins, 0 * wins)
    assert_allclose(found.log_e, 0, atol=1e-6)
    assert not found.df.any()


@pytest.mark.parametrize("bad", [-1, 0.5, np.nan])
def test_it_is_missing_from_the_first_invalid_round_on(bad):
    wins = np.full((6, 3), 2.0)
    wins[4, 1] = bad
    found = btjax.e_value(KEY, B, wins, np.ones((6, 3)))
    assert np.isnan(found.log_e).tolist() == [False] * 4 + [True] * 2
    assert found.status == Status.invalid_input
