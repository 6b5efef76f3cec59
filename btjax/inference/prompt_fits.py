"""Each prompt's rewards, and the shape of what can be tested."""

import numpy as np
import scipy
from jaxtyping import Bool

from btjax.batching.runner import Runner
from btjax.inference.distinct_prompts import Alike
from btjax.inference.prompt_kernels import PromptFit, fit_votes
from btjax.table.ballots import Ballots
from btjax.table.ragged import Runs
from btjax.table.table import Table


def fit_prompts(table: Table, runner: Runner) -> PromptFit:
    """A ballot cannot contradict itself, so the cycles within one do not make a prompt testable."""
    alike = Alike.of(table, tallies := table.weighted_tallies())
    found = runner.run(fit_votes, alike.graphs, tallies=alike.take(tallies))
    fits = PromptFit(*map(alike.on_responses, found[:2]), *(x[alike.kind] for x in found[2:]))
    if table.ballots is None:
        return fits
    overlap = _overlap(table.ballots, table.responses)
    return fits._replace(cycles=fits.cycles * overlap, coverage=fits.coverage * overlap)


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
