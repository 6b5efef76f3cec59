import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import btjax
from benchmarks.designs.synthetic import complete, ring
from btjax import Status, Verdict
from tests.cases import TRIANGLE, M, cases, is_simple_cycle, matrix, pad, padded, unweighted

pytestmark = pytest.mark.usefixtures("strict")


@given(cases())
def test_the_certificate_holds_its_evidence(case):
    certificate = jax.device_get(btjax.certify(case.B, case.logits, case.weights))
    bridges = {frozenset(pair) for pair in nx.bridges(case.graph)}
    covered = case.observed & [frozenset(pair) not in bridges for pair in case.edges]
    assert_array_equal(certificate.covered, covered)
    assert_allclose(certificate.coverage, covered.sum() / max(case.observed.sum(), 1))
    assert certificate.components == sum(len(c) > 1 for c in nx.connected_components(case.graph))
    if case.rank:
        assert is_simple_cycle(case.B, certificate.witness)
        assert not certificate.witness[~case.observed].any()
        assert certificate.circulation == pytest.approx(certificate.witness @ case.logits)
        assert certificate.circulation > 0
    else:
        assert not certificate.witness.any()


@pytest.mark.parametrize(("edges", "bad"), [(complete(8), 20), (ring(8, (4, 6)), 5)])
def test_the_witness_is_a_triangle_through_the_bad_edge(edges, bad):
    B = matrix(edges)
    logits = B.T @ np.arange(8.0) + np.eye(M)[bad]
    witness = btjax.certify(B, logits, np.ones(M)).witness
    assert (witness[bad], np.abs(witness).sum()) == (1, 3)


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e12])
def test_rounding_is_judged_by_dtype_and_scale(scale):
    B = matrix(complete(8)).astype("f4")
    logits = np.asarray(btjax.edge_logits(B, np.float32(scale * np.sin(np.arange(8.0)))))
    assert btjax.certify(B, logits).verdict == Verdict.scalar
    assert (
        btjax.certify(B, logits + np.float32(1e-4 * scale * np.eye(M)[3])).verdict
        == Verdict.obstructed
    )


def test_half_precision_rounding_is_no_cycle():
    B = matrix(TRIANGLE)
    for last, verdict in ((-0.37, Verdict.scalar), (-0.39, Verdict.obstructed)):
        assert (
            btjax.certify(B, jnp.asarray(pad([0.1, 0.27, last]), jnp.bfloat16)).verdict == verdict
        )


def test_tolerance_bounds_the_circulation():
    field = unweighted(TRIANGLE, [0.1, 0.1, 0.1])
    assert btjax.certify(*field, tolerance=0.31).verdict == Verdict.scalar
    assert btjax.certify(*field, tolerance=0.29).verdict == Verdict.obstructed


@pytest.mark.parametrize(("logit", "weight"), [(np.nan, 1), (np.inf, 1), (0, -1), (0, np.nan)])
def test_an_invalid_field_is_never_approved(logit, weight):
    field = padded(TRIANGLE, [0, 0, logit], [1, 1, weight])
    certificate = btjax.certify(*field)
    assert (certificate.verdict, certificate.status) == (Verdict.inconclusive, Status.invalid_input)
    assert np.isnan(btjax.potential(*field)).all()
