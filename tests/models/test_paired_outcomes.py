import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import dense
from btjax import Status
from tests.examples import CITATIONS, PUDDING, PUDDING_PAIRS, baseball, example, gap

pytestmark = pytest.mark.usefixtures("strict")


def loss(x, B, counts, X, tie_model, firth, ridge):
    """The textbook forms, in the strengths π."""
    design = np.c_[B.T, np.ones(20), X / [1, 300]]
    odds = np.exp(design @ x[:8])
    if tie_model == "davidson":
        p = np.array([odds, np.ones(20), np.exp(x[8]) * np.sqrt(odds)])
        p /= p.sum(axis=0)
    elif tie_model == "rao-kupper":
        p = np.array([odds / (odds + np.exp(x[8])), 1 / (1 + np.exp(x[8]) * odds)])
        p = np.array([*p, np.maximum(1 - p.sum(axis=0), 1e-99)])
    else:
        p = np.array([odds / (1 + odds), 1 / (1 + odds), np.ones(20)])
    penalty = ridge * np.sum(x[:5] ** 2) / 2
    if firth:
        information = design[:, 1:].T * (counts[:2].sum(axis=0) * p[0] * p[1]) @ design[:, 1:]
        penalty -= np.linalg.slogdet(information)[1] / 2
    return penalty - np.sum(counts * np.log(p))


def test_the_home_effect():
    result = btjax.fit(*baseball(), position=True)
    assert_allclose([result.effects[0], result.effect_errors[0]], [0.3023, 0.1309], atol=5e-5)
    assert_allclose(gap(result, 4, 6), [1.1438, 0.3378], atol=5e-5)
    assert_allclose(result.deviance, 38.643, atol=5e-4)


def test_firth_on_the_citations():
    result = btjax.fit(*CITATIONS, firth=True)
    assert_allclose(result.rewards[1:4] - result.rewards[0], [-2.9444, -0.4791, 0.2685], atol=5e-5)
    assert_allclose(result.deviance, 4.2957, atol=5e-5)


def test_firth_is_finite_where_the_mle_is_not():
    B, wins, losses = (np.zeros_like(x) for x in CITATIONS)
    B[:2, 0], wins[0] = (1, -1), 3
    result = btjax.fit(B, wins, losses, firth=True)
    assert (result.status, result.finite_mle.any()) == (Status.converged, False)
    assert_allclose(gap(result, 0, 1)[0], np.log(3.5 / 0.5), atol=1e-7)
    assert np.isfinite(result.standard_errors[:2]).all()


@pytest.mark.slow
def test_firth_on_many_items_is_that_of_each_component():
    B, wins, losses = CITATIONS
    edges, copies = np.column_stack([B.argmax(axis=0), B.argmin(axis=0)]), 130
    many = btjax.incidence(np.concatenate([edges + 4 * i for i in range(copies)]), 4 * copies + 1)
    result = btjax.fit(many, np.tile(wins, copies), np.tile(losses, copies), firth=True)
    alone = btjax.fit(*CITATIONS, firth=True)
    assert result.status == Status.converged
    assert_allclose(result.rewards[:-1], np.tile(alone.rewards[:4], copies), atol=1e-7)
    assert_allclose(result.covariance[-5:-1, -5:-1], alone.covariance[:4, :4], atol=1e-9)


def test_davidson_on_the_puddings():
    result = btjax.fit(dense(PUDDING_PAIRS), *PUDDING[:2], ties=PUDDING[2], tie_model="davidson")
    published = [0.2202, 0.1530, 0.1753, 0.1339, 0.3771]
    assert_allclose(result.rewards[1:] - result.rewards[0], published, atol=3e-4)
    assert_allclose([result.effects[0], result.effect_errors[0]], [-0.2919, 0.0825], atol=3e-4)


def test_covariates_agree_with_statsmodels():
    B, (wins, losses, ties), X = example()
    design, halves = np.c_[B.T[:, 1:], np.ones(20), X], np.c_[wins + ties / 2, losses + ties / 2]
    glm = sm.GLM(halves, design, family=sm.families.Binomial()).fit(tol=1e-13)
    result = btjax.fit(B, wins, losses, ties=ties, position=True, covariates=X)
    found = [
        *(gap(result, i, 0) for i in range(1, 5)),
        *np.c_[result.effects, result.effect_errors],
    ]
    assert_allclose(found, np.c_[glm.params, glm.bse], rtol=1e-6)
    assert_allclose(result.deviance, glm.deviance)
    assert_allclose(btjax.cyclic_energy(B, result.logits, result.weights), glm.pearson_chi2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tie_model", "firth", "ridge"),
    [("davidson", False, 2), ("rao-kupper", False, 0), ("drop", True, 0)],
)
def test_all_together_against_a_generic_minimiser_and_differences(tie_model, firth, ridge):
    B, counts, X = example()
    model = dict(tie_model=tie_model, firth=firth, ridge=ridge, position=True, covariates=X)
    start = np.r_[np.zeros(8), 0.5]
    best = minimize(loss, start, (B, counts, X, tie_model, firth, ridge), jac="3-point", tol=1e-9).x

    def quantity(fit):
        return fit.rewards[0] - fit.rewards[3] + fit.effects[-1]

    @jax.jit
    @jax.vmap
    def both(counts):
        wins, losses, ties = counts
        moves = btjax.influence(quantity, B, wins, losses, ties=ties, **model)
        return btjax.fit(B, wins, losses, ties=ties, **model), moves

    step = 1e-3 * np.random.default_rng(1).random(counts.shape)
    fits, moves = both(np.array([counts, counts + step, counts + 2 * step]))
    assert fits.status.tolist() == [Status.converged] * 3
    assert_allclose(fits.rewards[0], best[:5] - best[:5].mean(), atol=1e-5)
    assert_allclose(
        fits.effects[0] * np.array([1.0, 1, 300, 1][: 4 - firth]), best[5 : 9 - firth], atol=1e-5
    )
    slope = np.sum(np.array([moves.wins[1], moves.losses[1], moves.ties[1]]) * step)
    assert_allclose(slope, (moves.value[2] - moves.value[0]) / 2, rtol=1e-3)


@pytest.mark.slow
def test_float32_and_another_optimiser():
    B, counts, X = example()
    run = functools.partial(btjax.fit, tie_model="rao-kupper", position=True)
    exact = run(B, *counts[:2], ties=counts[2], covariates=X[:, 0])
    B, counts, X = (jnp.asarray(x, jnp.float32) for x in (B, counts, X))
    for optimizer in (None, optax.adam(0.02)):
        with jax.numpy_dtype_promotion("standard"):  # Adam's own.
            rough = run(B, *counts[:2], ties=counts[2], covariates=X[:, :1], optimizer=optimizer)
        assert (rough.status, rough.effects.dtype) == (Status.converged, jnp.float32)
        assert_allclose(rough.effects, exact.effects, atol=1e-3)


@pytest.mark.slow
def test_an_effect_that_the_votes_do_not_fix():
    B, (wins, losses, _), X = example()
    separating = np.where(np.arange(20) == 0, 1.0, 0)
    for column, lost in (
        (B.T @ np.arange(5.0), losses),
        (separating, losses * (1 - separating)),
        (0 * wins, losses),
    ):
        result = btjax.fit(B, wins, lost, covariates=np.c_[X[:, 0], column])
        assert result.status == Status.no_finite_mle
        assert np.isfinite(result.effect_errors).tolist() == [True, False]
        assert np.isfinite(result.rewards).all()
    invalid = btjax.fit(B, wins, losses, covariates=X * np.nan)
    assert (invalid.status, np.isnan(invalid.effects).all()) == (Status.invalid_input, True)


def test_with_no_ties_a_model_of_them_is_bradley_terry():
    wins, losses, _ = PUDDING
    result = btjax.fit(dense(PUDDING_PAIRS), wins, losses, ties=0 * wins, tie_model="davidson")
    score = dense(PUDDING_PAIRS) @ (
        wins - (wins + losses) * expit(result.rewards @ dense(PUDDING_PAIRS))
    )
    assert_allclose(score, 0, atol=1e-8)
    assert (result.status, result.effect_errors[0]) == (Status.converged, np.inf)
    five = 5 * np.eye(15)[0]
    never_loses = btjax.fit(dense(PUDDING_PAIRS), five, 0 * five, ties=five, tie_model="davidson")
    assert never_loses.status == Status.no_finite_mle
    assert np.isposinf(never_loses.standard_errors).all()


def test_models_that_do_not_exist():
    for model in (dict(tie_model="elo"), dict(tie_model="davidson", firth=True)):
        with pytest.raises(btjax.InputError):
            btjax.fit(*CITATIONS, **model)
