import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

import btjax
from benchmarks.synthetic import complete, ring
from btjax.stats.prompt_fits import _on_cycle


@given(st.integers(0, 2**32 - 1), st.integers(2, 30), st.floats(0, 3))
def test_an_edge_is_on_a_cycle_if_its_ends_stay_joined_without_it(seed, n, degree):
    edges = complete(n)
    edges = edges[np.random.default_rng(seed).random(len(edges)) < degree / n]

    def stay_joined(e):
        rest = np.delete(edges, e, axis=0)
        part = connected_components(csr_array((np.ones(len(rest)), tuple(rest.T)), (n, n)), False)
        return part[1][edges[e, 0]] == part[1][edges[e, 1]]

    assert _on_cycle(edges, n).tolist() == list(map(stay_joined, range(len(edges))))


def test_the_coverage_of_a_long_ring_with_a_tail():
    a, b = np.vstack([ring(450), np.column_stack([np.arange(449, 599), np.arange(450, 600)])]).T
    result = btjax.audit(pd.DataFrame(dict(a=a, b=b, wins_a=2, wins_b=1)))
    assert (result.prompts[0].coverage, result.prompts[0].cycles) == (0.75, 1)


def test_a_judges_long_chain_beside_a_ring():
    a, b = np.vstack([ring(150), np.column_stack([np.arange(150, 600), np.arange(151, 601)])]).T
    (prompt,) = btjax.audit(pd.DataFrame(dict(a=a, b=b, p_a=0.5371))).prompts
    assert (prompt.coverage, prompt.cycles) == (0.25, 1)
