"""From a table of choices to verdicts on Luce's model."""

import numpy as np

from btjax import limits
from btjax.batching.runner import Runner
from btjax.inference.conclusions import Scope, decisions
from btjax.inference.distinct_prompts import Alike
from btjax.inference.draws import Statistics
from btjax.inference.exact_tests import rank_among_draws
from btjax.inference.findings import Findings, Rules, TestedField
from btjax.inference.prompt_fits import fit_prompts
from btjax.inference.recurring_pairs import Recurring
from btjax.models.bradley_terry import working_logits
from btjax.notices import Notice
from btjax.numerics import divide
from btjax.outcomes.choice_kernels import choice_law, cycles_of_sets, kernels_for
from btjax.outcomes.choice_sets import (
    ChoiceSets,
    Choosers,
    ballots_of,
    only_ballots,
    unevenly_weighted,
)
from btjax.outcomes.choosers import allow_for_choosers
from btjax.table.ragged import PerPair, PerPrompt, Runs, sum_by
from btjax.table.table import Table


def verdicts_of_choices(
    table: Table, rules: Rules, runner: Runner, recurring: Recurring = None
) -> Findings:
    """Tests each prompt's table of sets × responses, with one choice a voter from each set.

    The `edges` of its `fits` are that table's cells. No shared cycles are looked for.
    """
    alpha, _, independent = rules
    ballots, sets = ballots_of(table), ChoiceSets.of(table)
    choosers = Choosers.of(ballots, sets, runner.rng(stream=1))
    uneven, repeats = unevenly_weighted(table, sets), int(np.sum(~choosers.first))
    voters, counted = table.rows().several_voters() and not independent, table
    if voters and repeats:
        counted = only_ballots(table, choosers.first)
        sets = sets._replace(cell=sets.cell[choosers.first])
    fits = fit_prompts(table, runner)
    core = sets.core()
    runner = runner.suited_to(core.graphs)
    fits = fits._replace(**runner.run(cycles_of_sets, sets.graphs))

    has_cycle = fits.cycles > 0
    large = has_cycle & (sets.graphs.responses.sizes > limits.MAX_TESTED)
    weighted = has_cycle & uneven
    tested = has_cycle & ~weighted
    chosen, statistics = core.wins().astype(float), Statistics(kernels_for(core.width())[0], 2, {})
    laws, fields, cells = runner.run(choice_law, core.graphs, np.flatnonzero(tested), chosen=chosen)
    alike = Alike.none(core.graphs)
    tests = rank_among_draws(alike, (laws, fields), statistics, fits, tested, alpha, runner)
    if voters:
        tests = allow_for_choosers(tests, core, choosers.voter[choosers.first], runner)

    reasons = [Notice("uneven_weights")] if ballots.weight is not None and tested.any() else []
    reasons += [Notice("repeated_choices", choices=repeats)] if repeats and independent else []
    scope = Scope(tested, np.zeros_like(tested), weighted, large)
    each, whole, notices = decisions(tests, scope, reasons, rules)
    testable = np.asarray(tests.laws.df) > 0
    if testable.any() and np.isnan(whole.effect):
        notices.append(Notice("unrepeated_sets"))
    if large.any():
        notices.append(Notice("large_sets", prompts=large.sum()))
    return Findings(
        fits=fits,
        each=each,
        overall=whole,
        testable=testable,
        weight=np.asarray(tests.each.replication),
        position=None,
        field=_field_on_pairs(table, core, cells["fitted"], weighted),
        surplus=None,
        notices=notices,
        counted=counted,
        unit="voter" if voters else "vote",
        statistics=tests.draws.sums if tested.any() else None,
        noise=tests.noise,
    )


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
