import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import null_space
from scipy.special import logit

import btjax
from benchmarks.designs.synthetic import complete
from btjax import Verdict
from tests.cases import TRIANGLE, M, N, cases, is_simple_cycle, matrix, unweighted

pytestmark = pytest.mark.usefixtures("strict")


@given(cases())
def test_cycle_basis_spans_the_kernel(case):
    Z = np.asarray(btjax.cycle_basis(case.B, case.weights, size=M))
    assert np.linalg.matrix_rank(Z) == case.rank
    assert not Z[:, case.rank :].any()
    assert not Z[~case.observed].any()
    assert all(is_simple_cycle(case.B, z) for z in Z.T[: case.rank])


def test_cycle_basis_sizes():
    B = matrix([*TRIANGLE, (0, 1)])
    assert btjax.cycle_basis(B).shape == (M, 2)
    assert btjax.cycle_basis(matrix([(0, 1)])).shape == (M, 0)
    both = jnp.stack([B, matrix(TRIANGLE)])
    short, enough = jax.jit(jax.vmap(lambda B: btjax.cycle_basis(B, size=1)))(both)
    assert np.isnan(short).all()
    assert_allclose(np.abs(enough).sum(), 3)
    with pytest.raises(btjax.InputError, match="size"):
        jax.jit(btjax.cycle_basis)(B)


def test_transitive_preferences_can_be_obstructed():
    B, logits, weights = unweighted([(0, 1), (1, 2), (0, 2)], logit([5 / 8, 5 / 8, 7 / 10]))
    assert_allclose(btjax.obstruction(btjax.cycle_basis(B), logits), [np.log(25 / 21)])
    certificate = btjax.certify(B, logits, weights)
    assert certificate.verdict == Verdict.obstructed
    assert_allclose(certificate.circulation, np.log(25 / 21))


@given(cases(), st.booleans())
def test_the_three_conditions_are_equivalent(case, scalar):
    logits = case.B.T @ case.rng.normal(size=N) if scalar else case.logits
    representable = np.allclose(case.least_squares(logits)[1], 0)
    every_cycle = null_space(case.B[:, case.observed]).T @ logits[case.observed]
    omega = btjax.obstruction(btjax.cycle_basis(case.B, case.weights, size=M), logits)
    verdict = btjax.certify(case.B, logits, case.weights).verdict
    assert representable == (scalar or case.rank == 0)
    assert representable == np.allclose(every_cycle, 0) == np.allclose(omega, 0)
    assert representable == (verdict != Verdict.obstructed)
    assert (verdict == Verdict.unidentifiable) == (case.rank == 0)


@given(cases())
def test_energy_is_the_same_in_every_basis(case):
    Z = np.asarray(btjax.cycle_basis(case.B, case.weights, size=M))
    mixing = np.zeros((M, M))
    mixing[: case.rank, : case.rank] = case.rng.normal(size=(case.rank,) * 2) + 4 * np.eye(
        case.rank
    )
    for basis in (Z, Z @ mixing):
        omega = np.asarray(btjax.obstruction(basis, case.logits))[: case.rank]
        z = basis[case.observed, : case.rank]
        energy = omega @ np.linalg.solve(z.T @ (z / case.weights[case.observed, None]), omega)
        assert_allclose(btjax.cyclic_energy(case.B, case.logits, case.weights), energy, atol=1e-7)


def test_the_jacobians_of_the_obstruction():
    Z = np.asarray(btjax.cycle_basis(matrix(complete(8))))
    H = np.linspace(0.1, 0.9, M)
    assert_allclose(jax.jit(jax.jacobian(btjax.obstruction, 1))(Z, logit(H)), Z.T)
    by_probability = jax.jacfwd(lambda H: btjax.obstruction(Z, jax.scipy.special.logit(H)))
    assert_allclose(jax.jit(by_probability)(H), Z.T / (H * (1 - H)))
