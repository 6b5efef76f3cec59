"""The tests of Luce's model, corrected for voters who make several choices."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from btjax.batching.runner import Runner
from btjax.evidence.monte_carlo import bonferroni_p
from btjax.evidence.variance_ratio import Noise
from btjax.evidence.voter_correction import BLOCS, shuffled_voters, uncentred_variance
from btjax.inference.counted import retested, tests_of
from btjax.inference.evidence import Evidence
from btjax.inference.exact_tests import Tests
from btjax.inference.study import Study
from btjax.numerics import AnyArray, divide
from btjax.outcomes.choice_kernels import kernels_for
from btjax.outcomes.choice_sets import ChoiceSets


class _Scatter(NamedTuple):
    """For X², the pooled statistic and θ: the size of all the errors, and of their noise."""

    total: Float[np.ndarray, "3 *prompts"]
    noise: Float[np.ndarray, "3 *prompts"]
    variance: Float[np.ndarray, "3 *prompts"]  # Of their difference, under the model.
    voters: Float[np.ndarray, "*prompts"]

    def p_value(self) -> Float[np.ndarray, "*prompts"]:
        """That of either of the first two standing out."""
        variance = self.variance * divide(self.voters, self.voters - 1) ** 2
        both = Noise(self.noise, variance, self.voters).p_value(self.total - self.noise)
        return np.asarray(bonferroni_p(np.asarray(both[0]), np.asarray(both[1])))


def allow_for_choosers(
    sets: ChoiceSets, voter: Int[np.ndarray, " ballots"], evidence: Evidence, study: Study
) -> Evidence:
    """A rejection must also stand out from the scatter between voters.

    Tastes make one voter's choices too consistent, which hides cycles. So what the voters' own
    choices add is taken off the effect.
    """
    tests, runner = tests_of(evidence), study.runner
    each, df, counted = tests.each, np.asarray(tests.laws.law.df), sets.cell >= 0
    cell, voter = sets.cell[counted], voter[counted]
    prompt = sets.graphs.pairs.prompts()[cell]
    codes, times = np.unique(voter * len(df) + prompt, return_counts=True)
    linked = (np.bincount(codes[times > 1] % len(df), minlength=len(df)) > 0) & (df > 0)
    if len(np.unique(voter)) == len(voter) or not df.any():
        return evidence
    # A voter is in the same bloc in every prompt, so that tastes which last show in the sums.
    bloc = shuffled_voters(voter.max() + 1)[voter] % BLOCS
    chosen = np.bincount(cell * BLOCS + bloc, minlength=len(sets.set) * BLOCS)
    shifts, own, whole = _compare(tests, sets, chosen.reshape(-1, BLOCS).astype(np.int32), runner)
    shift, excess_shift = np.where(linked, shifts, 0)

    noise = np.maximum(each.null_mean + shift, 0)
    p_value = np.where(linked, np.maximum(each.p_value, own.p_value()), each.p_value)
    combined = max(tests.p_value, float(whole.p_value()))

    def spread(drawn: AnyArray, row: int) -> np.ndarray:
        scaled = np.maximum(divide(noise, each.null_mean) ** 2, 1) * drawn
        larger = np.maximum(scaled, own.variance[row]) * divide(own.voters, own.voters - 1).clip(1)
        return np.where(linked, larger, drawn)

    variance = max(spread(each.null_variance, 0).sum(), whole.variance[0])
    corrected = replace(
        each,
        p_value=p_value,
        null_mean=noise,
        excess=each.excess - excess_shift,
        excess_variance=spread(each.excess_variance, 2),
    )
    found = Noise(noise.sum(), variance, whole.voters)
    return retested(evidence, tests.corrected(corrected, combined, found, whole.variance[2]), study)


def _compare(
    tests: Tests, sets: ChoiceSets, chosen: Int[np.ndarray, "cells blocs"], runner: Runner
) -> tuple[Float[np.ndarray, "2 prompts"], _Scatter, _Scatter]:
    """Each prompt's shifts and scatter; and the table's, which allows for tastes that last."""
    size, (_, kernel) = len(sets.graphs), kernels_for(sets.width())
    (shifts, (leverage, voters)), (total, own, variance) = (
        np.zeros((2, 2, size)),
        np.zeros((3, 3, size)),
    )
    products, arrays = np.zeros((3, BLOCS, BLOCS)), dict(law=tests.laws.law, chosen=chosen)
    prompts = np.flatnonzero(tests.laws.law.df)
    for chunk, found in runner.stream(kernel, sets.graphs, prompts, **arrays):
        at, squares = chunk.prompts, found.products.diagonal(axis1=2, axis2=3)
        shifts[:, at], leverage[at] = found[:2], found.leverage
        variance[:, at] = uncentred_variance(np.asarray(found.products)).T
        total[:, at], own[:, at] = found.products.sum(axis=(2, 3)).T, squares.sum(axis=2).T
        voters[at] = np.count_nonzero(squares[:, 0], axis=1)
        products += found.products.sum(axis=0)

    # A voter's own square also holds their part of any real cycle, and the fit shrinks it.
    noise = divide(np.maximum(own - divide(total - own, voters - 1), 0), 1 - leverage)
    noise = np.where(voters > 1, np.maximum(noise, 1e-9 * total), total)
    present = products[0].diagonal() > 0
    summed = np.maximum(variance.sum(axis=1), uncentred_variance(products))
    whole = _Scatter(total.sum(axis=1), noise.sum(axis=1), summed, np.asarray(present.sum(), float))
    return shifts, _Scatter(total, noise, variance, voters), whole
