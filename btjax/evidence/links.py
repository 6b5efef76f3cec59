"""The ways in which a sound ranking can break the logit model, as functions of the fitted gaps.

If preferences follow the gaps through another link than the logistic one, their logits are some
odd, rising function of the gaps. Its cyclic part then shows in the residuals.
"""

import numpy as np
from jaxtyping import Float

from btjax.numerics import AnyArray, array_module

_KNOTS = np.array([0, 0.75, 1.5, 2.5, 4, 1e9])  # In logits.
_FAR = 12  # Beyond this gap, one upset would outweigh any amount of other evidence.


def link_fields(gaps: Float[AnyArray, " m"]) -> Float[AnyArray, "m 6"]:
    """What guessing adds to each logit, and then five ramps that sum to the gap.

    A share ε of coin flips adds `ε (½ − p)` to a probability, and so `−ε sinh(gap)` to its logit,
    to first order. Each ramp rises between two knots. With no negative coefficient, their sums
    are the rising, odd, piecewise linear functions.
    """
    xp = array_module(gaps)
    low, high = (knots.astype(gaps.dtype)[None] for knots in (_KNOTS[:-1], _KNOTS[1:]))
    ramps = xp.sign(gaps)[:, None] * (xp.clip(xp.abs(gaps)[:, None], low, high) - low)
    return xp.column_stack([-xp.sinh(xp.clip(gaps, -_FAR, _FAR)), ramps])
