"""A source's rows, loaded and checked. `row_query.py` names their columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from btjax.errors import InputError, listed, quoted
from btjax.io.columns import Place, find
from btjax.io.database import Database
from btjax.io.layouts.known import Layout
from btjax.io.marks import TWO_READINGS, doubtful_in
from btjax.io.rows import prompts
from btjax.io.rows.ballot_query import BallotQuery
from btjax.io.rows.filters import refuse_doubtful_bounds
from btjax.io.rows.numbering import fetched
from btjax.io.rows.respelling import define_spellings
from btjax.io.rows.row_query import RowQuery
from btjax.io.scan import Scan, all_columns
from btjax.io.sql import answered, filled, folded, literal
from btjax.table.origin import Filter, Names, Spelling

_CELLS = r"*COLUMNS('^[cks]\d+$')"


@dataclass(frozen=True)
class SourceRows:
    """The scans of a source, read by one layout and filtered by `where`."""

    db: Database
    scans: list[Scan]
    layout: Layout
    where: tuple[Filter, ...] = ()
    table: str = "rows"
    spellings: tuple[Spelling, ...] = ()

    def load(self, check_filters: bool = True) -> list[Filter]:
        """Makes the `table`, in one pass: the distinct rows, their `copies` and a `digest`.

        Returns the conditions of the form `!=` that no row needed.
        """
        db, layout, query = self.db, self.layout, self._query
        distinct = f"(SELECT *, count(*) AS copies FROM {query.cells()} GROUP BY ALL)"
        form = "TABLE" if self.where or self._paths else "VIEW"  # Kept only to be checked.
        db.execute(f"CREATE OR REPLACE TEMP {form} everything AS FROM {distinct}")
        self._check_paths()
        idle = self._check_filters() if check_filters else []
        self._store(query.select("everything", f"copies, hash({_CELLS}, copies) AS digest"))
        db.execute(f"DROP {form} everything")
        if layout.may_share_starts:
            prompts.find_shared_starts(db, self.table)
        define_spellings(db, self.spellings)
        if (apart := query.prompts_apart(self.table)) != self.table:
            self._store(apart)

        why = "Put quotes round a cell that holds the separator, or give the column a name. "
        why += "R's write.table needs row.names = FALSE."
        self.refuse("overflow IS NOT NULL", "overflow", (), why)
        for i, each in enumerate(query.ranges):
            why = f"--where cannot compare that with {listed(each.values)}. Both must be numbers, "
            why += "or dates with one reading. Write dates with the year first, as 2024-03-31."
            self.refuse(f"odd{i} IS NOT NULL", f"odd{i}", (each.column,), why)
        why = "Fill it in, or delete the row if it is a total or a note."
        counts = f"{answered('x0')} IS NOT NULL" if layout.of_ballots else "true"
        keys = dict(a=layout.a or layout.response, b=layout.b, prompt=layout.prompt)
        for cell, columns in (
            keys | dict(cluster=layout.cluster, ballot=layout.ballot[:1])
        ).items():
            if columns:
                self.refuse(f"{cell} IS NULL AND {counts}", cell, columns, why)
        if check_filters and self.where and not self.any("true"):
            raise InputError(f"No row has {' and '.join(map(str, self.where))}. Check --where.")
        return idle

    @property
    def header(self) -> list[str]:
        """The columns of all its scans."""
        return all_columns(self.scans)

    def any(self, condition: str) -> bool:
        """Whether some row meets the condition."""
        return bool(self.db.execute(f"FROM {self.table} WHERE {condition} LIMIT 1").fetchall())

    def numbered(self) -> str:
        """SQL for every row, with its `scan` and `line`."""
        query = self._query
        return query.prompts_apart(query.select(query.cells(numbered=True), "scan, line"))

    def fingerprints(self, votes: Callable[[RowQuery], str]) -> dict[str, np.ndarray]:
        """Each row's `scan`, a `hash` of the cells that are read, and its `votes`, in order."""
        query = self._query
        used = ", ".join(map(filled, query.named(self.layout.sides + self.layout.outcomes)))
        return fetched(
            self.db,
            f"""SELECT scan, hash({_CELLS}) AS hash, coalesce({votes(query)}, 1)::DOUBLE AS votes
                FROM {query.cells(numbered=True)} WHERE coalesce({used}) IS NOT NULL
                ORDER BY scan, line""",
        )

    def refuse(self, condition: str, cell: str, columns: Names, why: str, among: str = "") -> None:
        """Raises if any row meets the condition, naming the column, the value and the first row.

        `among` narrows the rows to name, by a window over those that meet it.
        """
        if not self.any(condition):
            return
        ((text, scan, line, game),) = self.db.sql(
            f"SELECT {cell}, scan, line, game FROM {self.numbered()} WHERE {condition} "
            f"{among and 'QUALIFY'} {among} ORDER BY scan, line, game, entry LIMIT 1"
        ).fetchall()
        named = " or ".join(map(quoted, [columns[game]] if cell == "x0" else columns))
        column = f"Column {named}" if columns else "A cell with no header"
        holds = "is empty" if text is None else f"holds {quoted(text)}"
        name, own = self.scans[scan].name, self.scans[scan]
        if own.source_row:
            query = f"SELECT {own.source_row} FROM {own.relation} LIMIT 1 OFFSET {line - 1}"
            ((line,),) = self.db.execute(query).fetchall()
        where = name if name in ("the frame", "the array") else quoted(name)
        raise InputError(f"{column} {holds} in row {line} of {where}. {why}")

    @property
    def _query(self) -> RowQuery:
        return (BallotQuery if self.layout.of_ballots else RowQuery)(
            self.scans, self.layout, self.where, self.spellings
        )

    def _store(self, rows: str) -> None:
        """Makes them the `table`. Constant columns take no room, and drop out of each query."""
        constants, stored = self._query.constants, f"stored_{self.table}"
        added = ", ".join(f"{sql} AS {name}" for name, sql in constants.items())
        self.db.execute(
            f"""CREATE OR REPLACE TEMP TABLE {stored} AS
                SELECT * EXCLUDE ({", ".join(constants)}) FROM {rows};
                CREATE OR REPLACE TEMP VIEW {self.table} AS SELECT *, {added} FROM {stored}"""
        )

    @property
    def _paths(self) -> dict[str, Place]:
        """The paths into nested values that must lead somewhere."""
        games = self.layout.winner * self.layout.both_orders  # Either may have failed every time.
        places = {x: find(x, self.scans[0].header) for x in self._query.columns if x not in games}
        return {name: place for name, place in places.items() if place and place.keys}

    def _check_paths(self) -> None:
        header = self.scans[0].header
        for name, place in self._paths.items():
            cell = f"c{self._query.columns.index(name)}"
            query = f"SELECT count(*) > 0 AND count({cell}) = 0 FROM everything"
            if self.db.execute(query).fetchall()[0][0]:
                raise InputError(
                    f"There is no column {quoted(name)}, and no row has "
                    f"{quoted('.'.join(place.keys))} inside {quoted(header[place.column])}. A path "
                    "takes keys as they are spelled, and places in a list from 0, or from -1 at "
                    "its end."
                )

    def _check_filters(self) -> list[Filter]:
        """A value that matches nothing is a slip, even beside one that does."""
        single = (Filter(*each[:2], (x,)) for each in self.where for x in each.values)
        for each in self._query.ranges:
            (cell,), column = self._query.named((each.column,)), quoted(each.column)
            if doubt := doubtful_in(self.db, "everything", [cell], self.scans):
                raise InputError(f"Column {column} holds {quoted(doubt)}. {TWO_READINGS}")
            refuse_doubtful_bounds(self.db, "everything", cell, each)
        idle = []
        for each in (each for each in single if not each.is_range):
            equal = self._query.passes(each._replace(operator="="))
            if self.db.execute(f"FROM everything WHERE {equal} LIMIT 1").fetchall():
                continue
            cell = filled(self._query.named((each.column,))[0])
            near = f"FROM everything WHERE {folded(cell)} = {folded(literal(each.values[0]))}"
            if each.operator == "!=" and not self.db.execute(f"{near} LIMIT 1").fetchall():
                idle.append(each)
                continue
            query = f"SELECT DISTINCT {cell} AS x FROM everything WHERE x IS NOT NULL"
            found = [x for (x,) in self.db.sql(f"{query} ORDER BY x LIMIT 21").fetchall()]
            raise InputError(
                f"No row has {listed(each.values)} in column {quoted(each.column)}, which holds "
                f"{listed(found) or 'nothing'}. Check --where."
            )
        return idle
