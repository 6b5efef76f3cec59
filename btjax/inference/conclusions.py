"""From tests to verdicts: what was tested, what rules out `scalar`, and what the user is told."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from btjax import limits
from btjax.inference.alpha_spending import critical_z
from btjax.inference.decision import Decision, decide
from btjax.inference.estimate import Estimate, significant
from btjax.inference.exact_tests import Tests
from btjax.inference.findings import Findings, Rules, TestedField
from btjax.inference.prompt_kernels import PromptFit
from btjax.inference.voter_votes import VoterVotes
from btjax.notices import Notice
from btjax.table.ragged import PerPair, PerPrompt, PromptGraphs
from btjax.table.table import Table


class Scope(NamedTuple):
    """The prompts that are tested, and those that are not or only in part."""

    tested: PerPrompt
    fractional: PerPrompt
    weighted: PerPrompt
    large: PerPrompt

    @classmethod
    def of(cls, table: Table, fits: PromptFit) -> "Scope":
        fractional, has_cycle = table.pairs.count(table.fractional) > 0, np.asarray(fits.cycles) > 0
        weighted = has_cycle & table.reweighted()
        large = has_cycle & (table.responses.sizes > limits.MAX_TESTED)
        return cls(has_cycle & ~fractional & ~weighted, fractional, weighted, large)

    def unless_untestable(self, weights: PerPair, graphs: PromptGraphs) -> PerPair:
        """NaN on the prompts whose votes have no null law."""
        return np.where(graphs.pairs.spread(self.fractional | self.weighted), np.nan, weights)


def conclude(
    table: Table,
    voters: VoterVotes | None,
    fits: PromptFit,
    scope: Scope,
    tests: Tests,
    field: TestedField,
    position: Estimate | None,
    rules: Rules,
    *,
    added: bool,
) -> Findings:
    """The verdicts. There are none if votes were `added` where the first ones disagreed."""
    tests = _withheld(tests) if added else tests
    testable, reasons = np.asarray(tests.each.df) > 0, _against_scalar(table, position, rules)
    each, whole, notices = decisions(tests, scope, reasons, rules, len(table.rounds))
    if added:
        notices.append(Notice("added_votes"))
    elif testable.any() and np.isnan(whole.effect):
        notices.append(Notice("unreplicated"))
    if scope.fractional.any():
        notices.append(Notice("fractional", prompts=scope.fractional.sum()))
    if scope.large.any():
        notices.append(Notice("large", prompts=scope.large.sum()))
    return Findings(
        fits=fits,
        each=each,
        overall=whole,
        testable=testable,
        weight=np.asarray(tests.each.replication),
        position=position,
        field=field,
        surplus=None if added else tests.draws.surplus,
        notices=notices,
        counted=voters.table if voters else table,
        unit="voter" if voters else "vote",
        statistics=tests.draws.sums[:2] if scope.tested.any() else None,
        noise=tests.noise,
    )


def decisions(
    tests: Tests, scope: Scope, reasons: list[Notice], rules: Rules, rounds: int = 0
) -> tuple[Decision, Decision, list[Notice]]:
    """On each prompt and on the table; and the notices. Any of the `reasons` rules out `scalar`."""
    (alpha, tolerance, _), notices, draws = rules, list(reasons), tests.draws.sums.shape[1] - 1
    if alpha * (draws + 1) < 2 and not rounds:  # Two tests may share the level.
        notices.append(Notice("alpha_unresolved", draws=draws, alpha=alpha))
    blocked = scope.large | ((np.asarray(tests.each.cycles) > 0) & ~scope.tested) | bool(notices)
    variance, z = tests.noise.variance if tests.noise else 0.0, critical_z(0.05, rounds)
    each, whole = decide(
        tests.each, tests.p_value, variance, alpha, tolerance, blocked, tests.undecided, z
    )
    if whole.too_regular and not np.isnan(whole.effect):
        notices.append(Notice("too_regular", z=whole.z))
    if scope.weighted.any():
        notices.append(Notice("weighted"))
    if tests.undecided.any():
        notices.append(Notice("undecided", prompts=tests.undecided.sum()))

    if scope.large.any():  # A part bounds nothing of the rest.
        each = each._replace(effect_upper=np.where(scope.large, np.nan, each.effect_upper))
        whole = whole._replace(effect_upper=np.nan)
    return each, whole if scope.tested.any() else whole._replace(p_value=np.nan), notices


def _against_scalar(table: Table, position: Estimate | None, rules: Rules) -> list[Notice]:
    """Reasons that the test itself cannot see, any one of which rules out `scalar` everywhere."""
    reasons = []
    if position and significant(position, rules.alpha):
        reasons.append(Notice("position_effect", estimate=position.estimate))
    if table.repeated_votes and rules.independent:
        reasons.append(Notice("repeated_votes", votes=table.repeated_votes))
    if (rows := table.distinct_rows) and rows.weight is not None and not table.reweighted():
        reasons.append(Notice("uneven_weights"))
    return reasons


def _withheld(tests: Tests) -> Tests:
    """With no p-value, and nothing to bound the effect."""
    none = np.zeros(len(tests.undecided))
    each = replace(tests.each, p_value=none + np.nan, replication=none)
    return tests._replace(each=each, p_value=np.nan, undecided=none > 0)
