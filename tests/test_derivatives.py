"""Every public function's derivatives are right to the second order in both modes, or it raises."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit

import btjax
from btjax.evidence.verdict import ExactTest
from tests.cases import matrix, slow
from tests.derivatives import differentiated, disagreements

pytestmark = pytest.mark.usefixtures("strict")
RNG, KEY = np.random.default_rng(0), jax.random.key(0)

# Triangles, a hole, parallel edges, a bridge, padding, a second component and an idle response.
EDGES = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 0), (1, 0), (1, 3), (4, 5), (0, 0), (6, 7)]
N, M = 9, len(EDGES)
B, ABSENT = matrix(EDGES, N, M), np.arange(M) == 7
# Beyond 512 responses a solve is iterative. Those that these edges leave out cost nothing.
LARGE = btjax.incidence(EDGES, 520, sparse=True)


def normal(*shape):
    return RNG.normal(size=shape)


def positive(*shape):
    return RNG.uniform(1, 4, shape)


REWARDS, WEIGHTS = normal(N), positive(M)
FIELDS = [
    dict(logits=normal(M), weights=WEIGHTS),
    dict(logits=np.where(ABSENT, np.nan, normal(M)), weights=WEIGHTS * ~ABSENT),
    dict(logits=REWARDS @ B, weights=WEIGHTS),  # A residual of 0, up to rounding.
    dict(logits=np.zeros(M), weights=WEIGHTS),  # And of exactly 0.
]
VOTES = [
    dict(wins=positive(M), losses=positive(M)),
    dict(wins=WEIGHTS * expit(REWARDS @ B), losses=WEIGHTS * expit(-REWARDS @ B)),
    dict(wins=WEIGHTS, losses=WEIGHTS),
]
UNSEEN = dict(wins=positive(M) * ~ABSENT, losses=positive(M) * ~ABSENT * (np.arange(M) != 1))
WHOLE = RNG.integers(1, 6, (2, M))
CYCLIC_VOTES = dict(wins=np.linspace(20.3, 30.6, M), losses=np.linspace(2.4, 4.7, M))


def judged(logits):
    """One pair in one order only, one in neither, and padding."""
    P = np.pad(expit(logits), (0, 1), constant_values=np.nan)
    P[[0, 1, 3], [2, 3, 1]] = np.nan
    return dict(P=P)


SCALAR = np.subtract.outer(REWARDS[:4], REWARDS[:4])
CYCLE = np.array([[0, 1, -1, 1], [-1, 0, 1, 1], [1, -1, 0, 1], [-1, -1, -1, 0]])
GAMES = [judged(CYCLE + normal(4, 4) / 4), judged(SCALAR)]
UPPER = np.where(np.tri(4), np.nan, normal(4, 4))
ONE_ORDER = [judged(UPPER), dict(P=np.pad(expit(UPPER), (0, 1), constant_values=np.nan))]
CERTAIN = [judged(np.where(np.eye(4, k=-1), -np.inf, normal(4, 4)))]
ORDERS = np.array([[0, 1, 2, 3], [2, 0, 3, -1], [3, 1, 0, 2], [1, 2, -1, -1], [1, 3, 2, 0]])
RANKS = np.array([[0, 1, 1, 2], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0], [0, 1, 2, 2]])
BALLOTS = [dict(weights=positive(5), ridge=x) for x in (0.0, 0.3)]
BALLOTS += [dict(weights=positive(5) * [1, 1, 1, 1, 0], ridge=0.3)]


class Case(NamedTuple):
    """A function of its float inputs, and the points to check it at."""

    fn: Callable
    points: list[dict]
    masks: tuple[str, ...] = ()  # The inputs in which a 0 means that something is absent.
    twice_in_reverse: bool = True  # Otherwise that raises.


def each(points, **more):
    return [{**point, **more} for point in points]


def on_fields(fn, graph=B, points=FIELDS, **more):
    return Case(partial(fn, graph), each(points, **more), ("weights",))


def squared(result):
    return result.effect**2, result.floor, result.rewards, result.residuals, result.information


def fitted(graph=B, only=lambda fit: fit, more=(), **options):
    """At a ridge of 0 too, which is the default."""
    points = each(VOTES, ridge=0.0) + each(VOTES[:1], ridge=0.4)
    points = each(points, **dict(more))
    return Case(lambda **x: only(btjax.fit(graph, **x, **options)), points)


def parameters(fit):
    return fit.rewards, fit.effects


def with_head(head, use):
    """`use(model, features)`, as a function of the head's weights too."""
    leaves, structure = jax.tree.flatten(eqx.filter(head, eqx.is_array))

    def fn(features, **weights):
        arrays = structure.unflatten(weights[name] for name in sorted(weights))
        return use(eqx.combine(arrays, head), features)

    weights = {f"layer_{i}": normal(*x.shape) for i, x in enumerate(leaves)}
    return Case(fn, [dict(features=normal(N, 2), **weights)])


def trained(features, wins, losses, slope):
    model = eqx.tree_at(lambda x: x.network.layers[0].weight, HEAD, slope)
    model, history = btjax.train(KEY, model, optax.sgd(0.3), B, features, wins, losses, steps=3)
    return model(jnp.ones(2)), history


def solved(wins, P):
    return btjax.fit(B, wins, WEIGHTS).rewards ** 2, btjax.nash_policy(P, 0.2).policy ** 2


def combined(**floats):
    counts = dict.fromkeys(["edges", "components", "cycles", "df"], np.int32([3, 4, 5]))
    status = np.int32([btjax.Status.converged] * 2 + [btjax.Status.invalid_input])
    return btjax.combine_tests(ExactTest(**floats, **counts, status=status))


HEAD = btjax.ScalarHead(2, key=KEY)
TIES, COVARIATES = dict(ties=positive(M) * (np.arange(M) % 3 > 0)), dict(covariates=normal(M, 1))
BATCH = [dict(wins=positive(3, M), P=expit(normal(3, 3, 3)))]
SUMS = "p_value null_mean null_variance coverage information replication excess_variance"
TESTS = {name: positive(3) for name in SUMS.split()}
TESTS |= dict(statistic=5 * positive(3), null_draws=positive(3, 4), fourth_power=positive(3, 5))

# A case is named for its public function, and then for the path that it takes.
CASES = {
    "cycle_basis": Case(partial(btjax.cycle_basis, B, size=5), [dict(weights=WEIGHTS)]),
    "components": Case(
        lambda weights: btjax.components(B, weights).astype(float), [dict(weights=WEIGHTS)]
    ),
    "edge_logits": Case(partial(btjax.edge_logits, B), [dict(rewards=REWARDS)]),
    "obstruction": Case(btjax.obstruction, [dict(Z=normal(M, 3).round(), logits=normal(M))]),
    "cyclic_energy": on_fields(btjax.cyclic_energy),
    "preference_probability": Case(
        btjax.preference_probability, [dict(r_a=[0, 1, 50], r_b=[0, -2, 0])]
    ),
    "log_likelihood": Case(
        partial(btjax.log_likelihood, B),
        each([*VOTES, UNSEEN], rewards=REWARDS) + each(VOTES[:1], rewards=np.zeros(N)),
    ),
    "fit": fitted(only=parameters),
    "q_values": Case(btjax.q_values, [dict(p_values=[0.02, 0.6, 0.03, np.nan, 0.9])]),
    "bradley_terry_loss": Case(
        btjax.bradley_terry_loss, [dict(logits=[0, 1, -40], wins=[1, 0, 2], losses=[0, 0, 3])]
    ),
    "plackett_luce_loss": Case(
        partial(btjax.plackett_luce_loss, mask=ORDERS >= 0, top=2),
        [dict(rewards=normal(5, 4)), dict(rewards=np.zeros((5, 4)))],
    ),
    "dpo_loss": Case(  # The reference is a constant by definition, as `test_losses` checks.
        partial(btjax.dpo_loss, reference_chosen=-2.0, reference_rejected=-3.0),
        [dict(policy_chosen=[-2, -1], policy_rejected=[-3, -5], beta=0.5, label=[0, 0.8])],
    ),
    "ScalarHead": with_head(
        btjax.ScalarHead(2, width=3, depth=1, key=KEY), lambda head, x: head(x[0])
    ),
    "CyclicHead": with_head(btjax.CyclicHead(2, key=KEY), lambda head, x: head(x[0])),
    "pair_logits": with_head(
        btjax.CyclicHead(2, key=KEY), lambda head, x: btjax.pair_logits(head, B, x)
    ),
    "judge_logits": with_head(
        HEAD, lambda head, x: btjax.judge_logits(lambda a, b: head(jnp.sin(a - 2 * b)), B, x)
    ),
    "maximal_lottery": Case(btjax.maximal_lottery, GAMES),
    "nash_policy": Case(
        btjax.nash_policy,
        each(GAMES, temperature=0.2, reference=positive(5))
        + each(GAMES, temperature=0.05, reference=[0.5, 0, 0.3, 0.2, 0]),
        ("reference",),
    ),
    "exploitability": Case(
        lambda P, scores: btjax.exploitability(P, jnp.append(jax.nn.softmax(scores), 0)),
        each(GAMES, scores=normal(4)),
    ),
    "regret": Case(partial(btjax.regret, KEY, B), [CYCLIC_VOTES]),
    "shrunk_preferences": Case(partial(btjax.shrunk_preferences, B), [CYCLIC_VOTES, *VOTES]),
    "borda_scores": Case(btjax.borda_scores, GAMES),
    "potential": on_fields(btjax.potential),
    "potential, iterative": on_fields(btjax.potential, LARGE),
    "cyclic_energy, uneven": on_fields(
        btjax.cyclic_energy, weights=WEIGHTS * 1e6 ** (np.arange(M) < 2)
    ),
    "decompose": on_fields(btjax.decompose),
    # At a circulation of 0 the direction of a triangle, and the choice of a witness, jump.
    "triangles": on_fields(partial(btjax.triangles, size=3), points=FIELDS[:2]),
    "certify": on_fields(btjax.certify, points=FIELDS[:2], tolerance=0.1),
    "completions": on_fields(btjax.completions, circulation=0.7),
    "sensitivity": on_fields(btjax.sensitivity),
    "simulate": Case(
        partial(btjax.simulate, KEY, B, 3), [dict(rewards=REWARDS, cyclic=x) for x in (0.0, 0.7)]
    ),
    "fit, properties": fitted(more=TIES),
    # The deviance holds `y log y`, whose slope at a count of 0 is not finite.
    "fit, davidson": fitted(more=TIES | COVARIATES, tie_model="davidson", position=True)._replace(
        masks=("ties",)
    ),
    "fit, rao-kupper": fitted(only=parameters, more=TIES, tie_model="rao-kupper"),
    "fit, firth": fitted(only=parameters, more=TIES, firth=True, position=True, tie_model="drop"),
    "fit, optax": fitted(only=parameters, optimizer=optax.sgd(0.1, 0.5)),
    "fit, iterative": fitted(LARGE, only=parameters),
    "fit, unseen pairs": Case(
        lambda **x: (fit := btjax.fit(B, **x, position=True), fit.rewards, fit.covariance)[1:],
        each([UNSEEN], ridge=0.0) + each([UNSEEN], ridge=0.4),
    ),
    "fit_rankings": Case(partial(btjax.fit_rankings, ORDERS, 5), BALLOTS),
    "fit_rankings, ties": Case(partial(btjax.fit_rankings, ORDERS, 5, ranks=RANKS, top=3), BALLOTS),
    "plackett_luce_loss, ties": Case(
        partial(btjax.plackett_luce_loss, ranks=RANKS, mask=ORDERS >= 0),
        [dict(rewards=normal(5, 4)), dict(rewards=np.zeros((5, 4)))],
    ),
    "influence": Case(
        partial(btjax.influence, lambda fit: fit.rewards[0], B), each(VOTES, ridge=0.4, **TIES)
    ),
    "combine_tests": Case(combined, [TESTS]),
    "assess": Case(partial(btjax.assess, position=True), [*GAMES[:1], *ONE_ORDER]),
    "assess, as a penalty": Case(
        lambda P: squared(btjax.assess(P)), [*GAMES, judged(0 * CYCLE), *CERTAIN], ("P",)
    ),
    "assess, of logits": Case(
        lambda logits: squared(btjax.assess(logits=logits)),
        [dict(logits=logit(x["P"])) for x in (*GAMES, judged(0 * CYCLE))],
    ),
    "next_pairs": Case(lambda **x: btjax.next_pairs(B, **x, size=12), VOTES),
    "next_pairs, rank": Case(
        lambda **x: btjax.next_pairs(B, **x, size=6, goal="rank", as_round=True), VOTES[:2]
    ),
    "votes_needed": Case(
        partial(btjax.votes_needed, B),
        [dict(prompts=900, rewards=REWARDS, effect=0.5, tolerance=0.4, alpha=0.1, power=0.8)],
    ),
    "train": Case(
        trained,
        [
            dict(
                features=normal(2, N, 2), wins=positive(2, M), losses=positive(2, M), slope=[[1, 2]]
            )
        ],
    ),
    "loss_parts": Case(partial(btjax.loss_parts, None, B), each(VOTES, logits=normal(M))),
    "loss_parts, votes": Case(
        partial(btjax.loss_parts, KEY, B, *WHOLE, draws=2), [dict(logits=normal(M))]
    ),
    "map_prompts": Case(
        lambda wins, P: btjax.map_prompts(solved, chunk_size=2)(wins, P),
        BATCH,
        twice_in_reverse=False,
    ),
    "map_prompts, one chunk": Case(lambda wins, P: btjax.map_prompts(solved)(wins, P), BATCH),
}
QUICK = "edge_logits", "cyclic_energy", "log_likelihood", "fit", "bradley_terry_loss"


@pytest.mark.parametrize("name", [x if x in QUICK else slow(x) for x in CASES])
def test_against_finite_differences(name):
    fn, points, masks, twice_in_reverse = CASES[name]
    run = differentiated(fn, twice_in_reverse)
    for place, point in enumerate(points):
        point = {name: np.asarray(x, float) for name, x in point.items()}
        wrong = disagreements(run, point, masks)
        assert not wrong, f"At point {place}:\n" + "\n".join(wrong)


# These have tests of their own below.
REFUSING, WHOLE_COUNTS = {"cyclic_planes", "pack"}, {"exact_test", "voter_test", "e_value"}


def test_no_public_function_is_left_out():
    tables = {"read", "audit", "leaderboard", "suggest", "probe", "write_report"}
    no_floats = {"incidence", "Verdict", "Status", "InputError"}
    checked = {name.split(",")[0] for name in CASES} | REFUSING | WHOLE_COUNTS
    assert checked == set(btjax.__all__) - tables - no_floats


@pytest.mark.parametrize("mode", [jax.jacfwd, jax.jacrev])
def test_what_has_no_derivative_raises(mode):
    with pytest.raises(btjax.InputError, match="stop_gradient"):
        mode(lambda x: btjax.cyclic_planes(B, x).share)(WEIGHTS)
    with pytest.raises(jax.errors.TracerArrayConversionError):
        mode(lambda x: btjax.pack([EDGES], [x]).batches[0][1])(WEIGHTS)


def test_planes_can_be_reported_beside_a_gradient():
    def loss(x):
        return jnp.sum(x**2), btjax.cyclic_planes(B, jax.lax.stop_gradient(x)).share

    assert jax.eval_shape(jax.grad(loss, has_aux=True), WEIGHTS)[1].shape == (1,)


def test_a_fit_in_chunks_is_right_or_raises_when_reversed_twice():
    """Only newer versions of JAX can do it."""
    fn, (point,), *_ = CASES["map_prompts"]

    def squares(wins):
        return jnp.sum(jax.tree.leaves(fn(wins, point["P"]))[0] ** 2)

    wins = np.asarray(point["wins"], float)
    try:
        found = jax.jit(jax.jacrev(jax.grad(squares)))(wins)
    except ValueError as error:
        if "reverse-mode" not in str(error).lower():
            raise
    else:
        assert np.abs(found).max() > 1e-3
        assert_allclose(found, jax.jit(jax.hessian(squares))(wins), rtol=1e-6, atol=1e-9)


@pytest.mark.slow
def test_whole_counts_have_no_finite_differences():
    """But X² has a formula, and is differentiated as that."""
    wins, losses = 1.0 * WHOLE
    assert np.isnan(btjax.exact_test(KEY, B, wins + 1e-3, losses, draws=2).statistic)
    assert np.isnan(btjax.voter_test(KEY, B, wins[None] + 1e-3, losses[None], draws=2).statistic)
    assert np.isnan(btjax.e_value(KEY, B, wins[None] + 1e-3, losses[None], draws=2).log_e)

    def energy(wins):
        fit = btjax.fit(B, wins, losses)
        return btjax.cyclic_energy(B, fit.logits, fit.weights)

    found = jax.jit(jax.hessian(lambda x: btjax.exact_test(KEY, B, x, losses, draws=2).statistic))
    assert_allclose(found(wins), jax.jit(jax.hessian(energy))(wins), atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-3), ("f8", 1e-6)])
def test_the_curvature_of_a_policy(dtype, tolerance):
    """Of two responses the first gets `σ((p − ½) / τ)`. Round a cycle each gets its far margin."""

    def curvature(fn, p):
        return jax.jit(jax.hessian(lambda p: fn(p).policy[0]))(np.array(p, dtype))

    def pair(p):
        return btjax.nash_policy(jnp.array([[0.5, p], [1 - p, 0.5]], dtype), 0.2)

    def cycle(p):
        P = jnp.array([[0.5, 0.6, 0.3], [0.4, 0.5, p], [0.7, 1 - p, 0.5]], dtype)
        return btjax.maximal_lottery(P)

    s = expit(1)
    assert_allclose(25 * s * (1 - s) * (1 - 2 * s), -2.2714, atol=5e-5)
    assert_allclose(curvature(pair, 0.7), 25 * s * (1 - s) * (1 - 2 * s), rtol=tolerance)
    assert_allclose(curvature(cycle, 0.7), -2 * 0.3 / 0.5**3, rtol=tolerance)


TRIPLE = btjax.incidence([(0, 1), (1, 2), (0, 2)], 3, sparse=True)


def chances(logits):
    return jax.nn.sigmoid(logits), jax.nn.sigmoid(-logits)


def as_matrix(logits):
    upper = jnp.zeros((3, 3), logits.dtype).at[TRIPLE.head, TRIPLE.tail].set(logits)
    return jax.nn.sigmoid(upper - upper.T)


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "gaps"), [("f4", (12, 25, 35)), ("f8", (25, 200))])
def test_the_penalty_of_a_saturated_scalar_judge_is_flat(dtype, gaps):
    penalty = jax.jit(jax.value_and_grad(lambda x: btjax.assess(as_matrix(x)).effect ** 2))
    for gap in gaps:
        value, slope = penalty(np.array([gap, gap, 2 * gap], dtype))
        assert_allclose([value, *slope], 0, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "logits",
    [
        [[np.nan, 20, 21], [-20, np.nan, 20], [-21, -20, np.nan]],
        np.kron([[np.nan, 1], [-1, np.nan]], [[50, 50], [50, 52]]),
    ],
)
def test_float32_sees_that_saturated_probabilities_keep_one_order(logits):
    P = np.pad(expit(logits), (0, 8 - len(logits)), constant_values=np.nan)
    single, double = btjax.assess(P.astype("f4")), btjax.assess(P)
    assert single.verdict == double.verdict == btjax.Verdict.scalar
    assert_allclose(single.effect, double.effect, rtol=1e-3, atol=1e-9)


SATURATED = {
    "assess": lambda x: squared(btjax.assess(as_matrix(x))),
    "assess, of logits": lambda x: squared(btjax.assess(logits=TRIPLE.matrix(x, -x))),
    "games": lambda x: (btjax.nash_policy(as_matrix(x), 0.02), btjax.maximal_lottery(as_matrix(x))),
    "sensitivity": lambda x: btjax.sensitivity(TRIPLE, x / 2),
    "fit": lambda x: btjax.fit(TRIPLE, *chances(x), ridge=0.1),
    "losses": lambda x: (
        btjax.log_likelihood(TRIPLE, x, *chances(x)),
        btjax.bradley_terry_loss(x, *chances(x)),
        btjax.dpo_loss(x, -x, 0.0, 0.0),
        btjax.plackett_luce_loss(x),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", SATURATED)
def test_saturation_leaves_every_derivative_finite(name, dtype):
    run, reach = differentiated(SATURATED[name]), -np.log(np.finfo(dtype).tiny)
    for share in 0.3, 0.45, 0.7:
        for shape in [1, 1, 2], [1, 1, -1], [1, 0.01, 0.02]:
            x, u = np.array([share * reach * np.array(shape), [0.3, -0.5, 0.7]], dtype)
            found = run(dict(x=x), dict(x=u))
            assert all(np.isfinite(y).all() for y in jax.tree.leaves(found)), (x, found)
