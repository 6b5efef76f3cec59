"""The result of an audit."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from btjax.analyses.voters import Voter
from btjax.notices import Notice
from btjax.results.audit_details import AuditDetails
from btjax.results.forms import Columns, plain
from btjax.results.prompts import PromptResult, prompt_fields
from btjax.results.summary import Settings, Summary
from btjax.results.tabular import Tabular
from btjax.table.origin import Origin


@dataclass(frozen=True, eq=False)
class Audit(Tabular):
    """The result of `audit`. docs/output.md describes its fields and tables."""

    summary: Summary
    settings: Settings
    _notices: list[Notice]
    _details: AuditDetails
    _origin: Origin

    _tables = ("prompts", "rewards", "comparisons", "voters", "rows", "training")

    @property
    def voters(self) -> list[Voter]:
        """Each voter or judge, the worst fit first. Empty without a voter column."""
        return list(self._details.named_voters)

    @functools.cached_property
    def prompts(self) -> list[PromptResult]:
        """One result for each prompt, in order of name."""
        return [x for batch in self._prompt_fields() for x in map(PromptResult, *batch.values())]

    def to_dict(self) -> dict[str, Any]:
        """The object that `btjax audit --json` prints."""
        whole = self._lazy_dict()
        return whole | dict(prompts=list(whole["prompts"]))

    def __repr__(self) -> str:
        return f"Audit(summary={self.summary}, prompts=[{self.summary.prompts} results])"

    def _lazy_dict(self) -> dict[str, Any]:
        """`to_dict`, with an iterator over the prompts."""

        def prompts() -> Iterator[dict[str, Any]]:
            for columns in self._prompt_fields():
                columns["verdict"] = [each.name for each in columns["verdict"]]
                for name in ("witness_steps", "blame", "top"):
                    columns[name] = [each and plain(each) for each in columns[name]]
                rows = zip(*columns.values(), strict=True)
                yield from map(dict, map(functools.partial(zip, columns), rows))

        summary, voters, settings = plain([self.summary, self.voters, self.settings])
        return dict(schema=1, summary=summary, prompts=prompts(), voters=voters, settings=settings)

    def _prompt_fields(self) -> Iterator[dict[str, list[Any]]]:
        return prompt_fields(self._details.findings, self._details.witnesses)

    def _columns(self, table: str) -> Columns:
        return getattr(self._details, table)()
