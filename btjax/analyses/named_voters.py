"""Voters as a result holds them."""

import math
from dataclasses import dataclass

from btjax.analyses.flips import Flips, as_flips
from btjax.analyses.voters import voter_habits
from btjax.inference.estimate import Estimate
from btjax.inference.evidence import Evidence
from btjax.table.panel import Panel
from btjax.values import optional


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


def describe_voters(panel: Panel | None, evidence: Evidence | None = None) -> list[Voter]:
    """Every named voter, the worst fit first."""
    if panel is None:
        return []
    names, habits = panel.rows.voters, voter_habits(panel, evidence)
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
