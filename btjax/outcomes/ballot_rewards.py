"""Plackett–Luce's rewards, from ballots of many sizes that are padded into a few blocks."""

from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from btjax.batching.program import OnHost
from btjax.codes import Status
from btjax.fitting.rankings import RankingFit, entry_scores, fit_blocks
from btjax.inference.evidence import Evidence
from btjax.inference.study import Study
from btjax.numerics import AnyArray
from btjax.table.ballots import Ballots
from btjax.table.table import ballots_of

_FEW_ITEMS, _FEW_PLACES = 64, 4096
_AT_ONCE = 2**20  # About this many pairs of places are fitted together.
_SMALL = 10**6  # Up to this many pairs of places, one block costs less than compiling for several.


class Blocks(eqx.Module):
    """The arguments of `fit_blocks`, with the weights of all the blocks end to end in `counts`."""

    blocks: list[tuple[AnyArray, AnyArray, AnyArray]]  # Each one's `orders`, `ranks` and `top`.
    counts: Float[AnyArray, " ballots"]
    ridge: Float[AnyArray, ""]
    n: int = eqx.field(static=True)

    @property
    def light(self) -> bool:
        """Whether its fit is too small to repay optimising."""
        return self.n <= _FEW_ITEMS and sum(x[0].size for x in self.blocks) <= _FEW_PLACES

    def arguments(self) -> list[tuple[Array, Array, Array | None, Array | None]]:
        """Each block with its own weights."""
        weights = jnp.split(
            self.counts, np.cumsum([len(x[0]) for x in self.blocks[:-1]], dtype=int)
        )
        return [(x[0], own, *x[1:]) for x, own in zip(self.blocks, weights, strict=True)]

    def fit(self) -> RankingFit:
        return fit_blocks(self.arguments(), self.n, self.ridge)

    def describe(self, result: RankingFit) -> tuple[Array, Float[Array, "2 places"]]:
        """The deviance; and the residual and its variance at each place of each ballot."""
        each = entry_scores(result, result.rewards)
        return result.deviance, jnp.hstack([jnp.stack(x).reshape(2, -1) for x in each])


@OnHost
def fit_alone(data: Blocks) -> Any:
    """A `BaseFit` of NumPy arrays, without its data or what its intervals need."""
    return replace(data.fit(), _data=None)


class BallotBlocks(NamedTuple):
    """The arguments of the fit, and where the ballots lie in them."""

    data: Blocks
    slot: Int[np.ndarray, " ballots"]  # In its `counts`.
    place: Int[np.ndarray, " entries"]  # In what it `describe`s.
    weights: Float[np.ndarray, " ballots"]  # What each adds to its slot.

    @classmethod
    def of(
        cls,
        ballots: Ballots,
        top: Int[np.ndarray, " ballots"],
        weights: Float[np.ndarray, " ballots"],
        n: int,
        ridge: float,
    ) -> "BallotBlocks":
        """Only the first `top` places of a ballot are ranked, and at 0 it is left out.

        A tie costs many times what a stage does, so if there are any, like ballots share a slot.
        """
        entries = ballots.entries
        tied = np.any(ballots.rank < np.minimum(entries.places(), top[entries.prompts()]))
        distinct = like = np.arange(len(ballots))
        if tied:
            contents = ballots.response.astype(np.int64) << 20 | entries.spread(top) << 10
            digests = ballots.digest(contents | ballots.rank)
            _, distinct, like = np.unique(digests, return_index=True, return_inverse=True)
        sizes = entries.sizes[distinct]
        small = len(sizes) * sizes.max() ** 2 <= 2 * _SMALL
        ladder = np.zeros(len(sizes)) if small else np.ceil(2 * np.log2(sizes))
        blocks, (slot, first), slots, places = [], np.zeros((2, len(sizes)), int), 0, 0
        for rung in np.unique(ladder):
            own = np.flatnonzero(ladder == rung)
            shape = max(64, 1 << (len(own) - 1).bit_length()), int(sizes[own].max())
            (orders, ranks), tops = np.full((2, *shape), -1, np.int32), np.ones(shape[0], np.int32)
            index, real = entries.locate(distinct[own], shape[1])
            orders[: len(own)][real], ranks[: len(own)][real] = (
                ballots.response[index],
                ballots.rank[index],
            )
            tops[: len(own)] = np.maximum(top[distinct[own]], 1)
            blocks.append((orders, ranks if tied else None, tops))
            slot[own] = slots + np.arange(len(own))
            first[own] = places + shape[1] * np.arange(len(own))
            slots, places = slots + shape[0], places + orders.size
        weights = weights * (top > 0)
        data = Blocks(blocks, np.bincount(slot[like], weights, slots), np.float64(ridge), n)
        return cls(data, slot[like], entries.spread(first[like]) + entries.places(), weights)


def with_ballot_rewards(evidence: Evidence, study: Study) -> Evidence:
    """In place of those of the pairs. Many prompts are fitted as the components of one graph."""
    table, runner, ballots = study.table, study.runner, ballots_of(study.table)
    prompt, top = ballots.prompts(table.responses), ballots.top()
    weights = ballots.weights()
    weights = weights * (np.bincount(prompt) / np.bincount(prompt, weights))[prompt]
    turn = (np.cumsum(np.bincount(prompt, ballots.entries.sizes**2 / 2)) // _AT_ONCE)[prompt]

    size, converged = len(table.names), np.zeros(len(table), bool)
    rewards, component, diverges = np.zeros(size), np.zeros(size, np.int32), np.zeros(size, bool)
    for own in np.split(np.arange(len(ballots)), np.flatnonzero(np.diff(turn)) + 1):
        runner.report("Fitting rewards", int(own[0]), len(ballots))
        start, stop = table.responses.starts[[prompt[own[0]], prompt[own[-1]] + 1]].tolist()
        part, n = ballots.take(own), stop - start
        part = replace(part, response=part.response - start)
        padded = max(16, 1 << (n - 1).bit_length())
        data = BallotBlocks.of(part, top[own], weights[own], padded, ridge=0.0).data
        fit = fit_alone(data, light=data.light)
        rewards[start:stop] = np.where(fit.observed, fit.rewards, np.nan)[:n]
        component[start:stop] = fit.component[:n] + start
        diverges[start:stop] = (fit.observed & ~fit.finite_mle)[:n]
        converged[prompt[own]] = fit.status != Status.max_steps
    responses = table.responses
    fits = evidence.fits._replace(
        rewards=rewards,
        component=component - responses.spread(responses.starts[:-1]),
        finite_mle=responses.count(diverges) == 0,
        converged=converged,
        # A response that stands only on ballots that are all one tie has no vote that counts.
        components=evidence.fits.components - responses.count(np.isnan(rewards)),
    )
    return replace(evidence, fits=fits)
