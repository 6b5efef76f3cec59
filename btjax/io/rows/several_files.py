"""Files of one source that cannot be read together as they are.

One may repeat another, or be a sheet from `suggest` whose names or round do not fit the others.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from btjax.errors import InputError, quoted
from btjax.io.layouts.known import ROUND
from btjax.io.rows.outcomes import as_numbers
from btjax.io.rows.source_rows import SourceRows
from btjax.io.sql import answered

_FEWEST_VOTES = 10  # Two people may well agree on fewer.
# How spreadsheets write a long number, and what they take for a date.
_REWRITTEN = (
    r"[0-9.,]+E[-+][0-9]+|[0-9]+-[A-Z][a-z]{2}(-[0-9]+)?|[A-Z][a-z]{2}-[0-9]{2}"
    r"|[0-9]+/[0-9]+/[0-9]+.*|[0-9]{4}-[-0-9]{5} 00:00:00"
)


def refuse_copies(rows: SourceRows) -> None:
    """Of a whole file, or of one as it was earlier. Counted twice, noise looks like cycles."""
    if len(rows.scans) < 2:
        return
    are_sheets = rows.layout.round == (ROUND,) and rows.layout.winner
    for part, whole in _sheets_within_others(rows) if are_sheets else _files_within_others(rows):
        one, other = (quoted(rows.scans[i].name) for i in (part, whole))
        raise InputError(
            f"Every vote in {one} is in {other} too, and counted twice they would look like "
            "cycles. Leave out the copy or, if two people cast them, name each in a column 'voter'."
        )


def _sheets_within_others(sheets: SourceRows) -> Iterator[tuple[int, int]]:
    """A sheet is filled in in any order, and may have been saved halfway."""
    filled: list[Counter] = [Counter() for _ in sheets.scans]
    query = (
        f"SELECT scan, round, prompt, a, b, lower(trim(outcome)), voter FROM {sheets.numbered()}"
    )
    for scan, *row in sheets.db.rows(f"{query} WHERE {answered('outcome')} IS NOT NULL"):
        filled[scan][tuple(row)] += 1
    for (i, one), (j, other) in itertools.permutations(enumerate(filled), 2):
        if one.total() >= _FEWEST_VOTES and one <= other:
            yield i, j


def _files_within_others(rows: SourceRows) -> Iterator[tuple[int, int]]:
    """Those whose rows are the first or the last of another's.

    Honest files of few distinct rows may well hold the same ones, so these must agree in order too.
    Among many files some two agree by chance, so it then takes more votes.
    """
    found, fewest = rows.fingerprints(), _FEWEST_VOTES * math.log2(len(rows.scans))
    sizes = np.bincount(found["scan"], minlength=len(rows.scans))
    files = np.split(found["hash"], np.cumsum(sizes)[:-1])
    enough = np.bincount(found["scan"], found["votes"], len(files)) >= fewest
    totals = np.array([own.sum() for own in files])  # Sums of hashes, which wrap round.
    for j, whole in enumerate(files):
        sums, fits = np.append(np.uint64(0), np.cumsum(whole)), enough & (sizes <= len(whole))
        size = np.minimum(sizes, len(whole))
        same = (sums[size] == totals) | (sums[-1:] - sums[len(whole) - size] == totals)
        for i in set(np.flatnonzero(fits & same).tolist()) - {j}:
            ends, distinct = (whole[: sizes[i]], whole[-sizes[i] :]), len(np.unique(files[i]))
            in_order = any(np.array_equal(files[i], end) for end in ends)
            if distinct >= fewest or (in_order and (distinct > 1 or sizes[i] == 1)):
                yield i, j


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
