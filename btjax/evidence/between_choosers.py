"""What a voter's own choices add to the test of Luce's model, and how voters differ in that."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from btjax.evidence.luce import Context, by_set, fitted_choices
from btjax.evidence.null_law import NullLaw
from btjax.graphs.laplacian import Laplacian
from btjax.hodge.potential import cyclic_parts
from btjax.numerics import divide, matmul


class BetweenChoosers(NamedTuple):
    """What voters' own choices add to the statistics. A voter here may be a bloc of several."""

    shift: Float[Array, ""]  # What they add to the mean of X².
    products: Float[Array, "2 voters voters"]  # Of their cyclic errors: in X², and in `Context`.
    leverage: Float[Array, ""]  # The share of the choices' freedom that the fit uses up.


def between_choosers(law: NullLaw, chosen: Int[Array, "m voters"], width: int) -> BetweenChoosers:
    """As `between_voters`, where the unit that a voter repeats is a set and not a pair."""
    graph, weights, context = law.graph, law.variance, Context.of(law, width)
    own = jnp.where(law.free[:, None], chosen, 0).astype(weights.dtype)
    choices = by_set(graph, own)
    shown = choices.sum(axis=1, keepdims=True)
    share = divide(choices, shown)
    errors = own - share[graph.tail] * fitted_choices(law)[:, None]
    laplacian, precision = Laplacian.of(graph, weights), law.precision[:, None]
    green = laplacian.green()
    cyclic = cyclic_parts(laplacian, precision * errors, green)

    # How far each choice is from the other voters' in its set. Times the same voter's errors in
    # other sets, that estimates their covariance, and has mean 0 for any independent choices.
    rest = 1 - share[graph.tail]
    apart = divide(errors - (1 - rest) * errors.sum(axis=1, keepdims=True), rest)
    among = green[: len(context.offered), : len(context.offered)]

    def same_set(errors: Float[Array, " m"]) -> Float[Array, " m"]:
        return matmul(among, context.spread_out(errors))[graph.head, graph.tail]

    elsewhere = cyclic - precision * errors + jax.vmap(same_set, 1, 1)(errors)
    # A voter who is alone in a set has no such distance, and is taken to lean as the others do.
    others = jnp.where(choices > 0, jnp.sum(choices > 0, axis=0) - 1, 0).astype(weights.dtype)
    seen = divide(jnp.sum(others, where=share < 1), others.sum())
    shift = divide(jnp.sum(apart * elsewhere), seen)

    pooled = jax.vmap(context.matrix, 1)(weights[:, None] * cyclic).reshape(own.shape[1], -1)
    products = jnp.stack([matmul(errors.T, cyclic), matmul(pooled, pooled.T)])
    room = jnp.maximum(by_set(graph, law.free.astype(weights.dtype)) - 1, 0)
    fitted = room.sum() - law.df.astype(weights.dtype)
    return BetweenChoosers(shift, products, divide(fitted, jnp.sum(room * shown[:, 0])))
