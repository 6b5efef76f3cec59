"""The verdict on an exact field, with a witness if the cycle criterion fails."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from btjax.codes import Verdict, first_code, status_of
from btjax.graphs.forest import best_in_component, fold_cycles
from btjax.graphs.incidence import Incidence
from btjax.graphs.topology import Topology
from btjax.hodge.field import as_field
from btjax.hodge.obstruction import ROUNDING, cycle_criterion, obstruction
from btjax.numerics import as_scalar, total
from btjax.tensors import takes_tensors


class Certificate(eqx.Module):
    """What the cycle criterion says of an exact field.

    Attributes:
        verdict: A `Verdict`. It is `inconclusive` only for invalid input.
        witness: If obstructed, a simple cycle as a flow of 0 and ±1; otherwise all 0.
        circulation: `witness · logits`, positive if obstructed.
        covered: Whether each edge lies on a cycle. The verdict says nothing about the others.
        components: The number of connected components among the observed responses.
        coverage: The share of observed edges that are covered.
        status: `Status.converged`, or `Status.invalid_input`.
    """

    verdict: Int[Array, ""]
    witness: Float[Array, " m"]
    circulation: Float[Array, ""]
    covered: Bool[Array, " m"]
    components: Int[Array, ""]
    coverage: Float[Array, ""]
    status: Int[Array, ""]


@takes_tensors
@jax.jit
def certify(
    B: Incidence,
    logits: Float[ArrayLike, " m"],
    weights: Float[ArrayLike, " m"] | None = None,
    *,
    tolerance: Float[ArrayLike, ""] | None = None,
) -> Certificate:
    """Decides whether an exact field comes from a scalar reward: it does iff no cycle circulates.

    The cycles checked are those of a breadth-first forest grown from the response with the most
    cyclic energy, so they are short: on a complete graph, triangles. The witness is the failing
    one with the largest `circulation² / Σ(1/w)`.

    Args:
        B: The incidence matrix.
        logits: The field. It must be free of noise: for votes use `exact_test`.
        weights: Weight 0 means not observed. Other values affect only the choice of witness.
        tolerance: The largest circulation that counts as zero. The default allows for rounding
            in logits that were computed directly. Logits recovered from probabilities `H` are
            off by about `eps / min(H, 1 − H)`, which is more: use `assess` for those.

    Examples:
        >>> import btjax
        >>> B = btjax.incidence([(0, 1), (1, 2), (0, 2)], 3)
        >>> certificate = btjax.certify(B, [1.0, 1.0, 0.5])
        >>> btjax.Verdict(int(certificate.verdict)).name
        'obstructed'
        >>> print(certificate.witness, certificate.circulation)
        [ 1.  1. -1.] 1.5
    """
    field = as_field(B, logits, weights)
    sound = field.valid  # A bad tolerance spoils the verdict, but not what is known of the graph.
    if tolerance is not None:
        tolerance = as_scalar(tolerance, field.logits.dtype)
        field = replace(field, valid=field.valid & (tolerance >= 0))
    graph, observed, dtype = field.graph, field.observed, field.logits.dtype
    fixed = jax.lax.stop_gradient(field)

    topology = Topology.of(graph, observed)
    energy = jnp.nan_to_num(fixed.weights * fixed.residual() ** 2)
    roots = best_in_component(graph.collect(energy, energy), topology.component)
    forest = topology.spanning_forest(roots)
    fails, standardised = cycle_criterion(fixed, forest, tolerance, jnp.asarray(logits).dtype)

    def trace(flow: Array, _: Array, edge: Array, sign: Array) -> Array:
        return flow.at[edge].add(sign.astype(dtype))

    # Among cycles that are equally bad up to rounding, the first is the witness.
    score = jnp.where(fails, jnp.abs(standardised), 0)
    worst = fails & (score >= (1 - ROUNDING * jnp.finfo(dtype).eps) * jnp.max(score, initial=0))
    worst &= jnp.cumsum(worst) == 1
    witness = fold_cycles(graph, worst & field.valid, forest, trace, jnp.zeros_like(score))
    witness = jnp.where(total(standardised, worst) < 0, -witness, witness)
    witness = jnp.where(witness == 0, 0, witness)  # Not −0.

    return Certificate(
        verdict=first_code(
            (~field.valid, Verdict.inconclusive),
            (~topology.on_cycle.any(), Verdict.unidentifiable),
            (fails.any(), Verdict.obstructed),
            default=Verdict.scalar,
        ),
        witness=witness,
        circulation=field.or_nan(obstruction(witness[:, None], field.logits)[0]),
        covered=topology.on_cycle & sound,
        components=jnp.where(sound, topology.components, 0),
        coverage=jnp.where(sound, topology.coverage(dtype), 0),
        status=status_of(field.valid, True),
    )
