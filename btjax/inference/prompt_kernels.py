"""What the workflows compute for one prompt, apart from the exact test."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from btjax import limits
from btjax.batching.kernel import kernel
from btjax.codes import Status
from btjax.evidence.assessment import Assessment, assess_pairs, rests_on_samples
from btjax.evidence.seeds import Seed
from btjax.fitting.fit import fit
from btjax.graphs.incidence import Graph
from btjax.graphs.laplacian import Laplacian
from btjax.graphs.topology import Topology
from btjax.hodge.certificate import certify
from btjax.hodge.gram import cyclic_gram
from btjax.hodge.sensitivity import Sensitivity, sensitivity
from btjax.learning.floor import LossParts, loss_parts
from btjax.models.bradley_terry import half_wins
from btjax.numerics import AnyArray, count, divide

Pairs = Float[AnyArray, " m"]
Responses = Float[AnyArray, " n"]
Counts = Float[Array, "m 2"]


class PromptFit(NamedTuple):
    """A prompt's rewards, NaN where never compared; and the shape of what can be tested."""

    rewards: Responses
    component: Int[AnyArray, " n"]
    finite_mle: Bool[AnyArray, "*prompts"]
    converged: Bool[AnyArray, "*prompts"]
    edges: Int[AnyArray, "*prompts"]
    components: Int[AnyArray, "*prompts"]  # Of the responses that have a vote.
    cycles: Int[AnyArray, "*prompts"]
    coverage: Float[AnyArray, "*prompts"]


@kernel("Fitting rewards", pairs="tallies", responses="rewards component")
def fit_votes(graph: Graph, tallies: Float[Array, "m 3"]) -> PromptFit:
    """The fit counts a tie as half a win. A pair with only ties is no edge of the test."""
    result = fit(graph, *half_wins(tallies).T)
    decisive = Topology.of(graph, tallies[:, :2].sum(axis=1) > 0)
    return PromptFit(
        rewards=jnp.where(result.observed, result.rewards, jnp.nan),
        component=result.component,
        finite_mle=jnp.all(result.finite_mle == result.observed),
        converged=result.status != Status.max_steps,
        edges=count(decisive.edges),
        components=decisive.cycles - count(decisive.edges) + count(result.observed),
        cycles=decisive.cycles,
        coverage=decisive.coverage(tallies.dtype),
    )


@kernel("Assessing", pairs="logits weights probabilities", responses="rewards component observed")
def assess_logits(
    graph: Graph, logits: Float[Array, "m 2"], tolerance: Float[Array, ""]
) -> tuple[Assessment, dict[str, Any]]:
    """`logits` is for the response shown first, in each order. The results have those merged."""
    found, field, probabilities = assess_pairs(graph, logits, tolerance)
    return found, dict(logits=field.logits, weights=field.weights, probabilities=probabilities)


@kernel("Assessing", pairs="logits")
def doubt_certainties(
    graph: Graph, logits: Float[Array, "m 2"], tolerance: Float[Array, ""], among: Float[Array, ""]
) -> Bool[Array, ""]:
    """Whether the verdict would fall if 0s and 1s were sampled votes, `among` so many prompts."""
    found, field, _ = assess_pairs(graph, logits, tolerance)
    return rests_on_samples(found, field, jax.nn.sigmoid(logits), logits, tolerance, among)


class Blame(NamedTuple):
    """A witness cycle; each pair's residual, and the share of the misfit that goes with it."""

    witness: Pairs
    circulation: Float[AnyArray, "*prompts"]
    residual: Pairs
    share: Pairs


@kernel("Finding witnesses", pairs="logits weights witness residual share")
def blame(graph: Graph, logits: Pairs, weights: Pairs) -> Blame:
    """Of an obstructed field."""
    certificate, slopes = certify(graph, logits, weights), sensitivity(graph, logits, weights)
    energy = weights * slopes.weight
    # Without leverages, which a large graph lacks, an edge's own misfit is a lower bound.
    share = (energy if graph.n > limits.MAX_INVERTED else slopes.removal) / energy.sum()
    residual = divide(slopes.logit, 2 * weights)  # `∂Q/∂ℓ = 2wρ`, which saves a solve.
    return Blame(certificate.witness, certificate.circulation, residual, share.clip(0, 1))


@kernel("Adjusting", pairs="weights fields")
def field_gram(graph: Graph, weights: Pairs, fields: Float[Array, "m k"]) -> Float[Array, "k k"]:
    """The products of their cyclic parts."""
    return cyclic_gram(Laplacian.of(graph, weights), fields)


@kernel("Differentiating", pairs="logits weights logit probability weight removal leverage")
def sensitivities(graph: Graph, logits: Pairs, weights: Pairs) -> Sensitivity:
    """Of any field."""
    return sensitivity(graph, logits, weights)


@kernel("Fitting rewards", pairs="counts", responses="rewards")
def shrunk_rewards(graph: Graph, counts: Counts) -> dict[str, Responses]:
    """Under a prior of N(0, 1). Without one, a single vote would have an infinite margin."""
    return dict(rewards=fit(graph, *counts.T, ridge=1.0).rewards)


@kernel("Scoring", pairs="counts logits")
def split_loss(
    graph: Graph, counts: Counts, logits: Float[Array, " m"], seed: Seed | None
) -> LossParts:
    """With no seed, the counts are taken to have no noise. The gain is left to `rivals`."""
    key = None if seed is None else jax.random.wrap_key_data(seed, impl="threefry2x32")
    return replace(loss_parts(key, graph, *counts.T, logits=logits), gain=None)
