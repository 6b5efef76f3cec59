"""What the fits of position and covariates share, be they to votes or to probabilities."""

from typing import NamedTuple

import numpy as np

from btjax.inference.decision import Case
from btjax.inference.estimate import Estimate
from btjax.inference.recurring_pairs import RecurringResiduals
from btjax.table.pooling import Cells
from btjax.table.ragged import PromptGraphs, Runs
from btjax.table.table import Table


class Adjusted(NamedTuple):
    """The effects, each None if the rewards absorb it; and what is left once they are taken off."""

    effects: list[Estimate | None]
    case: Case
    residuals: RecurringResiduals | None


def cell_graphs(table: Table, cells: Cells) -> PromptGraphs:
    """With an edge for each cell, so that those of one pair are parallel."""
    sizes = np.bincount(table.pairs.prompts()[cells.pair], minlength=len(table))
    return PromptGraphs(table.responses, Runs.of(sizes), table.edges[cells.pair])


def pseudo_inverse(covariance: np.ndarray, information: float) -> np.ndarray:
    """Zero along a covariate that the rewards absorb, as they do a response's own length."""
    values, vectors = np.linalg.eigh(covariance)
    free = values > 1e-9 * (1 + information)
    return vectors[:, free] / values[free] @ vectors[:, free].T
