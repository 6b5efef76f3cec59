"""Each prompt's rewards, and the shape of what can be tested."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from btjax.batching.kernel import kernel
from btjax.batching.runner import Runner
from btjax.codes import Status
from btjax.fitting.fit import fit
from btjax.graphs.incidence import Graph
from btjax.graphs.topology import Topology
from btjax.inference.distinct_prompts import DistinctPrompts
from btjax.models.bradley_terry import half_wins
from btjax.numerics import AnyArray, count
from btjax.table.ballots import Ballots
from btjax.table.ragged import Runs, count_cycles
from btjax.table.table import Table


class PromptFit(NamedTuple):
    """A prompt's rewards, NaN where never compared; and the shape of what can be tested."""

    rewards: Float[AnyArray, " n"]
    component: Int[AnyArray, " n"]
    finite_mle: Bool[AnyArray, "*prompts"]
    converged: Bool[AnyArray, "*prompts"]
    edges: Int[AnyArray, "*prompts"]
    components: Int[AnyArray, "*prompts"]  # Of the responses that have a vote.
    cycles: Int[AnyArray, "*prompts"]
    coverage: Float[AnyArray, "*prompts"]


@kernel("Fitting rewards", pairs="tallies", responses="rewards component")
def fit_votes(graph: Graph, tallies: Float[Array, "m 3"]) -> PromptFit:
    """The fit counts a tie as half a win. A pair with only ties is no edge of the test."""
    result = fit(graph, *half_wins(tallies).T)
    decisive = Topology.of(graph, tallies[:, :2].sum(axis=1) > 0)
    return PromptFit(
        rewards=jnp.where(result.observed, result.rewards, jnp.nan),
        component=result.component,
        finite_mle=jnp.all(result.finite_mle == result.observed),
        converged=result.status != Status.max_steps,
        edges=count(decisive.edges),
        components=decisive.cycles - count(decisive.edges) + count(result.observed),
        cycles=decisive.cycles,
        coverage=decisive.coverage(tallies.dtype),
    )


def fit_prompts(table: Table, runner: Runner) -> PromptFit:
    """A ballot cannot contradict itself, so the cycles within one do not make a prompt testable."""
    distinct = DistinctPrompts.of(table, tallies := table.weighted_tallies())
    found = runner.run(fit_votes, distinct.graphs, tallies=distinct.take(tallies))
    fits = PromptFit(
        *map(distinct.on_responses, found[:2]), *(x[distinct.of_prompt] for x in found[2:])
    )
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
    ends = np.column_stack([ballots.response, responses.starts[-1] + ballots.entries.prompts()])
    return count_cycles(ends, prompt, len(responses.sizes)) > 0
