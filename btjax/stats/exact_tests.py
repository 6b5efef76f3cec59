"""The exact tests of all prompts, with as many draws as each turns out to need."""

from typing import NamedTuple

import numpy as np

from btjax.batching.runner import Runner
from btjax.evidence.monte_carlo import p_from_counts
from btjax.evidence.null_law import NullLaw
from btjax.evidence.verdict import ExactTest
from btjax.kernels.exact_test import BLOCK, draw_pearson, null_law
from btjax.kernels.prompts import PromptFit
from btjax.stats.draws import Draws, blocks_for, draw
from btjax.stats.estimate import padded_q_values
from btjax.stats.recurring_pairs import Recurring
from btjax.table.ragged import PerPair, PerPrompt, PromptGraphs

# Work is counted in blocks times cycles.
_SMALL_TABLE = 20_000  # Up to this many cycles, draws are cheap.
_EXTRA_WORK = 800_000  # What may always be spent on resolving small p-values.
_EXTRA_SHARE = 5  # Or this many times the work of one block for every prompt, if that is more.
_NEAR_FLOOR = 2  # A p-value is refined while at most this many draws reach the statistic.


class Tests(NamedTuple):
    """The tests of all prompts."""

    each: ExactTest  # A batch, without its draws. An untested prompt has a p-value of NaN.
    laws: NullLaw  # Their null laws.
    draws: Draws  # Those that all prompts got alike, for the combined test.
    undecided: PerPrompt  # Those that the budget of draws could not resolve.


def compile_ahead(graphs: PromptGraphs, counts: PerPair, runner: Runner) -> None:
    """Lets the test compile during other work, for the prompts that are sure to have a cycle."""
    likely = np.flatnonzero(graphs.pairs.sizes >= graphs.responses.sizes)
    if len(likely):
        law, _ = runner.prepare(null_law, graphs, likely, counts=counts, tilt=counts[:, 0])
        jobs, seed = np.tile(likely, 2), runner.seeds(len(graphs))
        runner.prepare(draw_pearson, graphs, jobs, law=law, seed=seed, block=jobs.astype(np.int32))


def exact_tests(
    graphs: PromptGraphs,
    counts: PerPair,
    fits: PromptFit,
    tested: PerPrompt,
    alpha: float,
    runner: Runner,
    recurring: Recurring,
) -> Tests:
    """Tests the marked prompts. One whose totals fix all its votes has p = 1, and needs no draw."""
    tilt = np.zeros(len(counts))
    laws, fields = runner.run(null_law, graphs, np.flatnonzero(tested), counts=counts, tilt=tilt)
    df = np.asarray(laws.df)

    work = max(int(df.sum()), 1)
    budget = max(_EXTRA_WORK, _EXTRA_SHARE * work)
    most = blocks_for(alpha, cheap=work <= _SMALL_TABLE, most=min(budget // work, 500))
    blocks = np.where(df > 0, most, 0)
    draws = draw(draw_pearson, graphs, blocks, runner, recurring, size=(1, most), law=laws)
    draws.exceedances[~tested] = np.nan
    p_value, undecided = _refine(graphs, laws, draws, budget, alpha, runner)

    fields |= dict(
        p_value=p_value,
        null_mean=draws.mean,
        null_variance=draws.variance,
        null_draws=np.zeros((len(graphs), 0)),
        status=laws.status,
        edges=fits.edges,
        components=np.zeros_like(df),
        coverage=fits.coverage,
        cycles=fits.cycles,
        df=df,
        excess_variance=draws.variance,
    )
    return Tests(ExactTest(**fields), laws, draws, undecided)


def _refine(
    graphs: PromptGraphs, laws: NullLaw, first: Draws, budget: int, alpha: float, runner: Runner
) -> tuple[PerPrompt, PerPrompt]:
    """Draws more where a p-value near its floor might yet pass Benjamini–Hochberg.

    A prompt stops once it passes, leaves the floor, or resolves `alpha / prompts`. Stopping at
    the first pass lets the false discovery rate exceed `alpha` a little. Returns the p-values, and
    the prompts that the budget left undecided.
    """
    exceedances, blocks = first.exceedances, first.blocks
    kernel = draw_pearson._replace(task="Refining small p-values")
    enough = 2 * np.isfinite(exceedances).sum() / alpha
    while True:
        p_value = p_from_counts(exceedances, BLOCK * blocks)
        near_floor = (blocks > 0) & (exceedances <= _NEAR_FLOOR) & (BLOCK * blocks < enough)
        undecided = near_floor & (padded_q_values(p_value) > alpha)
        more = np.where(undecided, 3 * blocks, 0)
        budget -= int(more @ laws.df)
        if not undecided.any() or budget < 0:
            return p_value, undecided
        further = draw(kernel, graphs, more, runner, after=blocks, law=laws)
        exceedances, blocks = exceedances + further.exceedances, blocks + more
