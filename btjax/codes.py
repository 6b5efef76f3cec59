"""The integer codes that results carry. Their values never change."""

from enum import IntEnum

import numpy as np
from jaxtyping import Bool

from btjax.numerics import AnyArray, array_module


class Verdict(IntEnum):
    """Whether one scalar reward per response represents the preferences.

    Attributes:
        unidentifiable: The graph has no cycle, so nothing on it could contradict a scalar
            reward. Compare more pairs.
        obstructed: No scalar reward represents the preferences. See the witness.
        scalar: One does, within the tolerance, on the pairs that were observed.
        inconclusive: There are cycles, but the evidence shows neither. Collect more votes.
    """

    unidentifiable = 0
    obstructed = 1
    scalar = 2
    inconclusive = 3


class Status(IntEnum):
    """How a computation ended.

    Attributes:
        converged: The result is what was asked for.
        no_finite_mle: Some responses never lose, or never win, against the rest of their
            component. The rewards there are held finite by a small ridge; pass your own `ridge`.
        max_steps: The optimiser had not converged. Raise `max_steps`, or use the default one.
        invalid_input: An input was negative, not finite or otherwise meaningless, and the
            results are NaN.
    """

    converged = 0
    no_finite_mle = 1
    max_steps = 2
    invalid_input = 3


def status_of(valid: Bool[AnyArray, "..."], converged: Bool[AnyArray, "..."]) -> AnyArray:
    """Invalid input comes before a failure to converge."""
    cases = (valid & converged, Status.converged), (valid, Status.max_steps)
    return first_code(*cases, default=Status.invalid_input)


def verdict_of(
    has_cycle: Bool[AnyArray, "..."],
    obstructed: Bool[AnyArray, "..."],
    scalar: Bool[AnyArray, "..."],
) -> AnyArray:
    """Without a cycle nothing can be shown. With one, either verdict has to be shown."""
    return first_code(
        (has_cycle & obstructed, Verdict.obstructed),
        (has_cycle & scalar, Verdict.scalar),
        (has_cycle, Verdict.inconclusive),
        default=Verdict.unidentifiable,
    )


def first_code(*cases: tuple[Bool[AnyArray, "..."], IntEnum], default: IntEnum) -> AnyArray:
    """The code of the first case whose condition holds, as an int32."""
    xp = array_module(*(condition for condition, _ in cases))
    code = np.int32(default)
    for condition, value in reversed(cases):
        code = xp.where(condition, np.int32(value), code)
    return code
