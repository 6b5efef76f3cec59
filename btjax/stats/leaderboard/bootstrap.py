"""The bootstrap of a leaderboard: many refits side by side."""

import numpy as np
import scipy
from jaxtyping import Float

from btjax.batching.runner import Runner
from btjax.kernels.leaderboard import PooledFit, refit
from btjax.stats.leaderboard.pooled_votes import PooledVotes
from btjax.table.clusters import Clusters
from btjax.table.ragged import sum_by


def resample(
    votes: PooledVotes, pooled: PooledFit, clusters: Clusters, draws: int, runner: Runner
) -> tuple[Float[np.ndarray, "draws n"], int]:
    """The rewards of each draw of clusters, or of votes, and how many draws are degenerate.

    Prompts and voters are drawn apart, and a row counts by both: Owen's pigeonhole bootstrap.
    A component's rewards are NaN in a draw that splits it or gives it no finite fit. That counts
    unless the component had none to begin with.
    """
    counts, cell = votes.rows.oriented(), votes.cells.of_row
    row, outcome = np.nonzero(counts)
    if clusters.ways:
        unit, copies, share = row, np.ones(len(counts)), counts[row, outcome]
    elif np.any(counts % 1):  # A soft label is drawn whole.
        copies = np.ceil(counts.sum(axis=1).round(9))
        unit, share = row, counts[row, outcome] / copies[row]
    else:
        unit, copies, share = np.arange(len(row)), counts[row, outcome], np.ones(len(row))
    edges, rng = votes.edges, runner.rng()
    shape, n = edges.counts.shape, edges.graph.n
    places = 3 * cell[row] + outcome, unit
    units_to_counts = scipy.sparse.csr_array((share, places), (3 * shape[0], len(copies)))

    def again(copies: np.ndarray) -> np.ndarray:
        return rng.multinomial(int(copies.sum()), copies / copies.sum())

    def draw() -> np.ndarray:
        times = [again(np.ones(x.max() + 1))[x] for x in clusters.ways.values()]
        return (units_to_counts @ np.prod(times or [again(copies)], axis=0)).reshape(shape)

    found = runner.replicate("Bootstrapping", refit, draw, draws, max(shape[0], n**2), edges=edges)
    (rewards, sound, component), groups = found, pooled.fit.component
    lost = sum_by(groups, np.asarray(~sound | (component != groups)).T, n)[groups].T > 0
    return np.where(lost, np.nan, rewards), int(np.any(lost & pooled.known[:n], axis=1).sum())
