"""The exact tests, corrected for voters who cast several votes."""

from dataclasses import replace
from typing import Any

import numpy as np

from btjax.batching.padding import Indices
from btjax.batching.runner import Runner
from btjax.evidence.between_voters import BetweenVoters
from btjax.inference.estimate import VoterNoise, variance_ratio_p
from btjax.inference.exact_tests import Tests
from btjax.inference.law_kernels import voter_sums
from btjax.inference.triangle_test import triangle_p
from btjax.inference.voter_votes import VoterVotes
from btjax.numerics import divide
from btjax.table.ragged import PerPair, PromptGraphs

_FOLLOWED = 1024  # Voters are followed from prompt to prompt in this many groups.
_MANY_VOTES = 8  # On a pair. With fewer, the products between voters are too far from normal.
_LEAST_NOISE = 0.1  # Of independent votes'. Rankings that all go round one way would show none.
_FIT_BIAS = 1.5  # The fit makes tastes seem stronger, by less than this over the votes a pair.


def allow_for_voters(
    tests: Tests, votes: VoterVotes, graphs: PromptGraphs, pairs: PerPair, runner: Runner
) -> Tests:
    """Moves the null mean of X² by what voters' own votes add, and tests in two ways.

    Voters with cycles of their own would fool the exact test, so its rejection must also stand
    out from the scatter between voters. Tastes make it blind, so a second test has half the level.
    """
    each, laws = tests.each, tests.laws
    linked = votes.linked & (np.asarray(laws.df) > 0)
    if not linked.any():
        return tests
    arrays = dict(logits=laws.logits, weights=laws.variance, counts=votes.counts[pairs])
    found, lasting = _compare_voters(votes, graphs, np.flatnonzero(linked), runner, **arrays)

    mean = np.maximum(each.null_mean + found.shift, 0)
    noise = np.maximum(mean, _LEAST_NOISE * each.null_mean)
    excess = np.asarray(each.statistic) - noise
    voters = np.where(found.voters > 1, found.voters, 10**6)
    # Two estimates of the variance of the excess: from the draws, scaled; and from the voters.
    scaled = np.where(linked, divide(noise, each.null_mean) ** 2, 1) * each.null_variance
    variances = np.stack([scaled, found.variance]) * voters / (voters - 1)
    p_value = variance_ratio_p(excess, noise, variances.max(axis=0), voters)
    p_value = np.where(linked, np.maximum(each.p_value, p_value), each.p_value)

    variance = max(variances[0].sum(), lasting * np.where(found.voters > 1, *variances[::-1]).sum())
    typical = round(1 / np.average(1 / voters, weights=noise + 1e-12))
    whole = VoterNoise(np.sum(noise - each.null_mean), noise.sum(), variance, typical)
    combined = max(tests.p_value, whole.p_value(excess.sum() + whole.shift))
    if laws.grades is None:
        second = triangle_p(votes, lasting, runner.rng(stream=2))
    else:  # The counts are steps, which do not go round a triangle as wins do.
        second, found = None, found._replace(votes=found.votes / laws.grades.span.max())
    if second is None and (least := _least_excess(found, excess, linked, each.information)):
        second = whole.p_value(least + whole.shift)
    if second is not None:
        combined = min(2 * combined, 2 * second, 1)
    if np.sum(laws.df > 0) == 1:
        p_value[linked] = combined

    spread = np.maximum(variances.max(axis=0), each.null_variance)
    each = replace(each, p_value=p_value, null_mean=mean, excess_variance=spread)
    return tests._replace(each=each, p_value=combined, noise=whole)


def _compare_voters(
    votes: VoterVotes, graphs: PromptGraphs, prompts: Indices, runner: Runner, **arrays: Any
) -> tuple[BetweenVoters, float]:
    """Each prompt's sums, and how much a sum over prompts varies for tastes that last.

    If the same voters agree on prompt after prompt, their kinships add up where they would
    otherwise cancel. The prompts are then less evidence than their number suggests.
    """
    sums, kinship, squares = np.zeros((5, len(graphs))), np.zeros(_FOLLOWED**2), 0.0
    for chunk, found in runner.stream(voter_sums, graphs, prompts, **arrays):
        sums[:, chunk.prompts], voter = found[:5], votes.voter[chunk.prompts] % _FOLLOWED
        np.add.at(
            kinship, (voter[:, :, None] * _FOLLOWED + voter[:, None]).ravel(), found.kinship.ravel()
        )
        squares += np.sum(found.kinship**2)
    return BetweenVoters(*sums, kinship=None), max(float(divide(kinship @ kinship, squares)), 1.0)


def _least_excess(
    found: BetweenVoters, excess: np.ndarray, linked: np.ndarray, information: Any
) -> float | None:
    """The summed excess, less all that the fit or one upset could add. None with few voters."""
    if np.average(found.votes, weights=information) < _MANY_VOTES:
        return None
    bias = _FIT_BIAS * divide(np.maximum(-found.shift, 0), found.votes)
    return float(min((excess - bias)[linked].sum(), found.cross.sum()))
