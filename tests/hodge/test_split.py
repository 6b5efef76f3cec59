import itertools

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.linalg import null_space

import btjax
from tests.cases import M, cases, unweighted

pytestmark = pytest.mark.usefixtures("strict")


def test_a_field_that_is_all_harmonic():
    edges = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5), (5, 0)]
    field = unweighted(edges, [1, 1, 2, 3, 1, 1, 2, 3])
    assert_allclose(btjax.decompose(*field).harmonic, field[1], atol=1e-12)
    assert_allclose(btjax.cyclic_energy(*field), 30)
    assert not btjax.triangles(*field, size=4).circulation.any()
    certificate = btjax.certify(*field)
    assert (certificate.circulation, np.abs(certificate.witness).sum()) == (10, 4)


@given(cases())
def test_curl_is_the_projection_on_listed_triangles(case):
    used, loops = np.flatnonzero(case.observed), [np.zeros(M)]
    for size in (2, 3):
        for edges in map(list, itertools.combinations(used, size)):
            if len(set(case.edges[edges].ravel())) == size:
                for z in null_space(case.B[:, edges]).T:
                    loops.append(np.zeros(M))
                    loops[-1][edges] = z
    C, w = np.array(loops)[:, used], case.weights[used]
    curl = C.T @ np.linalg.pinv((C / w) @ C.T, rcond=1e-10) @ C @ case.logits[used] / w

    parts = btjax.decompose(case.B, case.logits, case.weights)
    assert_allclose(np.asarray(parts.curl)[used], curl, atol=1e-8)
    stacked = np.stack([parts.gradient, parts.curl, parts.harmonic])
    assert_allclose(stacked.sum(axis=0), case.logits * case.observed, atol=1e-9)
    assert_allclose(np.triu((stacked * case.weights) @ stacked.T, 1), 0, atol=1e-8)
