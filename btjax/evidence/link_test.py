"""The test of whether another link than the logistic one would explain an obstruction.

Guessing, or any other link, breaks the logit model and leaves the ranking sound. It makes the
residuals follow the fitted gaps, which real cycles do not.
"""

import itertools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from btjax.evidence.effect import theta
from btjax.evidence.links import link_fields
from btjax.evidence.monte_carlo import monte_carlo_p
from btjax.graphs.incidence import Graph
from btjax.graphs.laplacian import Laplacian
from btjax.hodge.potential import cyclic_gram
from btjax.numerics import AnyArray, array_module, divide, matmul

CLEAR_GAPS = np.array([0, 1.5, 2.5, 4])

# The ramps follow a true link only roughly, and only as far as the fitted gaps are the true ones.
# So what they explain is scaled up by `_SLACK / reliability ** _DEGREE`. The studies `guessing` and
# `bent_judges` measure how often a link then passes for a cycle, and a cycle for a link.
_SLACK, _DEGREE, _LEAST_RELIABILITY = 1.4, 4, 0.5
_FREE_SLOPES = 4  # Of the five ramps' slopes, since together they keep the size of the gaps.


class LinkSums(NamedTuple):
    """Of the six `link_fields`, and then of the residuals."""

    gram: Float[AnyArray, "*prompts 7 7"]  # The products of their cyclic parts.
    along_gaps: Float[AnyArray, "*prompts 7"]  # Their products with the fitted gaps.
    absorbed: Float[AnyArray, "*prompts"]  # What noise adds to the gaps' own sum of squares.
    # Where the other pairs imply a gap beyond each of `CLEAR_GAPS`: the votes against it, and all.
    upsets: Float[AnyArray, "*prompts 4 2"]


def link_sums(
    graph: Graph,
    gaps: Float[Array, " m"],
    weights: Float[Array, " m"],
    residual: Float[Array, " m"],
    counts: Float[Array, "m 2"],
) -> LinkSums:
    """What one prompt says of the link, in sums that add over prompts. A weight of 0 is no pair."""
    laplacian, working = Laplacian.of(graph, weights), divide(residual, weights)
    green, fields = laplacian.green(), jnp.column_stack([link_fields(gaps), working])
    leverage = laplacian.leverage(green)
    others = gaps - working * leverage / jnp.maximum(1 - leverage, 0.1)
    votes = jnp.stack([jnp.where(others > 0, counts[:, 1], counts[:, 0]), counts.sum(axis=1)], 1)
    clear = (jnp.abs(others)[None] >= CLEAR_GAPS.astype(gaps.dtype)[:, None]) & (weights > 0)[None]
    sums = matmul(weights * gaps, fields), leverage.sum(), matmul(clear.astype(votes.dtype), votes)
    return LinkSums(cyclic_gram(laplacian, fields, green), *sums)


class LinkTest(NamedTuple):
    """What the best rising link makes of the misfit of some votes."""

    p_link: Float[AnyArray, ""]  # The p-value of its explaining no more than by chance.
    p_cycles: Float[AnyArray, ""]  # That of what it leaves.
    explains_most: Bool[AnyArray, ""]


def link_test(
    sums: LinkSums, square: Float[AnyArray, " tables"], linear: Float[AnyArray, "7 tables"]
) -> LinkTest:
    """From X² and the `link_statistics` of the observed table, and then of the drawn ones."""
    xp = array_module(square, linear)
    explained = _explained(sums, linear[2:] - linear[2:, 1:].mean(axis=1, keepdims=True))
    gain = xp.maximum(explained[0] - explained[1:].mean(), 0)
    reliability = xp.maximum(1 - sums.absorbed / sums.along_gaps[1:-1].sum(), _LEAST_RELIABILITY)
    missed = gain * (_SLACK / reliability**_DEGREE - 1)
    # Without each vote's own square, X² does not react to a link's other variances.
    left = square - linear[0] - explained
    return LinkTest(
        p_link=monte_carlo_p(explained[0], explained[1:]),
        p_cycles=monte_carlo_p(left[0] - missed, left[1:]),
        explains_most=_SLACK * gain >= left[0] - left[1:].mean(),
    )


def effect_beyond_links(
    sums: LinkSums, information: Float[ArrayLike, ""], cycles: int
) -> Float[AnyArray, ""]:
    """The θ that the best rising link leaves of a judge's probabilities, which have no noise.

    `information` is the X² that a θ of 1 would give.
    """
    xp, scores, energy = array_module(sums.gram), sums.gram[-1, 1:-1], sums.gram[-1, -1]
    by_chance = _FREE_SLOPES / cycles
    explained = _explained(sums, scores[:, None])[0] - by_chance * energy
    return theta(energy - _SLACK * xp.maximum(explained, 0) / (1 - by_chance), information)


def _explained(sums: LinkSums, scores: Float[AnyArray, "5 tables"]) -> Float[AnyArray, " tables"]:
    """The part of each table's X² that the best rising link explains.

    The ramps' slopes are fitted by least squares. None may be negative, and together they must
    keep the size of the fitted gaps, which a heavily weighted last row sees to.
    """
    xp = array_module(sums.gram, scores)
    values, vectors = xp.linalg.eigh(sums.gram[1:-1, 1:-1])
    roots = xp.sqrt(xp.where(values > 1e-9 * (1 + values.max()), values, 0))[:, None]
    size = sums.along_gaps[1:-1] / sums.along_gaps[1:-1].sum() * 1e3 * xp.sqrt(1 + values.max())
    design, targets = xp.vstack([roots * vectors.T, size]), divide(vectors.T @ scores, roots)
    sized = xp.vstack([targets, xp.full_like(targets[0], size.sum())])
    return xp.sum(targets**2, axis=0) - nonnegative_misfit(design, sized)


def nonnegative_misfit(
    design: Float[AnyArray, "rows ramps"], targets: Float[AnyArray, "rows tables"]
) -> Float[AnyArray, " tables"]:
    """The least sum of squares with no negative slope, from trying every set of the few ramps.

    That does all tables at once, and unlike older SciPy's `nnls` it ends on a singular design.
    """
    xp = array_module(design, targets)
    used = np.array(list(itertools.product([False, True], repeat=design.shape[1])))
    columns = xp.where(used[:, None], design[None], 0)
    slopes = xp.where(used[:, :, None], xp.linalg.pinv(columns) @ targets[None], 0)
    misfit = xp.sum((targets[None] - columns @ slopes) ** 2, axis=1)
    return xp.where((slopes >= 0).all(axis=1), misfit, xp.inf).min(axis=0)
