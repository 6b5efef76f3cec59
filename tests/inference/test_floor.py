"""The floor that an audit gives for votes."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import btjax
from benchmarks.designs.misfits import swirled
from benchmarks.designs.synthetic import as_table, complete, dense


def floor_of(sample):
    return btjax.audit(as_table(sample)).summary.cost.floor


def test_many_votes_give_the_floor_of_their_chances():
    rng = np.random.default_rng(0)
    truth = swirled(rng, complete(4), 1, 10**5, cyclic=0.8)
    floor, exact = floor_of(truth.sample(rng)), truth.sizes()[1]
    assert_allclose(floor.estimate, exact, rtol=0.02)
    assert exact / 2 < floor.lower < exact < floor.upper < 1.05 * exact


@pytest.mark.slow
def test_few_votes_give_the_floor_of_loss_parts():
    rng = np.random.default_rng(0)
    sample = swirled(rng, complete(4), 400, 5, cyclic=0.8).sample(rng)
    keys = jax.random.split(jax.random.key(0), 400)
    parts = btjax.map_prompts(btjax.loss_parts, (0, None, 0, 0, None))(
        keys, dense(sample.edges), sample.wins, sample.losses, np.zeros(4)
    )
    assert_allclose(floor_of(sample).estimate, parts.floor.mean(), rtol=0.05)


def test_one_vote_a_pair_shows_no_floor():
    rng = np.random.default_rng(0)
    assert floor_of(swirled(rng, complete(4), 1, 1, cyclic=0.8).sample(rng)) is None
