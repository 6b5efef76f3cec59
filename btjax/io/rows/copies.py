"""A file that repeats another of the same source. Counted twice, noise looks like cycles."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from btjax.errors import InputError, quoted
from btjax.io.layouts.known import ROUND
from btjax.io.rows.row_query import RowQuery
from btjax.io.rows.source_rows import SourceRows
from btjax.io.sql import answered, number

_FEWEST_VOTES = 10  # Two people may well agree on fewer.


def refuse_copies(rows: SourceRows) -> None:
    """Of a whole file, or of one as it was before more votes came."""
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
    found, fewest = rows.fingerprints(_votes), _FEWEST_VOTES * math.log2(len(rows.scans))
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


def _votes(query: RowQuery) -> str:
    """SQL for how many a row holds."""
    layout = query.layout
    cells = query.named(layout.counts[:2] or layout.samples or layout.count)
    return " + ".join(map(number, cells)) or str(layout.sample_size or 1)
