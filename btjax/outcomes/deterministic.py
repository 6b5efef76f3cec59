"""Verdicts on a judge that has been seen to give the same answer whenever it is asked."""

from dataclasses import replace

import numpy as np

from btjax.batching.runner import Runner
from btjax.codes import Verdict
from btjax.evidence.sampling import could_be_a_vote
from btjax.inference.decision import Decision
from btjax.inference.findings import Findings
from btjax.inference.recurring_pairs import Recurring
from btjax.notices import Notice
from btjax.outcomes.grids import ROUND_GRIDS, allow_for_rounding
from btjax.outcomes.probabilities import verdicts_of_probabilities
from btjax.table.probabilities import distinct_values, grid_of
from btjax.table.table import Table


def verdicts_of_steady(
    table: Table, tolerance: float, runner: Runner, recurring: Recurring
) -> Findings:
    """Its probabilities are no shares of samples, though they may be rounded."""
    exact = verdicts_of_probabilities(table, tolerance, runner, recurring)
    if could_be_a_vote(distinct_values(table)[0]).all():
        return _strict_cycles(table, exact, runner)
    if (grid := grid_of(table)) in ROUND_GRIDS and exact.fits.cycles.any():
        return allow_for_rounding(table, exact, grid, tolerance)
    return exact


def _strict_cycles(table: Table, exact: Findings, runner: Runner) -> Findings:
    """Votes that never change have no size, so only a cycle of clear wins rules out a reward.

    A win is clear if it stands in both orders, which no position bias or band of ties can fake.
    """
    assert table.logits is not None
    clear = np.isinf(table.logits[:, 0]) & (table.logits[:, 0] == -table.logits[:, 1])
    only_clear = replace(table, logits=np.where(clear[:, None], table.logits, np.nan))
    strict = verdicts_of_probabilities(only_clear, 0.0, runner, None)
    cyclic, testable = strict.each.verdict == Verdict.obstructed, exact.fits.cycles > 0

    def decided(found: Decision, cyclic: np.ndarray, testable: np.ndarray) -> Decision:
        otherwise = np.where(testable, Verdict.inconclusive, Verdict.unidentifiable)
        verdict = np.where(cyclic, Verdict.obstructed, otherwise)[()]
        return found._replace(verdict=verdict, effect=found.effect * np.nan)

    return replace(
        exact,
        each=decided(strict.each, cyclic, testable),
        overall=decided(strict.overall, cyclic.any(), testable.any()),
        testable=testable,
        weight=strict.weight,
        field=strict.field,
        position=None,
        surplus=None,
        guessing=None,
        steady_votes=True,
        notices=[Notice("steady_votes")],
    )
