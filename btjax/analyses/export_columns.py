"""Columns that only an exported table has, and that are computed when it is asked for."""

import jax
import numpy as np
from jaxtyping import Array, Float

from btjax.batching.kernel import kernel
from btjax.batching.runner import Runner
from btjax.fitting.fit import fit
from btjax.graphs.incidence import Graph
from btjax.hodge.sensitivity import Sensitivity, sensitivity
from btjax.inference.evidence import TestedField
from btjax.models.bradley_terry import half_wins
from btjax.numerics import AnyArray
from btjax.table.table import Table


@kernel("Differentiating", pairs="logits weights logit probability weight removal leverage")
def _sensitivities(
    graph: Graph, logits: Float[AnyArray, " m"], weights: Float[AnyArray, " m"]
) -> Sensitivity:
    return sensitivity(graph, logits, weights)


@kernel("Fitting rewards", pairs="counts", responses="rewards")
def _shrunk_fit(graph: Graph, counts: Float[Array, "m 2"]) -> dict[str, Float[AnyArray, " n"]]:
    """Under a prior of N(0, 1). Without one, a single vote would have an infinite margin."""
    return dict(rewards=fit(graph, *counts.T, ridge=1.0).rewards)


def pair_sensitivities(table: Table, field: TestedField) -> Float[np.ndarray, "pairs 4"]:
    """`logit`, `weight`, `removal` and `leverage`. NaN on a pair that the test did not see."""
    graphs, pairs, logits, weights = field
    with jax.enable_x64():
        found = Runner().run(_sensitivities, graphs, logits=logits, weights=weights)
    leverage = np.where(weights == 0, np.nan, found.leverage)  # The totals fix such a pair.
    everywhere = np.full((len(table.edges), 4), np.nan)
    everywhere[pairs] = np.stack([found.logit, found.weight, found.removal, leverage], axis=1)
    return everywhere


def shrunk_rewards(table: Table) -> Float[np.ndarray, " responses"]:
    """The rewards whose gaps are a training set's margins."""
    with jax.enable_x64():
        return Runner().run(_shrunk_fit, table, counts=half_wins(table.weighted_tallies()))[
            "rewards"
        ]
