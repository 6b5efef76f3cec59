"""What an analysis is: a function of the findings, with the capabilities that it needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from btjax.inference.capability import Capability, capabilities
from btjax.inference.evidence import Evidence
from btjax.inference.findings import Findings
from btjax.inference.study import Study
from btjax.notices import Notice
from btjax.table.ragged import PerPrompt

Value = TypeVar("Value")


@dataclass(frozen=True)
class Finding(Generic[Value]):
    """An analysis's result. One with no value has nothing to say."""

    value: Value | None = None
    notices: Sequence[Notice] = ()
    withheld: Notice | None = None  # Why the value is empty. Its sentence is the value's `reason`.
    columns: Mapping[str, PerPrompt] = field(default_factory=dict)  # For the table of prompts.
    remaining: Evidence | None = None  # The evidence, once this explanation is allowed for.


Run = Callable[[Findings], Finding[Value]]


@dataclass(frozen=True)
class Analysis(Generic[Value]):
    """To call one runs it at most once, so analyses may build on one another in any order."""

    needs: frozenset[Capability]
    run: Run[Value]
    otherwise: Run[Value] | None = None  # What is said if the evidence lacks what it needs.
    ahead: Callable[[Study], None] | None = None  # Starts to compile, before there is evidence.

    def __call__(self, findings: Findings) -> Finding[Value]:
        if self not in findings.analysed:
            run = self.run if self.needs <= findings.evidence.supports else self.otherwise
            findings.analysed[self] = run(findings) if run else Finding()
        return findings.analysed[self]


def analysis(
    *needs: Capability, otherwise: Run | None = None, ahead: Callable[[Study], None] | None = None
) -> Callable[[Run[Value]], Analysis[Value]]:
    """Declares one. A field of `Summary` that is annotated with it then has its value."""
    return lambda run: Analysis(capabilities(*needs), run, otherwise, ahead)
