"""The corrections for votes in rounds, under which verdicts hold over every look.

The e-values decide `obstructed`, and the rounds pooled give the rewards and the effect.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from btjax.batching.runner import Runner, Stream
from btjax.codes import Verdict
from btjax.evidence.e_value import over_sizes
from btjax.evidence.effect import LARGEST
from btjax.inference.added_votes import extra_votes, follow_outcomes, withheld
from btjax.inference.alpha_spending import share_of_level
from btjax.inference.counted import Conditioned, exact_evidence, retested, tests_of
from btjax.inference.decision import Case, decide
from btjax.inference.distinct_prompts import DistinctPrompts
from btjax.inference.draws import Statistics, draw
from btjax.inference.estimate import Estimate, significant
from btjax.inference.evidence import Correction, EValues, Evidence, corrected
from btjax.inference.law_kernels import CLEAR, ROWS, draw_statistics, null_law
from btjax.inference.martingale import Martingales, largest_size, p_from_e
from btjax.inference.round_votes import matched_orders
from btjax.inference.study import Study
from btjax.notices import Notice
from btjax.numerics import divide
from btjax.table.ragged import PerPrompt, PromptGraphs, Runs, components
from btjax.table.table import Table

_LARGEST_LOG = 690.0  # That of an e-value, so that it stays a finite number.
# A position effect β makes a triangle's logits sum to at most log cosh β, here 0.26. The study
# `probed_judges` measures the level on either side of it.
_SWAY = 0.75
_LEVEL = 0.025  # Of each of the two bounds in `_allow_for_choice`.


def anytime_evidence(
    votes: Conditioned, study: Study, for_voters: Correction, known: Martingales | None = None
) -> Evidence:
    """What `exact_evidence` is to a single look. A caller who has the martingales saves time."""
    if known is None:
        matched = needs_matching(votes.position, study.rules.alpha)
        known = Martingales.of(to_weigh(votes.counted, matched, study.runner), study.runner)
    martingales = Martingales(*(x[votes.laws.reach.tested[known.prompt]] for x in known))
    weigh = partial(_weigh_rounds, martingales, for_voters)
    evidence = exact_evidence(votes, study, weigh, _allow_for_added_votes)
    if evidence.e_values is None:
        return evidence
    return corrected(
        evidence, study, partial(_allow_for_choice, martingales), partial(_noting, martingales)
    )


def _weigh_rounds(
    martingales: Martingales, for_voters: Correction, evidence: Evidence, study: Study
) -> Evidence:
    """The table's p-value comes from its largest e-value so far, and a prompt's from its latest."""
    tests, prompts, rounds = tests_of(evidence), len(study.table), len(study.table.rounds)
    by_round = np.minimum(martingales.log_e(rounds), _LARGEST_LOG)
    by_prompt = np.minimum(over_sizes(martingales.by_prompt(prompts)), _LARGEST_LOG)
    by_prompt = np.where(tests.laws.reach.tested, by_prompt, np.nan)

    # Voters with cycles of their own would raise the martingales too. So an obstruction must also
    # stand out from the scatter between voters, at this look's share of the level.
    granted = replace(evidence, tests=tests.with_p_values(np.zeros(prompts), 0.0))
    tests, share = tests_of(for_voters(granted, study)), share_of_level(rounds)
    each = np.maximum(p_from_e(by_prompt), np.asarray(tests.each.p_value) / share)
    whole = max(p_from_e(by_round).min(), tests.p_value / share)
    evidence = retested(evidence, tests.with_p_values(np.minimum(each, 1), min(whole, 1.0)), study)
    return replace(evidence, e_values=EValues(np.exp(by_round), np.exp(by_prompt)))


def _noting(martingales: Martingales, evidence: Evidence, study: Study) -> Evidence:
    """What the martingales could not see, and what they may have seen in place of a cycle."""
    weighed = np.bincount(martingales.prompt, minlength=len(study.table)) > 0
    if needs_matching(evidence.position, study.rules.alpha):
        evidence = evidence.noting(Notice("matched_orders"))
    elif idle := np.sum(tests_of(evidence).laws.reach.tested & ~weighed):
        evidence = evidence.noting(Notice("open_rounds", prompts=idle))
    obstructed = decide(evidence.each, study.rules).verdict == Verdict.obstructed
    if orderly := np.sum(obstructed & ~_majority_cycle(evidence.counted)):
        evidence = evidence.noting(Notice("orderly_majorities", prompts=orderly))
    return evidence


def needs_matching(position: Estimate | None, alpha: float) -> bool:
    """Whether the position effect could make cycles, even where both orders are shown alike."""
    return bool(position and significant(position, alpha) and abs(position.estimate) > _SWAY)


def to_weigh(table: Table, matched: bool, runner: Runner) -> Table:
    """The votes; or under a large position effect, those `matched` across the two orders."""
    return matched_orders(table, partial(runner.rng, Stream.matched_orders)) if matched else table


def _majority_cycle(table: Table) -> PerPrompt:
    """Whether the pairs' majorities go round in a circle."""
    lead, ends, n = table.decisive() @ [1, -1], table.ends(), len(table.names)
    arcs = np.vstack([ends[lead > 0], ends[lead < 0, ::-1]])
    part = components(arcs, n, strong=True)
    return table.responses.count(np.bincount(part)[part] > 1) > 0


def _allow_for_added_votes(evidence: Evidence, study: Study) -> Evidence:
    """The first round, which is often an older file, may have tie-breakers of its own."""
    table, field, runner = evidence.counted, evidence.field, study.runner
    rows, graphs, tested = table.rows(), field.graphs, tests_of(evidence).laws.reach.tested
    tallies = table.with_rows(rows.only(rows.round == table.rounds[0])).tallies[field.pairs]
    kept = tallies.any(axis=1)
    first = PromptGraphs(graphs.responses, Runs.of(graphs.pairs.count(kept)), graphs.edges[kept])
    extra, counts = extra_votes(first, tallies[kept].sum(axis=1)), tallies[kept, :2]
    if not extra.any():
        return evidence
    prompts = np.flatnonzero(tested & (first.pairs.sizes > 2))
    laws, _ = runner.run(null_law, first, prompts, counts=counts, tilt=np.zeros(len(counts)))
    arrays = dict(law=laws, extra=extra)
    statistics = Statistics(draw_statistics, ROWS, DistinctPrompts.all(first), arrays)
    draws = draw(statistics, np.asarray(laws.df) > 0, 2, study)
    if not follow_outcomes(draws.sums[CLEAR]):
        return evidence
    return replace(withheld(evidence, study), e_values=None)


def _allow_for_choice(martingales: Martingales, evidence: Evidence, study: Study) -> Evidence:
    """Raises the bounds on θ to ones that no choice of pairs can fool.

    Votes that go where X² is high, and stop where it is low, bias its own bound downwards. The
    martingales are free of that, but are loose on few cycles and on very many votes. There, X²
    bounds θ even at the worst moment, by the method of mixtures (de la Peña, Klass and Lai, 2004).
    Both bound `Σ k (H − p)² / p(1 − p)`, which is at least the `Σ 4k (H − p)²` of θ.
    """
    if len(study.table.rounds) == 1:
        return evidence
    tests, log_values = tests_of(evidence), martingales.by_prompt(len(study.table))
    each, pairs = tests.each, evidence.field.graphs.pairs.count(np.asarray(tests.laws.law.free))
    df, square, information, replication = (
        np.asarray(x) for x in (each.df, each.statistic, each.information, each.replication)
    )
    each_pair = divide(information, pairs)
    parts = square, df * (1 + np.log1p(each_pair)), replication, df * each_pair
    square, noise, replication, cyclic = (np.append(x, x.sum()) for x in parts)
    votes = np.bincount(evidence.field.graphs.pairs.prompts(), tests.laws.law.cast, len(df))

    size = largest_size(np.vstack([log_values, log_values.sum(axis=0)]), _LEVEL)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Rewards absorb the rest of what strays.
        by_size = np.where(cyclic, size, 0) * np.sqrt(4 * cyclic / np.append(votes, votes.sum()))
        reach = np.sqrt(square) + np.sqrt(noise - 2 * np.log(_LEVEL))
        bound = np.fmin(by_size, reach / np.sqrt(replication)).clip(max=LARGEST)

    def no_less(case: Case, bound: np.ndarray) -> Case:
        upper, at_most = (np.maximum(x, bound) for x in (case.effect_upper, case.at_most))
        return case._replace(effect_upper=upper, at_most=at_most)

    return replace(
        evidence, each=no_less(evidence.each, bound[:-1]), whole=no_less(evidence.whole, bound[-1])
    )
