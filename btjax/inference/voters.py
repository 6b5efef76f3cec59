"""The correction for voters who cast several votes, over all the prompts of a table."""

import numpy as np

from btjax.batching.runner import Runner
from btjax.batching.streams import Stream
from btjax.evidence import voter_correction
from btjax.evidence.between_voters import BetweenVoters
from btjax.evidence.null_law import NullLaw
from btjax.evidence.voter_correction import FOLLOWED, couple_numbers, lasting_tastes
from btjax.inference.counted import retested, tests_of
from btjax.inference.evidence import Evidence, TestedField
from btjax.inference.law_kernels import voter_sums
from btjax.inference.study import Study
from btjax.inference.triangle_test import triangle_p
from btjax.inference.voter_votes import VoterVotes
from btjax.table.ragged import PerPrompt


def allow_for_voters(votes: VoterVotes | None, evidence: Evidence, study: Study) -> Evidence:
    """As `voter_test` does for one prompt. Among many, the triangle test is the second test."""
    tests = tests_of(evidence)
    law = tests.laws.law
    if votes is None or not (linked := votes.linked & (np.asarray(law.df) > 0)).any():
        return evidence
    between, lasting = _compare_voters(votes, evidence.field, law, linked, study.runner)
    if law.grades is None:
        second = triangle_p(votes, lasting, study.runner.rng(Stream.triangles))
    else:  # The counts are steps, which do not go round a triangle as wins do.
        second, between = None, between._replace(votes=between.votes / law.grades.span.max())
    found = voter_correction.allow_for_voters(
        tests.each, tests.p_value, between, linked, lasting, second
    )
    return retested(evidence, tests.corrected(*found), study)


def _compare_voters(
    votes: VoterVotes, field: TestedField, law: NullLaw, linked: PerPrompt, runner: Runner
) -> tuple[BetweenVoters, float]:
    """Each prompt's sums, and the `lasting_tastes`. The kinships are summed as they come."""
    sums, by_couple, squares = np.zeros((5, len(linked))), np.zeros(FOLLOWED**2), 0.0
    arrays = dict(logits=law.logits, weights=law.variance, counts=votes.counts[field.pairs])
    for chunk, found in runner.stream(voter_sums, field.graphs, np.flatnonzero(linked), **arrays):
        sums[:, chunk.prompts] = found[:5]
        np.add.at(by_couple, couple_numbers(votes.voter[chunk.prompts]), found.kinship.ravel())
        squares += np.sum(found.kinship**2)
    return BetweenVoters(*sums, kinship=None), float(lasting_tastes(by_couple, squares))
