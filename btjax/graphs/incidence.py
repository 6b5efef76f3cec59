"""The incidence matrix, and the edge list that stands for it inside btjax."""

import math
from typing import Any, Literal, overload

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Num, Shaped

from btjax import limits
from btjax.errors import InputError
from btjax.numerics import matmul
from btjax.tensors import takes_tensors
from btjax.vmap_rules import batch_finite

# A Graph's indices are checked when it is made.
IN_BOUNDS: dict[str, Any] = dict(mode="promise_in_bounds", wrap_negative_indices=False)
OnEdges = Num[Array, "m ..."]


class Graph(eqx.Module):
    """The incidence matrix `B` as an operator: edge `e` is +1 at `head[e]` and −1 at `tail[e]`.

    `valid` is false if what it was made from was no incidence matrix. The methods broadcast over
    trailing axes, for use under `batch_last`.
    """

    head: Int[Array, "*batch m"]
    tail: Int[Array, "*batch m"]
    n: int = eqx.field(static=True)
    valid: Bool[ArrayLike, "*#batch"] = True

    @property
    def real(self) -> Bool[Array, "m ..."]:
        """Which edges are not padding."""
        return self.head != self.tail

    def difference(self, x: Num[Array, "n ..."]) -> OnEdges:
        """`Bᵀx`."""
        return take(x, self.head) - take(x, self.tail)

    def divergence(self, flow: Float[Array, "m ..."]) -> Float[Array, "n ..."]:
        """`B flow`."""
        return sum_at(self.n, (self.head, flow)) - sum_at(self.n, (self.tail, flow))

    def precise_divergence(self, flow: Float[Array, "m ..."]) -> Float[Array, "n ..."]:
        """`B flow`, in which large flows cancel without rounding away the small ones beside them.

        In float32, whole multiples of a power of two are summed apart from the rest, and exactly.
        Float64 has digits to spare.
        """
        if flow.dtype == jnp.float64:
            return self.divergence(flow)
        fixed = jax.lax.stop_gradient(flow)
        largest = jnp.max(jnp.abs(fixed), axis=0, keepdims=True, initial=2.0**-100)
        unit = jax.lax.reduce_precision(largest, exponent_bits=8, mantissa_bits=0) / 2**16
        whole = jnp.round(fixed / unit) * unit
        return self.divergence(whole) + self.divergence(flow - whole)

    def collect(self, at_head: OnEdges, at_tail: OnEdges) -> Num[Array, "n ..."]:
        """For each response, the sum of what its edges hold at its end."""
        return sum_at(self.n, (self.head, at_head), (self.tail, at_tail))

    def matrix(self, forward: OnEdges, backward: OnEdges) -> Num[Array, "n n ..."]:
        """The matrix that sums `forward` at `[head, tail]` and `backward` at `[tail, head]`."""
        n, i, j = self.n, self.head, self.tail
        sums = sum_at(n * n, (i * n + j, forward), (j * n + i, backward))
        return sums.reshape(n, n, *sums.shape[1:])

    def entries(self, matrix: Shaped[Array, "n n ..."]) -> Shaped[Array, "m ..."]:
        """The entry of a matrix at each `[head, tail]`."""
        return take(matrix.reshape(self.n**2, *matrix.shape[2:]), self.head * self.n + self.tail)

    def require_at_most(self, n: int, what: str) -> None:
        """Refuses, when it is traced, work that would not fit in memory."""
        if self.n > n:
            raise InputError(
                f"{what} works on dense matrices and takes at most {n:,} responses, not {self.n:,}."
            )


def take(x: Array, index: Array) -> Array:
    """`x[index]` in each lane. Where all lanes share the index, that takes whole rows."""
    if index.size == len(index):
        return x.at[index.ravel()].get(**IN_BOUNDS)
    return x.ravel().at[_flat(index, x.shape[1:])].get(**IN_BOUNDS)


def sum_at(size: int, *terms: tuple[Array, Array]) -> Array:
    """Adds each term's values at its index, in each lane."""
    lanes = terms[0][1].shape[1:]
    sums = jnp.zeros((size, *lanes), terms[0][1].dtype)
    for index, values in terms:
        if index.size == len(index):
            sums = sums.at[index.ravel()].add(values, **IN_BOUNDS)
        else:
            flat = sums.ravel().at[_flat(index, lanes)].add(values, **IN_BOUNDS)
            sums = flat.reshape(sums.shape)
    return sums


def _flat(index: Array, lanes: tuple[int, ...]) -> Array:
    size = math.prod(lanes)
    return index * size + jnp.arange(size, dtype=index.dtype).reshape(1, *lanes)


def signed_sums(x: Float[Array, " k"], matrix: Float[Array, "k sums"]) -> Float[Array, " sums"]:
    """`x @ B` or `x @ Z`, where an entry that is not finite spoils only the sums that use it."""

    def with_bad_values() -> Array:
        # An infinite sum keeps its sign only if all of its bad terms are infinite, and agree.
        finite, signs = jnp.isfinite(x), jnp.sign(matrix)
        bad = matmul((~finite).astype(x.dtype), jnp.abs(signs))
        net = matmul(jnp.where(jnp.isinf(x), jnp.sign(x), 0), signs)
        spoilt = jnp.where(net == bad, jnp.inf, jnp.where(net == -bad, -jnp.inf, jnp.nan))
        return matmul(jnp.where(finite, x, 0), matrix) + jnp.where(bad == 0, 0, spoilt)

    return jax.lax.cond(batch_finite(x), lambda: matmul(x, matrix), with_bad_values)


Incidence = Float[ArrayLike, "n m"] | Graph


@overload
def incidence(
    edges: Int[ArrayLike, "m 2"], n: int, *, sparse: Literal[False] = False
) -> Float[Array, "n m"]: ...
@overload
def incidence(edges: Int[ArrayLike, "m 2"], n: int, *, sparse: Literal[True]) -> Graph: ...
@takes_tensors
def incidence(
    edges: Int[ArrayLike, "m 2"], n: int, *, sparse: bool = False
) -> Float[Array, "n m"] | Graph:
    """The incidence matrix `B` of a comparison graph.

    Args:
        edges: The compared pairs. The column of `(i, j)` holds +1 at `i` and −1 at `j`, so
            `(i, i)` is padding: a zero column.
        n: The number of responses. Static under `jit`.
        sparse: Return an opaque pytree of size `O(m)`, which every function takes in place of `B`.

    Raises:
        InputError: If an index is outside `0..n−1`. Traced indices cannot raise: their column
            is NaN, which the other functions answer with NaN or `Status.invalid_input`.

    Examples:
        >>> import btjax
        >>> print(btjax.incidence([(0, 1), (1, 2), (0, 0)], 3))
        [[ 1.  0.  0.]
         [-1.  1.  0.]
         [ 0. -1.  0.]]
    """
    if not any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves(edges)):
        edges = checked_edges(edges, n)
    edges = jnp.asarray(edges)
    chex.assert_shape(edges, (None, 2))
    inside = jnp.all((edges >= 0) & (edges < n), axis=1)
    if sparse:
        head, tail = jnp.where(inside[None, :], edges.T, 0).astype(jnp.int32)
        return Graph(head, tail, int(n), inside.all())
    if n * len(edges) > limits.MAX_DENSE_ENTRIES:
        raise InputError(f"A dense B of {n:,} × {len(edges):,} is too large. Pass sparse=True.")
    head, tail = (jax.nn.one_hot(end, n, axis=0) for end in edges.T)
    return jnp.where(inside[None, :], head - tail, jnp.nan)


def checked_edges(edges: Int[ArrayLike, "m 2"], n: int | None) -> Int[np.ndarray, "m 2"]:
    """Checks indices on the host, since JAX would wrap or clamp them silently."""
    edges = np.asarray(edges)
    if edges.size == 0:
        return np.zeros((0, 2), np.int32)
    if edges.ndim != 2 or edges.shape[1] != 2 or edges.dtype.kind not in "iu":
        raise InputError(
            f"edges must be pairs of integers, of shape (m, 2), not {edges.dtype}{edges.shape}."
        )
    if edges.min() < 0:
        raise InputError(f"edges holds the index {edges.min()}. To pad, use the edge (0, 0).")
    if n is not None and edges.max() >= n:
        raise InputError(f"edges holds the index {edges.max()}, but n is {n}. Count from 0.")
    return edges.astype(np.int32)


def as_graph(B: Incidence) -> Graph:
    """Reads the edge list off an incidence matrix."""
    if isinstance(B, Graph):
        return B
    B = jnp.asarray(B)
    chex.assert_rank(B, 2)
    index = jnp.arange(len(B), dtype=jnp.int32)[:, None]
    # One pass reads everything: each sum counts its entries in the high bits, and adds up their
    # rows in the low bits. An entry that is not 0 or ±1 counts as two.
    unit = 1 << len(B).bit_length()
    up = jnp.where(B == 1, unit + index, jnp.where((B == 0) | (B == -1), 0, 2 * unit))
    down = jnp.where(B == -1, unit + index, 0)

    def add(a: tuple[Array, ...], b: tuple[Array, ...]) -> tuple[Array, ...]:
        return tuple(jnp.minimum(x + y, 2 * unit) for x, y in zip(a, b, strict=True))

    up, down = jax.lax.reduce((up, down), (jnp.int32(0),) * 2, add, (0,))
    fine = (up < 2 * unit) & (up // unit == down // unit)
    return Graph(*(jnp.where(fine, x % unit, 0) for x in (up, down)), n=len(B), valid=fine.all())


def observed_edges(graph: Graph, weights: Float[ArrayLike, " m"] | None) -> Bool[Array, " m"]:
    """Which edges are neither padding nor of weight 0."""
    if weights is None:
        return graph.real
    weights = jnp.asarray(weights)
    chex.assert_equal_shape([graph.head, weights])
    return graph.real & weights.astype(bool)


def complete_edges(n: int) -> Int[np.ndarray, "m 2"]:
    """Every pair `(i, j)` with `i < j`."""
    return np.stack(np.triu_indices(n, 1), axis=1).astype(np.int32)
