"""What a voter's own choices add to the test of Luce's model, and how voters differ in that."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from btjax.evidence.absorption import Absorption
from btjax.evidence.luce import Context, by_set, fitted_choices, within_sets
from btjax.evidence.null_law import NullLaw
from btjax.graphs.laplacian import Laplacian
from btjax.hodge.potential import cyclic_parts
from btjax.numerics import divide, matmul


class BetweenChoosers(NamedTuple):
    """What voters' own choices add to the statistics. A voter here may be a bloc of several."""

    shift: Float[Array, ""]  # What they add to the mean of X².
    excess_shift: Float[Array, ""]  # And to `ExactTest.excess`.
    products: Float[Array, "3 voters voters"]  # Of their cyclic errors: in X², `Context` and θ.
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
    # A voter who is alone in a set has no such distance, and is taken to lean as the others do.
    others = jnp.where(choices > 0, jnp.sum(choices > 0, axis=0) - 1, 0).astype(weights.dtype)
    seen = divide(jnp.sum(others, where=share < 1), others.sum())
    absorbed = Absorption.of(laplacian, green, law.scale, law.cast)
    same_set = functools.partial(within_sets, graph, width)
    shift, excess_shift = divide(absorbed.leaning(errors, apart, same_set), seen)

    residuals = weights[:, None] * cyclic
    pooled = jax.vmap(context.matrix, 1)(residuals).reshape(own.shape[1], -1)
    scaled = matmul(residuals.T, law.scale[:, None] * residuals)
    products = jnp.stack([matmul(errors.T, cyclic), matmul(pooled, pooled.T), scaled])
    room = jnp.maximum(by_set(graph, law.free.astype(weights.dtype)) - 1, 0)
    fitted = room.sum() - law.df.astype(weights.dtype)
    leverage = divide(fitted, jnp.sum(room * shown[:, 0]))
    return BetweenChoosers(shift, excess_shift, products, leverage)
