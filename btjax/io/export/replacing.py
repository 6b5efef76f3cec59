"""Whether a file is btjax's own earlier output of some kind, which alone may be replaced.

A table is known by its columns: it has those that mark its kind, and none that somebody added.
"""

import contextlib
import csv
import os
from pathlib import Path

from btjax.errors import InputError, listed
from btjax.io.database import database
from btjax.io.export.writing import check_format, check_page, check_target
from btjax.io.layouts.own_tables import OWN_TABLES, is_own_table
from btjax.io.sources.records import json_rows, parquet_rows
from btjax.io.unreadable import readable
from btjax.table.origin import Origin

_KEYS = "prompt", "response", "a", "b", "voter"
_MEND = "Choose another path, or give --overwrite."


def check_output(
    target: str | os.PathLike, kind: str, overwrite: bool, origin: Origin | None = None
) -> Path:
    """Refuses a path for a table, for a `sheet`, or for the page of an `audit` or a `leaderboard`.

    Before the source is read there is no `origin`, and any column might have come from it.
    """
    is_page = kind in ("audit", "leaderboard")
    (check_page if is_page else check_format)(Path(target))
    path = check_target(target, origin.files + origin.other_files if origin else ())
    if overwrite or not path.exists() or _is_empty(path):
        return path
    if is_page:
        objection = _objection_to_page(path, kind)
    elif kind in OWN_TABLES:
        objection = _objection_to_table(path, kind, origin)
    else:
        objection = "it exists, and may hold votes"
    if objection:
        raise InputError(f"Cannot write {str(path)!r}: {objection}. {_MEND}")
    return path


def _is_empty(path: Path) -> bool:
    """As a table with no rows is in JSON, where only rows name the columns."""
    with readable(repr(str(path))):
        return path.stat().st_size < 16 and not path.read_bytes().strip(b"[] \t\r\n")


def _objection_to_page(path: Path, kind: str) -> str | None:
    with readable(repr(str(path))), path.open("rb") as file:
        own = f"<title>btjax {kind} of ".encode() in file.read(1024)
    return None if own else f"it exists, and is not btjax's page of an earlier {kind}"


def _objection_to_table(path: Path, table: str, origin: Origin | None) -> str | None:
    header = _header(path)
    if not is_own_table(header, table):
        return f"it exists, and is not btjax's table of {table}"
    if origin is None:
        return None
    own = {"group", *" ".join(OWN_TABLES[table]).split(), *_from_the_source(table, origin)}
    added = [name for name in header if not own & {name, name.removeprefix("'")}]
    return f"it has the column {listed(added)}, which would be lost" if added else None


def _from_the_source(table: str, origin: Origin) -> list[str]:
    """The user's own columns that a table repeats: all, their context, or the parts of keys."""
    if table == "rows":
        return [name or f"column{i}" for i, name in enumerate(origin.header)]
    if table == "items":
        return []
    if table == "training":
        return list(origin.context_columns)
    parts = [name for names in origin.roles.values() if len(names) > 1 for name in names]
    return parts + [f"{key}_{name}" for key in _KEYS for name in parts]


def _header(path: Path) -> list[str]:
    """The columns of a file in the form that btjax writes. It has none if it is in any other."""
    with contextlib.suppress(InputError, csv.Error), readable():
        if (ending := path.suffix.lower()) in (".csv", ".tsv"):
            with path.open(encoding="utf-8", newline="") as file:
                return next(csv.reader(file, delimiter="," if ending == ".csv" else "\t"))
        with database() as (db, _):
            rows = parquet_rows(path) if ending == ".parquet" else json_rows(path)
            return db.sql(f"FROM {rows}").columns
    return []
