"""The cycles that are left in voters' mean votes, once position and covariates are taken off."""

import numpy as np
from jaxtyping import Float

from btjax.evidence.effect import theta
from btjax.evidence.mean_votes import with_mean_votes
from btjax.evidence.voter_correction import Corrected
from btjax.inference.counted import tests_of
from btjax.inference.findings import Findings
from btjax.inference.voters import VoterVotes, compare_means
from btjax.numerics import divide
from btjax.table.pooling import merge_rows
from btjax.table.ragged import sum_by

# An effect's own error seldom adds more than this to the excess. The study `adjusted_repeats`
# measures the level under it.
_ERROR_OF_EFFECT = 4.0


def adjust_means(
    findings: Findings,
    position: bool,
    effects: Float[np.ndarray, " k"],
    errors: Float[np.ndarray, " k"],
    picked: float,
) -> tuple[float, float]:
    """The p-value and θ, where each pair's logit is tilted by the mean of its votes' effects.

    The test of the `picked` votes has less power, and would credit the effects with all it missed.
    """
    evidence, study, tests = findings.evidence, findings.study, tests_of(findings.evidence)
    assert tests.repeated
    votes = VoterVotes.of(tests.repeated, study)
    assert votes
    assert votes.shares
    assert tests.dependence
    cells, pairs = merge_rows(votes.shares, votes.shares.pair, position), len(votes.table.edges)
    cast = cells.counts[:, :2].sum(axis=1, keepdims=True)
    sums = sum_by(cells.pair, np.hstack([cast, cast * cells.design]), pairs)[evidence.field.pairs]
    design = divide(sums[:, 1:], sums[:, :1])
    if np.allclose(design @ effects, 0):  # As where every voter saw both orders equally often.
        return tests.p_value, float(evidence.whole.effect)

    means, lasting = compare_means(votes, evidence, study.runner, design @ effects)
    doubt = _ERROR_OF_EFFECT * np.minimum(evidence.field.weights @ (design * errors) ** 2, 1).sum()
    means = means._replace(bias=means.bias + doubt * divide(means.exposure, means.exposure.sum()))
    before = Corrected(tests.each, np.asarray(picked), tests.dependence.noise, np.zeros(()))
    # Where the table's own test found nothing, this is a second look, and has half of the level.
    other = 1.0 if tests.p_value > study.rules.alpha else None
    each, p_value, *_ = with_mean_votes(before, means, lasting, other)
    return float(p_value), float(theta(each.excess.sum(), each.exposure.sum()))
