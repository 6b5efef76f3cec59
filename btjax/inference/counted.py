"""The steps that all counted outcomes share: draw from the null laws, correct, and weigh."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from btjax.evidence.multiple_testing import benjamini_hochberg, sum_tests
from btjax.evidence.verdict import ExactTest, can_approve, effect_bound
from btjax.inference.alpha_spending import critical_z
from btjax.inference.capability import Capability
from btjax.inference.decision import Case
from btjax.inference.estimate import Estimate, significant
from btjax.inference.evidence import Correction, Evidence, TestedField, Unit, corrected
from btjax.inference.exact_tests import NullLaws, Tests, rank_among_draws
from btjax.inference.floor import floor_of
from btjax.inference.prompt_fits import PromptFit
from btjax.inference.study import Study
from btjax.notices import Notice
from btjax.table.table import Table


class Conditioned(NamedTuple):
    """What an outcome has, once it has fitted its votes and conditioned them on their totals."""

    fits: PromptFit
    laws: NullLaws
    field: TestedField
    counted: Table  # Those of the votes that count.
    unit: Unit
    supports: frozenset[Capability]
    position: Estimate | None = None
    doubts: tuple[Notice, ...] = ()  # What no test can see. Any of them rules out `scalar`.


def exact_evidence(votes: Conditioned, study: Study, *corrections: Correction) -> Evidence:
    """Tests the votes as if they were independent, and then allows for how they are not."""
    tests, alpha = rank_among_draws(votes.laws, votes.fits, study), study.rules.alpha
    evidence = Evidence(
        **_weighed(tests, study),
        fits=votes.fits,
        field=votes.field,
        counted=votes.counted,
        supports=votes.supports,
        unit=votes.unit,
        residuals=tests.draws.residuals,
        position=votes.position,
        swayed=significant(votes.position, alpha),
    )
    evidence = corrected(evidence, study, *corrections)

    doubts, draws = list(votes.doubts), tests.draws.sums.shape[1] - 1
    if votes.position and evidence.swayed:
        doubts.insert(0, Notice("position_effect", estimate=votes.position.estimate))
    if alpha * (draws + 1) < 2 and not len(study.table.rounds):  # Two tests may share the level.
        doubts.append(Notice("alpha_unresolved", draws=draws, alpha=alpha))
    evidence = replace(evidence, notices=(*doubts, *evidence.notices, *_limits(evidence)))
    return evidence.never_scalar() if doubts else evidence


def retested(evidence: Evidence, tests: Tests, study: Study) -> Evidence:
    """For a correction that has changed the tests."""
    return replace(evidence, **_weighed(tests, study))


def tests_of(evidence: Evidence) -> Tests:
    """For a correction, or an analysis, that is only made of counted outcomes."""
    assert evidence.tests is not None
    return evidence.tests


def _weighed(tests: Tests, study: Study) -> dict[str, Any]:
    """The fields of `Evidence` that follow from the tests."""
    each, whole, reach = tests.each, _summed(tests), tests.laws.reach
    z = critical_z(0.05, len(study.table.rounds))

    def case(test: ExactTest, q_value: Any, partial: Any) -> Case:
        upper = np.where(partial, np.nan, effect_bound(test, z))  # A part bounds nothing else.
        numbers = dict(effect=test.effect, effect_upper=upper, p_value=test.p_value, at_most=upper)
        return Case.tested(test.cycles > 0, q_value, **numbers).never_scalar(~can_approve(test))

    untested = (each.cycles > 0) & ~reach.tested
    by_prompt = case(each, benjamini_hochberg(each.p_value), reach.large)
    return dict(
        each=by_prompt.never_scalar(untested | tests.undecided | whole.too_regular),
        whole=case(whole, whole.p_value, reach.large.any()).never_scalar(untested.any()),
        testable=np.asarray(each.df) > 0,
        weight=np.asarray(each.replication),
        floor=floor_of(tests, whole) if len(study.table.rounds) < 2 else None,
        tests=tests,
    )


def _summed(tests: Tests) -> ExactTest:
    """The test of the table."""
    whole = sum_tests(tests.each, tests.p_value if tests.laws.reach.tested.any() else np.nan)
    variance = tests.dependence.excess_variance if tests.dependence else 0.0
    return replace(whole, excess_variance=np.maximum(whole.excess_variance, variance))


def _limits(evidence: Evidence) -> list[Notice]:
    """What the tests could not do."""
    tests, notices = tests_of(evidence), []
    whole, reach = _summed(tests), tests.laws.reach
    if whole.too_regular and not np.isnan(whole.effect):
        notices.append(Notice("too_regular", z=float(whole.z)))
    if reach.weighted.any():
        notices.append(Notice("weighted"))
    if tests.undecided.any():
        notices.append(Notice("undecided", prompts=tests.undecided.sum()))
    if evidence.testable.any() and np.isnan(whole.effect) and not np.isnan(whole.p_value):
        notices.append(Notice("unreplicated"))
    if reach.fractional.any():
        notices.append(Notice("fractional", prompts=reach.fractional.sum()))
    if reach.large.any():
        notices.append(Notice("large", prompts=reach.large.sum()))
    return notices
