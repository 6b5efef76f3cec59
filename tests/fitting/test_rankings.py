import itertools

import choix
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import btjax
from btjax import InputError, Status
from btjax.fitting.rankings import entry_scores, fit_blocks
from tests.examples import by_every_order, gap

pytestmark = pytest.mark.usefixtures("strict")

N, BALLOTS, K = 7, 24, 7  # One shape, so that most tests share one program.


def padded(orders, weights=None, ranks=None, top=K):
    """Ragged lists as arguments of that shape."""
    full = np.full((BALLOTS, K), -1), np.zeros(BALLOTS), np.tile(np.arange(K), (BALLOTS, 1))
    for i, order in enumerate(orders):
        full[0][i, : len(order)], full[1][i] = order, 1 if weights is None else weights[i]
        if ranks is not None:
            full[2][i, : len(order)] = ranks[i]
    tops = np.full(BALLOTS, K)
    tops[: len(orders)] = top
    return *full, tops


def fit(orders, weights, ranks, top, **settings):
    return btjax.fit_rankings(orders, N, weights, ranks=ranks, top=top, **settings)


def draw(rng, sizes, n=N):
    rewards = rng.normal(0, 0.7, n)
    shown = [rng.permutation(n)[:size] for size in sizes]
    return [x[np.argsort(-rewards[x] - rng.gumbel(size=len(x)))].tolist() for x in shown]


def mixed(seed):
    """Partial ballots with weights, ties of any size, and a top that may cut through a tie."""
    rng = np.random.default_rng(seed)
    orders = draw(rng, rng.integers(2, K + 1, BALLOTS))
    ranks = [np.sort(rng.integers(0, 5, len(order))) for order in orders]
    return padded(orders, rng.uniform(0.5, 3, BALLOTS), ranks, rng.integers(1, K + 1, BALLOTS))


def slopes(fn, x, h=1e-4):
    return np.array([fn(x + step) - fn(x - step) for step in h * np.eye(len(x))]) / (2 * h)


def preflib(path):
    """The orders, counts and ranks in a file of complete rankings."""
    rows = [line.split(": ") for line in path.read_text().splitlines() if line[0] != "#"]
    orders, ranks = [], []
    for _, text in rows:
        items = text.split(",")
        inside = np.cumsum([("{" in x) - ("}" in x) for x in items])
        orders.append([int(x.strip("{}")) - 1 for x in items])
        ranks.append(np.cumsum(np.r_[0, inside[:-1]] == 0))
    return np.array(orders), np.array([float(count) for count, _ in rows]), np.array(ranks)


@pytest.mark.real_data
def test_netflix(data):
    """R's PlackettLuce gave these under its default prior: each film ties once with a ghost."""
    orders, counts, _ = preflib(data / "rankings" / "netflix.soc")
    published = [[0.67080, 0.07472], [-0.31404, 0.07593], [-0.43128, 0.07489]]
    result = fit(*padded(orders, counts))
    assert_allclose([gap(result, film, 0) for film in (1, 2, 3)], published, atol=5e-4)
    assert_allclose(result.deviance, 3493.5, atol=0.05)
    assert_allclose([gap(result, i, 0)[1] for i in (1, 2, 3)], np.array(published)[:, 1], atol=1e-5)

    ghost = np.array([[film, 4, -1, -1] for film in range(4)])
    ranks = np.r_[np.tile(np.arange(4), (len(orders), 1)), 0 * ghost]
    result = btjax.fit_rankings(np.r_[orders, ghost], 5, np.r_[counts, np.ones(4)], ranks=ranks)
    assert_allclose(result.rewards[1:4] - result.rewards[0], np.array(published)[:, 0], atol=5e-6)


@pytest.mark.real_data
def test_skaters(data):
    """Every judge put Yagudin first, so no finite MLE exists. The other 29 have one."""
    orders, counts, ranks = preflib(data / "rankings" / "skaters.toc")
    assert (np.diff(ranks) == 0).any()
    result = btjax.fit_rankings(orders, 30, counts, ranks=ranks)
    assert (result.status, result.rewards.argmax()) == (Status.no_finite_mle, 29)

    def objective(r):
        return (
            sum(by_every_order(r, *x, 30) for x in zip(orders, ranks, strict=True))
            - 0.01 * r @ r / 2
        )

    assert_allclose(slopes(objective, np.asarray(result.rewards)), 0, atol=1e-6)


@pytest.mark.parametrize("n", [N, 12], ids=["tallied", "by place"])
@given(st.integers(0, 2**32), st.booleans())
def test_agrees_with_choix(n, seed, choices):
    rng = np.random.default_rng(seed)
    circle = [[i, (i + 1) % n] for i in range(n)]  # So that the MLE is finite.
    orders = circle + draw(rng, rng.integers(2, K + 1, BALLOTS - n), n)
    settings = dict(tol=1e-11, max_iter=10_000)
    if choices:
        expected = choix.ilsr_top1(n, [(x[0], x[1:]) for x in orders], **settings)
    else:
        expected = choix.ilsr_rankings(n, orders, **settings)
    full, weights, _, top = padded(orders, top=1 if choices else K)
    result = btjax.fit_rankings(full, n, weights, top=top)
    assert result.status == Status.converged
    assert_allclose(result.rewards, expected, atol=1e-6)


def untied(orders, weights, _, top):
    """Without ranks, so many ballots among so few responses are tallied by subset."""
    return btjax.fit_rankings(orders, N, weights, top=top)


def test_tallies_give_what_ballots_give():
    """Few ballots leave responses unobserved, components apart, and MLEs infinite."""
    rng = np.random.default_rng(0)
    members = [
        padded(draw(rng, rng.integers(1, most + 1, size)), rng.uniform(1, 9, size), top=top)
        for size, most, top in itertools.product((0, 2, 4, 9, BALLOTS), (2, K), (1, 3, K))
    ]
    batch = jax.vmap(untied)(*map(np.stack, zip(*members, padded([[3, 1, 3]]), strict=True)))
    assert set(batch.status[:-1].tolist()) == {Status.converged, Status.no_finite_mle}
    assert batch.status[-1] == Status.invalid_input
    fits = [fit(*x) for x in members]
    for name in ("rewards", "status", "observed", "component", "finite_mle", "covariance"):
        expected = [getattr(x, name) for x in fits]
        assert_allclose(getattr(batch, name)[:-1], expected, atol=1e-8, err_msg=name)


@pytest.mark.slow
def test_a_lopsided_tally_in_float32_is_right_or_unconverged():
    down = [[i, i + 1] for i in range(7)]
    orders = np.array(down + [x[::-1] for x in down] + [[-1, -1]] * 256)
    sound, past = (
        btjax.fit_rankings(orders, 8, np.float32([odds] * 7 + [1] * 263)) for odds in (1e8, 1e12)
    )
    assert (sound.status, past.status) == (Status.converged, Status.max_steps)
    assert_allclose(-np.diff(sound.rewards), np.log(1e8), atol=1e-3)


def test_best_and_worst_ballots_give_the_maximum_over_their_orders():
    orders = [[0, 1, 2, 3], [1, 0, 3, 2], [2, 0, 3, 1], [3, 1, 2, 0]]
    result = fit(*padded(orders, [400, 100, 100, 25], [[1, 2, 2, 4]] * 4))
    assert_allclose(result.rewards[0], 1.27, atol=5e-3)


def test_a_tie_beats_those_below_it_and_not_its_own():
    """Response 1 only ever ties at the top, and 3 and 4 only on a ballot that is all a tie."""
    result = fit(*padded([[0, 1, 2], [2, 0], [0, 3, 4]], ranks=[[1, 1, 3], [1, 2], [1, 1, 1]]))
    assert (result.status, result.rewards.argmax()) == (Status.no_finite_mle, 1)
    assert_array_equal(result.observed, [1, 1, 1, 0, 0, 0, 0])
    result = fit(*padded([[0, 1, 2], [2, 0, 1]], ranks=[[1, 1, 3], [1, 2, 2]]))
    assert result.status == Status.converged


@pytest.mark.slow
@given(st.integers(0, 2**32), st.sampled_from([np.float32, np.float64]))
def test_lopsided_ties_converge(seed, dtype):
    orders, weights, ranks, top = mixed(seed)
    weights = dtype(weights * 10 ** np.random.default_rng(seed).uniform(0, 6, BALLOTS))
    result = fit(orders, weights, ranks, top)
    assert result.status != Status.max_steps
    assert_allclose(result.rewards, fit(orders, np.float64(weights), ranks, top).rewards, atol=2e-3)


@pytest.mark.slow
def test_ties_of_hundreds():
    rng, n = np.random.default_rng(0), 300
    truth = rng.normal(size=n)
    ranks = np.argsort(np.argsort(-truth - rng.gumbel(size=(12, n)))) // 100
    result = btjax.fit_rankings(np.tile(np.arange(n), (12, 1)), n, ranks=ranks, ridge=0.1)

    def objective(r):
        return btjax.plackett_luce_loss(jnp.tile(r, (12, 1)), ranks).sum() + 0.05 * r @ r

    assert result.status == Status.converged
    assert_allclose(jax.jit(jax.grad(objective))(result.rewards), 0, atol=1e-6)
    assert np.corrcoef(result.rewards, truth)[0, 1] > 0.9


@pytest.mark.parametrize("seed", range(2))
def test_it_maximises_the_stated_likelihood(seed):
    orders, weights, ranks, top = mixed(seed)
    result = fit(orders, weights, ranks, top)

    def likelihood(r):
        return weights @ [by_every_order(r, *x) for x in zip(orders, ranks, top, strict=True)]

    rewards = np.asarray(result.rewards)
    assert result.status == Status.converged
    assert_allclose(result.deviance, -2 * likelihood(rewards))
    assert_allclose(slopes(likelihood, rewards), 0, atol=1e-6)
    hessian = slopes(lambda r: slopes(likelihood, r, 1e-3), rewards, 1e-3)
    assert_allclose(result.covariance, np.linalg.inv(1 / N - hessian) - 1 / N, atol=1e-6)


@pytest.mark.slow
@given(st.integers(0, 2**32), st.integers(0, BALLOTS), st.sampled_from([0.0, 0.3]))
def test_rankings_of_two_are_votes(seed, size, ridge):
    """Few ballots leave responses unobserved, components apart, and MLEs infinite."""
    rng = np.random.default_rng(seed)
    edges, tied = np.array(draw(rng, [2] * BALLOTS)), rng.random(BALLOTS) < 0.3
    counts = rng.integers(1, 5, BALLOTS) * (np.arange(BALLOTS) < size) * 1.0
    ranks = np.c_[np.zeros(BALLOTS), ~tied]
    found = btjax.fit_rankings(edges, N, counts, ranks=ranks, ridge=ridge)
    B = btjax.incidence(edges, N, sparse=True)
    expected = btjax.fit(B, counts * ~tied, 0 * counts, ties=counts * tied, ridge=ridge)
    for name in ("rewards", "status", "observed", "component", "finite_mle", "ridge", "covariance"):
        assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-8, err_msg=name)


def test_the_same_ballots_written_otherwise():
    orders, weights, ranks, top = mixed(0)
    expected = fit(orders, weights, ranks, top).rewards
    assert_allclose(fit(orders, weights, ranks**2 * 10 - 7, top).rewards, expected)
    shuffle = np.random.default_rng(0).permutation(K)  # It also moves padding into the middle.
    assert_allclose(fit(orders[:, shuffle], weights, ranks[:, shuffle], top).rewards, expected)


def test_a_row_closes_up_over_padding():
    others = [[2, 1, 0], [1, 0, 2]]
    found, expected = (
        btjax.fit_rankings(orders, N, weights, top=top)
        for first in ([-1, 0, -1, -1, 1, 2, 3], [0, 1, 2, 3])
        for orders, weights, _, top in [padded([first, [3, 0], *others], top=2)]
    )
    assert expected.status == Status.converged
    assert_allclose(found.rewards, expected.rewards)


def test_a_ballot_of_one_is_skipped_and_counted():
    result = fit(*padded([[0, 1], [4], [1, 0], [-1, 0], [5]], [7, 1, 3, 1, 0]))
    assert (result.skipped, result.status, result.observed.sum()) == (2, Status.converged, 2)
    assert_allclose(gap(result, 0, 1), [0.8473, 0.6901], atol=5e-5)


@pytest.mark.parametrize(("orders", "skipped"), [([], 0), ([[0], [1]], 2)])
def test_nothing_to_fit(orders, skipped):
    result = btjax.fit_rankings(orders, 2)
    assert (result.skipped, result.status, result.observed.any()) == (skipped, 0, False)


def test_places_below_the_top_beat_nobody():
    orders = [[0, 1, 2], [1, 2, 0], [3, 4], [4, 3]]
    assert fit(*padded(orders)).status == Status.converged
    result = fit(*padded(orders, top=1))
    assert result.status == Status.no_finite_mle
    assert_array_equal(result.finite_mle, [0, 0, 0, 1, 1, 0, 0])
    assert_array_equal(np.isfinite(result.standard_errors), result.finite_mle)


@pytest.mark.slow
def test_a_wide_span_in_float32():
    """Sixty responses in nearly one order span more than `exp` can hold."""
    n = 60
    swaps = [[i + 1, i] + [-1] * (n - 2) for i in range(n - 1)]
    orders, weights = np.array([range(n), *swaps]), np.r_[1e3, np.ones(n - 1)]
    exact = btjax.fit_rankings(orders, n, weights)
    single = btjax.fit_rankings(orders, n, np.float32(weights))
    assert exact.status == single.status == Status.converged
    assert single.rewards.dtype == np.float32
    assert np.ptp(exact.rewards) > 400
    assert_allclose(single.rewards, exact.rewards, atol=1e-3)
    assert_allclose(-np.diff(exact.rewards), np.log(1e3), atol=1e-2)


@pytest.mark.parametrize(
    ("row", "message"),
    [([0, 7], "index 7, but n is 7"), ([0, -2], "To pad"), ([3, 1, 3], "Row 1 .* 3 twice")],
)
def test_a_bad_index_is_an_error_on_the_host(row, message):
    with pytest.raises(InputError, match=message):
        fit(*padded([[0, 1], row]))


@pytest.mark.parametrize("orders", [[[0, 1], [0]], [0, 1], [[0.0, 1.0]]])
def test_orders_of_the_wrong_form(orders):
    with pytest.raises(InputError, match="orders"):
        btjax.fit_rankings(orders, 2)


@pytest.mark.slow
def test_a_batch_is_its_members_and_a_bad_one_spoils_no_other():
    good = [mixed(0), mixed(1), padded([[0, 1, 2], [5]])]
    bad = [padded([[0, 1], row]) for row in ([0, 7], [0, -2], [3, 1, 3])]
    bad += [padded([[0, 1]], [-1]), padded([[0, 1]], [np.inf]), padded([[0, 1]], top=0)]
    batch = jax.jit(jax.vmap(fit))(*map(np.stack, zip(*good, *bad, strict=True)))
    for name in ("rewards", "status", "standard_errors", "deviance", "skipped"):
        assert_allclose(getattr(batch, name)[:3], [getattr(fit(*x), name) for x in good], atol=1e-9)
    assert_array_equal(batch.status[3:], Status.invalid_input)
    assert np.isnan(batch.rewards[3:]).all()
    assert np.isnan(batch.deviance[3:]).all()


@pytest.mark.slow
@pytest.mark.parametrize("ties", [True, False])
def test_gradients_agree_with_finite_differences(ties):
    orders, weights, ranks, top = mixed(2)

    def rewards(x):
        return fit(orders, x[1:], ranks if ties else None, top, ridge=x[0]).rewards

    x = np.r_[0.2, weights]
    assert_allclose(jax.jit(jax.jacrev(rewards))(x).T, slopes(rewards, x), atol=1e-6)


@pytest.mark.slow
def test_second_derivatives_through_ties():
    orders, weights, ranks, top = mixed(2)
    direction = np.random.default_rng(0).normal(size=BALLOTS) / 4

    def found(x):
        result = fit(orders, weights + x * direction, ranks, top)
        return result.rewards[0] + result.standard_errors[1]

    low, mid, high = (found(x) for x in (-1e-2, 0.0, 1e-2))
    assert_allclose(jax.jit(jax.hessian(found))(0.0), (low - 2 * mid + high) / 1e-4, 1e-3)


@pytest.mark.slow
def test_an_optax_optimiser():
    with jax.numpy_dtype_promotion("standard"):  # optax's own counters mix integers.
        result = fit(*mixed(0), optimizer=optax.lbfgs())
    assert result.status == Status.converged
    assert_allclose(result.rewards, fit(*mixed(0)).rewards, atol=1e-7)


@pytest.mark.slow
def test_blocks_of_different_widths_and_their_scores():
    orders, weights, ranks, top = mixed(1)
    short = (orders >= 0).sum(axis=1) <= 3
    blocks = [
        (orders[rows, :k], weights[rows], ranks[rows, :k], top[rows])
        for rows, k in ((short, 3), (~short, K))
    ]
    result = fit_blocks(blocks, N)
    assert_allclose(result.rewards, fit(orders, weights, ranks, top).rewards, atol=1e-9)
    at = np.linspace(-1, 2, N)
    for (orders, _, ranks, top), scores in zip(blocks, entry_scores(result, at), strict=True):
        for row, place in itertools.product(range(5), range(orders.shape[1])):
            step = 1e-3 * (np.arange(N) == orders[row, place])
            low, mid, high = (
                by_every_order(at + x * step, orders[row], ranks[row], top[row]) for x in (-1, 0, 1)
            )
            expected = (high - low) / 2e-3, (2 * mid - high - low) / 1e-6
            assert_allclose([np.asarray(x)[row, place] for x in scores], expected, atol=1e-6)


@pytest.mark.slow
def test_many_responses_on_short_ballots():
    """Past 512 responses the solve is iterative, and this graph is the pairs within ballots."""
    n, rng = 600, np.random.default_rng(0)
    orders = np.array(draw(rng, [4] * 3000, n))
    result = btjax.fit_rankings(orders, n, ridge=0.1)
    slope = jax.grad(lambda r: btjax.plackett_luce_loss(r[orders]).sum() + 0.05 * jnp.sum(r**2))
    assert result.status == Status.converged
    assert_allclose(jax.jit(slope)(result.rewards), 0, atol=1e-6)
