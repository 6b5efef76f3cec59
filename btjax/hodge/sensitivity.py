"""Which comparison is to blame: derivatives of the cyclic energy."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from btjax import limits
from btjax.graphs.incidence import Incidence
from btjax.graphs.laplacian import Laplacian
from btjax.graphs.topology import Topology
from btjax.hodge.field import as_field
from btjax.hodge.potential import energy_slopes
from btjax.tensors import takes_tensors


class Sensitivity(eqx.Module):
    """How the cyclic energy `Q` depends on each edge. All are 0 on an unobserved edge.

    Attributes:
        logit: `∂Q/∂ℓ = 2wρ`.
        probability: `∂Q/∂H = 2wρ / (H(1 − H))`, where `H = σ(ℓ)`.
        weight: `∂Q/∂w = ρ²`.
        removal: How far `Q` falls if the edge is deleted, `wρ² / (1 − h)`. Rank blame by this.
        leverage: `h = w bᵀL⁺b`. On a bridge it is 1, and the others are 0.
    """

    logit: Float[Array, " m"]
    probability: Float[Array, " m"]
    weight: Float[Array, " m"]
    removal: Float[Array, " m"]
    leverage: Float[Array, " m"]


@takes_tensors
@jax.jit
def sensitivity(
    B: Incidence, logits: Float[ArrayLike, " m"], weights: Float[ArrayLike, " m"] | None = None
) -> Sensitivity:
    """Differentiates `cyclic_energy` with respect to every edge.

    For votes, pass the `logits` and `weights` of their `fit`. Beyond 2,048 responses, `removal`
    and `leverage` are NaN on cycles: rank blame by `weights * sensitivity.weight` there.

    Examples:
        >>> import btjax
        >>> B = btjax.incidence([(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)], 4)
        >>> logits = btjax.edge_logits(B, [3.0, 2.0, 1.0, 0.0]).at[2].multiply(-1)
        >>> print(btjax.sensitivity(B, logits).removal.argmax())
        2
    """
    field = as_field(B, logits, weights)
    graph, logits, weights = field.graph, field.logits, field.weights
    covered = Topology.of(graph, field.observed).on_cycle

    laplacian, residual = Laplacian.of(graph, weights), field.residual()
    leverage = laplacian.leverage(laplacian.green()) if graph.n <= limits.MAX_INVERTED else jnp.nan

    by_logit, by_weight = (jnp.where(covered, x, 0) for x in energy_slopes(weights, residual))
    leverage = jnp.where(covered, leverage, jnp.sign(weights))
    # An edge that far outweighs its cycles has a leverage that rounds to 1.
    slack = jnp.maximum(1 - leverage, jnp.finfo(logits.dtype).eps)
    # `1 / H(1 − H)` is `2 + 2 cosh ℓ`, which stays finite up to this logit.
    steepest = -math.log(jnp.finfo(logits.dtype).tiny)

    result = Sensitivity(
        logit=by_logit,
        probability=by_logit * (2 + 2 * jnp.cosh(logits.clip(-steepest, steepest))),
        weight=by_weight,
        removal=weights * by_weight / slack,
        leverage=leverage,
    )
    return jax.tree.map(field.or_nan, result)
