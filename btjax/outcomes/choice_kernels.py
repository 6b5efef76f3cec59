"""The exact test of Luce's model in an audit. A graph here joins responses to their sets."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from btjax.batching.kernel import Kernel, kernel
from btjax.evidence.between_choosers import BetweenChoosers, between_choosers
from btjax.evidence.luce import Context, condition_choices, exposure_of_sets, fitted_choices
from btjax.evidence.null_law import NullLaw
from btjax.evidence.seeds import Seed
from btjax.evidence.statistics import pearson
from btjax.graphs.incidence import Graph
from btjax.graphs.topology import Topology
from btjax.inference.law_kernels import Drawn, Walks, draw_block, null_law, stored
from btjax.numerics import count

_WIDTHS = 8, 32, 128, 256, 512  # Of responses. Each costs a compilation.


def _with_law(found: Kernel) -> Kernel:
    return found._replace(axes=null_law.axes | found.axes)


@kernel("Finding cycles")
def cycles_of_sets(graph: Graph) -> dict[str, Array]:
    """The fields of `PromptFit` that say what can be tested."""
    shape = Topology.of(graph, graph.real)
    return dict(edges=count(shape.edges), cycles=shape.cycles, coverage=shape.coverage(float))


@_with_law
@kernel("Conditioning", pairs="chosen fitted")
def choice_law(
    graph: Graph, chosen: Float[Array, " m"]
) -> tuple[NullLaw, dict[str, Any], dict[str, Any]]:
    """As `null_law`, and then the fitted choices."""
    law = jax.lax.optimization_barrier(condition_choices(graph, chosen))
    return *stored(law, exposure_of_sets(law)), dict(fitted=fitted_choices(law))


def kernels_for(responses: int) -> tuple[Kernel[Drawn], Kernel[BetweenChoosers]]:
    """The draws and the comparison of voters, for graphs of at most so many responses."""
    return _kernels(next(x for x in _WIDTHS if x >= responses))


@functools.cache
def _kernels(width: int) -> tuple[Kernel[Drawn], Kernel[BetweenChoosers]]:
    def statistics(law: NullLaw, tables: Int[Array, "m tables"]) -> Float[Array, "2 tables"]:
        residual = law.residual_of(tables)
        pooled = Context.of(law, width).fourth_power(residual)
        return jnp.stack([pearson(residual, law.variance), pooled])

    @kernel("Testing", jobs="seed walks")
    def draw_choices(graph: Graph, law: NullLaw, seed: Seed, walks: Walks) -> Drawn:
        found = draw_block(graph, law, seed, walks, statistics)
        return found._replace(changes=found.changes[:0])

    @kernel("Comparing voters", pairs="chosen")
    def compare(graph: Graph, law: NullLaw, chosen: Array) -> BetweenChoosers:
        return between_choosers(law._replace(graph=graph), chosen, width)

    return _with_law(draw_choices), _with_law(compare)
