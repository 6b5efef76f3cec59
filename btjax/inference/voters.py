"""The voter as the unit: one vote for each voter on each pair, and the correction for the rest."""

import zlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from btjax.batching.runner import Runner, Stream
from btjax.evidence.null_law import NullLaw
from btjax.evidence.voter_correction import (
    BLOCS,
    FOLLOWED,
    BetweenVoters,
    correct_tests,
    couple_numbers,
    lasting_tastes,
    shuffled_voters,
)
from btjax.inference.counted import retested, tests_of
from btjax.inference.evidence import Evidence, TestedField
from btjax.inference.law_kernels import voter_sums
from btjax.inference.study import Study
from btjax.inference.triangle_test import triangle_p
from btjax.models.graded import in_steps
from btjax.table.ragged import PerPrompt, Runs, sum_by
from btjax.table.table import Rows, Table

_WIDTHS = 4, 12, BLOCS  # Those of `VoterVotes.counts`, each of which costs a compilation.


class VoterVotes(NamedTuple):
    """A table in which no voter repeats a pair, and its decisive votes by bloc.

    A *bloc* is one of a prompt's voters, or several if it has more than 32. Different blocs share
    no voter, and so are independent. Rows with no voter are all kept, and make one voter.
    """

    table: Table
    counts: Int[np.ndarray, "pairs 2 blocs"]  # Wins of the pair's `i`, and of its `j`; or steps.
    blocs: Int[np.ndarray, " prompts"]  # How many each prompt has. They come first in `counts`.
    voter: Int[np.ndarray, "prompts blocs"]  # One in each, by number.
    linked: Bool[np.ndarray, " prompts"]  # Whether one of its voters casts other votes too.

    @classmethod
    def of(cls, table: Table, study: Study) -> "VoterVotes | None":
        """None if the vote is the unit: by the rules, or since there is only one voter."""
        rows = table.distinct_rows
        if study.rules.independent or rows is None or not rows.several_voters():
            return None
        counts, size = chosen_votes(rows, study.runner.rng(Stream.repeats)), len(rows.voters) + 1
        rows = replace(rows, counts=counts).only(counts.any(axis=1))
        assert rows.voter is not None
        prompt = table.pairs.prompts()[rows.pair]
        number = np.append(shuffled_voters(size - 1), size - 1)[rows.voter]
        codes, of_row = np.unique(prompt * size + number, return_inverse=True)
        voters = Runs.of(np.bincount(codes // size, minlength=len(table)))
        width = next((x for x in _WIDTHS if x >= voters.sizes.max()), BLOCS)
        place = rows.pair * width + voters.places()[of_row] % width
        won = in_steps(rows.oriented_grades()) if rows.grades else rows.oriented()[:, :2]
        counts = sum_by(place, won, len(table.edges) * width).astype(np.int32)
        busy = (np.bincount(number)[codes % size] > 1) & (codes % size < size - 1)
        by_bloc = counts.reshape(-1, width, 2).swapaxes(1, 2)
        blocs, linked = np.minimum(voters.sizes, width), voters.count(busy) > 0
        first, voter = voters.places() < width, np.zeros((len(table), width), np.int32)
        voter[codes[first] // size, voters.places()[first]] = codes[first] % size
        return cls(table.with_rows(rows), by_bloc, blocs, voter, linked)


def chosen_votes(rows: Rows, rng: np.random.Generator) -> Float[np.ndarray, "rows 3"]:
    """Of a voter's votes on a pair, in either order, one at random: never by who won."""
    # With the seed alone, all tables of one shape would share one run of luck in favour of a side.
    rng = np.random.default_rng([int(rng.integers(2**32)), zlib.crc32(rows.counts.tobytes())])
    _, voter, cell = rows.by_pair_and_voter
    votes = np.bincount(cell, rows.counts.sum(axis=1))
    repeats = ((votes > 1) & (voter < len(rows.voters)))[cell]
    order = np.flatnonzero(repeats)[np.argsort(cell[repeats], kind="stable")]
    sizes = votes[np.unique(cell[order])]
    chosen = np.cumsum(sizes) - sizes * rng.uniform(0.0001, 0.9999, len(sizes))
    row, outcome = np.divmod(np.searchsorted(np.cumsum(rows.counts[order]), chosen), 3)

    counts = np.where(repeats[:, None], 0.0, rows.counts)
    counts[order[row], outcome] = 1
    return counts


def allow_for_voters(votes: VoterVotes | None, evidence: Evidence, study: Study) -> Evidence:
    """As `voter_test` does for one prompt. Among many, the triangle test is the second test."""
    tests = tests_of(evidence)
    law = tests.laws.law
    if votes is None or not (linked := votes.linked & (np.asarray(law.df) > 0)).any():
        return evidence
    between, lasting = _compare_voters(votes, evidence.field, law, linked, study.runner)
    if law.grades is None:
        second = triangle_p(
            votes.table, votes.counts, votes.blocs, lasting, study.runner.rng(Stream.triangles)
        )
    else:  # The counts are steps, which do not go round a triangle as wins do.
        second, between = None, between._replace(votes=between.votes / law.grades.span.max())
    found = correct_tests(tests.each, tests.p_value, between, linked, lasting, second)
    return retested(evidence, tests.corrected(*found), study)


def _compare_voters(
    votes: VoterVotes, field: TestedField, law: NullLaw, linked: PerPrompt, runner: Runner
) -> tuple[BetweenVoters, float]:
    """Each prompt's sums, and the `lasting_tastes`. The kinships are summed as they come."""
    sums, by_couple, squares = np.zeros((7, len(linked))), np.zeros(FOLLOWED**2), 0.0
    arrays = dict(logits=law.logits, weights=law.variance, scale=law.scale)
    arrays["counts"] = votes.counts[field.pairs]
    for chunk, found in runner.stream(voter_sums, field.graphs, np.flatnonzero(linked), **arrays):
        sums[:, chunk.prompts] = found[:7]
        np.add.at(by_couple, couple_numbers(votes.voter[chunk.prompts]), found.kinship.ravel())
        squares += np.sum(found.kinship**2)
    return BetweenVoters(*sums, kinship=None), float(lasting_tastes(by_couple, squares))
