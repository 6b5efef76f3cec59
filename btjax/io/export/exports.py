"""Tables of results, and the user's own rows joined to them, into files and frames."""

import collections
import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from btjax.io.database import Database, database
from btjax.io.export import training
from btjax.io.export.training import Columns
from btjax.io.export.writing import write_table
from btjax.io.reading import reopened
from btjax.io.rows.outcomes import as_numbers
from btjax.io.rows.source_rows import SourceRows
from btjax.io.scan import Scan, is_nested
from btjax.io.sources.frames import as_frame
from btjax.io.sql import identifier, literal
from btjax.table.origin import Origin

Relation = duckdb.DuckDBPyRelation
Export = contextlib.AbstractContextManager[tuple[Database, Relation]]
_ADDED = ("fitted", "residual", "verdict", "voter_score")  # The columns that the user's rows get.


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
    with reopened(origin) as sets:
        for name, columns in dict(pairs=pairs, voters=voters).items():
            group = np.full(len(next(iter(columns.values()))), "", object)
            _as_view(sets[0].db, {"group": group, **columns}, name)
        yield sets[0].db, _with_verdicts(_annotated(sets), "btjax_verdict", verdicts)


@contextlib.contextmanager
def of_own_texts(origin: Origin, columns: Columns, verdicts: Sequence[str]) -> Iterator[Any]:
    """A training set, with the user's prompts and responses in place of their names."""
    with reopened(origin) as (rows, *_):
        db, layout = rows.db, rows.layout
        texts, places = training.examples(rows, columns)
        _as_view(db, {**columns, **texts, **places}, "named")
        own = [f"n.{identifier(x)}{'::JSON' * (x in texts)} AS {identifier(x)}" for x in columns]
        context = (
            f"""SELECT {", ".join([*training.context_of(scan, layout), f"{p} AS btjax_scan"])},
                       row_number() OVER () AS btjax_line FROM {scan.relation}"""
            for p, scan in enumerate(rows.scans)
        )
        own += [f"c.{identifier(x)}" for x in layout.texts.get("context", ())]
        table = db.sql(
            f"""SELECT {", ".join(own)}
                FROM named n LEFT JOIN ({_stacked(db, list(context))}) c
                USING (btjax_scan, btjax_line) ORDER BY btjax_place"""
        )
        yield db, _with_verdicts(table, "verdict", verdicts)


def to_frame(export: Export, library: str) -> Any:
    """The table as a frame of that library."""
    with export as (db, table):
        return as_frame(with_types(db, table), library)


def to_file(export: Export, target: Path) -> None:
    """The table as a file, in the format that the path's ending names."""
    with export as (db, table):
        if target.suffix.lower() == ".parquet":
            table = with_types(db, table)
        elif target.suffix.lower() in (".csv", ".tsv"):
            table = _as_cells(table)
        write_table(db, table, target)


def with_types(db: Database, table: Relation) -> Relation:
    """Each JSON column in the one type that holds all its values exactly, or else as text."""
    if "JSON" not in map(str, table.types):
        return table
    db.register("exported", table)
    db.execute("CREATE TEMP TABLE untyped AS FROM exported")

    def typed(cell: str) -> str:
        long = rf"regexp_matches({cell}, '(^|[:,\[]) ?-?[0-9]{{16}}')"
        query = f"SELECT json_group_structure({cell}), bool_or({long}) FROM untyped"
        structure, long_numbers = db.row(query)
        structure = _exact(json.loads(structure or '"JSON"'), bool(long_numbers))
        if structure == "JSON":
            return f"{cell} ->> '$'"
        return f"from_json({cell}, {literal(json.dumps(structure))})"

    cells = (
        f"{typed(name) if str(kind) == 'JSON' else name} AS {name}"
        for name, kind in zip(map(identifier, table.columns), table.types, strict=True)
    )
    return db.sql(f"SELECT {', '.join(cells)} FROM untyped")


def _exact(structure: Any, long_numbers: bool) -> Any:
    """What DuckDB found, with no type that would round or wrap a number."""
    if isinstance(structure, list):
        return [_exact(each, long_numbers) for each in structure] or "JSON"
    if isinstance(structure, dict):
        fields = {name: _exact(each, long_numbers) for name, each in structure.items()}
        return fields if len(set(map(str.lower, fields)) - {""}) == len(fields) > 0 else "JSON"
    if structure in ("UBIGINT", "BIGINT", "HUGEINT") and not long_numbers:
        return "BIGINT"
    if structure in ("HUGEINT", "DOUBLE") and long_numbers:
        return "JSON"
    return "VARCHAR" if structure == "NULL" else structure


def _as_cells(table: Relation) -> Relation:
    """Lists and records as JSON text, which can be read back."""
    cells = (
        f"to_json({name}) ->> '$' AS {name}" if kind == "JSON" or is_nested(kind) else name
        for name, kind in zip(map(identifier, table.columns), map(str, table.types), strict=True)
    )
    return table.select(", ".join(cells))


def _stacked(db: Database, selects: Sequence[str]) -> str:
    """SQL for all their rows. Where one has JSON or a list and another text, both become JSON."""
    tables = [db.sql(select) for select in selects]
    kinds = collections.defaultdict(set)
    for table in tables:
        for name, kind in zip(table.columns, map(str, table.types), strict=True):
            kinds[name.lower()].add(kind)
    nested = {x for x, own in kinds.items() if "JSON" in own or any(map(is_nested, own))}

    def cell(name: str) -> str:
        mixed = name.lower() in nested and len(kinds[name.lower()]) > 1
        return ("to_json({0}) AS {0}" if mixed else "{0}").format(identifier(name))

    return " UNION ALL BY NAME ".join(
        f"SELECT {', '.join(map(cell, table.columns))} FROM ({select})"
        for select, table in zip(selects, tables, strict=True)
    )


def _with_verdicts(table: Any, column: str, verdicts: Sequence[str]) -> Relation:
    return table.filter(f"{column} IN ({', '.join(map(literal, verdicts))})") if verdicts else table


def _as_view(db: Database, columns: Columns, name: str) -> Relation:
    """Arrays as the view `name`. Objects are text, and a number that is not finite is NULL."""
    db.register(f"{name}_arrays", {f"c{i}": np.array(x) for i, x in enumerate(columns.values())})
    forms = {"O": "c{0}::VARCHAR", "f": "if(isfinite(c{0}), c{0}, NULL)"}
    arrays = enumerate(columns.values())
    values = (forms.get(x.dtype.kind, "c{0}").format(i) for i, x in arrays)
    cells = (f"{x} AS {identifier(title)}" for x, title in zip(values, columns, strict=True))
    db.execute(f"CREATE TEMP VIEW {name} AS SELECT {', '.join(cells)} FROM {name}_arrays")
    return db.sql(f"FROM {name}")


def _annotated(sets: Sequence[SourceRows]) -> Relation:
    """Needs the views `pairs` and `voters`. Each added column starts with `btjax_`."""
    db, selects = sets[0].db, []
    for s, rows in enumerate(sets):
        found = _of_ballots(rows) if rows.layout.of_ballots else _of_votes(rows)
        db.execute(f"CREATE TEMP TABLE found{s} AS {found}")
        added = ", ".join(f"f.{name} AS btjax_{name}" for name in _ADDED)
        for p, scan in enumerate(rows.scans):
            own = f"SELECT {_originals(scan)}, row_number() OVER () AS btjax_line"
            selects.append(
                f"""SELECT o.*, {added}, [{s}, {p}] AS btjax_scan
                    FROM ({own} FROM {scan.relation}) o
                    JOIN found{s} f ON f.scan = {p} AND f.line = btjax_line"""
            )
    everything = _stacked(db, selects)
    places = "btjax_scan, btjax_line"
    return db.sql(f"SELECT * EXCLUDE ({places}) FROM ({everything}) ORDER BY {places}")


def _of_votes(rows: SourceRows) -> str:
    """A row of several votes is seen from its own `a`, and gets their means."""
    won = "coalesce(p, (first + ties / 2) / nullif(first + second + ties, 0))"
    return f"""SELECT scan, line, avg(if(swapped, 1 - fitted, fitted)) AS fitted,
                      avg(if(swapped, -1, 1) * ({won} - fitted)) AS residual,
                      any_value(verdict) AS verdict,
                      if(min(r.voter) = max(r.voter), any_value(score), NULL) AS voter_score
               FROM ({as_numbers(rows, rows.numbered(), "scan, line, swapped")}) r
               LEFT JOIN pairs x ON (x.group, x.prompt, x.a, x.b) = (grp, r.prompt, r.a, r.b)
               LEFT JOIN voters v ON (v.group, v.voter) = (grp, r.voter)
               GROUP BY scan, line"""


def _of_ballots(rows: SourceRows) -> str:
    """Such a row is no pair, so it gets only its prompt's verdict and its voter's score."""
    return f"""SELECT scan, line, NULL::DOUBLE AS fitted, NULL::DOUBLE AS residual,
                      any_value(verdict) AS verdict, any_value(score) AS voter_score
               FROM {rows.numbered()} r
               LEFT JOIN (SELECT DISTINCT "group", prompt, verdict FROM pairs) x
                      ON (x.group, x.prompt) = (grp, r.prompt)
               LEFT JOIN voters v ON (v.group, v.voter) = (grp, r.voter)
               GROUP BY scan, line"""


def _originals(scan: Scan) -> str:
    """A scan's columns, but for those of an earlier export."""
    earlier = [f"btjax_{name}" for name in _ADDED]
    columns = enumerate(zip(scan.header, scan.originals, strict=True))
    return ", ".join(
        f"{cell} AS {identifier(name or f'column{i}')}"
        for i, (name, cell) in columns
        if name not in earlier
    )
