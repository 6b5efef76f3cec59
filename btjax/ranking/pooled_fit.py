"""The fit of one pooled graph, and its refits on other votes."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float

from btjax import limits
from btjax.batching.program import on_host
from btjax.codes import Status
from btjax.fitting.estimate import information, known
from btjax.fitting.objective import Hessian
from btjax.outcomes.ballot_rewards import Blocks
from btjax.ranking.edges import Edges
from btjax.ranking.information import Information, Matrix


class PooledFit(NamedTuple):
    """A fit and what its intervals need. Parameters are the padded rewards, then the effects."""

    fit: Any  # A `BaseFit` of NumPy arrays, without its data.
    information: Hessian | None  # Of NumPy arrays. None if there are too many items to invert it.
    known: Bool[np.ndarray, " p"]  # The parameters for which its inverse means something.
    idle: Bool[np.ndarray, " k"]  # The effects that have nothing to model.
    deviance: float
    slopes: Any  # As the data `describe` them.

    def free_rewards(self) -> int:
        """One for each item with votes, less one for each component, whose mean is arbitrary."""
        observed = self.fit.observed
        return int(observed.sum() - len(np.unique(self.fit.component[observed])))

    def inverse_information(self) -> Matrix:
        """The model's own covariance, of rewards that are centred in each component."""
        assert self.information is not None
        return Information.of_fit(self.information).inverse(self.fit.component)


def fit_pooled(data: Edges | Blocks) -> PooledFit:
    """Fits, and fetches the result."""
    return PooledFit(*_fit_pooled(data, light=data.light))


@on_host
def _fit_pooled(data: Edges | Blocks) -> tuple[Any, ...]:
    result = data.fit()
    hessian = information(result) if len(result.rewards) <= limits.MAX_INVERTED else None
    idle = result._data.idle(result.effects)
    return replace(result, _data=None), hessian, known(result), idle, *data.describe(result)


def refit(counts: Float[Array, "..."], data: Edges | Blocks) -> tuple[Array, Array, Array]:
    """The rewards under other votes, which of them mean anything, and their components."""
    result = replace(data, counts=counts).fit()
    sound = known(result)[: len(result.rewards)] & (result.status != Status.max_steps)
    return result.rewards, sound, result.component
