"""What all named results share: tables for files and frames, and a display in Jupyter."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from btjax.codes import Verdict
from btjax.errors import InputError, listed
from btjax.results.forms import Columns, plain, text
from btjax.table.origin import Origin

Keep = str | Verdict | Sequence[str | Verdict] | None


class Tabular:
    """A result that has tables. The first of `_tables` is its main one."""

    _tables: tuple[str, ...]
    _origin: Origin

    def to_frame(
        self, table: str | None = None, library: str | None = None, *, keep: Keep = None
    ) -> Any:
        """One of the result's tables as a data frame.

        Args:
            table: Its name; by default the main one. docs/output.md lists them.
            library: `pandas`, `polars`, `pyarrow` or `datasets`. By default that of the frame
                that was read, or pandas.
            keep: Keeps only the rows of prompts with these verdicts.
        """
        from btjax.io.export.exports import to_frame  # `import btjax` does not load DuckDB.

        return to_frame(self._export(table, keep), library or self._origin.library)

    def write(
        self,
        path: str | os.PathLike,
        table: str | None = None,
        *,
        keep: Keep = None,
        overwrite: bool = False,
    ) -> None:
        """Writes a table as CSV, TSV, Parquet, JSON or JSON Lines, by the path's ending. It
        replaces only btjax's own earlier table of that kind, unless `overwrite` is true.

        The write is atomic, and the input is never overwritten.
        """
        from btjax.io.export.exports import to_file
        from btjax.io.export.replacing import check_output

        export = self._export(table, keep)
        to_file(export, check_output(path, self._kind(table), overwrite, self._origin))

    def __str__(self) -> str:
        from btjax.report.display import as_text  # The one import that runs upward.

        return as_text(self)

    def _repr_html_(self) -> str:
        from btjax.report.display import as_html

        return as_html(self)

    def _columns(self, table: str) -> Columns:
        raise NotImplementedError

    def _kind(self, table: str | None) -> str:
        """What an earlier file must be, to be replaced by this table."""
        return table or self._tables[0]

    def _export(self, table: str | None, keep: Keep) -> Any:
        from btjax.io.export import exports

        table = table or self._tables[0]
        if table not in self._tables:
            raise InputError(f"There is no table {table!r}, only {listed(self._tables)}.")
        kept = [plain(x) for x in ([keep] if isinstance(keep, str | Verdict) else keep or ())]
        if not set(kept) <= Verdict.__members__.keys():
            raise InputError(
                f"keep is {keep!r}, but takes only {listed(list(Verdict.__members__))}."
            )
        if table == "rows":
            pairs, voters = self._columns("lookup_of_pairs"), self._columns("lookup_of_voters")
            return exports.of_own_rows(self._origin, pairs, voters, kept)
        columns = self._columns(table)
        if kept and "verdict" not in columns:
            raise InputError(f"The table {table!r} has no verdict to keep rows by.")
        if table == "training" and not self._origin.verbatim:
            return exports.of_own_texts(self._origin, columns, kept)
        return exports.of_columns(columns, kept)


Result = TypeVar("Result", bound=Tabular)


class Groups(Tabular, Mapping[str, Result]):
    """One result for each value of a column, by that value. Its tables gain the column `group`."""

    def __init__(self, results: dict[str, Result]) -> None:
        self._results = results
        first = next(iter(results.values()))
        self._origin, self._tables = first._origin, first._tables

    def __getitem__(self, name: str) -> Result:
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return f"Groups({self._results!r})"

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        results: dict[str, Any] = self._results
        return {"schema": 1, "groups": {name: each.to_dict() for name, each in results.items()}}

    def _columns(self, table: str) -> Columns:
        parts = [each._columns(table) for each in self.values()]
        sizes = [len(next(iter(part.values()))) for part in parts]
        stacked = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return {"group": np.repeat(text(list(self)), sizes)} | stacked
