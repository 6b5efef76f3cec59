"""Whether a judge favours its own responses."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Bool, Float, Shaped

from btjax.evidence.few_clusters import ClusterVariance, cluster_variance
from btjax.inference.estimate import Estimate
from btjax.numerics import divide
from btjax.table.panel import Panel
from btjax.table.ragged import sum_by

Items = Bool[np.ndarray, " items"]
ByVoter = Shaped[np.ndarray, "cells ..."]  # One entry for each pair and voter.
_FEW_PROMPTS = 5  # With fewer there is no interval.
_SCALES = np.r_[1, np.linspace(0, 3, 61)]  # How much more decided than the others a judge may be.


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
    order: ByVoter,
    by_judge: ByVoter,
    partial: ByVoter,
) -> Estimate | None:
    """How much more often a judge's own response wins with it than with impartial judges.

    A judge is `partial` on a pair that holds its own response. Its favour for itself would count
    against the other party, so it is left out of the consensus. `order` counts the votes with the
    pair's first response shown first, less the others.
    """
    # A lean is the first response's share of the wins, or of the first places, less a half.
    leans = divide(np.stack([counts[:, 0] - counts[:, 1], order]), 2 * counts.sum(axis=1)).T
    voted, size = counts.any(axis=1), len(panel.graphs.edges)
    impartial = voted & ~by_judge & ~partial
    others = np.bincount(pair[impartial], minlength=size)
    judged = voted & by_judge & (others[pair] > 0)
    own = pair[judged]
    terms = np.column_stack([leans, leans[:, 0] ** 2])[impartial]
    consensus, their_order, square = sum_by(pair[impartial], terms, size)[own].T / others[own]
    opinion, its_order = leans[judged].T
    items, prompt = panel.items()[panel.graphs.ends()[own]], panel.graphs.pairs.prompts()[own]
    side = own_items[items] @ [1.0, -1.0]  # Where the judge's own response stands, if anywhere.
    if not side.any():
        return None

    orders = np.column_stack([its_order, their_order]) * panel.ordered
    spare = _less(side[:, None], orders)[:, 0]
    prompts = len(np.unique(prompt[side != 0]))
    if prompts < _FEW_PROMPTS or spare @ spare < 0.01 * side @ side:
        return Estimate(float(side @ (opinion - consensus) / (side @ side)))

    def clustered(weights: np.ndarray, terms: np.ndarray) -> ClusterVariance:
        """That of the sum of the terms, where a prompt's go together."""
        return cluster_variance(
            *(sum_by(prompt, x, len(panel.graphs)) for x in (terms, weights**2))
        )

    # The plain difference would accuse a sharp judge of a strong model, and a noisy judge of a
    # weak one. So the consensus is also scaled, in each way that this judge's votes leave open.
    differences = opinion[:, None] - consensus[:, None] * _SCALES
    controls = np.column_stack([side, orders])
    errors, weights = _less(differences, controls), spare / (spare @ spare)
    favour, (variance, df) = weights @ differences, clustered(weights, weights[:, None] * errors)
    instrument, noise = _instrument(consensus, square, others[own], items)
    instrument = _less(instrument[:, None], controls)
    terms = instrument * errors + noise[:, None] * _SCALES
    misfit = np.abs(divide(terms.sum(axis=0), np.sqrt(clustered(instrument[:, 0], terms).variance)))
    best = misfit.argmin()
    allowed = np.union1d([0, best], np.flatnonzero(misfit <= 2))
    found = [Estimate.of(favour[k], np.sqrt(variance[k]), df) for k in allowed]
    agree = np.ptp(np.sign(favour[allowed])) == 0
    return Estimate(
        estimate=float(min(favour[[0, best]], key=abs)),
        lower=min(x.lower or 0 for x in found),
        upper=max(x.upper or 0 for x in found),
        p_value=max(1.0 if x.p_value is None else x.p_value for x in found) if agree else 1.0,
    )


def _instrument(
    consensus: np.ndarray, square: np.ndarray, voters: np.ndarray, items: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A stand-in for the true consensus; and the noise that the two share, which shrinks a scale.

    It blends the consensus, where several voters show its noise, with that on the same two names
    on other prompts.
    """
    which = np.unique(items, axis=0, return_inverse=True)[1].ravel()
    elsewhere = np.bincount(which, consensus)[which] - consensus
    elsewhere = divide(elsewhere, np.bincount(which)[which] - 1.0)
    return ((voters - 1) * consensus + elsewhere) / voters, (square - consensus**2) / voters


def _less(
    columns: Float[np.ndarray, "pairs k"], controls: Float[np.ndarray, "pairs j"]
) -> Float[np.ndarray, "pairs k"]:
    """What their regression on the controls leaves."""
    return columns - controls @ np.linalg.lstsq(controls, columns, rcond=1e-9)[0]
