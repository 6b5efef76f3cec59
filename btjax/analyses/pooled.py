"""The verdict on all prompts as one graph, with the prompt as the unit."""

from dataclasses import astuple, replace
from typing import NamedTuple

import numpy as np

from btjax.batching.runner import Runner
from btjax.codes import Verdict
from btjax.inference.findings import Findings, Rules
from btjax.notices import Notice
from btjax.outcomes.probabilities import verdicts_of_probabilities
from btjax.ranking.cyclic_effect import (
    PooledCycles,
    cycles_beyond_ties,
    pooled_cycles,
    too_few_clusters,
)
from btjax.ranking.pooled_votes import PooledVotes
from btjax.table.clusters import Clusters
from btjax.table.pooling import Pooled
from btjax.table.ragged import sum_by
from btjax.table.table import Kind, Rows, Table

_BUNDLES = 4096


class PooledVerdict(NamedTuple):
    """NaN stands for what does not apply, and a notice says why nothing was tested."""

    verdict: Verdict
    p_value: float = np.nan
    effect: float = np.nan
    effect_upper: float = np.nan
    withheld: Notice | None = None


def pooled_verdict(
    table: Table, pooled: Pooled, findings: Findings, rules: Rules, runner: Runner
) -> PooledVerdict:
    """Where different pairs met on different prompts, unlike prompts look like cycles.

    So the evidence is that of a leaderboard's cyclic effect. A judge's mean logits are assessed as
    they are, but their obstruction needs that evidence too.
    """
    if table.kind is Kind.choices:
        return PooledVerdict(Verdict.inconclusive, withheld=Notice("pooled_choices"))
    graph, (table, pooled, clusters) = pooled.table, _clustered(table, pooled, rules.independent)
    if not graph.has_cycle(graph.decisive().any(axis=1)):
        return PooledVerdict(Verdict.unidentifiable)
    if findings.evidence:
        return PooledVerdict(Verdict.inconclusive, withheld=Notice("pooled_rounds"))
    if findings.steady_votes:
        return PooledVerdict(Verdict.inconclusive, withheld=Notice("pooled_steady"))
    if few := too_few_clusters(clusters):
        return PooledVerdict(Verdict.inconclusive, withheld=few)

    codes = {notice.code for notice in findings.notices}
    position = (
        bool(codes & {"position_effect", "judge_position"}) and table.kind is Kind.probabilities
    )
    votes = PooledVotes.of(
        table.without_covariates(), pooled, position, 0.0, tie_model="drop", firth=False
    )
    found: PooledCycles = pooled_cycles(table, votes, None, clusters)
    if found.effect is None or found.p_value is None:
        return PooledVerdict(Verdict.inconclusive)
    effect, _, upper = astuple(found.effect)
    if (p_value := found.p_value) <= rules.alpha:
        p_value = cycles_beyond_ties(table, pooled, found, clusters, runner).p_value or p_value
    rejects = p_value <= rules.alpha

    if table.kind is Kind.probabilities:
        mean = verdicts_of_probabilities(graph, rules.tolerance, runner, None).overall
        stands = rejects or mean.verdict != Verdict.obstructed
        verdict = Verdict(mean.verdict) if stands else Verdict.inconclusive
        return PooledVerdict(verdict, p_value, mean.effect if stands else effect)
    shown = upper <= rules.tolerance and "position_effect" not in codes
    verdict = Verdict.obstructed if rejects else Verdict.scalar if shown else Verdict.inconclusive
    return PooledVerdict(verdict, p_value, effect, upper)


def _clustered(table: Table, pooled: Pooled, independent: bool) -> tuple[Table, Pooled, Clusters]:
    """Very many prompts are first summed into bundles, which are as independent as they are.

    That loses only the products within a bundle, one in `_BUNDLES` of all.
    """
    graph, size = pooled.table, len(pooled.table.edges)
    plain = table.kind is Kind.votes and table.distinct_rows is None
    if not plain or len(table.edges) < 4 * _BUNDLES * size:
        return table, pooled, Clusters.of(table, independent)
    cell = table.pairs.prompts() % _BUNDLES * size + pooled.pair
    counts = sum_by(cell, table.counts, _BUNDLES * size).reshape(_BUNDLES, size, 2, 3)
    bundle, pair, order = np.nonzero(counts.any(axis=3))
    rows = Rows(pair, order == 1, counts[bundle, pair, order], np.zeros((len(pair), 0)))
    graph = replace(graph, distinct_rows=rows)
    return graph, Pooled(graph, np.arange(size)), Clusters({"prompt": bundle})
