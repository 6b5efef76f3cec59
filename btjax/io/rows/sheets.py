"""Sheets from `suggest` that cannot be read beside the other files as they are."""

from btjax.errors import InputError, quoted
from btjax.io.layouts.known import ROUND
from btjax.io.rows.outcomes import as_numbers
from btjax.io.rows.source_rows import SourceRows
from btjax.io.sql import answered

# How spreadsheets write a long number, and what they take for a date.
_REWRITTEN = (
    r"[0-9.,]+E[-+][0-9]+|[0-9]+-[A-Z][a-z]{2}(-[0-9]+)?|[A-Z][a-z]{2}-[0-9]{2}"
    r"|[0-9]+/[0-9]+/[0-9]+.*|[0-9]{4}-[-0-9]{5} 00:00:00"
)


def refuse_rewritten(others: SourceRows, sheets: SourceRows) -> None:
    """A spreadsheet makes `1.50` into `1.5`, and `1-2` into a date, which would be new names."""
    for cell, known in dict(prompt="prompt", a="unnest([a, b])", b="unnest([a, b])").items():
        names = f"(SELECT {known} AS x FROM {others.table})"
        as_number = f"try_cast({cell} AS DOUBLE) IN (SELECT try_cast(x AS DOUBLE) FROM {names})"
        rewritten = f"(regexp_full_match({cell}, '{_REWRITTEN}') OR {as_number})"
        why = (
            "No other file has that name, so a spreadsheet may have made it a number or a date. "
            "Put back the name or, if it is a new one, add --exact-names."
        )
        new = f"{answered('outcome')} IS NOT NULL AND {cell} NOT IN {names}"
        sheets.refuse(f"{new} AND {rewritten}", cell, (cell,), why)


def refuse_misplaced(others: SourceRows, sheets: SourceRows) -> None:
    """A sheet that was numbered in ignorance of `--round` would come before votes that chose it."""
    if others.layout.round in ((), (ROUND,)) or not sheets.layout.round:
        return
    query = "SELECT DISTINCT round FROM ({}) WHERE round IS NOT NULL".format
    own, numbered = (
        {x for (x,) in rows.db.rows(query(as_numbers(rows, rows.table, "copies")))}
        for rows in (others, sheets)
    )
    if wrong := [x for x in sorted(numbered) if own and (x in own or x < min(own))]:
        raise InputError(
            f"A sheet is round {wrong[0]:g}, which does not follow the rounds in column "
            f"{quoted(others.layout.round[0])}. Give it a later one in {ROUND!r}, and give --round "
            "to suggest too."
        )
