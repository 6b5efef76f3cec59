"""In every pure function, a value that means nothing gives NaN, and a wrong shape an error."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import false_discovery_control

import btjax
from btjax import InputError, Status, Verdict
from tests.cases import TRIANGLE, matrix, slow

B, KEY = matrix(TRIANGLE, 3, 3), jax.random.key(0)
ONES, P = np.ones(3), np.array([[0.5, 0.6, 0.3], [0.4, 0.5, 0.6], [0.7, 0.4, 0.5]])


def signed(x):
    return np.array([x, 1.0, 1.0])


# Each is a function of one value, which may be 0.5 but not −1.
VALUES = dict(
    wins=lambda x: btjax.bradley_terry_loss(0.3, x, 2.0),
    losses=lambda x: btjax.bradley_terry_loss(0.3, 2.0, x),
    label=lambda x: btjax.dpo_loss(-1.0, -2.0, -1.0, -1.0, label=x),
    label_above_1=lambda x: btjax.dpo_loss(-1.0, -2.0, -1.0, -1.0, label=1.5 - 2 * x),
    beta=lambda x: btjax.dpo_loss(-1.0, -2.0, -1.0, -1.0, beta=x),
    rank=lambda x: btjax.plackett_luce_loss(ONES, jnp.sqrt(signed(x))),
    top=lambda x: btjax.plackett_luce_loss(ONES, top=1 if x > 0 else 0),
    ballot_weight=lambda x: btjax.fit_rankings(TRIANGLE, 3, signed(x)).rewards,
    ballot_ridge=lambda x: btjax.fit_rankings(TRIANGLE, 3, ONES, ridge=x).rewards,
    ballot_rank=lambda x: btjax.fit_rankings(TRIANGLE, 3, ranks=jnp.sqrt(x * P[:, :2])).rewards,
    prompts=lambda x: btjax.votes_needed(B, prompts=x).to_admit,
    effect=lambda x: btjax.votes_needed(B, effect=x).to_detect,
    tolerance=lambda x: btjax.votes_needed(B, tolerance=x).to_admit,
    alpha=lambda x: btjax.votes_needed(B, alpha=x / 10).to_detect,
    power=lambda x: btjax.votes_needed(B, power=x).to_detect,
    assess=lambda x: btjax.assess(P, tolerance=x).effect,
    certify=lambda x: btjax.certify(B, ONES, tolerance=x).circulation,
    cycle_basis=lambda x: btjax.cycle_basis(B, signed(x), size=1),
    next_pairs=lambda x: btjax.next_pairs(B, signed(x), ONES, 1).gain,
    influence=lambda x: btjax.influence(lambda fit: fit.rewards[0], B, signed(x), ONES).wins,
)

QUICK = "wins", "losses", "label", "label_above_1", "beta", "top"


@pytest.mark.parametrize("name", [x if x in QUICK else slow(x) for x in VALUES])
def test_a_bad_value_gives_nan(name):
    assert np.isfinite(VALUES[name](0.5)).all()
    assert np.isnan(VALUES[name](-1.0)).all()
    assert np.isnan(VALUES[name](np.nan)).all()


def test_a_bad_label_spoils_neither_its_batch_nor_a_masked_gradient():
    labels = jnp.array([1, 3, -100, jnp.inf, jnp.nan])

    def masked(logit):
        losses = btjax.bradley_terry_loss(logit, labels)
        return losses[0], losses

    slope, losses = jax.jit(jax.grad(masked, has_aux=True))(0.0)
    assert_allclose([slope, *losses], [-0.5, np.log(2), *[np.nan] * 4])


def test_a_bad_p_value_is_no_test():
    q = np.asarray(btjax.q_values([-1, 0.01, 2, 0.04, np.nan, 1, -np.inf, 0]))
    assert_allclose(q[1::2], false_discovery_control([0.01, 0.04, 1, 0]), rtol=1e-6)
    assert np.isnan(q[::2]).all()


@pytest.mark.slow
def test_a_bad_setting_gives_no_verdict():
    test = btjax.exact_test(KEY, B, [9, 8, 9], [1, 2, 1])
    assert test.verdict() == Verdict.obstructed
    for bad in (dict(alpha=3), dict(tolerance=-1), dict(q_value=-1.0)):
        assert test.verdict(**bad) == Verdict.inconclusive
    for result in (btjax.certify(B, ONES, tolerance=-1.0), btjax.assess(P, tolerance=-1.0)):
        assert (result.verdict, result.status) == (Verdict.inconclusive, Status.invalid_input)


@pytest.mark.parametrize("shapes", [((4, 1), (4,)), ((4,), (4, 1)), ((4, 1), (3,)), ((4,), (3,))])
def test_the_losses_refuse_shapes_that_do_not_match(shapes):
    x, y = (np.ones(shape).tolist() for shape in shapes)
    for call in (
        lambda: btjax.bradley_terry_loss(x, y),
        lambda: btjax.bradley_terry_loss(0.0, x, y),
        lambda: btjax.plackett_luce_loss(x, y),
        lambda: btjax.plackett_luce_loss(x, mask=y),
        lambda: btjax.dpo_loss(x, x, y, y),
        lambda: btjax.dpo_loss(x, x, x, x, label=y),
    ):
        with pytest.raises(InputError, match="shapes do not match"):
            call()


@pytest.mark.parametrize("shapes", [((4, 1), (1, 3)), ((4, 3), (3,)), ((4, 3), ()), ((1,), (4, 3))])
def test_the_losses_broadcast_the_rest(shapes):
    found = jax.jit(btjax.bradley_terry_loss)(np.zeros(shapes[0]), np.ones(shapes[1]))
    assert_array_equal(found, np.full((4, 3), np.log(2), "f4"), strict=True)


def train(B=B, features=2, counts=2):
    head, wins = btjax.ScalarHead(1, key=KEY), [[1.0] * 3] * counts
    return btjax.train(KEY, head, optax.sgd(0.1), B, [[[1.0]] * 3] * features, wins, wins)


# As lists, which the tests' own check of annotations leaves alone.
SHAPES = dict(
    ridge=lambda: btjax.fit(B, ONES, ONES, ridge=[1.0] * 3),
    tolerance=lambda: btjax.certify(B, ONES, tolerance=[1.0] * 3),
    cyclic=lambda: btjax.simulate(KEY, B, 5, cyclic=[1.0] * 3),
    circulation=lambda: btjax.completions(B, ONES, circulation=[1.0] * 3),
    prompts=lambda: btjax.votes_needed(B, prompts=[10, 20]),
    policy=lambda: btjax.exploitability(P, [[0.1], [0.1], [0.1]]),
    reference=lambda: btjax.nash_policy(P, 1.0, [1.0]),
    responses=lambda: btjax.next_pairs(B, ONES, ONES, 1, responses=[True]),
    features=lambda: btjax.pair_logits(jnp.sum, B, [[1.0, 2.0]]),
    inputs=lambda: btjax.judge_logits(jnp.subtract, B, np.ones(2)),
    weights=lambda: btjax.fit_rankings(TRIANGLE, 3, [1.0, 1.0]),
    ranks=lambda: btjax.fit_rankings(TRIANGLE, 3, ranks=[1, 2]),
    top=lambda: btjax.fit_rankings(TRIANGLE, 3, top=[1, 1]),
    top_of_lists=lambda: btjax.plackett_luce_loss(P, top=[1, 1]),
    too_few_counts=lambda: train(counts=1),
    too_many_graphs=lambda: train([B.tolist()] * 3),
)


@pytest.mark.parametrize("name", SHAPES)
def test_a_wrong_shape_is_an_error(name):
    with pytest.raises(AssertionError, match="Chex"):
        SHAPES[name]()
