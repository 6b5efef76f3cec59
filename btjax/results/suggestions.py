"""The comparisons to collect next, and how many votes would be enough."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from btjax.collection.allocation import Suggestion
from btjax.io.layouts.known import ROUND, SUGGESTED
from btjax.planning.power import VotesNeeded
from btjax.results.forms import Columns, plain, text
from btjax.results.tabular import Tabular
from btjax.table.origin import Origin


@dataclass(frozen=True, slots=True)
class Power:
    """The decisive votes that every pair would need, on the graphs as they are; None if no number
    would do. By default the chance is then 80% to detect `effect`, or to admit `scalar`."""

    effect: float
    tolerance: float
    to_detect: int | None
    to_admit: int | None

    @classmethod
    def of(cls, found: VotesNeeded, effect: float, tolerance: float) -> "Power":
        """From the pure result."""
        votes = (int(x) if np.isfinite(x) else None for x in (found.to_detect, found.to_admit))
        return cls(float(effect), float(tolerance), *votes)


@dataclass(frozen=True, eq=False)
class Suggestions(Tabular):
    """The result of `suggest`. Its one table, `comparisons`, is a sheet to fill in.

    `round` is the sheet's number, or None for a kind of table that is not tested in rounds.
    """

    goal: str
    comparisons: list[Suggestion]
    power: Power | None
    warnings: list[str]
    _outcome: str
    _origin: Origin
    round: int | None = None

    _tables = ("comparisons",)

    def to_dict(self) -> dict[str, Any]:
        """The object that `btjax suggest --json` prints."""
        return {"schema": 1, **plain(self)}

    def _kind(self, table: str | None) -> str:
        return "sheet"  # An earlier one may have been filled in, so none is replaced.

    def _columns(self, table: str) -> Columns:
        names = ["prompt"] * any(each.prompt is not None for each in self.comparisons) + ["a", "b"]
        columns = {name: text([getattr(each, name) for each in self.comparisons]) for name in names}
        reasons = text([each.reason for each in self.comparisons])
        for column, operator, (value, *others) in self._origin.options.where:
            if operator == "=":
                columns.setdefault(column, text([None if others else value] * len(reasons)))
        blank = [self._outcome, *["voter"] * ("voter" in self._origin.roles and bool(self.round))]
        columns |= dict.fromkeys(blank, text([None] * len(reasons))) | {SUGGESTED: reasons}
        if self.round is not None:
            columns[ROUND] = np.full(len(reasons), self.round)
        return columns
