"""The exact test in an audit: condition a prompt once, and draw from its law in blocks."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from btjax.batching.kernel import kernel
from btjax.evidence.chain import draw_tables
from btjax.evidence.effect import Exposure
from btjax.evidence.enumeration import list_tables
from btjax.evidence.link_test import link_sums
from btjax.evidence.monte_carlo import exceedances, tail
from btjax.evidence.null_law import NullLaw, condition
from btjax.evidence.seeds import Seed
from btjax.evidence.statistics import pearson
from btjax.evidence.voter_correction import between_voters
from btjax.graphs.connectivity import touched
from btjax.graphs.incidence import Graph
from btjax.models.bradley_terry import as_votes
from btjax.numerics import matmul

BLOCK = 128  # Draws come in blocks, so that any number of them needs one compiled function.
CLEAR, LINKS, ROWS = slice(2, 4), slice(4, 11), 11  # Among the rows of `draw_statistics`.
# Its logarithms make the deviance dear, so it is found on only so many of a block's draws.
_DEVIANCE_EVERY, _FEWEST_DEVIANCES = 16, 4
Walks = Int[Array, " draws"]  # The numbers of a block's draws.
LAW = "votes wins tilt logits residual variance nearest remainder cast scale own dispersion lean"


@kernel("Conditioning", pairs=f"counts {LAW}", responses="component")
def null_law(
    graph: Graph, counts: Float[Array, "m 2"], tilt: Float[Array, " m"]
) -> tuple[NullLaw, dict[str, Any]]:
    """The law of these wins and losses, as it is `stored`."""
    # Fused with the fit, its sums would round differently on one machine and on several.
    law = jax.lax.optimization_barrier(condition(as_votes(graph, *counts.T), tilt))
    return stored(law, Exposure.of(graph, law.cast))


def stored(law: NullLaw, exposure: Exposure) -> tuple[NullLaw, dict[str, Any]]:
    """The law without its padded graph; and what is known of its test before any draw."""
    fields = dict(statistic=pearson(law.residual, law.variance), information=law.variance.sum())
    return law._replace(graph=None), fields | exposure._asdict()


class Drawn(NamedTuple):
    """One block of draws from one prompt's law."""

    statistics: Float[Array, "k tables"]  # On the observed table, and then the drawn ones.
    exceedances: Float[Array, " 2"]  # How many draws reach the observed X², and its fourth power.
    mean: Float[Array, ""]  # Of the drawn X².
    variance: Float[Array, ""]  # Of the drawn X².
    sizes: Float[Array, "2 2"]  # The excess of its `products` and `deviance`, and their variance.
    changes: Int[Array, "m draws"]  # Each pair's drawn wins less its observed ones.


@kernel("Testing", pairs=f"extra {LAW}", responses="component", jobs="seed walks")
def draw_statistics(graph: Graph, law: NullLaw, seed: Seed, walks: Walks, extra: Array) -> Drawn:
    """The law's `statistics`; its `clarity` where `extra` is ±1; its `link_statistics`."""
    return draw_block(graph, law, seed, walks, functools.partial(_every_statistic, extra))


class Enumerated(NamedTuple):
    """A `Drawn` that holds all of a law's tables."""

    statistics: Float[Array, "k tables"]
    probability: Float[Array, " all"]
    tails: Float[Array, " 2"]  # The chance of reaching the observed X², and its fourth power.
    mean: Float[Array, ""]
    variance: Float[Array, ""]
    sizes: Float[Array, "2 2"]
    changes: Int[Array, "m all"]


@kernel("Enumerated tables", pairs=f"extra {LAW}", responses="component")
def enumerate_statistics(graph: Graph, law: NullLaw, extra: Array) -> Enumerated:
    """Those of `draw_statistics`."""
    law, observed = _restored(graph, law), law.wins[:, None]
    tables, probability = list_tables(law, BLOCK)
    every = jnp.hstack([observed, tables])
    found = _every_statistic(extra, law, every)
    tails = jax.vmap(tail, (0, 0, None))(found[:2, 0], found[:2, 1:], probability)
    values = jnp.stack([found[0], law.products(every), law.deviance(every)])
    mean = matmul(values[:, 1:], probability)
    variance = matmul((values[:, 1:] - mean[:, None]) ** 2, probability)
    sizes = jnp.stack([values[1:, 0] - mean[1:], variance[1:]], axis=1)
    return Enumerated(found, probability, tails, mean[0], variance[0], sizes, tables - observed)


enumerate_statistics = enumerate_statistics._replace(tables=BLOCK)


def _every_statistic(extra: Array, law: NullLaw, tables: Array) -> Float[Array, "k tables"]:
    sides = (extra == side for side in (1, -1))
    clear = [jnp.sum(law.clarity(tables), axis=0, where=x[:, None]) for x in sides]
    return jnp.vstack([law.statistics(tables), *clear, law.link_statistics(tables)])


@kernel("Adjusting", pairs=f"pair design {LAW}", responses="component", jobs="seed walks")
def draw_adjusted(
    graph: Graph, law: NullLaw, seed: Seed, walks: Walks, pair: Array, design: Array
) -> Drawn:
    """The graph's edges are cells, and the statistics are the law's `adjusted_statistics`."""
    found = draw_block(
        graph, law, seed, walks, lambda law, y: law.adjusted_statistics(pair, design, y)
    )
    return found._replace(changes=jax.ops.segment_sum(found.changes, pair, len(pair)))


def draw_block(
    graph: Graph, law: NullLaw, seed: Seed, walks: Walks, of: Callable[[NullLaw, Array], Array]
) -> Drawn:
    """The statistics `of` a stored law's observed table, and of one for each of the walks."""
    law, observed = _restored(graph, law), law.wins[:, None]
    tables = draw_tables(seed, law, walks)
    every = jnp.hstack([observed, tables])
    found = of(law, every)
    reached, drawn = jax.vmap(exceedances)(found[:2, 0], found[:2, 1:]), found[0, 1:]
    some = every[:, : 1 + max(len(walks) // _DEVIANCE_EVERY, _FEWEST_DEVIANCES)]
    sizes = jnp.stack([_excess(law.products(every)), _excess(law.deviance(some))])
    return Drawn(found, reached, drawn.mean(), drawn.var(ddof=1), sizes, tables - observed)


def _excess(values: Float[Array, " tables"]) -> Float[Array, " 2"]:
    """The observed value less the mean of the drawn ones, and the variance of that."""
    drawn = values[1:]
    return jnp.stack([values[0] - drawn.mean(), drawn.var(ddof=1) * (1 + 1 / len(drawn))])


def _restored(graph: Graph, law: NullLaw) -> NullLaw:
    """A `stored` law on its padded graph.

    Padding is zeros, which would put the responses that it adds into component 0. So each response
    with no free edge is made a component of its own again.
    """
    alone = jnp.arange(graph.n, dtype=jnp.int32)
    component = jnp.where(touched(graph, law.free), law.component, alone)
    return law._replace(graph=graph, component=component)


voter_sums = kernel("Comparing voters", pairs="logits weights scale counts")(between_voters)


link_kernel = kernel("Checking the link", pairs="gaps weights residual counts")(link_sums)
