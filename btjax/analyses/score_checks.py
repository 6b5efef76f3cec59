"""Whether a reward model's scores cover the votes."""

import numpy as np

from btjax import limits
from btjax.errors import InputError, listed, quoted
from btjax.inference.study import ModelScores
from btjax.notices import Notice
from btjax.table.probabilities import PairLogits
from btjax.table.table import Table


def check_scores(table: Table, scores: ModelScores) -> list[Notice]:
    """Some decided pair needs two scores. The notice names the responses that have none."""
    if isinstance(scores, PairLogits):
        return _check_pair_scores(table, scores)
    missing = [table.names[i] for i in np.flatnonzero(np.isnan(scores))]
    if not table.decisive()[np.isfinite(table.gaps(scores))].any():
        raise InputError(
            f"No decided pair has two scores. Name prompts and responses as the votes do: "
            f"{listed(missing or table.names, 4)} of the prompt {table.prompts[0]!r}."
        )
    return [Notice("unscored", responses=len(missing), names=sorted(set(missing)))] * bool(missing)


def _check_pair_scores(table: Table, scores: PairLogits) -> list[Notice]:
    """Some decided pair needs a score, and the two orders must not be copies of each other."""
    decided, (one, other) = table.decisive().any(axis=1), scores.by_order.T
    missing = np.flatnonzero(decided & np.isnan(scores.merged()))
    if len(missing) == decided.sum():
        pair = missing[0] if len(missing) else 0
        a, b = (quoted(table.names[i]) for i in table.ends()[pair])
        prompt = table.prompts[table.pairs.prompts()[pair]]
        where = "with no prompt" if prompt is None else f"on the prompt {quoted(prompt)}"
        raise InputError(
            "No decided pair has a score. Name prompts and responses as the votes do: "
            f"{a} against {b}, {where}."
        )
    notices = []
    if len(missing):
        a, b = (table.names[i] for i in table.ends()[missing[0]])
        notices.append(Notice("unscored_pairs", pairs=len(missing), a=a, b=b))
    if certain := int(np.isinf(scores.by_order[decided]).sum()):
        notices.append(Notice("certain_scores", scores=certain, within=limits.CLIP))
    both = ~np.isnan(one) & ~np.isnan(other)
    if np.any(one[both] != 0) and np.array_equal(one[both], other[both]):
        raise InputError(
            "The model's scores are the same in both orders of every pair, so they would cancel. "
            "Each must be that of the response in its own row's column a."
        )
    return notices
