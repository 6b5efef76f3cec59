"""One file or frame as DuckDB sees it: a header, and columns of text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from btjax.io.database import Database
from btjax.io.sql import identifier

HeaderTest = Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class Scan:
    """No type is guessed, since `007`, `7`, `NA` and `null` are four different names."""

    name: str  # What messages call it.
    relation: str  # SQL for its rows.
    header: list[str]  # The names of its columns.
    cells: list[str]  # For each column, SQL for its value as text.
    originals: list[str]  # For each column, SQL for its value as it came.
    is_data: str = "true"  # SQL that is false on a title, a header or an empty row.
    overflow: str = "NULL::VARCHAR"  # SQL for a row's first cell beyond the header.
    plain_text: bool = False  # Whether `1.234` was typed as text, and so may be a thousand.
    needs_all: bool = False  # Whether a row with the used columns empty is a fault, not a blank.
    file: Path | None = None  # Where it came from.
    separator: str | None = None  # That of a text file.


def typed_scan(db: Database, name: str, relation: str, *, needs_all: bool = False) -> Scan:
    """A table that has names and types of its own. Lists and records become JSON."""
    table = db.sql(f"FROM {relation}")
    originals = [identifier(column) for column in table.columns]

    def text(cell: str, kind: str) -> str:
        if kind == "JSON":
            return f"({cell} ->> '$')"
        if kind.endswith("]") or kind.startswith(("STRUCT", "MAP")):
            return f"to_json({cell})::VARCHAR"
        if kind in ("FLOAT", "DOUBLE"):  # 2.0 in one column is the 2 of another.
            return rf"regexp_replace(nullif({cell}, 'NaN')::VARCHAR, '\.0$', '')"
        return f"{cell}::VARCHAR"

    kinds = list(map(str, table.types))
    typed = any(kind.startswith(("FLOAT", "DOUBLE", "DECIMAL", "JSON")) for kind in kinds)
    cells = list(map(text, originals, kinds))
    flags: dict = dict(plain_text=not typed, needs_all=needs_all)
    return Scan(name, relation, table.columns, cells, originals, **flags)
