"""How long each response is, where the table holds its text."""

import contextlib
import weakref

import numpy as np
from jaxtyping import Float

from btjax.errors import InputError
from btjax.io.layouts.known import ColumnLayout
from btjax.io.reading import reopened
from btjax.io.rows.source_rows import SourceRows
from btjax.io.sql import as_json
from btjax.table.origin import Origin
from btjax.table.table import Table

Lengths = dict[tuple[str, str], float]  # By prompt and name.
_LONGEST_NAME = 40
_read: weakref.WeakKeyDictionary[Origin, Lengths] = weakref.WeakKeyDictionary()  # For all groups.


def lengths_of(table: Table) -> Float[np.ndarray, " responses"]:
    """In characters, or NaN if not known. Texts beside the names take a second reading."""
    origin = table.origin
    if not origin.text_columns:
        lengths = np.array(list(map(len, table.names)), float)
        return lengths if _are_texts(table, lengths) else lengths + np.nan
    if origin not in _read:
        _read[origin] = {}
        with contextlib.suppress(InputError), reopened(origin) as (rows, *_):
            _read[origin] = _in_columns(rows, origin.text_columns)
    get = _read[origin].get
    return np.array([get(name, np.nan) for name in table.qualified_names()], float)


def _are_texts(table: Table, lengths: Float[np.ndarray, " responses"]) -> bool:
    """Even a column called `chosen` may hold ids or models: one word, or short and recurring."""
    names, roles = table.names, table.origin.roles
    a, b = roles.get("a", ()), roles.get("b", ())
    if len(a) != 1 or sum(" " in name or not name.isascii() for name in names) < len(names) / 2:
        return False
    fresh = len(set(names)) > len(names) / 2
    return (fresh and ColumnLayout("", a, b).of_texts) or bool(np.median(lengths) > _LONGEST_NAME)


def _in_columns(rows: SourceRows, columns: tuple[str, ...]) -> Lengths:
    """A name that has texts of several lengths on one prompt has none."""
    sizes = rows.from_source(
        lambda scan: f"[{', '.join(_length(scan.text(name)) for name in columns)}] AS sizes"
    )
    found = rows.db.rows(
        f"""SELECT prompt, name, min(size)
            FROM (SELECT prompt, unnest([a, b]) AS name, unnest(sizes) AS size
                  FROM {rows.numbered()} JOIN {sizes} USING (scan, line))
            GROUP BY ALL HAVING min(size) = max(size)"""
    )
    return {(prompt, name): size for prompt, name, size in found}


def _length(cell: str) -> str:
    """That of a conversation is its messages', of which the user's are the same on both sides."""
    contents = f"json_extract_string({as_json(cell)}, '$[*].content')"
    total = f"list_sum(list_transform({contents}, lambda x: length(x)))"
    return f"coalesce(CASE WHEN starts_with({cell}, '[') THEN {total} END, length({cell}))::DOUBLE"
