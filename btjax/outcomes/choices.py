"""Choices of one response from a set, under Luce's model."""

from dataclasses import replace
from functools import partial

import numpy as np

from btjax import limits
from btjax.batching.runner import Stream
from btjax.inference.capability import Capability, capabilities
from btjax.inference.counted import Conditioned, exact_evidence
from btjax.inference.distinct_prompts import DistinctPrompts
from btjax.inference.draws import Statistics
from btjax.inference.evidence import Evidence, TestedField
from btjax.inference.exact_tests import NullLaws, Reach
from btjax.inference.prompt_fits import fit_prompts
from btjax.inference.study import Study
from btjax.models.bradley_terry import working_logits
from btjax.notices import Notice
from btjax.numerics import divide
from btjax.outcomes.ballot_rewards import with_ballot_rewards
from btjax.outcomes.choice_kernels import choice_law, cycles_of_sets, kernels_for
from btjax.outcomes.choice_sets import ChoiceSets, Choosers, unevenly_weighted
from btjax.outcomes.choosers import allow_for_choosers
from btjax.table.ragged import PerPair, PerPrompt, Runs, sum_by
from btjax.table.table import Table, ballots_of, only_ballots

_OF_SETS = dict(unreplicated="unrepeated_sets", large="large_sets")  # Notices in other words.


class Choices:
    """Each prompt's table of sets × responses is tested, with one choice a voter from each set."""

    name, likelihood, supports = "choices", "luce", capabilities(Capability.counts)

    def evidence(self, study: Study) -> Evidence:
        return with_ballot_rewards(evidence_in_sets(study), study)


def evidence_in_sets(study: Study) -> Evidence:
    """The `edges` of its `fits` are the cells of the sets, and its rewards those of the pairs."""
    table, independent = study.table, study.rules.independent
    ballots, sets = ballots_of(table), ChoiceSets.of(table)
    choosers = Choosers.of(ballots, sets, study.runner.rng(Stream.repeats))
    uneven, repeats = unevenly_weighted(table, sets), int(np.sum(~choosers.first))
    voters, counted = table.rows().several_voters() and not independent, table
    if voters and repeats:
        counted = only_ballots(table, choosers.first)
        sets = sets._replace(cell=sets.cell[choosers.first])
    fits, core = fit_prompts(table, study.runner), sets.core()
    runner = study.runner.suited_to(core.graphs)
    fits = fits._replace(**runner.run(cycles_of_sets, sets.graphs))

    has_cycle = fits.cycles > 0
    large = has_cycle & (sets.graphs.responses.sizes > limits.MAX_TESTED)
    reach = Reach(has_cycle & (not uneven), np.zeros_like(large), has_cycle & uneven, large)
    tested, chosen = np.flatnonzero(reach.tested), core.wins().astype(float)
    law, fields, cells = runner.run(choice_law, core.graphs, tested, chosen=chosen)
    draw_choices, _ = kernels_for(core.width())
    statistics = Statistics(draw_choices, 2, DistinctPrompts.all(core.graphs), dict(law=law))
    doubts = [Notice("uneven_weights")] if ballots.weight is not None and len(tested) else []
    doubts += [Notice("repeated_choices", choices=repeats)] if repeats and independent else []
    votes = Conditioned(
        fits=fits,
        laws=NullLaws(reach, fields, statistics),
        field=_field_on_pairs(table, core, cells["fitted"], reach.weighted),
        counted=counted,
        unit="voter" if voters else "vote",
        supports=Choices.supports,
        doubts=tuple(doubts),
    )

    for_voters = partial(allow_for_choosers, core, choosers.voter[choosers.first])
    study = replace(study, runner=runner, recurring=None)
    evidence = exact_evidence(votes, study, *[for_voters] * voters)
    notices = (Notice(_OF_SETS.get(x.code, x.code), **x.values) for x in evidence.notices)
    return replace(evidence, notices=tuple(notices))


def _field_on_pairs(
    table: Table, sets: ChoiceSets, fitted: PerPair, untested: PerPrompt
) -> TestedField:
    """The flows `Σ (y_i p_j − y_j p_i)` over the sets, with the weights `Σ N p_i p_j`.

    On sets of two, that is the field of the votes. It holds the cycles that all sets share, and
    nothing of how sets differ.
    """
    free = np.flatnonzero(fitted > 0)
    cells = Runs.of(np.bincount(sets.set[free]))
    later = Runs.of(cells.sizes[cells.prompts()] - 1 - cells.places())
    i, j = free[later.prompts()], free[later.prompts() + 1 + later.places()]
    codes = table.ends().astype(np.int64) @ [len(table.names), 1]
    wanted = sets.response[i].astype(np.int64) * len(table.names) + sets.response[j]
    pair = np.searchsorted(codes, wanted).clip(max=len(codes) - 1)
    i, j, pair = (x[codes[pair] == wanted] for x in (i, j, pair))

    wins, p = sets.wins(), divide(fitted, np.bincount(sets.set, fitted)[sets.set])
    weight = fitted[i] * p[j]
    parts = weight, weight * np.log(p[i] / p[j]), wins[i] * p[j] - wins[j] * p[i]
    weights, gaps, flows = sum_by(pair, np.column_stack(parts), len(codes)).T.astype(float)
    logits = working_logits(divide(gaps, weights), flows, weights)
    weights = np.where(untested[table.pairs.prompts()], np.nan, weights)
    return TestedField(table, np.arange(len(codes)), logits, weights)
