"""From the case for and against a scalar reward to a verdict. Nothing else makes one."""

from typing import Any, NamedTuple

import numpy as np

from btjax.codes import verdict_of
from btjax.inference.study import Rules


class Case(NamedTuple):
    """What is known of θ: an array for the prompts, or a number for the table. NaN does not apply.

    An obstruction has to be more than noise, and to matter. Votes are held to the first by a test,
    and any cycle that it shows counts. A judge's probabilities have no noise, and are held to the
    second. Probabilities that may be shares of samples are held to both.
    """

    has_cycle: Any
    effect: Any = np.nan
    effect_upper: Any = np.nan  # Its confidence bound.
    p_value: Any = np.nan
    q_value: Any = np.nan  # The p-value, with an allowance for the other prompts.
    at_least: Any = 0.0  # What must exceed the tolerance for `obstructed`. Infinite under a test.
    at_most: Any = np.inf  # What must not, for `scalar`. Infinite if anything rules that out.

    @classmethod
    def tested(cls, has_cycle: Any, q_value: Any, **known: Any) -> "Case":
        """Of data with noise. Where there is no q-value, nothing has been shown."""
        return cls(has_cycle, q_value=q_value, at_least=np.where(q_value >= 0, np.inf, 0), **known)

    @classmethod
    def measured(cls, has_cycle: Any, effect: Any) -> "Case":
        """Of data with none."""
        return cls(has_cycle, effect, at_least=effect, at_most=effect)

    def never_scalar(self, where: Any = True) -> "Case":
        """For a reason that the numbers do not show."""
        return self._replace(at_most=np.where(where, np.inf, self.at_most))


class Decision(NamedTuple):
    """A verdict, and the numbers that are reported with it."""

    verdict: Any
    effect: Any
    effect_upper: Any
    p_value: Any
    q_value: Any


def decide(case: Case, rules: Rules) -> Decision:
    """To fail to show an obstruction is only `inconclusive`: `scalar` has to be shown too."""
    obstructed = ~np.greater(case.q_value, rules.alpha) & (case.at_least > rules.tolerance)
    verdict = verdict_of(case.has_cycle, obstructed, case.at_most <= rules.tolerance)
    numbers = case.effect, case.effect_upper, case.p_value, case.q_value
    return Decision(*(x[()] for x in np.broadcast_arrays(verdict, *numbers)))
