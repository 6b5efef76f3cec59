"""What the fit takes from the products of different votes' errors, by following the noise.

Errors `e` move the fitted logits by `K e`, where `K = Bᵀ L⁺ B`. That changes `Σ scale · products`
by a quadratic form `eᵀ Q e`. Its diagonal says what each vote's own square adds, and the rest what
a voter's errors on different pairs add.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from btjax.graphs.laplacian import Laplacian, gap_variances
from btjax.numerics import divide, matmul

Errors = Float[Array, "m voters"]
Move = Callable[
    [Float[Array, "n n"], Errors], Errors
]  # Like `K e`, for any matrix in `L⁺`'s place.


class Absorption(NamedTuple):
    """`Q = K W A W K − K W A − A W K`, for the scale `A` and the variances `W`."""

    laplacian: Laplacian
    green: Float[Array, "n n"]
    weighted: Float[Array, " m"]  # `W A`.
    squared: Float[Array, "n n"]  # It is to `K W A W K` what `green` is to `K`.

    @classmethod
    def of(
        cls,
        laplacian: Laplacian,
        green: Float[Array, "n n"],
        scale: Float[Array, " m"],
        votes: Float[Array, " m"],
    ) -> "Absorption":
        """Of a pair's squared residual, the products of different votes are `1 − 1/k`."""
        weighted = laplacian.weights * scale * (1 - divide(1.0, votes))
        links = laplacian.graph.matrix(*[laplacian.weights * weighted] * 2)
        squared = matmul(green, matmul(jnp.diag(links.sum(axis=1)) - links, green.T))
        return cls(laplacian, green, weighted, squared)

    def diagonal(self) -> Float[Array, " m"]:
        """That of `Q`."""
        return self.times(jnp.ones_like(self.weighted)[:, None], self.on_own_pair)[:, 0]

    def times(self, errors: Errors, move: Move) -> Errors:
        """`Q e`, with only that part of `K` which `move` applies."""
        weighted = self.weighted[:, None]
        both_ways = weighted * move(self.green, errors) + move(self.green, weighted * errors)
        return move(self.squared, errors) - both_ways

    def on_own_pair(self, inverse: Float[Array, "n n"], errors: Errors) -> Errors:
        """The part of the move that stays on each error's pair."""
        return self.laplacian.graph.entries(gap_variances(inverse))[:, None] * errors

    def leaning(self, errors: Errors, apart: Errors, own: Move | None = None) -> Float[Array, " 2"]:
        """What each voter's errors on different pairs add to X², and to the products.

        `apart` is how far each vote is from the other voters'. If a voter's unit is more than one
        edge, as a set of options is, `own` is the part of the move that stays within it.
        """
        graph, own = self.laplacian.graph, own or self.on_own_pair

        def elsewhere(inverse: Array, errors: Array) -> Array:
            moves = graph.difference(matmul(inverse.T, graph.divergence(errors)))
            return moves - own(inverse, errors)

        both = -elsewhere(self.green, errors), self.times(errors, elsewhere)
        return jnp.stack([jnp.sum(apart * x) for x in both])
