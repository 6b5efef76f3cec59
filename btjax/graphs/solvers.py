"""The methods behind `Laplacian.solve`, elimination and conjugate gradients; and a dense solve."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, UInt32

from btjax.graphs.incidence import Graph, sum_at
from btjax.numerics import divide, get_slice, repeat, set_slice, sum_slices
from btjax.vmap_rules import batch_last

Vector = Float[Array, "n *#batch"]
Linear = Callable[[Vector], Vector]


@batch_last
def eliminate(
    graph: Graph,
    weights: Float[Array, " m *#batch"],
    ground: Float[Array, " n *#batch"],
    b: Float[Array, " n *#batch"],
) -> Float[Array, " n *batch"]:
    """Gaussian elimination on a network of conductances, each response also tied to the ground.

    Each pivot is summed from the conductances that remain, as Grassmann, Taksar and Heyman do
    for Markov chains. Nothing is subtracted, so a pivot is exactly zero at the last response of
    an ungrounded component and nowhere else: the gauge is found without a cut-off.
    A row is brought up to date only when its turn comes, so each is written once.
    """
    n, links = graph.n, _upper_triangle(graph, weights, ground)
    resistance = jnp.zeros_like(links[:, 0])  # From each response to all that come after it.
    b = jnp.broadcast_to(b, jnp.broadcast_shapes(b.shape, resistance.shape))

    def remove(k: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        links, resistance, b = state
        row = _with_detours(links, resistance, k)
        row = jnp.where(jax.lax.broadcasted_iota(k.dtype, row.shape, 0) > k, row, 0)
        pivot = sum_slices(row)
        # Written without a select, which keeps XLA from vectorising the update on a CPU.
        scale = (pivot > 0).astype(b.dtype) / jnp.maximum(pivot, jnp.finfo(b.dtype).tiny)
        b += row[:n] * (get_slice(b, k) * scale)[None]
        return set_slice(links, row, k), set_slice(resistance, scale, k), b

    links, resistance, b = repeat(n, remove, (links, resistance, b))

    def restore(done: Array, b: Array) -> Array:
        k = n - 1 - done
        return b + get_slice(links, k, 1) * (get_slice(b, k) * get_slice(resistance, k))[None]

    return repeat(n - 1, restore, b) * resistance


def _upper_triangle(
    graph: Graph, weights: Float[Array, "m *#batch"], ground: Float[Array, "n *#batch"]
) -> Float[Array, "n n+1 *batch"]:
    """The conductance from each response to each later one, and last to the ground."""
    n, head, tail = graph.n, graph.head, graph.tail
    lanes = jnp.broadcast_shapes(head.shape[1:], weights.shape[1:], ground.shape[1:])
    weights, ground = (jnp.broadcast_to(x, (len(x), *lanes)) for x in (weights, ground))
    above = jnp.minimum(head, tail) * (n + 1) + jnp.maximum(head, tail)
    last = jnp.arange(n, dtype=above.dtype) * (n + 1) + n
    return sum_at(n * (n + 1), (above, weights), (last, ground)).reshape(n, n + 1, *lanes)


def _with_detours(
    links: Float[Array, "n columns *batch"],
    resistance: Float[Array, "n *batch"],
    k: UInt32[Array, ""],
) -> Float[Array, "columns *batch"]:
    """Row `k`, plus its paths through the responses already removed, which have a resistance."""
    if jax.default_backend() != "cpu":  # One kernel costs it less than skipping the later rows.
        return get_slice(links, k) + jnp.sum(
            (get_slice(links, k, 1) * resistance)[:, None] * links, axis=0
        )

    def add(j: Array, row: Array) -> Array:
        earlier = get_slice(links, j)
        return row + (get_slice(earlier, k) * get_slice(resistance, j))[None] * earlier

    return repeat(k, add, get_slice(links, k))


def solve_definite(
    matrix: Float[Array, "k k *batch"], b: Float[Array, "k columns *batch"]
) -> Float[Array, "k columns *batch"]:
    """Gauss–Jordan elimination for a small positive definite matrix, which needs no pivoting."""

    def clear(k: Array, system: tuple[Array, Array]) -> tuple[Array, Array]:
        column = get_slice(system[0], k, 1)[:, None]
        is_pivot = jax.lax.broadcasted_iota(k.dtype, column.shape, 0) == k

        def cleared(x: Array) -> Array:
            row = (get_slice(x, k) / get_slice(column, k))[None]
            return jnp.where(is_pivot, row, x - column * row)

        return jax.tree.map(cleared, system)

    return jax.lax.scan(lambda x, k: (clear(k, x), None), (matrix, b), jnp.arange(len(b)))[0][1]


def conjugate_gradients(
    apply: Linear,
    precondition: Linear,
    project: Linear,
    b: Vector,
    tolerance: Float[ArrayLike, ""],
    max_steps: int | None = None,
) -> Vector:
    """Preconditioned CG on the range of `project`. NaN if it does not converge.

    Projecting every residual keeps rounding out of the null space, where it would diverge.
    """

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        i, x, residual, direction, size = state
        image = project(apply(direction))
        length = divide(size, jnp.sum(direction * image))
        residual = project(residual - length * image)
        scaled = precondition(residual)
        new_size = jnp.sum(residual * scaled)
        x, direction = x + length * direction, scaled + new_size / size * direction
        return i + 1, x, residual, direction, new_size

    # At this scale, the square of a small residual does not underflow.
    scale = jnp.max(jnp.abs(b), initial=0)
    residual = project(divide(b, scale))
    scaled = precondition(residual)
    size = jnp.sum(residual * scaled)
    goal, limit = tolerance**2 * size, max_steps or min(10 * len(b), 200_000)
    start = jnp.int32(0), jnp.zeros_like(b), residual, scaled, size
    _, x, _, _, size = jax.lax.while_loop(lambda s: (s[4] > goal) & (s[0] < limit), step, start)
    return jnp.where(size <= goal, scale * x, jnp.nan)
