import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit

import btjax
from benchmarks.designs.synthetic import Sample, complete, dense, true_effect
from btjax import InputError, Status, Verdict

pytestmark = pytest.mark.usefixtures("strict")
seeds = st.integers(0, 10**6)


def judge(rewards, bias=0.0):
    return expit(np.subtract.outer(rewards, rewards) + bias)


def assess(P, **options):
    P = np.pad(np.asarray(P, float), (0, 8 - len(P)), constant_values=np.nan)
    return jax.device_get(btjax.assess(P, **options))


def test_one_probability():
    result = assess([[np.nan, 0.7], [np.nan, np.nan]])
    assert_allclose(result.rewards[0] - result.rewards[1], 0.8473, atol=5e-5)
    assert (result.verdict, result.components, result.coverage) == (Verdict.unidentifiable, 1, 0)


def test_orders_are_averaged_as_logits():
    P = judge([2, 1, 0], bias=1)
    averaged = logit((P + 1 - P.T) / 2)
    assert_allclose(averaged[0, 1] + averaged[1, 2] + averaged[2, 0], -0.067839, atol=1e-6)
    result = assess(P)
    assert result.verdict == Verdict.scalar
    assert_allclose([result.effect, result.position_bias], [0, 1], atol=1e-9)
    assert_allclose(result.rewards[:3], [1, 0, -1], atol=1e-9)


@pytest.mark.parametrize(
    ("p", "clipped", "verdicts"),
    [(0.999, 0, (Verdict.obstructed, Verdict.scalar)), (1.0, 6, (Verdict.inconclusive,) * 2)],
)
def test_a_confident_cycle_among_even_responses(p, clipped, verdicts):
    """With certainty it could be one round of votes, in which the other pairs were tied."""
    P = np.full((8, 8), 0.5)
    P[[0, 1, 2], [1, 2, 0]], P[[1, 2, 0], [0, 1, 2]] = p, 1 - p
    result = assess(P)
    assert (result.verdict, result.clipped) == (verdicts[0], clipped)
    assert_allclose(result.effect, 0.65, atol=0.005)
    assert assess(P, tolerance=0.7).verdict == verdicts[1]


def sampled(kind):
    """256 scalar groups of 6 responses, padded to 8."""
    rng = np.random.default_rng(0)
    H = np.stack([judge(x) for x in rng.normal(size=(256, 6))])
    votes, some = 1.0 * (rng.random(H.shape) < H), rng.random(H.shape)
    upper, mixed = np.triu(np.ones((6, 6), bool), 1), np.where(some < 0.5, votes, H)
    P = {
        "both orders": votes,
        "one order": np.where(upper, votes, np.nan),
        "mirrored": np.where(upper, votes, 1 - votes.mT),
        "ties": np.where(some < 0.2, 0.5, votes),
        "mixed": mixed,
        "mixed, with ties": np.where(some < 0.1, 0.5, mixed),
        "shares of 3": rng.binomial(3, H) / 3,
        "shares of 4, in one order": np.where(upper, rng.binomial(4, H) / 4, np.nan),
    }[kind]
    P = np.pad(P, ((0, 0), (0, 2), (0, 2)), constant_values=np.nan)
    return np.asarray(btjax.map_prompts(btjax.assess)(P).verdict)


@pytest.mark.parametrize("kind", ["both orders", "one order", "mirrored", "ties"])
def test_sampled_votes_are_inconclusive(kind):
    assert_array_equal(sampled(kind), Verdict.inconclusive)


@pytest.mark.parametrize(
    "kind", ["mixed", "mixed, with ties", "shares of 3", "shares of 4, in one order"]
)
def test_samples_among_probabilities_seldom_pass_for_a_cycle(kind):
    assert np.mean(sampled(kind) == Verdict.obstructed) < 0.08


def test_a_saturated_probability_hides_no_real_cycle():
    P = judge([30.0, 0.3, 0.1, -0.2])
    P[0, 1:], P[1:, 0] = 1, 0
    assert assess(P).verdict == Verdict.scalar
    P[1, 2], P[2, 1] = 0.07, 0.93
    assert assess(P).verdict == Verdict.obstructed
    for others, verdict in (0.913, Verdict.obstructed), (0.613, Verdict.inconclusive):
        P = np.full((3, 3), np.nan)
        P[[0, 1, 2], [1, 2, 0]] = 1, others, others
        assert assess(P).verdict == verdict


@given(seeds)
def test_effect_is_theta(seed):
    logits = np.random.default_rng(seed).normal(size=(1, 10))
    P = np.full((5, 5), np.nan)
    P[*complete(5).T] = expit(logits[0])
    assert_allclose(assess(P).effect, true_effect(Sample(complete(5), None, None, logits)))


@given(seeds)
def test_rounding_and_failed_calls_make_no_cycle(seed):
    rng = np.random.default_rng(seed)
    rewards = 1.5 * rng.normal(size=8)
    assert assess(judge(rewards, bias=0.5).round(2)).verdict == Verdict.scalar
    failed = assess(np.where(rng.random((8, 8)) < 0.2, np.nan, judge(rewards, bias=1.5)))
    assert failed.verdict == Verdict.scalar
    assert_allclose(failed.rewards, rewards - rewards.mean(), atol=1e-8)


def test_a_bridge_does_not_dilute_the_effect():
    P = np.full((8, 8), np.nan)
    P[[0, 1, 2], [1, 2, 0]] = 0.58
    alone = assess(P)
    P[0, 3:] = 0.5
    assert_allclose(assess(P).effect, alone.effect)
    assert (assess(P).verdict, assess(P).coverage) == (Verdict.obstructed, 3 / 8)


@pytest.mark.parametrize("P", [np.triu(np.ones((4, 4))), np.ones((4, 4))], ids=["ranked", "first"])
def test_certainty_is_neither_a_cycle_nor_approval(P):
    result = assess(P)
    assert (result.verdict, result.clipped, result.effect) == (Verdict.inconclusive, 12, 0)
    assert np.isfinite(result.rewards).all()


def test_missing_and_invalid_probabilities():
    nothing = assess(np.full((8, 8), np.nan))
    assert (nothing.verdict, nothing.components) == (Verdict.unidentifiable, 0)
    P = judge([1, 0, 2])
    np.fill_diagonal(P, [7, np.nan, 1])
    assert (assess(P).verdict, assess(P).clipped) == (Verdict.scalar, 0)
    P[0, 1] = 1.5
    assert (assess(P).verdict, assess(P).status) == (Verdict.inconclusive, Status.invalid_input)
    assert np.isnan(assess(P).rewards).all()


@pytest.mark.slow
def test_inside_a_training_step_in_bfloat16():
    optimizer = optax.adam(0.1)
    rng = np.random.default_rng(0)
    failed = rng.random((16, 6, 6)) < 0.1
    failed[0] = True
    logits = np.float32(rng.normal(size=(16, 6, 6)))
    logits[1], logits[2, 0, 1] = 0, 30  # No residual at all, and a saturated probability.

    @jax.jit
    @chex.assert_max_traces(1)
    def step(logits, state):
        def loss(logits):
            P = jnp.where(failed, jnp.nan, jax.nn.sigmoid(logits).astype(jnp.bfloat16))
            result = jax.vmap(btjax.assess)(P)
            return result.effect.mean() + 1e-6 * jnp.sum(result.rewards**2), result

        grads, result = jax.grad(loss, has_aux=True)(logits)
        updates, state = optimizer.update(grads, state)
        return logits + updates / 4, state, result

    with jax.enable_x64(False), jax.numpy_dtype_promotion("standard"):
        logits, state, first = step(jnp.asarray(logits), optimizer.init(logits))
        for _ in range(200):
            logits, state, last = step(logits, state)
    assert last.rewards.dtype == jnp.float32
    assert np.isfinite(logits).all()
    assert_array_equal(first.verdict[2:], Verdict.obstructed)
    assert_array_equal(last.verdict, [Verdict.unidentifiable] + [Verdict.scalar] * 15)


def test_one_order_a_pair_gives_the_position_bias_if_asked():
    rewards, upper = np.array([0.3, -1.0, 0.8, 0.0]), np.triu(np.ones((4, 4), bool), 1)
    P = np.where(upper, expit(rewards[:, None] - rewards + 1.5), np.nan)
    assert assess(P).verdict == Verdict.obstructed
    triangle = P.copy()
    triangle[3] = triangle[:, 3] = np.nan
    found = jax.vmap(lambda P: btjax.assess(P, position=True))(np.stack([P, 1 - P.T, triangle]))
    found = jax.device_get(found)
    assert_allclose(found.position_bias[:2], [1.5, -1.5])
    assert_allclose(found.residuals[:2], 0, atol=1e-9)
    assert_array_equal(found.verdict, [Verdict.scalar, Verdict.scalar, Verdict.inconclusive])


def test_the_residuals_of_a_cycle():
    cycle = np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0]])
    assert_allclose(assess(0.5 + 0.4 * cycle).residuals[:3, :3], 1.6 * cycle, atol=1e-9)


def of_logits(logits, n=3, dtype=float):
    """From those of each pair's first response, padded to 8."""
    upper = np.zeros((n, n))
    upper[*complete(n).T] = logits
    return np.pad(upper - upper.T, (0, 8 - n), constant_values=np.nan).astype(dtype)


@pytest.mark.parametrize("size", [10, 40, 100, 1e9])
def test_a_confident_order_is_scalar_and_a_confident_cycle_is_as_large_as_can_be(size):
    """The pairs are AB, AC and BC."""
    order, cycle = (btjax.assess(logits=of_logits([size, x, size])) for x in (size, -size))
    assert (order.verdict, cycle.verdict) == (Verdict.scalar, Verdict.obstructed)
    assert_allclose([order.effect, order.floor], 0, atol=4 * np.exp(-size) + 1e-12)
    assert_allclose([cycle.effect, cycle.floor], [2, np.log(2)], atol=1e-3)
    assert btjax.certify(dense(complete(3)), np.full(3, size)).verdict == Verdict.obstructed


@given(seeds)
def test_logits_and_probabilities_agree_with_loss_parts(seed):
    rng, edges = np.random.default_rng(seed), complete(5)
    logits = np.where(np.isin(range(10), [3, 6, 8]), np.nan, 2 * rng.normal(size=10))  # A bridge.
    found, same = btjax.assess(logits=of_logits(logits, 5)), assess(expit(of_logits(logits, 5)))
    chex.assert_trees_all_close(found, same, atol=1e-9)
    wins, losses = np.nan_to_num(expit([logits, -logits]))
    parts = btjax.loss_parts(None, dense(edges), wins, losses, np.zeros(5))
    assert_allclose(found.floor, parts.floor, atol=1e-5)  # That fit has a faint ridge.


def test_information_weighs_prompts_as_one_table_of_them_would():
    one, other = of_logits([3, -1, 2]), of_logits([5, 0, 1, 4, 2, -3], 4)
    both = np.full((8, 8), np.nan)
    both[:3, :3], both[4:, 4:] = one[:3, :3], other[:4, :4]
    *each, whole = (btjax.assess(logits=x) for x in (one, other, both))
    mean = np.average([x.effect**2 for x in each], weights=[x.information for x in each])
    assert_allclose(whole.effect**2, mean)


@pytest.mark.parametrize("given", [{}, dict(P=np.eye(3), logits=np.eye(3))])
def test_it_takes_probabilities_or_logits(given):
    with pytest.raises(InputError, match="either P"):
        btjax.assess(**given)


@jax.jit
def penalties(logits):
    found = btjax.assess(logits=logits)
    return jnp.stack([found.effect**2, found.floor])


slopes = jax.jit(jax.jacrev(penalties))
FAR = {
    "scalar at 25": of_logits([25, 50, 25]),
    "scalar at 100": of_logits([100, 200, 100]),
    "even": of_logits([0, 0, 0]),
    "a cycle at 100": of_logits([100, -100, 100]),
    "a cycle that one beats by 40": of_logits([40, 41, 39, 1, -2, 0.5], 4),
    "a cycle that one loses to by 100": of_logits([1, -2, 100, 0.5, 100, 100], 4),
    "an upset at 100": of_logits([1, 2, -100, 1, 3, 0.5], 4),
    "holes": of_logits([25, np.nan, -1, 2, np.nan, -30], 4),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FAR)
def test_float32_has_the_penalties_and_their_slopes(name):
    logits = FAR[name]
    steps = 1e-4 * np.eye(64).reshape(64, 8, 8)
    differences = [(penalties(logits + x) - penalties(logits - x)) / 2e-4 for x in steps]
    single = logits.astype(np.float32)
    assert btjax.assess(logits=single).status == Status.converged
    assert_allclose(penalties(single), penalties(logits), rtol=1e-5, atol=1e-9)
    assert_allclose(slopes(single).reshape(2, 64), np.transpose(differences), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("size", [10, 25, 70])
def test_float32_keeps_the_faint_slopes_of_a_confident_cycle(size):
    """The fit is even, and each of the three pairs is the mean of two entries."""
    H, slope = expit(size), expit(size) * expit(-size) / 6
    found = slopes(of_logits([size, -size, size], dtype=np.float32))[:, 0, 1]
    assert_allclose(found, [32 * (H - 0.5) * slope, size * slope], rtol=1e-4)


@pytest.mark.slow
def test_float32_has_the_rewards_of_far_logits():
    rewards = np.array([0, 0.5, 40, 41, -100, 250, 250.2, -3], np.float32)
    found = btjax.assess(logits=np.subtract.outer(rewards, rewards) + 2)
    assert_allclose(found.rewards, rewards - rewards.mean(), atol=1e-3)
    gaps = -np.diff(btjax.assess(logits=of_logits([40] * 3, dtype=np.float32)).rewards[:3])
    assert_allclose(gaps, 40 - np.log(2), atol=1e-3)
