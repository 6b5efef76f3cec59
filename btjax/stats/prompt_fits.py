"""Each prompt's rewards, and the shape of what can be tested."""

from typing import Any

import numpy as np
import scipy
from jaxtyping import Bool, Int

from btjax.batching.runner import Runner
from btjax.kernels.prompts import PromptFit, fit_votes
from btjax.table.alike import Alike
from btjax.table.ballots import Ballots
from btjax.table.ragged import PerPair, PromptGraphs, Runs
from btjax.table.table import Table


def fit_prompts(table: Table, runner: Runner) -> PromptFit:
    """A ballot cannot contradict itself, so the cycles within one do not make a prompt testable."""
    alike = Alike.of(table, tallies := table.weighted_tallies())
    found = runner.run(fit_votes, alike.graphs, tallies=alike.take(tallies))
    fits = PromptFit(*map(alike.on_responses, found[:2]), *(x[alike.kind] for x in found[2:]))
    fits = with_coverage(fits, table, tallies[:, :2])
    if table.ballots is None:
        return fits
    overlap = _overlap(table.ballots, table.responses)
    return fits._replace(cycles=fits.cycles * overlap, coverage=fits.coverage * overlap)


def with_coverage(fits: PromptFit, graphs: PromptGraphs, counts: PerPair) -> PromptFit:
    """That of the large prompts, which their kernels leave open. An edge has some of `counts`."""
    coverage = np.array(fits.coverage)
    for p in np.flatnonzero(np.isnan(coverage)).tolist():
        edges = graphs.edges[graphs.pairs[p]][counts[graphs.pairs[p]].any(axis=1)]
        coverage[p] = _on_cycle(edges, int(graphs.responses.sizes[p])).sum() / max(len(edges), 1)
    return fits._replace(coverage=coverage)


def _on_cycle(edges: Int[np.ndarray, "m 2"], n: int) -> Bool[np.ndarray, " m"]:
    """By Robbins's theorem, in linear time.

    Point a depth-first tree's edges down and the others up. Then only a bridge joins two strongly
    connected parts.
    """
    csgraph = scipy.sparse.csgraph

    def matrix(arcs: np.ndarray) -> Any:
        return scipy.sparse.csr_array((np.ones(len(arcs)), tuple(arcs.T)), (n, n))

    # More bridges join the components, so that one search visits them all.
    roots = np.unique(csgraph.connected_components(matrix(edges), False)[1], return_index=True)[1]
    joined = np.vstack([edges, np.column_stack([roots[:-1], roots[1:]])])
    order, parent = csgraph.depth_first_order(matrix(joined), 0, directed=False)
    upper, lower = order[np.sort(np.argsort(order)[edges], axis=1)].T
    arcs = np.where(parent[lower] == upper, [upper, lower], [lower, upper]).T
    part = csgraph.connected_components(matrix(arcs), connection="strong")[1]
    return part[upper] == part[lower]


def _overlap(ballots: Ballots, responses: Runs) -> Bool[np.ndarray, " prompts"]:
    """Whether the graph of ballots and their responses has a cycle. All ties make no ballot.

    Any shares of one set fit some rewards, so all that name only its winner are one ballot.
    """
    sets, own = ballots.digest(ballots.response), np.arange(len(ballots), dtype=np.uint64)
    kept = np.unique(np.where(ballots.top() == 1, sets, own), return_index=True)[1]
    ballots = ballots.take(kept[ballots.rank[ballots.entries.starts[kept + 1] - 1] > 0])
    prompt = np.concatenate([responses.prompts(), ballots.prompts(responses)])
    ends = ballots.response, responses.starts[-1] + ballots.entries.prompts()
    links = scipy.sparse.csr_array((np.ones(len(ballots.response)), ends), (len(prompt),) * 2)
    label = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
    first = np.unique(label, return_index=True)[1]
    edges, nodes, components = (
        np.bincount(x, minlength=len(responses.sizes))
        for x in (prompt[ballots.response], prompt, prompt[first])
    )
    return edges > nodes - components
