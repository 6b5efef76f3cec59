"""Writing a file: whole or not at all, never over the input, and with its text inert."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb

from btjax.errors import InputError
from btjax.io.database import Database
from btjax.io.sql import identifier, literal

_FORMATS = {
    ".csv": "FORMAT csv, HEADER",
    ".tsv": "FORMAT csv, HEADER, DELIMITER '\t'",
    ".parquet": "FORMAT parquet",
    ".json": "FORMAT json, ARRAY true",
    ".jsonl": "FORMAT json",
}
FORMULA = r"'*[\s]*[=+\-@]"  # How a cell starts that a spreadsheet would run.


def check_target(target: str | os.PathLike, inputs: Sequence[Path]) -> Path:
    """Refuses a path that could not, or should not, be written."""
    path = Path(target).expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {str(path)!r}. Give a file in a folder that exists.")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{str(path)!r} is the input, which is never overwritten. Choose another.")
    return path


def check_format(path: Path) -> str:
    """DuckDB's options for the format that a path's ending names."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{str(path)!r} must end in one of {', '.join(_FORMATS)}.")
    return _FORMATS[path.suffix.lower()]


def write_table(db: Database, table: duckdb.DuckDBPyRelation, path: Path) -> None:
    """Writes the whole file or, if that fails, leaves what was there."""
    options = check_format(path)
    if "csv" in options:
        table = table.select(", ".join(map(_inert, table.columns, map(str, table.types))))
    table.create_view("written")
    with drafting(path) as draft:
        db.execute(f"COPY written TO {literal(str(draft))} ({options})")


@contextlib.contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A place to write, which then becomes `path` in one step."""
    try:
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".btjax") as folder:
            yield Path(folder, "draft")
            Path(folder, "draft").replace(path.resolve())
    except (OSError, duckdb.IOException) as error:
        raise InputError(f"Cannot write {str(path)!r}: {error}") from None


def _inert(column: str, kind: str) -> str:
    """A column with an apostrophe before what a spreadsheet would take for a formula."""
    cell = identifier(column)
    if kind == "VARCHAR" or kind.startswith(("ENUM", "JSON")):
        text = f"{cell}::VARCHAR"
        starts = f"regexp_matches({text}, {literal('^' + FORMULA)})"
        runs = f"{starts} AND NOT regexp_full_match({text}, '[+-]?[0-9.]+')"
        cell = f"if({runs}, '''' || {text}, {text})"
    risky = column.lstrip("' \t\r\n").startswith(tuple("=+-@"))
    return f"{cell} AS {identifier(chr(39) * risky + column)}"
