"""The voter as the unit: each has the weight of one vote on a pair, and tests allow for them."""

import zlib
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from jaxtyping import Bool, Float, Int

from btjax.batching.kernel import Kernel, kernel
from btjax.batching.runner import Runner, Stream
from btjax.evidence.mean_votes import (
    BetweenMeans,
    between_means,
    in_parts,
    repeats_differ,
    with_mean_votes,
)
from btjax.evidence.voter_correction import (
    BLOCS,
    FOLLOWED,
    BetweenVoters,
    Lasting,
    correct_tests,
    couple_numbers,
    shuffled_voters,
)
from btjax.inference.counted import retested, tests_of
from btjax.inference.evidence import Evidence, TestedField
from btjax.inference.law_kernels import null_law, voter_sums
from btjax.inference.study import Study
from btjax.inference.triangle_test import triangle_p
from btjax.models.graded import in_steps
from btjax.table.ragged import PerPair, PerPrompt, Runs, sum_by
from btjax.table.table import Rows, Table

_WIDTHS = 4, 12, BLOCS  # Those of `VoterVotes.counts`, each of which costs a compilation.
Sums = TypeVar("Sums", BetweenVoters, BetweenMeans)

mean_sums = kernel("Comparing voters", pairs="logits free on_cycle means")(between_means)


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
    every: Table  # With the repeats.
    shares: Rows | None  # Its rows as parts of mean votes, if those are tested.
    means: Float[np.ndarray, "pairs 2 blocs"] | None  # They are to those what `counts` is to picks.

    @classmethod
    def of(cls, table: Table, study: Study) -> "VoterVotes | None":
        """None if the vote is the unit: by the rules, or since there is only one voter."""
        rows = table.distinct_rows
        if study.rules.independent or rows is None or not rows.several_voters():
            return None
        chosen, size = chosen_votes(rows, study.runner.rng(Stream.repeats)), len(rows.voters) + 1
        counted, kept = replace(rows, counts=chosen), chosen.any(axis=1)
        assert rows.voter is not None
        prompt = table.pairs.prompts()[rows.pair]
        number = np.append(shuffled_voters(size - 1), size - 1)[rows.voter]
        codes, of_row = np.unique(prompt * size + number, return_inverse=True)
        voters = Runs.of(np.bincount(codes // size, minlength=len(table)))
        width = next((x for x in _WIDTHS if x >= voters.sizes.max()), BLOCS)
        place = rows.pair * width + voters.places()[of_row] % width

        def by_bloc(votes: Rows) -> Float[np.ndarray, "pairs 2 blocs"]:
            won = in_steps(votes.oriented_grades()) if votes.grades else votes.oriented()[:, :2]
            return sum_by(place, won, len(table.edges) * width).reshape(-1, width, 2).swapaxes(1, 2)

        counts, shares = by_bloc(counted).astype(np.int32), _mean_votes(rows, chosen)
        busy = (np.bincount(number, kept)[codes % size] > 1) & (codes % size < size - 1)
        blocs, linked = np.minimum(voters.sizes, width), voters.count(busy) > 0
        first, voter = voters.places() < width, np.zeros((len(table), width), np.int32)
        voter[codes[first] // size, voters.places()[first]] = codes[first] % size
        picked, means = table.with_rows(counted.only(kept)), shares and by_bloc(shares)
        return cls(picked, counts, blocs, voter, linked, table, shares, means)


def _mean_votes(rows: Rows, chosen: Float[np.ndarray, "rows 3"]) -> Rows | None:
    """A voter's votes on a pair as shares of one. None for grades, or if few repeats differ."""
    if rows.grades or np.array_equal(chosen, rows.counts):
        return None
    _, voter, cell = rows.by_pair_and_voter
    outcomes, named = sum_by(cell, rows.oriented(), len(voter)), voter < len(rows.voters)
    if not repeats_differ(np.sum(named & (np.count_nonzero(outcomes, axis=1) > 1)), chosen.sum()):
        return None
    votes = np.where(named, np.maximum(outcomes.sum(axis=1), 1), 1)
    return replace(rows, counts=rows.counts / votes[cell, None])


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
    tests, field, runner = tests_of(evidence), evidence.field, study.runner
    law = tests.laws.law
    if votes is None:
        return evidence
    if not (linked := votes.linked & (np.asarray(law.df) > 0)).any() and votes.means is None:
        return evidence
    counts = votes.counts[field.pairs]
    arrays = dict(logits=law.logits, weights=law.variance, scale=law.scale, counts=counts)
    between, lasting = _compare(voter_sums, BetweenVoters, votes, field, linked, runner, arrays)

    def triangles(by_bloc: np.ndarray, lasting: Lasting) -> float | None:
        rng = runner.rng(Stream.triangles)
        return triangle_p(votes.table, by_bloc, votes.blocs, float(lasting.noise), rng)

    correct = partial(correct_tests, tests.each, tests.p_value, linked=linked, lasting=lasting)
    if law.grades:  # The counts are steps, which do not go round a triangle as wins do.
        found = correct(between._replace(votes=between.votes / law.grades.span.max()))
    elif votes.means is None:
        found = correct(between, second=triangles(votes.counts, lasting))
    else:
        means, lasting = compare_means(votes, evidence, runner, np.zeros(len(field.pairs)))
        second = triangles(votes.means, lasting)
        found = with_mean_votes(correct(between, second=second), means, lasting, second)
        tests = tests._replace(repeated=votes.every)
    return retested(evidence, tests.corrected(*found), study)


def compare_means(
    votes: VoterVotes, evidence: Evidence, runner: Runner, tilt: PerPair
) -> tuple[BetweenMeans, Lasting]:
    """At their own fit, which owes nothing to the pick. `tilt` is a known part of each logit."""
    assert votes.means is not None
    field, tested = evidence.field, tests_of(evidence).laws.reach.tested
    means = votes.means[field.pairs]
    arrays = dict(counts=in_parts(means.sum(axis=2)), tilt=tilt)
    law, _ = runner.run(null_law, field.graphs, np.flatnonzero(tested), **arrays)
    arrays = dict(logits=law.logits, free=law.free, on_cycle=law.cast > 0, means=means)
    return _compare(mean_sums, BetweenMeans, votes, field, tested, runner, arrays)


def _compare(
    sums_of: Kernel[Sums],
    kind: type[Sums],
    votes: VoterVotes,
    field: TestedField,
    marked: PerPrompt,
    runner: Runner,
    arrays: dict[str, Any],
) -> tuple[Sums, Lasting]:
    """The marked prompts' sums, and what lasts. The kinships are summed as they come."""
    sums = np.zeros((len(kind._fields) - 1, len(marked)))
    by_couple, squares = np.zeros(min(votes.voter.max() + 1, FOLLOWED) * FOLLOWED), 0.0
    for chunk, found in runner.stream(sums_of, field.graphs, np.flatnonzero(marked), **arrays):
        sums[:, chunk.prompts] = found[:-1]
        np.add.at(by_couple, couple_numbers(votes.voter[chunk.prompts]), found.kinship.ravel())
        squares += np.sum(found.kinship**2)
    return kind._make([*sums, None]), Lasting.of(by_couple, squares)
