import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from btjax.inference.distinct_prompts import DistinctPrompts
from btjax.table.ragged import PromptGraphs, Runs


@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 0.5, 2.0**40]))
def test_prompts_are_alike_exactly_if_all_their_numbers_are(seed, unit):
    rng = np.random.default_rng(seed)
    sizes, pairs = rng.integers(3, 5, 1500), Runs.of(rng.integers(0, 3, 1500))
    edges = rng.integers(0, 2, (pairs.starts[-1], 1)) * [0, 1] + [0, 1]
    values, labels = unit * rng.integers(0, 2, (len(edges), 2)), rng.random(1500) < 0.5
    distinct = DistinctPrompts.of(PromptGraphs(Runs.of(sizes), pairs, edges), values, labels=labels)

    seen = {}
    for p in range(1500):
        key = sizes[p], labels[p], edges[pairs[p]].tobytes(), values[pairs[p]].tobytes()
        assert distinct.of_prompt[p] == seen.setdefault(key, len(seen))
    assert_array_equal(distinct.on_pairs(distinct.take(values)), values)
    assert_array_equal(distinct.on_pairs(distinct.graphs.edges), edges)
    places = distinct.graphs.responses.places()
    assert_array_equal(distinct.on_responses(places), Runs.of(sizes).places())
