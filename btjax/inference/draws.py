"""Blocks of draws from the prompts' null laws, summed as they come."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from btjax.batching.kernel import Kernel
from btjax.batching.padding import Indices
from btjax.batching.runner import Stream
from btjax.inference.distinct_prompts import DistinctPrompts
from btjax.inference.law_kernels import BLOCK, Drawn
from btjax.inference.recurring_pairs import RecurringResiduals
from btjax.inference.study import Study
from btjax.table.ragged import PerPrompt

FEW = 16  # The draws that each prompt of a large table starts with.
SMALL_TABLE = 20_000  # Up to this many cycles, draws are cheap.
_BLOCKS_IN_ALL = 256
_BLOCS = 32  # Of prompts, whose few draws are summed before they are mixed.


class Draws(NamedTuple):
    """What is kept of the draws."""

    sums: Float[np.ndarray, "k tables"]  # Each statistic over all prompts: observed, then drawn.
    drawn: PerPrompt  # How many draws each prompt had.
    exceedances: Float[np.ndarray, "prompts 2"]  # The draws that reach the first two statistics.
    mean: PerPrompt  # For each prompt, that of its drawn X².
    variance: PerPrompt  # Likewise.
    sizes: Float[np.ndarray, "prompts 2 2"]  # As in `Drawn`.
    residuals: RecurringResiduals | None  # Observed less drawn wins, if there are recurring pairs.

    def plus(self, other: "Draws") -> "Draws":
        """With those of other prompts."""
        residuals = None
        if (mine := self.residuals) and (theirs := other.residuals):
            tables = np.add(mine.tables, theirs.tables)  # pyright: ignore
            residuals = RecurringResiduals.of(mine.each + theirs.each, tables)
        added = (x + y for x, y in zip(self[:-1], other[:-1], strict=True))
        return Draws._make([*added, residuals])


class Statistics(NamedTuple):
    """What is computed on the tables that are drawn. The first two statistics are tested."""

    kernel: Kernel[Drawn]
    rows: int  # How many there are.
    distinct: DistinctPrompts  # The prompts that the kernel's arguments are given for.
    arrays: dict[str, Any]  # Those arguments, with the null laws as `law`.


def blocks_for(alpha: float, prompts: int, cycles: int, *, most: int) -> int:
    """One block, or where they are cheap two to eight; and up to `most` to resolve a small alpha.

    More draws give a combined p-value more digits, but the test hardly any more power.
    """
    plenty = min(max(_BLOCKS_IN_ALL // max(prompts, 1), 2), 8) if cycles <= SMALL_TABLE else 1
    return max(plenty, min(math.ceil(4 / alpha / BLOCK), most))


def draw(
    statistics: Statistics, marked: PerPrompt, blocks: int, study: Study, after: int = 0
) -> Draws:
    """So many `blocks` for each marked prompt, `after` those that it has had."""
    prompts = np.repeat(np.flatnonzero(marked), blocks)
    turn = np.arange(len(prompts)) % blocks
    first = BLOCK * (after + turn).astype(np.int32)
    jobs = _Jobs(prompts, first[:, None] + np.arange(BLOCK, dtype=np.int32), turn, blocks)
    found = _summed(statistics, jobs, study)
    return found.joined(lambda x: np.hstack([x[0, :, :1], *x[:, :, 1:]]))


def draw_few(statistics: Statistics, marked: PerPrompt, blocks: int, study: Study) -> Draws:
    """`FEW` for each marked prompt, mixed into so many `blocks` of draws of their sum.

    A bloc's observed sum is exchangeable with its drawn ones, and blocs are independent. So to pick
    one of them at random in each bloc, and add those up, is to draw from an exact null law. The
    picks include the observed sum, which pulls them towards it. Stretching undoes that, and changes
    no rank: their mean is then that of the real draws, and their variance allows for its error.
    """
    prompts = np.flatnonzero(marked)
    walks = np.broadcast_to(np.arange(FEW, dtype=np.int32), (len(prompts), FEW))
    # At random, or prompts whose names make them alike could all fall into one bloc.
    bloc = study.runner.rng(Stream.blocs_of_prompts).permutation(len(prompts)) % _BLOCS
    jobs, rng = _Jobs(prompts, walks, bloc, _BLOCS), study.runner.rng(Stream.mixed_tables)
    picks = rng.integers(1 + FEW, size=(_BLOCS, 1 + blocks * BLOCK))
    picks[:, 0], stretch = 0, 1 + 1 / FEW

    def mix(by_bloc: Float[np.ndarray, "blocs k few"]) -> Float[np.ndarray, "k tables"]:
        sums = sum(x[:, own] for x, own in zip(by_bloc, picks, strict=True))
        return sums[:, :1] + stretch * (sums - sums[:, :1])  # pyright: ignore[reportIndexIssue]

    draws = _summed(statistics, jobs, study).joined(mix)
    return draws._replace(variance=stretch * draws.variance)


class _Jobs(NamedTuple):
    prompts: Indices
    walks: Int[np.ndarray, "jobs draws"]
    slots: Indices  # Jobs in one slot are summed, draw by draw.
    size: int  # The number of slots.


class _Sums(NamedTuple):
    statistics: Float[np.ndarray, "slots k tables"]
    changes: Float[np.ndarray, "slots recurring tables"]
    residuals: Float[np.ndarray, " pairs"] | None
    drawn: PerPrompt
    exceedances: Float[np.ndarray, "prompts 2"]
    mean: PerPrompt
    variance: PerPrompt
    sizes: Float[np.ndarray, "prompts 2 2"]

    def joined(self, join: Callable[[np.ndarray], np.ndarray]) -> Draws:
        """`join` makes one row of tables, the observed one first, from those of the slots."""
        residuals = None
        if self.residuals is not None:
            residuals = RecurringResiduals.of(self.residuals, join(self.changes))
        return Draws(join(self.statistics), *self[3:], residuals)


def _summed(statistics: Statistics, jobs: _Jobs, study: Study) -> _Sums:
    (kernel, rows, distinct, arrays), (prompts, walks, slots, size) = statistics, jobs
    runner, recurring = study.runner, study.recurring
    width, blocks = walks.shape[1], np.bincount(prompts, minlength=len(distinct.whole))
    sums, own = np.zeros((size, rows, 1 + width)), np.zeros((len(blocks), 8))
    followed = len(recurring.places) if recurring else 0
    changes = np.zeros((size * followed, 1 + width))
    residuals = np.zeros(len(recurring.number)) if recurring else None

    kernel, laws = kernel._replace(tables=width), distinct.of_prompt[prompts]
    arrays = arrays | dict(seed=runner.seeds(len(blocks), Stream.tables)[prompts], walks=walks)
    for chunk, found in runner.stream(kernel, distinct.graphs, laws, **arrays):
        these = prompts[chunk.jobs]
        _add_rows(sums, slots[chunk.jobs], found.statistics, np.arange(len(chunk.jobs)))
        np.add.at(own, these, np.column_stack([*found[1:4], found.sizes.reshape(-1, 4)]))
        if recurring and residuals is not None:
            pairs, real = recurring.pairs.locate(these, chunk.shape.m)
            mean = found.changes.sum(axis=2) / (width * blocks[these, None])
            np.add.at(residuals, pairs, -mean[real])
            recurs = recurring.number[pairs] >= 0
            job, edge = (index[recurs] for index in np.nonzero(real))
            places = slots[chunk.jobs[job]] * followed + recurring.number[pairs[recurs]]
            _add_rows(changes[:, 1:], places, found.changes, job, edge)

    means = own[:, 2:] / np.maximum(blocks, 1)[:, None]
    moments = means[:, 0], means[:, 1], means[:, 2:].reshape(-1, 2, 2)
    changes = changes.reshape(size, followed, 1 + width)
    return _Sums(sums, changes, residuals, width * blocks, own[:, :2], *moments)


def _add_rows(total: np.ndarray, rows: np.ndarray, values: Any, *index: np.ndarray) -> None:
    """`np.add.at(total, rows, values[index])`, but many times faster."""
    order = np.argsort(rows, kind="stable")
    distinct, starts = np.unique(rows[order], return_index=True)
    total[distinct] += np.add.reduceat(values[*(i[order] for i in index)], starts, dtype=float)
