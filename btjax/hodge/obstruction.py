"""The obstruction `Ω = Zᵀℓ`, and the cycle criterion.

A scalar reward exists exactly when the field sums to zero round every cycle. That is so when
`Ω = 0` in one cycle basis `Z`, and then in all.
"""

import functools

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, DTypeLike, Float

from btjax import limits
from btjax.errors import InputError
from btjax.graphs.forest import Cycles, Forest, chords, fold_cycles, fundamental_cycles
from btjax.graphs.incidence import Graph, Incidence, as_graph, observed_edges, signed_sums
from btjax.graphs.topology import Topology
from btjax.hodge.field import Field
from btjax.numerics import as_float, count, divide
from btjax.tensors import takes_tensors

# A circulation counts as rounding up to this many units in the last place of `Σ |ℓ|`.
ROUNDING = 16


@takes_tensors
def cycle_basis(
    B: Incidence, weights: Float[ArrayLike, " m"] | None = None, *, size: int | None = None
) -> Float[Array, "m size"]:
    """A matrix `Z` of 0 and ±1 whose columns are independent cycles and span `ker B`.

    There are `m − n + components` of them, counting only edges of nonzero weight.

    Args:
        B: The incidence matrix.
        weights: An edge of weight 0 is not observed, and lies on no cycle.
        size: The number of columns, needed under `jit` and `vmap` as with `jnp.nonzero`. Zero
            columns pad the basis. If there are more cycles than `size`, it is all NaN.

    Examples:
        >>> import btjax
        >>> print(btjax.cycle_basis(btjax.incidence([(0, 1), (1, 2), (0, 2)], 3)).T)
        [[ 1.  1. -1.]]
    """
    graph = as_graph(B)
    graph.require_at_most(limits.MAX_INVERTED, "cycle_basis")
    cycles = _observed_cycles(graph, weights)
    if size is None:
        try:
            size = int(count(cycles.length > 0))
        except jax.errors.ConcretizationTypeError:
            raise InputError(
                "Under jit or vmap, cycle_basis needs a static size, such as size=B.shape[1]."
            ) from None
    dtype = float if isinstance(B, Graph) else as_float(B)[0].dtype
    valid = graph.valid
    if weights is not None:
        valid &= jnp.all((as_float(weights)[0] >= 0) | ~graph.real)
    return _as_columns(cycles, valid, size, dtype)


@jax.jit
def _observed_cycles(graph: Graph, weights: Float[ArrayLike, " m"] | None) -> Cycles:
    topology = Topology.of(graph, observed_edges(graph, weights))
    return fundamental_cycles(graph, topology.edges, topology.spanning_forest())


@functools.partial(jax.jit, static_argnames=("size", "dtype"))
def _as_columns(cycles: Cycles, valid: Array, size: int, dtype: type) -> Float[Array, "m size"]:
    closes = cycles.length > 0
    column = jnp.where(closes, jnp.cumsum(closes) - 1, size)[None, :]
    Z = jnp.zeros((len(closes), size), dtype)
    Z = Z.at[cycles.edge, column].add(cycles.sign.astype(dtype), mode="drop")
    return jnp.where(valid & (count(closes) <= size), Z, jnp.nan)


@takes_tensors
@jax.jit
def obstruction(Z: Float[ArrayLike, "m c"], logits: Float[ArrayLike, " m"]) -> Float[Array, " c"]:
    """The circulation of the field round each cycle of a basis, `Ω = Zᵀℓ`.

    A scalar reward exists exactly when `Ω = 0`. The norm of `Ω` depends on the basis, so compare
    prompts by `cyclic_energy`. An edge affects only the cycles it lies on, even if it is NaN.

    Examples:
        >>> import btjax
        >>> Z = btjax.cycle_basis(btjax.incidence([(0, 1), (1, 2), (2, 0)], 3))
        >>> print(btjax.obstruction(Z, [1.0, 1.0, 1.0]))
        [3.]
    """
    (logits,) = as_float(logits)
    Z = jnp.asarray(Z, logits.dtype)
    chex.assert_rank(logits, 1)
    chex.assert_shape(Z, (len(logits), None))
    return signed_sums(logits, Z)


def cycle_criterion(
    field: Field, forest: Forest, tolerance: Float[ArrayLike, ""] | None, given: DTypeLike
) -> tuple[Bool[Array, " m"], Float[Array, " m"]]:
    """Which chords of a forest close a cycle whose Ω is not 0, and each one's `Ω / √Σ(1/w)`.

    It walks round the cycles, and so needs no `Z`. With no tolerance, it allows for the rounding
    of logits that came in the dtype `given`.
    """
    dtype, closes = field.logits.dtype, chords(forest, field.observed)

    def add(sums: Array, _: Array, edge: Array, sign: Array) -> Array:
        term = sign.astype(dtype) * field.logits[edge]
        variance = divide(jnp.abs(sign).astype(dtype), field.weights[edge])
        return sums + jnp.stack([term, jnp.abs(term), variance])

    zeros = jnp.zeros((3, len(closes)), dtype)
    omega, size, variance = fold_cycles(field.graph, closes, forest, add, zeros)
    if tolerance is None:
        eps = float(jnp.finfo(given if jnp.issubdtype(given, jnp.floating) else dtype).eps)
        tolerance = max(eps, ROUNDING * min(eps, float(jnp.finfo(jnp.float32).eps))) * size
    fails = closes & ~(jnp.abs(omega) <= jnp.asarray(tolerance, dtype))
    return fails, divide(omega, jnp.sqrt(variance))
