"""What an audit says of each outcome and of each assumption, on built results."""

from dataclasses import replace

import pytest

from btjax import Verdict
from btjax.analyses.flips import Flips
from btjax.analyses.scope import Scope
from btjax.analyses.witnesses import Comparison
from btjax.notices import Notice
from btjax.outcomes import kinds
from btjax.report.audit.answers import assumed
from btjax.report.audit.groups import render_groups
from btjax.report.audit.next_step import next_step
from btjax.report.audit.vocabulary import VOCABULARIES
from btjax.report.audit.witness import evidence
from btjax.results.summary import Anytime
from tests.examples import CYCLE, said
from tests.report.built import FEW, built

OUTCOMES = dict(
    votes={},
    grades={},
    probabilities=dict(ties=None, unit=None),
    deterministic=dict(ties=None, unit=None),
    rankings=dict(ballots=20, unit="voter"),
    choices=dict(ballots=20, unit="voter"),
)


def of_outcome(outcome, rows=CYCLE, **summary):
    return built(rows, outcome=outcome, **OUTCOMES[outcome], **summary)


def test_every_outcome_has_its_words():
    assert {outcome.name for outcome in kinds.OUTCOMES} == VOCABULARIES.keys() == OUTCOMES.keys()


@pytest.mark.parametrize(
    ("outcome", "read", "fault", "advice"),
    [
        ("votes", "60 votes (0 ties)", "The votes have cycles", "the blamed pairs"),
        ("grades", "60 votes (0 ties)", "The grades have cycles", "the blamed pairs"),
        ("probabilities", "60 probabilities", "The probabilities have cycles", "the blamed pairs"),
        ("deterministic", "60 votes", "The votes have cycles", "the blamed pairs"),
        ("rankings", "20 rankings (60 pairs, 0 tied)", "The rankings have cycles", "of rankers"),
        ("choices", "20 choices", "The odds between two responses change", "Look for decoys"),
    ],
)
def test_an_obstruction_is_told_in_the_words_of_its_outcome(outcome, read, fault, advice):
    text = said(audit := of_outcome(outcome))
    assert f"votes: {read} on 1 prompt" in text
    assert f"No (obstructed). {fault}" in text
    assert advice in next_step(audit).advice
    assert ("of options lie on a loop" in text) == (outcome == "choices")


@pytest.mark.parametrize(
    ("outcome", "assumption", "advice", "verb"),
    [
        ("votes", "independent votes.", "Collect more independent votes.", "suggest"),
        ("grades", "independent votes.", "Collect more independent votes.", "suggest"),
        ("probabilities", "that the probabilities have no noise.", "Judgments of 0 or 1", "audit"),
        ("deterministic", "that the judge's votes never change.", "Votes that never", "audit"),
        ("rankings", "independent ballots.", "Collect more rankings", "suggest"),
        ("choices", "independent ballots.", "Collect more choices", "suggest"),
    ],
)
def test_more_rows_are_asked_for_only_if_they_would_help(outcome, assumption, advice, verb):
    audit = of_outcome(outcome, FEW)
    assert audit.summary.verdict == Verdict.inconclusive
    assert assumed(audit) == assumption
    step = next_step(audit)
    assert (step.advice[: len(advice)], step.verb) == (advice, verb)


@pytest.mark.parametrize(
    ("outcome", "why", "advice"),
    [
        ("votes", "scores fit these votes whatever", "Compare pairs that close loops"),
        ("probabilities", "fit these probabilities whatever", "Compare pairs that close loops"),
        ("rankings", "No ranking can contradict itself", "Have several voters rank"),
        ("choices", "One set of options cannot", "Offer the same responses in different sets"),
    ],
)
def test_what_could_not_be_tested_says_why(outcome, why, advice):
    text = said(of_outcome(outcome, FEW, verdict=Verdict.unidentifiable))
    assert why in text
    assert advice in text


@pytest.mark.parametrize(
    ("summary", "ending"),
    [
        (dict(unit="voter"), "independent voters."),
        (dict(unit="voter", votes=67), "A voter's repeats of a pair weigh as one vote."),
        (dict(copies=0.25), "If 25% of them were copies, that would explain it."),
        (dict(outcome="probabilities", copies=None), "independent samples."),
        (
            dict(unit="voter", votes=61, anytime=Anytime(2.0, 3)),
            "new pairs only, which sets 1 vote aside. Each round's pairs were chosen before any "
            "of its votes were seen.",
        ),
    ],
)
def test_the_assumption_counts_the_votes_set_aside(summary, ending):
    assert assumed(built(**summary)).endswith(ending)


@pytest.mark.parametrize(
    ("components", "caveat"),
    [(1, ""), (2, " Scores compare only within each of 2 connected groups (components).")],
)
def test_the_scope_speaks_of_groups_only_if_there_are_several(components, caveat):
    text = said(built(scope=Scope(1, 3, 60, 0, 0, 0), components=components))
    assert f"Covers all that was read: 3 pairs and 60 votes.{caveat} Size " in text


@pytest.mark.parametrize("outcome", ["votes", "choices"])
@pytest.mark.parametrize(
    ("length", "cycle"),
    [(6, "0 → 1 → 2 → 3 → 4 → 5 → 0"), (7, "0 → 1 → 2 → 3 → 4 → (2 more) → 0")],
)
def test_a_long_cycle_is_abridged(outcome, length, cycle):
    audit = of_outcome(outcome)
    steps = [Comparison(str(i), str((i + 1) % length), 9, 1, None, 0.1) for i in range(length)]
    lines = dict(evidence(audit, replace(audit.prompts[0], witness_steps=steps)))
    assert lines["  cycle"].startswith(cycle)


def test_judges_are_told_apart_by_how_the_order_sways_them():
    def judge(flipped, lean=None):
        notices = [Notice("position_effect", estimate=lean)] if lean else []
        audit = built(notices=notices, flips=Flips(36, flipped, flipped / 36))
        settings = replace(audit.settings, columns=dict(by=["judge"]))
        options = replace(audit._origin.options, choices=dict(by=("judge",)))
        return replace(audit, settings=settings, _origin=replace(audit._origin, options=options))

    audits = dict(fair=judge(0), first=judge(33, 2.0), second=judge(33, -2.0))
    text = " ".join(render_groups(audits, "votes").split())
    assert "winner on 0% of pairs for fair, and on up to 92%, for second" in text
    assert "for first: Being shown first turns 50–50 into 88–12" in text
    assert "their own: second (12–88)" in text
