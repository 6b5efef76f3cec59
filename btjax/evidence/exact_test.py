"""The exact conditional test of Bradley–Terry on one prompt's votes."""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from btjax.codes import Status
from btjax.errors import InputError
from btjax.evidence.chain import draw_tables
from btjax.evidence.effect import Exposure
from btjax.evidence.monte_carlo import either_p
from btjax.evidence.null_law import NullLaw, condition
from btjax.evidence.seeds import Seed, as_seed
from btjax.evidence.statistics import pearson
from btjax.evidence.verdict import ExactTest
from btjax.graphs.incidence import Incidence
from btjax.graphs.topology import Topology
from btjax.models.bradley_terry import Votes, as_votes
from btjax.numerics import count
from btjax.tensors import takes_tensors


@takes_tensors
@functools.partial(jax.jit, static_argnames="draws")
def exact_test(
    key: PRNGKeyArray,
    B: Incidence,
    wins: Int[ArrayLike, " m"],
    losses: Int[ArrayLike, " m"],
    *,
    draws: int = 999,
) -> ExactTest:
    """Tests whether votes come from a Bradley–Terry model, at any number of votes.

    Given each response's number of wins, the law of the votes does not depend on the rewards. The
    test ranks the observed table among others drawn from that law, by Pearson's X² and by a
    fourth-power statistic. It needs no finite MLE, and its level holds however few the votes,
    provided that they are independent. `voter_test` allows for voters who cast several.

    Args:
        key: A JAX random key. Give each prompt its own.
        B: The incidence matrix.
        wins: Wins of each edge's +1 end. Leave ties out. A fraction gives `invalid_input`.
        losses: Wins of its −1 end.
        draws: How many tables to draw; p is at least `1 / (draws + 1)`. Static under `jit`.

    Examples:
        >>> import btjax, jax
        >>> B = btjax.incidence([(0, 1), (1, 2), (2, 0)], 3)
        >>> test = btjax.exact_test(jax.random.key(0), B, [9, 8, 9], [1, 2, 1])
        >>> btjax.Verdict(int(test.verdict())).name
        'obstructed'
    """
    votes = as_votes(B, wins, losses)
    return rank_among_tables(as_seed(key), votes, condition(votes), draws)


def rank_among_tables(seed: Seed, votes: Votes, law: NullLaw, draws: int) -> ExactTest:
    """The test of some votes, under their null law."""
    if draws < 2:
        raise InputError(f"draws must be at least 2, not {draws}.")
    valid = law.status != Status.invalid_input
    topology = Topology.of(votes.graph, votes.observed & valid)

    # The observed table takes the place of one more walk, so that 999 draws fill whole vectors.
    walks = jnp.arange(-1, draws, dtype=jnp.int32)
    squares, quartics, products = draw_tables(seed, law, walks, _statistics)
    found = either_p(squares, quartics), pearson(law.residual, law.variance), squares[1:], quartics
    p_value, statistic, drawn, quartics = (jnp.where(valid, x, jnp.nan) for x in found)
    design = Exposure.of(law.graph, law.cast)
    return ExactTest(
        p_value=p_value,
        statistic=statistic,
        null_mean=jnp.mean(drawn),
        null_variance=jnp.var(drawn, ddof=1),
        null_draws=drawn,
        status=law.status,
        edges=count(topology.edges),
        components=topology.components,
        coverage=topology.coverage(drawn.dtype),
        cycles=topology.cycles,
        df=law.df,
        information=law.variance.sum(),
        excess=jnp.where(valid, products[0] - products[1:].mean(), jnp.nan),
        excess_variance=jnp.where(valid, jnp.var(products[1:], ddof=1), jnp.nan),
        exposure=design.exposure,
        replication=design.replication,
        fourth_power=quartics,
    )


def _statistics(law: NullLaw, tables: Int[Array, "m tables"]) -> Float[Array, "3 tables"]:
    tables = tables.at[:, 0].set(law.wins)
    return jnp.vstack([law.statistics(tables), law.products(tables)])
