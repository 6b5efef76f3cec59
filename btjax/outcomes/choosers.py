"""The tests of Luce's model, corrected for voters who make several choices."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from btjax.batching.runner import Runner
from btjax.evidence.monte_carlo import bonferroni_p
from btjax.inference.estimate import VoterNoise, variance_ratio_p
from btjax.inference.exact_tests import Tests
from btjax.numerics import divide
from btjax.outcomes.choice_kernels import kernels_for
from btjax.outcomes.choice_sets import ChoiceSets

_BLOCS = 32  # Voters are merged into so many, which are the same in every prompt.


class _Scatter(NamedTuple):
    """For X² and for the pooled statistic: the size of all the errors, and of their noise."""

    total: Float[np.ndarray, "2 *prompts"]
    noise: Float[np.ndarray, "2 *prompts"]
    variance: Float[np.ndarray, "2 *prompts"]  # Of their difference, under the model.
    voters: Float[np.ndarray, "*prompts"]

    def p_value(self) -> Float[np.ndarray, "*prompts"]:
        """That of either standing out."""
        variance = self.variance * divide(self.voters, self.voters - 1) ** 2
        both = variance_ratio_p(self.total - self.noise, self.noise, variance, self.voters)
        return np.asarray(bonferroni_p(np.asarray(both[0]), np.asarray(both[1])))


def allow_for_choosers(
    tests: Tests, sets: ChoiceSets, voter: Int[np.ndarray, " ballots"], runner: Runner
) -> Tests:
    """A rejection must also stand out from the scatter between voters.

    Tastes make one voter's choices too consistent, which hides cycles. So the null mean of X²,
    on which the effect and its bound rest, moves by what the voters' own choices add.
    """
    each, df, counted = tests.each, np.asarray(tests.laws.df), sets.cell >= 0
    cell, voter = sets.cell[counted], voter[counted]
    prompt = sets.graphs.pairs.prompts()[cell]
    codes, times = np.unique(voter * len(df) + prompt, return_counts=True)
    linked = (np.bincount(codes[times > 1] % len(df), minlength=len(df)) > 0) & (df > 0)
    if len(np.unique(voter)) == len(voter) or not df.any():
        return tests
    chosen = np.bincount(cell * _BLOCS + voter % _BLOCS, minlength=len(sets.set) * _BLOCS)
    shift, own, whole = _compare(tests, sets, chosen.reshape(-1, _BLOCS).astype(np.int32), runner)

    noise = np.maximum(each.null_mean + np.where(linked, shift, 0), 0)
    p_value = np.where(linked, np.maximum(each.p_value, own.p_value()), each.p_value)
    combined = max(tests.p_value, float(whole.p_value()))
    if np.count_nonzero(df) == 1:
        p_value[df > 0] = combined

    scaled = np.maximum(divide(noise, each.null_mean) ** 2, 1) * each.null_variance
    spread = np.maximum(scaled, own.variance[0]) * divide(own.voters, own.voters - 1).clip(1)
    spread = np.where(linked, spread, each.null_variance)
    variance = max(spread.sum(), whole.variance[0])
    found = VoterNoise(np.sum(noise - each.null_mean), noise.sum(), variance, int(whole.voters))
    each = replace(each, p_value=p_value, null_mean=noise, excess_variance=spread)
    return tests._replace(each=each, p_value=combined, noise=found)


def _compare(
    tests: Tests, sets: ChoiceSets, chosen: Int[np.ndarray, "cells blocs"], runner: Runner
) -> tuple[Float[np.ndarray, " prompts"], _Scatter, _Scatter]:
    """Each prompt's shift and scatter; and the table's, which allows for tastes that last."""
    size, (_, kernel) = len(sets.graphs), kernels_for(sets.width())
    (shift, leverage, voters), (total, own, variance) = np.zeros((3, size)), np.zeros((3, 2, size))
    products, arrays = np.zeros((2, _BLOCS, _BLOCS)), dict(law=tests.laws, chosen=chosen)
    prompts = np.flatnonzero(tests.laws.df)
    for chunk, found in runner.stream(kernel, sets.graphs, prompts, **arrays):
        at, squares = chunk.prompts, found.products.diagonal(axis1=2, axis2=3)
        shift[at], leverage[at] = found.shift, found.leverage
        variance[:, at] = _variance(np.asarray(found.products)).T
        total[:, at], own[:, at] = found.products.sum(axis=(2, 3)).T, squares.sum(axis=2).T
        voters[at] = np.count_nonzero(squares[:, 0], axis=1)
        products += found.products.sum(axis=0)

    # A voter's own square also holds their part of any real cycle, and the fit shrinks it.
    noise = divide(np.maximum(own - divide(total - own, voters - 1), 0), 1 - leverage)
    noise = np.where(voters > 1, np.maximum(noise, 1e-9 * total), total)
    present = products[0].diagonal() > 0
    summed = np.maximum(variance.sum(axis=1), _variance(products))
    whole = _Scatter(total.sum(axis=1), noise.sum(axis=1), summed, np.asarray(present.sum(), float))
    return shift, _Scatter(total, noise, variance, voters), whole


def _variance(products: Float[np.ndarray, "*batch blocs blocs"]) -> Float[np.ndarray, "*batch"]:
    """That of the sum of the products between different voters, where their mean is 0.

    They are not centred, since among few voters one dissenter would then leave no scatter.
    """
    return 2 * np.sum(products**2, axis=(-2, -1), where=~np.eye(_BLOCS, dtype=bool))
