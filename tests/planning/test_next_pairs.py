import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import complete, dense
from tests.cases import M, N, cases


@pytest.mark.usefixtures("strict")
@given(cases())
def test_the_goal_test_joins_components_and_then_covers_every_bridge(case):
    wins, losses = case.rng.integers(1, 4, (2, M)) * case.observed * 1.0
    found = btjax.next_pairs(case.B, wins, losses, 16, responses=np.ones(N, bool))
    graph = case.graph
    assert np.all(np.diff(found.reason) >= 0)
    for pair, reason in zip(found.pairs.tolist(), found.reason, strict=True):
        before = nx.number_connected_components(graph), len(list(nx.bridges(graph)))
        assert reason == (0 if before[0] > 1 else 1 if before[1] else 2)
        graph.add_edge(*pair)
        assert (
            reason == 2
            or (nx.number_connected_components(graph), len(list(nx.bridges(graph)))) < before
        )


@pytest.mark.usefixtures("strict")
@given(cases())
def test_the_goal_rank_raises_the_determinant_most(case):
    wins, losses = case.rng.integers(0, 4, (2, M)) * case.observed * 1.0
    found = btjax.next_pairs(case.B, wins, losses, 3, goal="rank", responses=np.ones(N, bool))
    rewards, B = np.asarray(btjax.fit(case.B, wins, losses, ridge=1.0).rewards), dense(complete(N))

    def information(B, votes):
        return B * votes * expit(rewards @ B) * expit(-rewards @ B) @ B.T

    now = information(case.B, wins + losses) + np.eye(N)
    for pair, gain in zip(found.pairs.tolist(), found.gain, strict=True):
        options = [now + information(b[:, None], 1) for b in B.T]
        assert_allclose(
            gain, np.linalg.slogdet(options)[1].max() - np.linalg.slogdet(now)[1], rtol=1e-8
        )
        now = options[complete(N).tolist().index(pair)]


@pytest.mark.usefixtures("strict")
@given(cases())
def test_every_vote_of_a_round_lies_on_a_cycle_of_that_round(case):
    wins, losses = case.rng.integers(1, 4, (2, M)) * case.observed * 1.0
    found = btjax.next_pairs(case.B, wins, losses, 12, responses=np.ones(N, bool), as_round=True)
    for size in np.flatnonzero(np.asarray(found.reason) != 4)[1:]:
        assert not nx.has_bridges(nx.Graph(found.pairs[:size].tolist()))
    assert found.reason[1:3].tolist() == [4, 4]
