"""Whether a model that judges pairs does better than any scalar reward could."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float

from btjax.batching.kernel import kernel
from btjax.batching.runner import Runner
from btjax.evidence.few_clusters import FEWEST
from btjax.graphs.incidence import Graph
from btjax.hodge.field import as_field
from btjax.inference.capability import Capability, capabilities
from btjax.inference.estimate import (
    FEWEST_VOTES,
    Estimate,
    clustered_mean,
    units_of,
    voter_labels,
)
from btjax.inference.evidence import Evidence
from btjax.learning.best_scalar import BestScalar, best_scalar, scatter_of
from btjax.models.bradley_terry import as_votes, cross_entropy
from btjax.numerics import AnyArray, divide
from btjax.table.pair_logits import PairLogits
from btjax.table.table import Table

_ROUNDING = 1e-3  # A cyclic part of fewer logits is that of a scalar model's printed digits.
_NOISE_SHOWS = capabilities(Capability.counts, Capability.loss_split)


@dataclass(frozen=True, slots=True)
class PairModel:
    """A model of pairs against scalar rewards. docs/reward-models.md describes each field."""

    pairs: int
    both_orders: int
    flipped: int
    cycles: bool
    cyclic_size: float
    scalar_loss: float | None
    gain: Estimate | None
    cyclic_gain: Estimate | None
    beats_scalar: bool
    few_voters: int | None = None


class Rivals(NamedTuple):
    """The best scalar reward; and the model's cyclic part, without which it is one too."""

    best: BestScalar
    cyclic: Float[AnyArray, " m"]


@kernel("Comparing", pairs="counts logits scatter cyclic")
def rivals(
    graph: Graph,
    counts: Float[Array, "m 2"],
    logits: Float[Array, " m"],
    scatter: Float[Array, " m"],
) -> Rivals:
    """`scatter` is the variance of the wins."""
    cyclic = as_field(graph, logits, counts.sum(axis=1)).residual()
    return Rivals(best_scalar(as_votes(graph, *counts.T), scatter), cyclic)


def _scatter_of_wins(evidence: Evidence) -> Float[np.ndarray, " pairs"]:
    """Their variance, as far as it can be relied on. Too little only makes a gain harder to show.

    It is taken within each order, since a position effect splits a pair's votes with no noise. A
    few voters who always disagree would do so too.
    """
    table = evidence.counted
    if not evidence.supports >= _NOISE_SHOWS or _few_voters(evidence):
        return np.zeros(len(table.edges))
    counts = table.counts if table.origin.ordered else table.decisive()[:, None]
    scatter = scatter_of(counts[..., 0], counts[..., 1]).sum(axis=1) * ~table.fractional
    return scatter * (_reaching_rewards(table) if evidence.unit == "voter" else 1)


def _few_voters(evidence: Evidence) -> int | None:
    """Their number, if they are too few to stand for any others."""
    voters = len(voter_labels(evidence.counted.rows())[0])
    return voters if evidence.unit == "voter" and voters < FEWEST else None


def _reaching_rewards(table: Table) -> float:
    """The share of the voters' noise that moves the responses' totals, as independent noise would.

    A voter who goes round a cycle of their own moves none, so no fit can follow that noise.
    """
    rows, (wins, losses) = table.rows(), table.decisive().T
    won, lost = rows.oriented()[:, :2].T
    errors = won - (won + lost) * divide(wins, wins + losses)[rows.pair]
    voters, voter = voter_labels(rows)
    cells = table.ends()[rows.pair] * len(voters) + voter[:, None]
    totals = np.bincount(
        np.unique(cells.ravel(), return_inverse=True)[1], np.outer(errors, [1, -1]).ravel()
    )
    return min(float(divide(totals @ totals, 2 * errors @ errors)), 1.0)


def against_scalars(evidence: Evidence, model: PairLogits, runner: Runner) -> PairModel:
    """On the decisive votes of the pairs that it judged."""
    table, logits = evidence.counted, model.merged()
    scored = np.isfinite(logits) & table.decisive().any(axis=1)
    logits, both = np.nan_to_num(logits), model.by_order[scored]
    both = both[~np.isnan(both).any(axis=1)]
    orders = int(scored.sum()), len(both), int(np.sum(np.sign(both).prod(axis=1) > 0))
    if not table.has_cycle(scored):  # Then the model is a scalar reward, whatever it says.
        return PairModel(*orders, False, 0.0, None, None, None, False)

    counts = table.decisive() * scored[:, None]
    scatter, votes = _scatter_of_wins(evidence) * scored, counts.sum(axis=1)
    found = runner.run(rivals, table, counts=counts, logits=logits, scatter=scatter)
    size = float(np.sqrt(np.average(found.cyclic**2, weights=votes)))
    least = cross_entropy(found.best.logits[scored], *counts[scored].T).sum()
    scalar_loss = max(float((least + found.best.optimism.sum()) / votes.sum()), 0.0)
    gain = _saved(evidence, scored, logits, found.best.logits, found.best.optimism)
    if size < _ROUNDING:
        return PairModel(*orders, True, size, scalar_loss, gain, None, False)
    own = _saved(evidence, scored, logits, logits - found.cyclic, np.zeros(len(table)))
    # To beat every scalar reward, a model must at least beat its own scalar part.
    beats = (gain.lower or 0) > 0 and (own.lower or 0) > 0
    return PairModel(*orders, True, size, scalar_loss, gain, own, beats, _few_voters(evidence))


def _saved(
    evidence: Evidence,
    scored: Bool[np.ndarray, " pairs"],
    logits: Float[np.ndarray, " pairs"],
    rival: Float[np.ndarray, " pairs"],
    optimism: Float[np.ndarray, " prompts"],
) -> Estimate:
    """The rival's loss less the model's, for each vote. A prompt's votes share its `optimism`."""
    table = evidence.counted
    rows = table.rows().only(scored[table.rows().pair])
    counts, pair = rows.oriented()[:, :2], rows.pair
    votes, prompt = counts.sum(axis=1), table.pairs.prompts()[pair]
    share = divide(votes, np.bincount(prompt, votes)[prompt])
    totals = cross_entropy(rival[pair], *counts.T) - cross_entropy(logits[pair], *counts.T)
    totals += share * optimism[prompt]

    # A vote that went the other way would move the total by the gap between the two logits.
    wins, losses = table.decisive()[scored].T
    variance = (wins + losses) * (wins + 0.5) * (losses + 0.5) / (wins + losses + 1) ** 2
    noise = float(variance @ (logits - rival)[scored] ** 2) if evidence.unit else 0.0
    found = clustered_mean(totals, votes, units_of(table, rows, evidence.unit == "voter"), noise)
    # After many looks, or on the pairs within choices, that interval has no known error rate.
    unsure = len(table.rounds) or Capability.pair_cycles not in evidence.supports
    few = evidence.unit and votes.sum() < FEWEST_VOTES
    return Estimate(found.estimate) if unsure or few else found
