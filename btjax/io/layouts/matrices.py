"""A square matrix, row beats column, as a list of pairs."""

import itertools
import math
import re
from typing import Any

import numpy as np

from btjax import limits
from btjax.errors import InputError, quoted
from btjax.io.ambiguous_numbers import TWO_READINGS, ambiguous_number
from btjax.io.database import Database
from btjax.io.layouts.known import MATRIX, ColumnLayout
from btjax.io.scan import Scan, typed_scan
from btjax.io.sql import literal

Grid = list[list[str]]


def check_size(responses: int) -> None:
    """Every cell of a matrix passes through Python."""
    if responses > limits.MAX_MATRIX:
        raise InputError(
            f"A matrix may have {limits.MAX_MATRIX:,} responses, not {responses:,}. List the pairs "
            "instead, in the columns a, b, wins_a and wins_b."
        )


def grid_of(db: Database, scan: Scan) -> Grid:
    """A scan's cells, or as many as show that it is not square."""
    has_names = not re.match(r"\d", scan.header[0])
    check_size(len(scan.header) - has_names)
    cells = ", ".join([*scan.cells, scan.overflow])
    query = f"SELECT {cells} FROM {scan.relation} WHERE {scan.is_data}"
    body = db.rows(f"{query} LIMIT {len(scan.header) + 20}")
    rows = [[*scan.header, ""], *([(cell or "").strip() for cell in row] for row in body)]
    used = [i for i, column in enumerate(zip(*rows, strict=True)) if any(column)]
    return [[row[i] for i in used] for row in rows if any(row)]


def as_pairs(
    db: Database, name: str, grid: Grid, plain_text: bool
) -> tuple[Scan, ColumnLayout] | None:
    """None unless the grid is a matrix, with names along both sides or along neither."""
    if len(grid) == len(grid[0]) + 1 and grid[0] == [str(i) for i in range(len(grid[0]))]:
        grid = grid[1:]  # The column numbers of a frame that has no names.
    if len(grid) != len(grid[0]) or len(grid) < 2:
        return None
    columns, rows = grid[0][1:], [row[0] for row in grid[1:]]
    if _are_names(columns, rows):
        grid = [row[1:] for row in grid[1:]]
    elif all(_number(x) is not None for x in columns + rows):
        columns = rows = [str(i) for i in range(len(grid))]
    else:
        return None

    pairs, entries = itertools.product(rows, columns), itertools.chain(*grid)
    cells = [(a, b, x) for (a, b), x in zip(pairs, entries, strict=True) if a != b]
    numbers = [_number(x) for *_, x in cells]
    ambiguous = ambiguous_number([x for *_, x in cells], plain_text)
    for (a, b, x), value in zip(cells, numbers, strict=True):
        if value is None or value < 0 or value == math.inf or x == ambiguous:
            why = TWO_READINGS if x == ambiguous else "It must be a count or a probability."
            raise InputError(
                f"Row {quoted(a)} of the matrix holds {quoted(x)} in column {quoted(b)}. {why}"
            )

    place = {name: i for i, name in enumerate(columns)}
    i, j = np.array([(place[a], place[b]) for a, b, _ in cells]).T
    values = np.array(numbers, float)
    _refuse_totals(columns, i, j, values)
    soft = bool(np.all(~(values > 1)) and np.any(values % 1 > 0))
    judged = ~np.isnan(values)
    if soft:  # Zeros both ways, or over a whole triangle, stand for no judgment.
        blank = np.ones((len(columns),) * 2, bool)
        blank[i, j] = ~(values > 0)
        judged &= ~(blank & blank.T)[i, j]
        for triangle in (i > j, i < j):
            judged &= ~(triangle & blank[i, j][triangle].all())
    db.register("matrix", dict(i=i[judged] + 1, j=j[judged] + 1, value=values[judged]))
    names = f"[{', '.join(map(literal, columns))}]"
    query = f"""SELECT {names}[i] AS "row", {names}[j] AS "column", value, 0 AS "0" FROM matrix"""
    outcome: Any = dict(probability=("value",)) if soft else dict(counts=("value", "0"))
    layout = ColumnLayout(MATRIX, ("row",), ("column",), ordered=soft, **outcome)
    return typed_scan(db, name, f"({query})"), layout


def _are_names(columns: list[str], rows: list[str]) -> bool:
    if sorted(columns) != sorted(set(rows)) or len(rows) < 2 or not all(rows):
        return False
    numeric = all(_number(x) is not None for x in rows)
    return not numeric or (columns == rows and all(x.isdigit() for x in rows))


def _number(cell: str) -> float | None:
    """NaN for an empty cell, and None for one that is no number."""
    try:
        return math.nan if cell in ("", "NA") else float(cell.replace(",", "."))
    except ValueError:
        return None


def _refuse_totals(names: list[str], i: np.ndarray, j: np.ndarray, values: np.ndarray) -> None:
    matrix = np.zeros((len(names), len(names)))
    matrix[i, j] = np.nan_to_num(values)
    inner = matrix[:-1, :-1]
    sums = np.allclose(inner.sum(0), matrix[-1, :-1]) and np.allclose(inner.sum(1), matrix[:-1, -1])
    sums = sums and len(inner) > 2 and inner.any()
    if names[-1].casefold() in ("total", "totals", "sum") or sums:
        raise InputError(
            f"Row and column {quoted(names[-1])} of the matrix are totals. Delete them."
        )
