"""What the pipeline needs of a kind of outcome, and what may be asked of one."""

from typing import Protocol

from btjax.errors import InputError
from btjax.inference.capability import REFUSALS, Capability
from btjax.inference.evidence import Evidence
from btjax.inference.study import Study


class Outcome(Protocol):
    """One kind of data. Nothing else knows which it is: the rest asks what it `supports`."""

    name: str  # As `summary.outcome` has it.
    likelihood: str  # As a leaderboard names it.
    supports: frozenset[Capability]

    def evidence(self, study: Study) -> Evidence:
        """Fits the rewards, and weighs what they leave."""
        ...


def require(outcome: Outcome, **options: object) -> None:
    """Refuses the first of the options that is set, and that the outcome cannot support."""
    for option, value in options.items():
        needs, refusal = REFUSALS[option]
        if value and not needs <= outcome.supports:
            raise InputError(refusal.format(outcome=outcome.name))
