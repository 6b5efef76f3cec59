"""The integer codes that results carry. Their values never change."""

from enum import IntEnum

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Int32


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


def status_of(
    valid: Bool[ArrayLike, "..."], converged: Bool[ArrayLike, "..."]
) -> Int32[Array, "..."]:
    """Invalid input comes before a failure to converge."""
    ended = first_code((converged, Status.converged), default=Status.max_steps)
    return jnp.where(valid, ended, jnp.int32(Status.invalid_input))


def first_code(
    *cases: tuple[Bool[ArrayLike, "..."], IntEnum], default: IntEnum
) -> Int32[Array, "..."]:
    """The code of the first case whose condition holds."""
    code = jnp.int32(default)
    for condition, value in reversed(cases):
        code = jnp.where(condition, jnp.int32(value), code)
    return code
