"""From noisy votes to a matrix of preferences that a game can be played on."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from btjax import limits
from btjax.fitting.fit import fit
from btjax.graphs.incidence import Incidence
from btjax.models.bradley_terry import as_votes, probabilities
from btjax.numerics import divide, root
from btjax.tensors import takes_tensors

# So many standard errors of the misfit are put down to noise. The study `lotteries` measures it.
_CAUTION = 2.0


@takes_tensors
@jax.jit
def shrunk_preferences(
    B: Incidence, wins: Float[ArrayLike, " m"], losses: Float[ArrayLike, " m"]
) -> Float[Array, "n n"]:
    """The `P` of `maximal_lottery` and `nash_policy`, from independent votes.

    Each pair's share of wins is shrunk towards the Bradley–Terry fit, by empirical Bayes. Where
    the misfit is no more than noise, `P` is the fit, and its maximal lottery is the top score. A
    pair that was not compared gets the fit too, or NaN if no path joins its two responses. Invalid
    input gives NaN throughout.

    Args:
        B: The incidence matrix. Parallel edges are added together.
        wins: Wins of each edge's +1 end. A tie may count as half a win each way.
        losses: Wins of its −1 end.

    Examples:
        >>> import btjax
        >>> B = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3)
        >>> for wins, losses in ([3, 3, 3], [2, 2, 2]), ([300, 300, 300], [200, 200, 200]):
        ...     print(f"{btjax.shrunk_preferences(B, wins, losses)[0, 1]:.2f}")
        0.50
        0.60
    """
    votes = as_votes(B, wins, losses)
    votes.graph.require_at_most(limits.MAX_INVERTED, "shrunk_preferences")
    fitted = fit(votes.graph, votes.wins, votes.losses)
    p, q = probabilities(fitted.rewards[:, None] - fitted.rewards[None, :])
    beats = votes.graph.matrix(votes.wins, votes.losses)
    cast = beats + beats.T
    misfit, met = divide(beats, cast) - p, (cast > 0).astype(p.dtype)

    # If the true chances scatter about the fit with the variance `ρpq`, then `k` votes on a pair
    # have `E[k · misfit²] = pq(1 + (k − 1)ρ)`, of which the fit leaves only the `free` share.
    roots = fitted.component == jnp.arange(votes.graph.n, dtype=fitted.component.dtype)
    free = 1 - divide(2 * jnp.sum(~roots, dtype=p.dtype), met.sum())
    noise = met * p * q
    error = 2 * root(free * jnp.sum(noise**2))  # Of a sum that holds each pair twice.
    excess = jnp.sum(cast * misfit**2 - free * noise) - _CAUTION * error
    rho = jnp.clip(divide(excess, free * jnp.sum(jnp.maximum(cast - 1, 0) * noise)), 0, 1)
    P = p + misfit * divide(cast * rho, cast * rho + 1 - rho)

    joined = fitted.component[:, None] == fitted.component[None, :]
    return jnp.where(joined & fitted.observed[:, None] & votes.valid, P, jnp.nan)
