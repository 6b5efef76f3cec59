import networkx as nx
import pytest
from hypothesis import given
from numpy.testing import assert_array_equal

import btjax
from tests.cases import N, cases

pytestmark = pytest.mark.usefixtures("strict")


@given(cases())
def test_components_agree_with_networkx(case):
    smallest = {i: min(part) for part in nx.connected_components(case.graph) for i in part}
    assert_array_equal(btjax.components(case.B, case.weights), [smallest[i] for i in range(N)])
