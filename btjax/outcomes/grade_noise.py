"""The tests of grades, corrected for what the null law takes as known: thresholds and link.

The law sets the variance of a vote, and with it the mean of X². The votes within each pair show
that variance too, whatever the rewards and cycles, so they correct it.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from btjax.evidence.variance_ratio import Noise, f_tail
from btjax.evidence.voter_correction import COUNTLESS
from btjax.inference.counted import retested, tests_of
from btjax.inference.estimate import normal_tail
from btjax.inference.evidence import Evidence
from btjax.inference.exact_tests import Dependence
from btjax.inference.study import Study
from btjax.models.graded import grade_probabilities
from btjax.numerics import divide
from btjax.outcomes.grade_thresholds import Scale, half_squares, mean_given_sum
from btjax.table.ragged import PerPair, PromptGraphs

# With no cycle behind it, another link may add this to X² for each vote at an end of the scale. It
# falls with the square of the fitted grade. Cumulative logits and probits add up to about 0.05,
# and the study `scalar_grades` measures the level under both.
_BEND = 0.06
_ROUNDING = (
    1 / 8
)  # The variance in squared steps that rounding gives a deterministic grader's grades.
_ADDED_LEVEL = 0.01  # The study `scalar_grades` measures how often tie-breakers then go unseen.


class Scatter(NamedTuple):
    """How much more each pair's grades vary than the thresholds say, given their sums."""

    excess: PerPair  # In squared steps. Its mean is 0, and it is 0 for a single vote.
    variance: PerPair  # That of `excess`, under the fit.
    votes: PerPair

    @classmethod
    def of(
        cls, counts: Float[np.ndarray, "pairs grades"], gaps: PerPair, scale: Scale
    ) -> "Scatter":
        """The mean over every two votes, and so a U-statistic (Hoeffding, 1948)."""
        squares, votes = half_squares(counts.shape[1]), counts.sum(axis=1)
        errors = squares - mean_given_sum(squares, scale.thresholds)
        couples = votes * (votes - 1)
        total = np.sum(counts @ errors * counts, axis=1) - counts @ errors.diagonal()
        p = grade_probabilities(gaps, scale.thresholds).T
        one, two = (np.sum(p * x, axis=1) for x in ((p @ errors) ** 2, p @ errors**2))
        return cls(divide(total, couples), divide(4 * (votes - 2) * one + 2 * two, couples), votes)

    def follows(self, graphs: PromptGraphs, extra: PerPair) -> bool:
        """Whether the pairs with `extra` votes are those whose graders disagree."""
        df = np.maximum(self.votes - 1, 0)
        contrast = df * (extra - divide(df @ extra, df.sum()))
        sums = np.bincount(graphs.pairs.prompts(), contrast * self.excess)
        variance = max(contrast**2 @ self.variance, len(sums) * sums.var())
        return normal_tail(float(divide(sums.sum(), np.sqrt(variance)))) <= _ADDED_LEVEL


def allow_for_scale(
    scatter: Scatter, slack: PerPair, kept: PerPair, scale: Scale, evidence: Evidence, study: Study
) -> Evidence:
    """Moves X² and θ by the scatter, and asks that a rejection pass an F test too.

    That test allows for the error of the scatter, and for a link that is not quite the model's.
    """
    tests, graphs = tests_of(evidence), evidence.field.graphs
    each, laws, drawn = tests.each, tests.laws.law, tests.draws
    if not drawn.mean.any():
        return evidence

    def by_prompt(values: np.ndarray) -> np.ndarray:
        return np.bincount(graphs.pairs.prompts(), values, len(graphs))

    df, seen = by_prompt(slack), by_prompt(slack * (scatter.votes > 1))
    reach, whole_reach = divide(df, seen), divide(df.sum(), seen.sum())

    def added(worth: PerPair) -> tuple[np.ndarray, np.ndarray, float]:
        """What the scatter adds to a sum of squares; its variance; and that for the table.

        A pair with one vote shows none. It goes by its prompt's others, or else by the table's.
        """
        own, error = by_prompt(worth * scatter.excess), by_prompt(worth**2 * scatter.variance)
        pooled = max(error.sum(), np.sum((worth * scatter.excess) ** 2))
        shift = np.where(seen > 0, reach * own, df * divide(own.sum(), seen.sum()))
        error = np.where(seen > 0, reach**2 * error, divide(df, seen.sum()) ** 2 * pooled)
        return shift, error, max(whole_reach**2 * pooled, error.sum())

    shift, error, whole_error = added(slack * divide(scatter.votes, laws.variance))
    rounding = _ROUNDING * scale.determinism * scatter.votes.sum() / laws.variance.sum()
    leeway = _BEND * np.tanh(laws.logits / 2) ** 2 + rounding
    misfit = by_prompt(slack * scatter.votes * leeway)

    noise = np.maximum(each.null_mean + shift, 0)
    p_value = _f_test(each.statistic, noise, misfit, drawn.mean, drawn.variance, error)
    p_value = np.maximum(each.p_value, np.where(laws.df > 0, p_value, 0))

    # Prompts whose graders scatter unequally make the sum vary more.
    ratio = divide(each.null_mean + shift, drawn.mean)
    unequal = np.sum(drawn.variance * (ratio**2 - divide(error, drawn.mean**2)))
    mean, whole_noise = drawn.mean.sum(), max(np.sum(each.null_mean + shift), 0)
    variance = max(drawn.variance.sum(), divide(unequal, max(whole_noise / mean, 1) ** 2))
    statistic = np.sum(each.statistic)
    combined = _f_test(statistic, whole_noise, misfit.sum(), mean, variance, whole_error)
    combined = max(tests.p_value, float(combined))

    before = tests.dependence or Dependence(0.0, Noise(mean, 0.0, COUNTLESS), 0.0)
    wider = max(whole_noise / mean, 1) ** 2
    noise = Noise(
        whole_noise, max(before.noise.variance, variance * wider + whole_error), before.noise.units
    )
    excess_shift, excess_error, whole_excess_error = added(kept * scatter.votes)
    of_draws = drawn.sizes[:, 0, 1]
    excess_variance = (
        of_draws.sum() * wider * divide(variance, drawn.variance.sum()) + whole_excess_error
    )
    each = replace(
        each,
        p_value=p_value,
        null_mean=each.null_mean + shift,
        null_variance=drawn.variance + error,
        excess=each.excess - excess_shift,
        excess_variance=np.maximum(each.excess_variance, of_draws + excess_error),
    )
    excess_variance = max(before.excess_variance, excess_variance)
    return retested(evidence, tests.corrected(each, combined, noise, excess_variance), study)


def _f_test(
    statistic: Any, noise: Any, misfit: Any, mean: Any, variance: Any, error: Any
) -> np.ndarray:
    """In the draws, X² has this `mean` and `variance`, and its `noise` has the variance `error`."""
    above = np.maximum(divide(2 * np.square(mean), variance), 1)
    below = 2 * np.square(mean + misfit) / np.maximum(error, 1e-9)
    return f_tail(divide(statistic, noise + misfit), above, below.clip(1, 1e9))
