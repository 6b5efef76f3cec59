"""JSON values and lists on their way out, into formats that have types and those that have none."""

import collections
import json
from collections.abc import Sequence
from typing import Any

import duckdb

from btjax.io.database import Database
from btjax.io.scan import is_nested
from btjax.io.sql import identifier, literal

Relation = duckdb.DuckDBPyRelation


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


def as_cells(table: Relation) -> Relation:
    """Lists and records as JSON text, which can be read back."""
    cells = (
        f"to_json({name}) ->> '$' AS {name}" if kind == "JSON" or is_nested(kind) else name
        for name, kind in zip(map(identifier, table.columns), map(str, table.types), strict=True)
    )
    return table.select(", ".join(cells))


def stacked(db: Database, selects: Sequence[str]) -> str:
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
