"""Wins and losses, under Bradley–Terry."""

from dataclasses import replace
from functools import partial

import numpy as np

from btjax.batching.runner import Stream
from btjax.inference.added_votes import allow_for_added_votes, extra_votes
from btjax.inference.capability import Capability, capabilities
from btjax.inference.counted import Conditioned, exact_evidence
from btjax.inference.distinct_prompts import DistinctPrompts
from btjax.inference.draws import Statistics
from btjax.inference.evidence import Evidence, TestedField
from btjax.inference.exact_tests import NullLaws, Reach, compile_ahead
from btjax.inference.law_kernels import ROWS, draw_statistics, null_law
from btjax.inference.martingale import Martingales
from btjax.inference.position import position_over_looks
from btjax.inference.prompt_fits import fit_prompts
from btjax.inference.round_votes import first_votes
from btjax.inference.rounds import anytime_evidence
from btjax.inference.study import Study
from btjax.inference.subgraphs import subgraphs_to_test
from btjax.inference.tie_breakers import without_tie_breakers
from btjax.inference.voters import VoterVotes, allow_for_voters
from btjax.models.bradley_terry import working_logits
from btjax.notices import Notice
from btjax.table.ragged import row_sums
from btjax.table.table import Table


class Wins:
    """The fit counts a tie as half a win. The test has the decisive votes, one a voter a pair."""

    name, likelihood, supports = "votes", "bradley-terry", capabilities(*Capability)

    def evidence(self, study: Study) -> Evidence:
        if len(study.table.rounds):
            return evidence_in_rounds(study)
        first, aside = without_tie_breakers(study.table)
        voters = VoterVotes.of(first, study)
        corrections = partial(allow_for_voters, voters), *[allow_for_added_votes] * (not aside)
        votes = condition_wins(study, first, voters)
        return exact_evidence(votes, study, *corrections).noting(*aside)


def evidence_in_rounds(study: Study, known: Martingales | None = None) -> Evidence:
    """No test across prompts, and none of an explanation, holds over many looks."""
    study, (table, aside) = replace(study, recurring=None), without_tie_breakers(study.table)
    if not study.rules.independent:
        table = first_votes(table, partial(study.runner.rng, Stream.repeats_in_rounds))
    voters = VoterVotes.of(table, study)
    votes = condition_wins(study, table, voters)
    evidence = anytime_evidence(votes, study, partial(allow_for_voters, voters), known)
    lost = Capability.adjustment, Capability.link, Capability.pooling, Capability.loss_split
    return evidence.without(*lost).noting(*aside)


def condition_wins(study: Study, first: Table, voters: VoterVotes | None) -> Conditioned:
    """Fits all the votes, and conditions the `first` on each response's number of wins."""
    table, runner = study.table, study.runner
    counted = voters.table if voters else first
    graphs, pairs = subgraphs_to_test(counted)
    counts, extra = counted.decisive()[pairs], extra_votes(graphs, row_sums(counted.tallies)[pairs])
    distinct = DistinctPrompts.all(graphs)
    # Otherwise the counts are not all that matters.
    if counted is table and not (table.ballots or len(table.rounds)):
        numbers = [study.recurring.number] if study.recurring else []
        fractional = table.pairs.count(table.fractional) > 0
        distinct = DistinctPrompts.of(graphs, counts, extra, *numbers, labels=fractional)
    counts, extra = distinct.take(counts), distinct.take(extra)
    compile_ahead(distinct, counts, extra, voters and voters.counts[pairs], runner)
    fits = fit_prompts(table, runner)

    reach, tilt = Reach.of(table, fits.cycles), np.zeros(len(counts))
    tested = np.flatnonzero(reach.tested[distinct.first])
    law, fields = runner.run(null_law, distinct.graphs, tested, counts=counts, tilt=tilt)
    statistics = Statistics(draw_statistics, ROWS, distinct, dict(law=law, extra=extra))
    weights = reach.unless_untestable(distinct.on_pairs(np.asarray(law.variance)), graphs)
    logits = distinct.on_pairs(working_logits(law.logits, law.residual, distinct.take(weights)))
    return Conditioned(
        fits=fits,
        laws=NullLaws(reach, fields, statistics),
        field=TestedField(graphs, pairs, logits, weights),
        counted=counted,
        unit="voter" if voters else "vote",
        supports=Wins.supports,
        position=position_over_looks(table, study.rules.independent),
        doubts=doubts_of_pairs(study),
    )


def doubts_of_pairs(study: Study) -> tuple[Notice, ...]:
    """Repeats that were taken as fresh draws, and weights that the test leaves out."""
    table, rows, doubts = study.table, study.table.distinct_rows, []
    if table.repeated_votes and study.rules.independent:
        doubts.append(Notice("repeated_votes", votes=table.repeated_votes))
    if rows and rows.weight is not None and not table.reweighted():
        doubts.append(Notice("uneven_weights"))
    return tuple(doubts)
