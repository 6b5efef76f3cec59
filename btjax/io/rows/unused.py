"""Columns that no role reads, although their names say that they matter. Each stops the work."""

import re
import shlex
from collections.abc import Callable, Sequence

from btjax.errors import InputError, quoted
from btjax.io.columns import EACH, heading
from btjax.io.layouts.further_columns import like_voters, unused_columns
from btjax.io.layouts.known import COUNTS, SIZES, TIES, WEIGHTS
from btjax.io.layouts.own_tables import is_own_table
from btjax.io.rows.source_rows import SourceRows
from btjax.io.scan import Scan
from btjax.io.sql import filled, number
from btjax.table.origin import Options


def refuse_unused(rows: SourceRows, options: Options) -> None:
    """Counts, weights and ties; a second column of voters; and ranks beside a ranking's names."""
    layout, header = rows.layout, rows.header
    if is_own_table(header, "training"):  # Its `votes` are for both sides together.
        return
    filtered = {each.column for each in options.where}
    unused = [name for name in unused_columns(layout, header) if name and name not in filtered]
    for name in unused:
        counts = f"{COUNTS}|{SIZES}" if len(unused) == 1 else COUNTS
        if re.fullmatch(TIES, heading(name)):
            mend = _use_as_ties(rows, name)
        elif re.fullmatch(f"{counts}|{WEIGHTS}", heading(name)):
            mend = _use_as_count_or_weight(rows, name)
        else:
            continue
        if mend:
            raise InputError(
                f"Column {quoted(name)} is not used, but its name says that it matters. {mend} If "
                f"it is something else, add --ignore {shlex.quote(name)}"
            )
    if layout.voter and "voter" not in options.choices:
        for name in (name for name in like_voters(layout, header) if name not in filtered):
            _refuse_finer_voters(rows, name)
    if layout.count and "count" not in options.choices and not layout.of_ballots:
        _refuse_row_numbers(rows)
    if len(layout.ranking) == 1:
        _refuse_unused_ranks(rows)


def _use_as_ties(rows: SourceRows, name: str) -> str | None:
    """How to use a column, unless the layout has ties of its own, or the column holds none."""
    layout = rows.layout
    if layout.outcome not in (None, "counts") or not (found := _values(rows, name)) or not found[1]:
        return None
    if layout.counts:
        return f"If it counts ties, give --counts {shlex.quote(','.join([*layout.counts, name]))}."
    return "If it marks ties, put them in a column 'winner', beside 'a' and 'b'."


def _use_as_count_or_weight(rows: SourceRows, name: str) -> str | None:
    """The flags that would use a column, unless its values could change nothing."""
    layout, flag = rows.layout, shlex.quote(name)
    is_weight = re.fullmatch(WEIGHTS, heading(name))
    is_counted = layout.count or layout.counts or layout.samples or layout.sample_size
    if (layout.weight if is_weight else is_counted) or not (found := _values(rows, name)):
        return None
    least, most, whole = found
    if least == most and (is_weight or most == 1):
        return None
    if layout.in_several_rows and _divides(
        rows, layout.prompt + layout.voter + layout.ballot, name
    ):
        return None  # It is about the responses, and not about their ballot.
    if (layout.probability or layout.logit) and not is_counted:
        return f"If each probability is a share of so many votes, add --samples {flag}." * whole
    ways = [f"If it says how many times a row was cast, add --count {flag}."] * (
        whole and not layout.count
    )
    ways += [f"If it says how much a row matters, add --weight {flag}."] * (not layout.weight)
    return " ".join(ways)


def _values(rows: SourceRows, name: str) -> tuple[float, float, bool] | None:
    """Its least and greatest number, and whether all are whole. None if it holds none."""
    cells = _cells(rows, lambda scan: scan.text(name))
    value = f"coalesce({number('x')}, try_cast(x AS BOOLEAN)::INT)"
    query = f"SELECT min(v), max(v), bool_and(v % 1 = 0) FROM (SELECT {value} AS v FROM {cells})"
    least, most, whole = rows.db.row(query)
    return None if least is None else (least, most, whole)


def _refuse_finer_voters(rows: SourceRows, name: str) -> None:
    """As where `judge` is always "human", and `user_id` says which."""
    (voter,) = rows.layout.voter
    if _divides(rows, [voter], name):
        raise InputError(
            f"Column {quoted(voter)} or {quoted(name)} could say who voted. If the first does, "
            f"add --voter {shlex.quote(voter)}. If the second does, add --voter {shlex.quote(name)}"
        )


def _refuse_row_numbers(rows: SourceRows) -> None:
    """A `count` that rises by one from each row to the next counts the rows."""
    (name,), scan = rows.layout.count, rows.scans[0]
    query = f"SELECT try_cast({scan.text(name)} AS INT) FROM {scan.relation} WHERE {scan.is_data}"
    found = [x for (x,) in rows.db.rows(f"{query} LIMIT 20")]
    if len(found) > 3 and found in (list(range(first, first + len(found))) for first in (0, 1)):
        raise InputError(
            f"Column {quoted(name)} seems to number the rows. If it does, add --ignore "
            f"{shlex.quote(name)}. If it counts votes, add --count {shlex.quote(name)}"
        )


def _refuse_unused_ranks(rows: SourceRows) -> None:
    """A list of records with a `rank` in each need not be in order."""
    (path,), scan = rows.layout.ranking, rows.scans[0]
    records, _, key = path.partition(f".{EACH}.")
    ranks = f"{records}.{EACH}.rank"
    # A path that the header has was made into rows, of one ballot each.
    if key == "rank" or (key and path in scan.header):
        return
    places = f"try_cast({scan.json(ranks)} ->> '$[*]' AS DOUBLE[])"
    unordered = (
        f"{places} != list_sort(list_distinct({places}))" if key else f"{places} IS NOT NULL"
    )
    has_ranks = f"CASE WHEN contains({scan.text(records)}, 'rank') THEN {unordered} END"
    first_rows = f"(FROM {scan.relation} LIMIT 1000)"
    if rows.db.exists(f"FROM {first_rows} WHERE {has_ranks}"):
        names = shlex.quote(path if key else f"{records}.{EACH}.value")
        raise InputError(
            f"The records in {quoted(records)} have a rank of their own. In place of --ranking, "
            f"give the paths of their names and ranks, as in --response {names} --rank "
            f"{shlex.quote(ranks)}"
        )


def _divides(rows: SourceRows, keys: Sequence[str], name: str) -> bool:
    """Whether a column has several values in rows that agree on some others."""
    cells = _cells(rows, lambda scan: f"[{', '.join(filled(scan.text(x)) for x in (name, *keys))}]")
    query = f"SELECT 1 FROM {cells} GROUP BY x[2:] HAVING count(DISTINCT x[1]) > 1"
    return rows.db.exists(query)


def _cells(rows: SourceRows, cell: Callable[[Scan], str]) -> str:
    """SQL for the distinct values `x` of all scans."""
    selects = (
        f"SELECT DISTINCT {cell(x)} AS x FROM {x.relation} WHERE {x.is_data}" for x in rows.scans
    )
    return f"({' UNION '.join(selects)})"
