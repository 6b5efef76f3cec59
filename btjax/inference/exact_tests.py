"""The exact tests of all prompts, with as many draws as each turns out to need."""

import functools
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from btjax import limits
from btjax.batching.runner import Runner
from btjax.evidence.monte_carlo import bonferroni_p, either_p, p_from_counts
from btjax.evidence.multiple_testing import benjamini_hochberg
from btjax.evidence.null_law import NullLaw
from btjax.evidence.variance_ratio import Noise
from btjax.evidence.verdict import ExactTest
from btjax.inference.distinct_prompts import DistinctPrompts
from btjax.inference.draws import FEW, SMALL_TABLE, Draws, Statistics, blocks_for, draw, draw_few
from btjax.inference.enumeration import draw_enumerated, enumerable
from btjax.inference.law_kernels import (
    BLOCK,
    draw_statistics,
    enumerate_statistics,
    link_kernel,
    null_law,
    voter_sums,
)
from btjax.inference.prompt_fits import PromptFit
from btjax.inference.study import Study
from btjax.table.ragged import PerPair, PerPrompt, PromptGraphs
from btjax.table.table import Table

# For `_light`. The studies `few_draws` and `few_draws_power` measure the level and the power.
_MANY_PROMPTS, _LIGHT, _FEW_VOTES = 1000, 256, 64

# These trade time against small p-values. Work is counted in blocks times cycles.
_EXTRA_WORK = 800_000  # What may always be spent on resolving small p-values.
_EXTRA_SHARE = 5  # Or this many times the work of one block for every prompt, if that is more.
_NEAR_FLOOR = 2  # A p-value is refined while at most this many draws reach a statistic.
_REACH = 16  # In a large table: only while none does, unless its q-value is within this of alpha.


class Reach(NamedTuple):
    """The prompts that are tested; and those that are not, or only in part."""

    tested: PerPrompt
    fractional: PerPrompt
    weighted: PerPrompt
    large: PerPrompt

    @classmethod
    def of(cls, table: Table, cycles: PerPrompt) -> "Reach":
        """For a table of pairs, whose prompts have so many cycles."""
        fractional, has_cycle = table.pairs.count(table.fractional) > 0, cycles > 0
        weighted = has_cycle & table.reweighted()
        large = has_cycle & (table.responses.sizes > limits.MAX_TESTED)
        return cls(has_cycle & ~fractional & ~weighted, fractional, weighted, large)

    def unless_untestable(self, weights: PerPair, graphs: PromptGraphs) -> PerPair:
        """NaN on the prompts whose votes have no null law."""
        return np.where(graphs.pairs.spread(self.fractional | self.weighted), np.nan, weights)


class NullLaws(NamedTuple):
    """Those of a table's distinct prompts, and what to compute on the tables that are drawn."""

    reach: Reach
    fields: dict[str, Any]  # Those of `ExactTest` that need no draw, and of `Exposure`.
    statistics: Statistics

    @property
    def law(self) -> NullLaw:
        return self.statistics.arrays["law"]


class Dependence(NamedTuple):
    """How a table's X² differs from that of independent votes, where there is no cycle."""

    shift: float  # What is added to its mean.
    noise: Noise
    excess_variance: float  # The least that `ExactTest.excess` of the table can be taken to have.


class Tests(NamedTuple):
    """The tests of all prompts."""

    each: ExactTest  # A batch, without its draws. An untested prompt has a p-value of NaN.
    p_value: float  # Of all prompts together.
    laws: NullLaws
    draws: Draws  # The same number for every prompt, for the combined test.
    undecided: PerPrompt  # Those that the budget of draws could not resolve.
    dependence: Dependence | None = None  # If they have been corrected for that.
    repeated: Table | None = None  # With all of each voter's votes, if their means were tested.

    def with_p_values(self, each: PerPrompt, whole: float) -> "Tests":
        """Others than the draws gave, which more draws could not change."""
        tests, undecided = replace(self.each, p_value=each), np.zeros(len(each), bool)
        return self._replace(each=tests, p_value=whole, undecided=undecided)

    def corrected(
        self, each: ExactTest, p_value: float, noise: Noise, excess_variance: float
    ) -> "Tests":
        """If only one prompt has a free cycle, the table's p-value is its own."""
        if np.count_nonzero(each.df) == 1:
            each = replace(each, p_value=np.where(each.df > 0, p_value, each.p_value))
        dependence = Dependence(float(noise.mean - self.draws.mean.sum()), noise, excess_variance)
        return self._replace(each=each, p_value=float(p_value), dependence=dependence)


def compile_ahead(
    distinct: DistinctPrompts,
    counts: PerPair,
    extra: PerPair,
    by_bloc: PerPair | None,
    runner: Runner,
) -> None:
    """Lets the test compile during other work, for the prompts that are sure to have a cycle."""
    graphs, votes = distinct.graphs, counts.sum(axis=1)
    cycles = np.maximum(graphs.pairs.sizes - graphs.responses.sizes + 1, 0)
    if not len(likely := np.flatnonzero(cycles)):
        return
    law, _ = runner.prepare(null_law, graphs, likely, counts=counts, tilt=votes)
    if (small := enumerable(distinct, cycles, votes)).any():
        runner.prepare(enumerate_statistics, graphs, np.flatnonzero(small), law=law, extra=extra)
    jobs, repeats = np.tile(np.flatnonzero(cycles * ~small), 2), graphs.pairs.count(votes - 1)
    light = _light((cycles * ~small)[distinct.of_prompt], repeats[distinct.of_prompt] / 4).any()
    for width in (FEW, BLOCK)[not light :] if len(jobs) else ():
        seed, walks = np.zeros((1, 2), np.uint32), np.zeros((1, width), np.int32)
        arrays = dict(law=law, seed=seed, walks=walks, extra=extra)
        runner.prepare(draw_statistics._replace(tables=width), graphs, jobs, **arrays)
    fit = dict(weights=law.variance, counts=counts, residual=law.residual)
    runner.prepare(link_kernel, graphs, likely, gaps=law.logits, **fit)
    if by_bloc is not None:
        fit = dict(logits=law.logits, weights=law.variance, scale=law.scale)
        runner.prepare(voter_sums, graphs, likely, counts=by_bloc, **fit)


def rank_among_draws(laws: NullLaws, fits: PromptFit, study: Study) -> Tests:
    """Under any null law. A prompt whose totals fix all its counts has p = 1, and needs no draw."""
    own, alpha = laws.statistics.distinct.of_prompt, study.rules.alpha
    df, fields = np.asarray(laws.law.df)[own], {name: x[own] for name, x in laws.fields.items()}

    work = max(int(df.sum()), 1)
    budget = max(_EXTRA_WORK, _EXTRA_SHARE * work)
    prompts = int(np.count_nonzero(df))
    most = blocks_for(alpha, prompts, work, most=min(budget // work, 500))
    draws = _first_draws(laws, fields["replication"], most, study)
    draws.exceedances[~laws.reach.tested] = np.nan
    p_value, undecided = _refine(laws, draws, budget * (prompts > 1), study)
    combined = float(either_p(*draws.sums[:2]))
    if prompts == 1:  # Its draws are the table's, so it needs no bound on its p-value.
        p_value[df > 0], undecided[:] = combined, False

    fields |= dict(
        p_value=p_value,
        null_mean=draws.mean,
        null_variance=draws.variance,
        null_draws=np.zeros((len(df), 0)),
        status=np.asarray(laws.law.status)[own],
        edges=fits.edges,
        components=np.zeros_like(df),
        coverage=fits.coverage,
        cycles=fits.cycles,
        df=df,
        excess=draws.sizes[:, 0, 0],
        excess_variance=draws.sizes[:, 0, 1],
        fourth_power=np.zeros((len(df), 1)),
    )
    del fields["repeated"], fields["checked"]
    return Tests(ExactTest(**fields), combined, laws, draws, undecided)


def _first_draws(laws: NullLaws, replication: PerPrompt, blocks: int, study: Study) -> Draws:
    """So many `blocks` of draws of the table's sums, each prompt's part by the cheapest means."""
    distinct, law, statistics = laws.statistics.distinct, laws.law, laws.statistics
    small = enumerable(distinct, np.asarray(law.df), np.asarray(law.votes))
    df = np.asarray(law.df * ~small)[distinct.of_prompt]
    light = _light(df, replication)
    parts = []
    if light.any():
        parts.append(draw_few(statistics, light, blocks, study))
    if small.any():
        parts.append(draw_enumerated(statistics, small, blocks, study))
    if (heavy := (df > 0) & ~light).any() or not parts:
        parts.append(draw(statistics, heavy, blocks, study))
    return functools.reduce(Draws.plus, parts)


def _light(cycles: PerPrompt, replication: PerPrompt) -> PerPrompt:
    """The prompts of a large table that start with few draws.

    None of them can sway the sum alone, which so few draws could not show. Nor has one the votes
    to be `scalar` at the usual tolerance.
    """
    light = (cycles > 0) & (cycles <= cycles.sum() / _LIGHT) & (replication <= _FEW_VOTES)
    return light & (light.sum() > _MANY_PROMPTS) & (cycles[light].sum() > SMALL_TABLE)


def _refine(laws: NullLaws, first: Draws, budget: int, study: Study) -> tuple[PerPrompt, PerPrompt]:
    """Draws more where a p-value near its floor might yet pass Benjamini–Hochberg.

    A prompt stops once it passes, leaves the floor, or resolves `alpha / prompts`. Stopping at
    the first pass lets the false discovery rate exceed `alpha` a little. Returns the p-values, and
    the prompts that the budget left undecided.
    """
    refining = laws.statistics.kernel._replace(task="Refining small p-values")
    statistics, study = laws.statistics._replace(kernel=refining), replace(study, recurring=None)
    df, alpha = np.asarray(laws.law.df)[statistics.distinct.of_prompt], study.rules.alpha
    exceedances, count = first.exceedances, first.drawn
    enough = 4 * np.isfinite(exceedances[:, 0]).sum() / alpha
    reach = _REACH * alpha if np.any(count == FEW) else np.inf
    while True:
        square, quartic = p_from_counts(exceedances.T, count)
        # On a single cycle, the two statistics rank the tables alike.
        p_value = np.where(df > 1, bonferroni_p(square, quartic), square)
        q_value = benjamini_hochberg(p_value)
        near_floor = exceedances.min(axis=1) <= np.where(q_value <= reach, _NEAR_FLOOR, 0)
        undecided = near_floor & (count > 0) & (count < enough) & (q_value > alpha)
        blocks = count // BLOCK
        more = np.where(undecided, np.maximum(3 * blocks, 1), 0)
        budget -= int(more @ df)
        if not undecided.any() or budget < 0:
            return p_value, undecided
        kept = ~undecided | (blocks > 0)  # A prompt's few draws are the first of its first block.
        exceedances, count = kept[:, None] * exceedances, kept * count
        for had in np.unique(blocks[undecided]).tolist():
            these = undecided & (blocks == had)
            further = draw(statistics, these, more[these][0], study, after=had)
            exceedances, count = exceedances + further.exceedances, count + further.drawn
