"""Whether a judge favours its own responses."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Bool, Shaped

from btjax.stats.estimate import Estimate
from btjax.table.panel import Panel
from btjax.table.ragged import sum_by

Items = Bool[np.ndarray, " items"]
ByVoter = Shaped[np.ndarray, "cells ..."]  # One entry for each pair and voter.
_FEW_PROMPTS = 5  # With fewer there is no interval.


def on_own_responses(
    panel: Panel, own_items: Mapping[int, Items], pair: ByVoter, voter: ByVoter
) -> ByVoter:
    """Where the voter is one of the two parties."""
    partial = np.zeros(len(pair), bool)
    if own_items:
        items = panel.items()[panel.graphs.ends()[pair]]
        for v, own in own_items.items():
            partial[voter == v] = own[items[voter == v]].any(axis=1)
    return partial


def self_preference(
    panel: Panel,
    own_items: Items,
    pair: ByVoter,
    counts: ByVoter,
    by_judge: ByVoter,
    partial: ByVoter,
) -> Estimate | None:
    """How much more often a judge's own response wins with it than with impartial judges.

    A judge is `partial` on a pair that holds its own response. Its favour for itself would count
    against the other party, so it is left out of the consensus.

    The plain difference would accuse a noisy judge of a weak model, and a sharp judge of a strong
    one. So a second estimate first scales the others' opinion as this judge does on pairs that it
    is no part of. The result is the smaller, with an interval that covers both.
    """
    impartial = ~by_judge & ~partial
    others = sum_by(pair[impartial], counts[impartial], len(panel.graphs.edges))[pair[by_judge]]
    shared = (others.sum(axis=1) > 0) & (counts[by_judge].sum(axis=1) > 0)
    pair, judged, others = pair[by_judge][shared], counts[by_judge][shared], others[shared]
    # Each is the share of wins of the pair's first response, less a half.
    opinion, consensus = ((x[:, 0] - x[:, 1]) / x.sum(axis=1) / 2 for x in (judged, others))
    items, prompt = panel.items()[panel.graphs.ends()[pair]], panel.graphs.pairs.prompts()[pair]
    side = own_items[items] @ [1.0, -1.0]  # Where the judge's own response stands, if anywhere.
    prompts = len(np.unique(prompt[side != 0]))
    if prompts < _FEW_PROMPTS:
        return Estimate(float(side @ (opinion - consensus) / (side @ side))) if prompts else None

    def first_coefficient(y: np.ndarray, X: np.ndarray, instruments: np.ndarray) -> Estimate:
        """Of an instrumental-variable regression, with errors clustered by prompt."""
        estimator = np.linalg.inv(instruments @ X.T) @ instruments
        scores = np.bincount(prompt, estimator[0] * (y - estimator @ y @ X))
        return Estimate.normal(estimator[0] @ y, np.sqrt(scores @ scores * prompts / (prompts - 2)))

    plain = first_coefficient(opinion - consensus, side[None], side[None])
    # The others' noise would shrink the scale, so their opinion of the same two names on other
    # prompts is its instrument.
    which = np.unique(items, axis=0, return_inverse=True)[1].ravel()
    elsewhere = np.where(side == 0, np.bincount(which, consensus)[which] - consensus, 0)
    if elsewhere @ consensus <= 0:
        return plain
    scaled = first_coefficient(opinion, np.stack([side, consensus]), np.stack([side, elsewhere]))
    both, agree = (plain, scaled), plain.estimate * scaled.estimate > 0
    return Estimate(
        estimate=min((x.estimate for x in both), key=abs),
        lower=min(x.lower or 0 for x in both),
        upper=max(x.upper or 0 for x in both),
        p_value=max(1.0 if x.p_value is None else x.p_value for x in both) if agree else 1.0,
    )
