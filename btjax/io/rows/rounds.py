"""The round in which a vote was cast, as a number by which rounds can be put in order."""

from btjax.io.layouts.known import ROUND
from btjax.io.rows.source_rows import SourceRows
from btjax.io.sql import filled, number

_DAY = r"[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}([T ].*)?"


def read_round(rows: SourceRows, needed: str) -> str:
    """A number is itself, and a date the days since 1970. Only rows that count need one."""
    if not (columns := rows.layout.round):
        return "NULL::DOUBLE"
    cell = f"trim({filled('round')})"
    dated = f"if(regexp_full_match({cell}, '{_DAY}'), try_cast({cell} AS TIMESTAMP), NULL)"
    value = f"coalesce({number(cell)}, epoch({dated}) / 86400)"
    why = "Rounds need an order: give numbers, or dates with the year first, as 2024-03-31."
    may_be_blank = f"{cell} IS NULL" if columns == (ROUND,) else "false"  # Then it is the first.
    wrong = f"NOT coalesce(isfinite({value}), {may_be_blank})"
    rows.refuse(f"{needed} AND {wrong}", "round", columns, why)
    return value
