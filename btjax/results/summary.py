"""What an audit finds of the whole table, and of its voters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from btjax.analyses.acyclic import Acyclic
from btjax.analyses.adjustment import Adjusted
from btjax.analyses.guessing import Guessing
from btjax.analyses.pooled import PooledVerdict
from btjax.analyses.reward_model import ModelScore
from btjax.analyses.shared_cycles import SharedTest
from btjax.analyses.voters import Habits
from btjax.codes import Verdict
from btjax.inference.estimate import Estimate
from btjax.inference.findings import Findings
from btjax.inference.position import Flips, as_flips
from btjax.results.forms import optional, whole
from btjax.results.prompts import Comparison, Explanation
from btjax.table.ragged import row_sums
from btjax.table.table import Kind, Table

_LISTED = Verdict.scalar, Verdict.obstructed, Verdict.inconclusive, Verdict.unidentifiable


@dataclass(frozen=True, slots=True)
class Voter:
    """One voter or judge. docs/output.md describes each field."""

    name: str
    votes: float
    against: float | None
    expected: float | None
    score: float | None
    q_value: float | None
    tie_rate: float | None
    flips: Flips | None
    agreement: float | None
    agreement_with: dict[str, float | None] | None
    self_preference: Estimate | None


def name_voters(names: Sequence[str], habits: Habits) -> list[Voter]:
    """Every named voter, the worst fit first."""
    fields = "against", "expected", "score", "q_value", "tie_rate", "agreement"
    numbers = {field: optional(getattr(habits, field)) for field in fields}

    def voter(v: int, name: str) -> Voter:
        agreement_with = None
        if habits.agreement_with is not None:
            agreement_with = dict(zip(names, optional(habits.agreement_with[v, :-1]), strict=True))
            del agreement_with[name]
        return Voter(
            name=name,
            votes=round(float(habits.votes[v]), 9),
            flips=as_flips(*habits.flips[v]),
            agreement_with=agreement_with,
            self_preference=habits.self_preference.get(v),
            **{field: values[v] for field, values in numbers.items()},
        )

    voters = [voter(v, name) for v, name in enumerate(names)]
    return sorted(voters, key=lambda each: math.inf if each.score is None else -each.score)


@dataclass(frozen=True, slots=True)
class Adjustment:
    """The combined test again, with shared effects. One that the rewards absorb is None."""

    effects: dict[str, Estimate | None]
    verdict: Verdict
    p_value: float | None
    effect: float | None


@dataclass(frozen=True, slots=True)
class SharedCycles:
    """Whether prompts are cyclic in the same way, and if so round which names."""

    p_value: float
    witness: list[str] | None = None
    witness_steps: list[Comparison] | None = None


@dataclass(frozen=True, slots=True)
class PooledFinding:
    """The audit of all prompts merged into one graph."""

    verdict: Verdict
    p_value: float | None
    effect: float | None
    effect_upper: float | None
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Scope:
    """The prompts, pairs and votes that a verdict of `scalar` speaks for; and the others."""

    prompts: int
    pairs: int
    votes: float
    other_prompts: int
    other_pairs: int
    other_votes: float


@dataclass(frozen=True, slots=True)
class Anytime:
    """The evidence against a scalar reward after the last of so many rounds."""

    e_value: float
    rounds: int


@dataclass(frozen=True, slots=True)
class Summary:
    """The findings for the whole table. docs/output.md describes each field."""

    prompts: int
    votes: float
    ties: float | None
    skipped_rows: int
    verdict: Verdict
    p_value: float | None
    effect: float | None
    effect_upper: float | None
    verdicts: dict[str, int]
    testable: int
    components: int
    coverage: float
    draws: int | None
    position: Estimate | None
    flips: Flips | None
    adjusted: Adjustment | None
    shared_cycles: SharedCycles | None
    pooled: PooledFinding | None
    among_groups: Voter | None
    scores: ModelScore | None
    warnings: list[str]
    unit: str | None = None
    copies: float | None = None
    guessing: Guessing | None = None
    scope: Scope | None = None
    ballots: int | None = None
    anytime: Anytime | None = None
    acyclic: Acyclic | None = None
    outcome: str = "votes"


@dataclass(frozen=True, slots=True)
class Settings:
    """How an audit was run, and which columns it read."""

    seed: int
    alpha: float
    tolerance: float
    layout: str | None
    columns: dict[str, list[str]]
    independent: bool = False


def summarise(table: Table, findings: Findings, **explanations: Any) -> Summary:
    """The verdict on the whole table. The keywords are the fields that explain it."""
    overall, evidence = findings.overall, findings.evidence
    kind = "votes" if table.kind is Kind.fractions else table.kind.name
    p_value, effect, effect_upper = optional(
        [overall.p_value, overall.effect, overall.effect_upper]
    )
    return Summary(
        prompts=len(table),
        votes=whole(table.counts.sum()),
        ties=None if table.kind is Kind.probabilities else whole(table.counts[..., 2].sum()),
        skipped_rows=table.skipped_rows,
        verdict=Verdict(overall.verdict),
        p_value=p_value,
        effect=effect,
        effect_upper=effect_upper,
        verdicts={x.name: int(np.sum(findings.each.verdict == x)) for x in _LISTED},
        testable=int(findings.testable.sum()),
        components=int(findings.components(table).sum()),
        coverage=findings.coverage(),
        draws=None if findings.statistics is None else findings.statistics.shape[1] - 1,
        position=findings.position,
        unit=findings.unit,
        outcome="deterministic"
        if findings.steady_votes
        else table.kind.name.replace("fractions", "votes"),
        copies=findings.copies,
        guessing=findings.guessing,
        scope=_scope(table, findings) if overall.verdict == Verdict.scalar else None,
        ballots=len(table.ballots) if table.ballots else None,
        anytime=evidence and Anytime(float(evidence.by_round[-1]), len(evidence.by_round)),
        **explanations,
    )


def _scope(table: Table, findings: Findings) -> Scope:
    """A prompt that is obstructed by itself is not approved with the rest."""
    approved = table.pairs.spread(findings.each.verdict != Verdict.obstructed)
    approved &= findings.bounded_pairs()
    prompts, pairs = int(np.count_nonzero(table.pairs.count(approved))), int(approved.sum())
    votes = row_sums(table.counts)
    inside, outside = (whole(votes.sum(where=x)) for x in (approved, ~approved))
    return Scope(prompts, pairs, inside, len(table) - prompts, len(votes) - pairs, outside)


def name_pooled(found: PooledVerdict, reason: str | None) -> PooledFinding:
    """`reason` is its notice, in words."""
    return PooledFinding(found.verdict, *optional(found[1:4]), reason=reason)


def name_adjustment(names: list[str], found: Adjusted) -> Adjustment:
    """`names` are those of the effects."""
    effects = dict(zip(names, found.effects, strict=True))
    return Adjustment(effects, found.verdict, found.p_value, found.effect)


def name_shared(names: list[str], found: SharedTest) -> SharedCycles:
    """`names` are those of the pooled graph."""
    cycle = Explanation.of(names, found.witness) if found.witness else Explanation()
    return SharedCycles(found.p_value, cycle.witness, cycle.witness_steps)
