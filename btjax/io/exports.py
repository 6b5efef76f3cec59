"""Tables of results, and the user's own rows joined to them, into files and frames."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import duckdb
import numpy as np

from btjax.errors import InputError
from btjax.io.database import Database, database
from btjax.io.frames import as_frame
from btjax.io.outcomes import as_numbers
from btjax.io.reading import opened
from btjax.io.rows import SourceRows
from btjax.io.scan import Scan
from btjax.io.sql import identifier, literal
from btjax.io.writing import check_target, write_table
from btjax.table.origin import Origin

Columns = Mapping[str, np.ndarray]
Export = contextlib.AbstractContextManager[tuple[Database, duckdb.DuckDBPyRelation]]


@contextlib.contextmanager
def of_columns(columns: Columns, verdicts: Sequence[str]) -> Iterator[Any]:
    """A table that btjax made. If any `verdicts` are listed, only the rows that have one."""
    with database() as (db, _):
        yield db, _with_verdicts(_as_view(db, columns, "result"), "verdict", verdicts)


@contextlib.contextmanager
def of_own_rows(
    origin: Origin, pairs: Columns, voters: Columns, verdicts: Sequence[str]
) -> Iterator[Any]:
    """The user's rows, read again, and joined to what was found of their pairs and voters."""
    if origin.source is None:
        raise InputError("What read returns keeps no frame. Give audit the frame itself.")
    with opened(origin.source, origin.options) as sets:
        for name, columns in dict(pairs=pairs, voters=voters).items():
            group = np.full(len(next(iter(columns.values()))), "", object)
            _as_view(sets[0].db, {"group": group, **columns}, name)
        yield sets[0].db, _with_verdicts(_annotated(sets), "btjax_verdict", verdicts)


def to_frame(export: Export, library: str) -> Any:
    """The table as a frame of that library."""
    with export as (_, table):
        return as_frame(table, library)


def to_file(export: Export, path: str | os.PathLike, origin: Origin) -> None:
    """The table as a file, in the format that the path's ending names."""
    target = check_target(path, origin.files + origin.other_files)
    with export as (db, table):
        write_table(db, table, target)


def _with_verdicts(table: Any, column: str, verdicts: Sequence[str]) -> duckdb.DuckDBPyRelation:
    return table.filter(f"{column} IN ({', '.join(map(literal, verdicts))})") if verdicts else table


def _as_view(db: Database, columns: Columns, name: str) -> duckdb.DuckDBPyRelation:
    """Arrays as the view `name`. Objects are text, and a number that is not finite is NULL."""
    db.register(f"{name}_arrays", {f"c{i}": np.array(x) for i, x in enumerate(columns.values())})
    forms = {"O": "c{0}::VARCHAR", "f": "if(isfinite(c{0}), c{0}, NULL)"}
    arrays = enumerate(columns.values())
    values = (forms.get(x.dtype.kind, "c{0}").format(i) for i, x in arrays)
    cells = (f"{x} AS {identifier(title)}" for x, title in zip(values, columns, strict=True))
    db.execute(f"CREATE TEMP VIEW {name} AS SELECT {', '.join(cells)} FROM {name}_arrays")
    return db.sql(f"FROM {name}")


_ADDED = ("fitted", "residual", "verdict", "voter_score")
_JSON_TYPES = (
    ({"VARCHAR"}, "VARCHAR"),
    ({"BOOLEAN"}, "BOOLEAN"),
    ({"BIGINT", "UBIGINT"}, "BIGINT"),
    ({"BIGINT", "UBIGINT", "DOUBLE"}, "DOUBLE"),
)


def _annotated(sets: Sequence[SourceRows]) -> duckdb.DuckDBPyRelation:
    """Needs the views `pairs` and `voters`. Each added column starts with `btjax_`."""
    db, selects = sets[0].db, []
    for s, rows in enumerate(sets):
        # A row of two games is seen from its own `a`, and gets the mean of their residuals.
        won = "coalesce(p, (first + ties / 2) / nullif(first + second + ties, 0))"
        each = f"(SELECT *, 1 AS copies FROM {rows.numbered()})"
        db.execute(
            f"""CREATE TEMP TABLE found{s} AS
                SELECT scan, line, any_value(if(swapped, 1 - fitted, fitted)) AS fitted,
                       avg(if(swapped, -1, 1) * ({won} - fitted)) AS residual,
                       any_value(verdict) AS verdict, any_value(score) AS voter_score
                FROM ({as_numbers(rows, each, "scan, line, swapped")}) r
                LEFT JOIN pairs x ON (x.group, x.prompt, x.a, x.b) = (grp, r.prompt, r.a, r.b)
                LEFT JOIN voters v ON (v.group, v.voter) = (grp, r.voter)
                GROUP BY scan, line"""
        )
        added = ", ".join(f"f.{name} AS btjax_{name}" for name in _ADDED)
        for p, scan in enumerate(rows.scans):
            own = f"SELECT {_originals(db, scan)}, row_number() OVER () AS btjax_line"
            selects.append(
                f"""SELECT o.*, {added}, [{s}, {p}] AS btjax_scan
                    FROM ({own} FROM {scan.relation}) o
                    JOIN found{s} f ON f.scan = {p} AND f.line = btjax_line"""
            )
    everything = " UNION ALL BY NAME ".join(selects)
    places = "btjax_scan, btjax_line"
    return db.sql(f"SELECT * EXCLUDE ({places}) FROM ({everything}) ORDER BY {places}")


def _originals(db: Database, scan: Scan) -> str:
    """A scan's columns, but for those of an earlier export. JSON values get their own type back."""
    kinds = db.sql(f"SELECT {', '.join(scan.originals)} FROM {scan.relation}").types
    columns = []
    for i, (name, cell, kind) in enumerate(zip(scan.header, scan.originals, kinds, strict=True)):
        if str(kind) == "JSON":
            found = db.sql(f"SELECT DISTINCT json_type({cell}) FROM {scan.relation}").fetchall()
            held = {each for (each,) in found} - {None, "NULL"}
            if sql := next((sql for allowed, sql in _JSON_TYPES if held <= allowed), None):
                cell = f"({cell} ->> '$')::{sql}"
        if name.removeprefix("btjax_") not in _ADDED or not name.startswith("btjax_"):
            columns.append(f"{cell} AS {identifier(name or f'column{i}')}")
    return ", ".join(columns)
