"""The part of a very large prompt that the exact test looks at."""

import numpy as np
from jaxtyping import Bool, Int

from btjax import limits
from btjax.table.ragged import PromptGraphs, Runs
from btjax.table.table import Table


def subgraphs_to_test(table: Table) -> tuple[PromptGraphs, Int[np.ndarray, " kept"]]:
    """Each prompt of too many responses cut down to a well-connected few; and the pairs kept.

    They are chosen by which pairs have decisive votes, never by who won, so the test stays exact.
    """
    large = np.flatnonzero(table.responses.sizes > limits.MAX_TESTED).tolist()
    if not large:
        return table, np.arange(len(table.edges), dtype=np.int32)
    keep, decided = np.ones(len(table.names), bool), table.decisive().any(axis=1)
    for p in large:
        edges = table.edges[table.pairs[p]][decided[table.pairs[p]]]
        keep[table.responses[p]] = _densest(edges, int(table.responses.sizes[p]))

    responses, ends = Runs.of(table.responses.count(keep)), table.ends()
    kept = keep[ends].all(axis=1)
    edges = (np.cumsum(keep) - 1)[ends[kept]] - responses.starts[table.pairs.prompts()[kept], None]
    pairs = Runs.of(table.pairs.count(kept))
    return PromptGraphs(responses, pairs, edges.astype(np.int32)), np.flatnonzero(kept)


def _densest(edges: Int[np.ndarray, "m 2"], n: int) -> Bool[np.ndarray, " n"]:
    """Grows a set by the response with the most pairs into it, and then with the most in all."""
    degree = np.bincount(edges.ravel(), minlength=n)
    neighbours, runs = edges[:, ::-1].ravel()[np.argsort(edges.ravel())], Runs.of(degree)
    score, pairs = degree / (degree.max() + 1), 0
    for _ in range(limits.MAX_TESTED):
        best = int(score.argmax())
        pairs += int(score[best])
        if pairs > limits.MAX_SUBGRAPH_PAIRS:
            break
        score[best] = -np.inf
        score[neighbours[runs[best]]] += 1
    return np.isinf(score)
