"""Columns that only an exported table has, and that are computed when it is asked for."""

import jax
import numpy as np
from jaxtyping import Float

from btjax.batching.runner import Runner
from btjax.inference import prompt_kernels as kernels
from btjax.inference.findings import TestedField
from btjax.models.bradley_terry import half_wins
from btjax.table.table import Table


def pair_sensitivities(table: Table, field: TestedField) -> Float[np.ndarray, "pairs 4"]:
    """`logit`, `weight`, `removal` and `leverage`. NaN on a pair that the test did not see."""
    graphs, pairs, logits, weights = field
    with jax.enable_x64():
        found = Runner().run(kernels.sensitivities, graphs, logits=logits, weights=weights)
    leverage = np.where(weights == 0, np.nan, found.leverage)  # The totals fix such a pair.
    everywhere = np.full((len(table.edges), 4), np.nan)
    everywhere[pairs] = np.stack([found.logit, found.weight, found.removal, leverage], axis=1)
    return everywhere


def shrunk_rewards(table: Table) -> Float[np.ndarray, " responses"]:
    """The rewards whose gaps are a training set's margins."""
    with jax.enable_x64():
        return Runner().run(
            kernels.shrunk_rewards, table, counts=half_wins(table.weighted_tallies())
        )["rewards"]
