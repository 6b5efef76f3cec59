"""The bootstrap of a leaderboard: many refits side by side."""

import numpy as np
import scipy
from jaxtyping import Float

from btjax.batching.runner import Runner
from btjax.kernels.leaderboard import refit
from btjax.stats.leaderboard.groups import Group
from btjax.stats.leaderboard.pooled_votes import PooledVotes
from btjax.table.clusters import Clusters


def resample(
    votes: PooledVotes, groups: list[Group], clusters: Clusters, draws: int, runner: Runner
) -> tuple[Float[np.ndarray, "draws n"], int]:
    """The rewards of each draw of clusters, or of votes, and how many draws are degenerate.

    Prompts and voters are drawn apart, and a row counts by both: Owen's pigeonhole bootstrap.
    A reward is NaN in a draw that gives it no finite gap to its group's centre. A draw is
    degenerate if it so loses an item that is not provisional.
    """
    copies, unit, place, share = votes.units(clustered=bool(clusters.ways))
    data, n, rng = votes.data, votes.edges.graph.n, runner.rng()
    units_to_counts = scipy.sparse.csr_array(
        (share, (place, unit)), (data.counts.size, len(copies))
    )

    may_part = data is votes.edges and not (votes.edges.firth or votes.edges.ridge > 0)
    may_part = may_part and any(group.provisional.any() for group in groups)

    def again(copies: np.ndarray) -> np.ndarray:
        return rng.multinomial(int(copies.sum()), copies / copies.sum())

    def draw() -> np.ndarray:
        times = [again(np.ones(x.max() + 1))[x] for x in clusters.ways.values()]
        counts = units_to_counts @ np.prod(times or [again(copies)], axis=0)
        counts = counts.reshape(data.counts.shape)
        if may_part:  # A provisional item that no longer loses must not take the others along.
            cells = counts[: len(votes.ends)]
            cells *= votes.inside(votes.parts(votes.counted(cells)))
        return counts

    work = max(len(votes.edges.counts if data is votes.edges else copies), n**2)
    found = runner.replicate("Bootstrapping", refit, draw, draws, work, data=data)
    (rewards, sound, component), degenerate = found, np.zeros(draws, bool)
    centred = np.full((draws, votes.items), np.nan)
    for items, _, core, centre in (group for group in groups if group.core.any()):
        kept = core & sound[:, items] & (component[:, items] == component[:, items[centre][:1]])
        own = np.where(kept, rewards[:, items], np.nan)
        centred[:, items] = own - own[:, centre].mean(axis=1, keepdims=True)
        degenerate |= ~kept[:, centre].all(axis=1)
    return centred, int(degenerate.sum())
