"""Giving each name the one spelling that `spellings.py` chose for it."""

from collections.abc import Sequence

import numpy as np

from btjax.io.database import Database
from btjax.io.layouts.known import ColumnLayout
from btjax.table.origin import Spelling

_CELLS = dict(a="response", b="response", prompt="prompt", voter="voter")
_DIGEST = 32  # The characters before the voter's name, in the key of a ballot of several rows.


def define_spellings(db: Database, spellings: Sequence[Spelling]) -> None:
    """Makes the table that `respelled` reads."""
    if spellings:
        columns = np.array(spellings, object).T.copy()
        db.register("spelled", dict(zip(Spelling._fields, columns, strict=True)))
        db.execute(
            "CREATE OR REPLACE TEMP TABLE spellings AS SELECT COLUMNS(*)::VARCHAR FROM spelled"
        )


def respelled(rows: str, layout: ColumnLayout, spellings: Sequence[Spelling]) -> str:
    """SQL for the rows, in the columns of `row_query.py`, with those spellings."""
    roles, joins, names = {each.role for each in spellings}, [], {}
    within = "r.prompt" if any(each.prompt for each in spellings) else "''"
    for cell, role in _CELLS.items():
        if role in roles and (cell != "voter" or layout.voter):
            own = f"SELECT prompt p, text t, name n FROM spellings WHERE role = '{role}'"
            scope = within if role == "response" else "''"
            joins.append(
                f"LEFT JOIN ({own}) of_{cell} ON of_{cell}.t = r.{cell} AND of_{cell}.p = {scope}"
            )
            names[cell] = f"coalesce(of_{cell}.n, r.{cell})"
    if "a" in names and layout.winner and layout.by_name:
        names["outcome"] = (
            f"CASE outcome WHEN r.a THEN {names['a']} WHEN r.b THEN {names['b']} ELSE outcome END"
        )
    if "voter" in names and layout.in_several_rows:
        names["ballot"] = f"left(ballot, {_DIGEST}) || coalesce({names['voter']}, '')"
    cells = ", ".join(f"{sql} AS {cell}" for cell, sql in names.items())
    return f"(SELECT r.* REPLACE ({cells}) FROM {rows} r {' '.join(joins)})" if names else rows
