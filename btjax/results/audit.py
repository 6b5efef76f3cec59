"""The result of an audit."""

import functools
from dataclasses import dataclass
from typing import Any

from btjax.notices import Notice
from btjax.results.audit_tables import AuditTables
from btjax.results.forms import Columns, plain, verdict_names
from btjax.results.prompts import PromptResult, prompt_fields
from btjax.results.summary import Settings, Summary, Voter
from btjax.results.tabular import Tabular
from btjax.table.origin import Origin


@dataclass(frozen=True, eq=False)
class Audit(Tabular):
    """The result of `audit`. docs/output.md describes its fields and tables."""

    summary: Summary
    settings: Settings
    _notices: list[Notice]
    _found: AuditTables
    _origin: Origin

    _tables = ("prompts", "rewards", "comparisons", "voters", "rows", "training")

    @property
    def voters(self) -> list[Voter]:
        """Each voter or judge, the worst fit first. Empty without a voter column."""
        return list(self._found.named_voters)

    @functools.cached_property
    def prompts(self) -> list[PromptResult]:
        """One result for each prompt, in order of name."""
        return list(map(PromptResult, *self._prompt_fields().values()))

    def to_dict(self) -> dict[str, Any]:
        """The object that `btjax audit --json` prints."""
        columns = self._prompt_fields()
        columns["verdict"] = verdict_names(self._found.findings.each.verdict).tolist()
        for name in ("witness_steps", "blame", "top"):
            columns[name] = [each and plain(each) for each in columns[name]]
        rows = zip(*columns.values(), strict=True)
        prompts = [dict(zip(columns, row, strict=True)) for row in rows]
        summary, voters, settings = plain([self.summary, self.voters, self.settings])
        return dict(schema=1, summary=summary, prompts=prompts, voters=voters, settings=settings)

    def __repr__(self) -> str:
        return f"Audit(summary={self.summary}, prompts=[{self.summary.prompts} results])"

    def _prompt_fields(self) -> dict[str, list[Any]]:
        return prompt_fields(self._found.table, self._found.findings, self._found.explanations())

    def _columns(self, table: str) -> Columns:
        return getattr(self._found, table)()
