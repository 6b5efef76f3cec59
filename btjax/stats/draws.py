"""Blocks of draws from the prompts' null laws, summed as they come."""

import math
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from btjax.batching.kernel import Kernel
from btjax.batching.runner import Runner
from btjax.kernels.exact_test import BLOCK, Block
from btjax.stats.recurring_pairs import PairSurplus, Recurring
from btjax.table.ragged import PerPrompt, PromptGraphs, Runs

_BLOCKS_IN_ALL = 256


class Draws(NamedTuple):
    """What is kept of the draws."""

    sums: Float[np.ndarray, "k tables"]  # Each statistic over all prompts: observed, then drawn.
    blocks: PerPrompt
    exceedances: Float[np.ndarray, "prompts 2"]  # The draws that reach the first two statistics.
    mean: PerPrompt  # For each prompt, that of its drawn X².
    variance: PerPrompt  # Likewise.
    surplus: PairSurplus | None  # Observed less drawn wins, if there are recurring pairs.


def blocks_for(alpha: float, prompts: int, *, cheap: bool, most: int) -> int:
    """One block, or where they are cheap two to eight; and up to `most` to resolve a small alpha.

    More draws give a combined p-value more digits, but the test hardly any more power.
    """
    plenty = min(max(_BLOCKS_IN_ALL // max(prompts, 1), 2), 8) if cheap else 1
    return max(plenty, min(math.ceil(4 / alpha / BLOCK), most))


def draw(
    kernel: Kernel[Block],
    graphs: PromptGraphs,
    blocks: PerPrompt,
    runner: Runner,
    recurring: Recurring = None,
    *,
    after: Any = 0,
    size: tuple[int, int],
    **arrays: Any,
) -> Draws:
    """So many `blocks` for each prompt, `after` those that it has had.

    `size` is the number of statistics, and the most blocks of any prompt.
    """
    statistics, most = size
    prompts, turn = Runs.of(blocks).prompts(), Runs.of(blocks).places()
    block = (turn + np.broadcast_to(after, len(graphs))[prompts]).astype(np.int32)

    sums, own = np.zeros((most, statistics, 1 + BLOCK)), np.zeros((len(graphs), 4))
    surplus = np.zeros(len(recurring.number) if recurring else 0)
    changes = np.zeros((len(recurring.places) * most if recurring else 0, BLOCK))
    seeds = runner.seeds(len(graphs))
    for chunk, found in runner.stream(kernel, graphs, prompts, seed=seeds, block=block, **arrays):
        _add_rows(sums, turn[chunk.jobs], found.statistics, np.arange(len(chunk.jobs)))
        np.add.at(own, chunk.prompts, np.column_stack(found[1:4]))
        if recurring:
            pairs, real = recurring.pairs.locate(chunk.prompts, chunk.shape.m)
            np.add.at(surplus, pairs, -found.changes.sum(axis=2)[real] / (most * BLOCK))
            recurs = recurring.number[pairs] >= 0
            job, edge = (index[recurs] for index in np.nonzero(real))
            rows = recurring.number[pairs[recurs]] * most + turn[chunk.jobs[job]]
            _add_rows(changes, rows, found.changes, job, edge)

    sums = np.hstack([sums[0, :, :1], *sums[:, :, 1:]])
    mean, variance = own[:, 2:].T / np.maximum(blocks, 1)
    draws = Draws(sums, blocks, own[:, :2], mean, variance, None)
    if not recurring:
        return draws
    tables = np.pad(changes.reshape(-1, most * BLOCK), ((0, 0), (1, 0)))
    tables -= tables.mean(axis=1, keepdims=True)
    return draws._replace(surplus=PairSurplus(surplus, tables.var(axis=1), tables))


def _add_rows(total: np.ndarray, rows: np.ndarray, values: Any, *index: np.ndarray) -> None:
    """`np.add.at(total, rows, values[index])`, but many times faster."""
    order = np.argsort(rows, kind="stable")
    distinct, starts = np.unique(rows[order], return_index=True)
    total[distinct] += np.add.reduceat(values[*(i[order] for i in index)], starts, dtype=float)
