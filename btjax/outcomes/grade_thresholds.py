"""How readily each size of grade is given, estimated with no reward.

Given the sum of two grades on one pair, their law depends on the thresholds alone. So the estimate
is consistent however few votes each reward has, and whatever cycles there are.
"""

from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float

from btjax.models.graded import scores, sizes
from btjax.numerics import divide

Thresholds = Float[np.ndarray, " grades"]
Couples = Float[np.ndarray, "grades grades"]  # A value for each two grades on one pair.

# The studies `scalar_grades` and `cyclic_grades` measure the level and the power under these three.
_PRIOR = 2  # The weight of votes imagined on an even pair, with each size as frequent as it is.
_DETERMINISTIC = 0.2  # Below this variance, in squared steps, grades are rounded, not drawn.
_BLUR = 0.1  # If they never vary, the imagined votes weigh this share of the real ones.


class Scale(NamedTuple):
    """How a table's graders use the grades."""

    thresholds: Thresholds  # All are finite.
    determinism: float  # 1 if a pair always gets the same grade, and 0 once grades vary freely.

    @classmethod
    def of(cls, counts: Float[np.ndarray, "pairs grades"]) -> "Scale":
        """From every two votes on a pair. Those of one pair together weigh its votes less one."""
        votes, given = counts.sum(axis=1), counts.sum(axis=0)
        shares = counts * divide(votes > 1, votes)[:, None]
        couples = shares.T @ counts - np.diag(shares.sum(axis=0))
        couples[[0, -1], [0, -1]] = 0  # Two grades at one end could be no others.
        variance = divide(np.sum(couples * half_squares(len(given))), couples.sum())
        determinism = max(1 - float(variance) / _DETERMINISTIC, 0.0)

        given = given + given[::-1] + 1
        prior = _PRIOR + _BLUR * determinism * couples.sum()
        return cls(
            _most_likely(couples + prior * np.outer(given, given) / given.sum() ** 2), determinism
        )

    def win_slope(self) -> float:
        """What a logit of the model is worth in log-odds of winning, on an even pair."""
        score = scores(len(self.thresholds))
        return 2 * float(scipy.special.softmax(self.thresholds[score > 0]) @ score[score > 0])


def half_squares(grades: int) -> Couples:
    """Half the squared distance in steps, whose mean is the variance of one vote."""
    return np.subtract.outer(np.arange(grades), np.arange(grades)) ** 2 / 2


def mean_given_sum(
    values: Float[np.ndarray, "grades grades *k"], thresholds: Thresholds
) -> Float[np.ndarray, "grades grades *k"]:
    """For each two grades, the mean of the values over all those that have the same sum."""
    return np.tensordot(np.exp(_log_given_sum(thresholds)), values)


def _log_given_sum(thresholds: Thresholds) -> Float[np.ndarray, "grades grades grades grades"]:
    total = np.add.outer(np.arange(len(thresholds)), np.arange(len(thresholds)))
    logs = np.where(np.equal.outer(total, total), np.add.outer(thresholds, thresholds), -np.inf)
    return scipy.special.log_softmax(logs, axis=(2, 3))


def _most_likely(couples: Couples) -> Thresholds:
    size, couples = sizes(len(couples)), couples / couples.sum()
    own = np.eye(size.max() + 1)[size][:, 1:]  # The ends of the scale have a threshold of 0.
    both = own[:, None] + own[None]

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        logs = np.einsum("ghgh->gh", _log_given_sum(own @ x))
        return -np.sum(couples * logs), np.tensordot(couples, mean_given_sum(both, own @ x) - both)

    start = np.zeros(own.shape[1])
    return own @ scipy.optimize.minimize(loss, start, jac=True, method="BFGS", tol=1e-8).x
