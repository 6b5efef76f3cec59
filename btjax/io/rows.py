"""A source's rows in btjax's own columns, whatever its layout.

The columns are `prompt, a, b, voter, samples, cluster, grp`; the outcome's cells `x0, x1, …`; the
covariates' `z0, z1, …`; and `swapped`, which is true if `b` was shown first.
"""

from dataclasses import dataclass

from btjax.errors import InputError, listed, quoted
from btjax.io import dialogues
from btjax.io.database import Database
from btjax.io.layouts import Layout
from btjax.io.recognition import find
from btjax.io.scan import Scan
from btjax.io.sql import filled, key, literal
from btjax.table.origin import Names


@dataclass(frozen=True)
class SourceRows:
    """The scans of a source, read by one layout and filtered by `where`."""

    db: Database
    scans: list[Scan]
    layout: Layout
    where: dict[str, Names]
    table: str = "rows"

    def load(self, check_filters: bool = True) -> None:
        """Makes the `table`, in one pass: the distinct rows, and their `copies`."""
        for fn in (dialogues.spoken, dialogues.shared_turns, dialogues.own_turns):
            if any(fn.__name__ in cell for cell in self.layout.cells.values()):
                self.db.create_function(fn.__name__, fn)
        distinct = f"(SELECT *, count(*) AS copies FROM {self._cells()} GROUP BY ALL)"
        self.db.execute(f"CREATE TEMP TABLE everything AS FROM {distinct}")
        if check_filters:
            self._check_filters()
        self.db.execute(f"CREATE TEMP TABLE {self.table} AS {self._select('everything', 'copies')}")
        self.db.execute("DROP TABLE everything")

        why = "Put quotes round a cell that holds the separator, or give the column a name."
        self.refuse("overflow IS NOT NULL", "overflow", (), why)
        why = "Fill it in, or delete the row if it is a total or a note."
        for role, cell in (("a", "a"), ("b", "b"), ("prompt", "prompt"), ("cluster", "cluster")):
            if columns := getattr(self.layout, role):
                self.refuse(f"{cell} IS NULL", cell, columns, why)

    def numbered(self) -> str:
        """SQL for every row, with its `scan` and `line`."""
        return f"({self._select(self._cells(numbered=True), 'scan, line')})"

    def refuse(self, condition: str, cell: str, columns: Names, why: str) -> None:
        """Raises if any row meets the condition, naming the column, the value and the first row."""
        if not self.db.execute(f"FROM {self.table} WHERE {condition} LIMIT 1").fetchall():
            return
        ((text, scan, line),) = self.db.sql(
            f"SELECT {cell}, scan, line FROM {self.numbered()} WHERE {condition} "
            "ORDER BY scan, line LIMIT 1"
        ).fetchall()
        named = " or ".join(map(quoted, columns))
        column = f"Column {named}" if columns else "A cell with no header"
        holds = "is empty" if text is None else f"holds {quoted(text)}"
        name = self.scans[scan].name
        where = name if name in ("the frame", "the array") else quoted(name)
        raise InputError(f"{column} {holds} in row {line} of {where}. {why}")

    @property
    def _columns(self) -> list[str]:
        """The columns that are read. In SQL, they are `c0`, `c1` and so on."""
        roles = self.layout.roles().values()
        return list(dict.fromkeys([*(name for names in roles for name in names), *self.where]))

    def _named(self, columns: Names) -> list[str]:
        return [f"c{self._columns.index(name)}" for name in columns]

    def _cells(self, numbered: bool = False) -> str:
        selects = []
        for number, scan in enumerate(self.scans):
            cells = [f"{scan.overflow} AS overflow", f"{scan.needs_all} AS needs_all"]
            for i, name in enumerate(self._columns):
                if (at := find(name, scan.header)) is None:
                    raise InputError(
                        f"{quoted(scan.name)} has no column {quoted(name)}, which the first file "
                        "has. Files that are read together need the same columns."
                    )
                cells.append(f"{scan.cells[at]} AS c{i}")
            if numbered:
                cells += [f"{number} AS scan", "row_number() OVER () AS line"]
            inner = f"SELECT {', '.join(cells)}, {scan.is_data} AS is_data FROM {scan.relation}"
            selects.append(f"FROM ({inner}) WHERE is_data")
        return f"({' UNION ALL '.join(selects)})"

    def _select(self, source: str, extra: str) -> str:
        layout = self.layout
        raw = {role: key(self._named(getattr(layout, role))) for role in ("prompt", "a", "b")}
        names = raw | {role: sql.format(**raw) for role, sql in layout.cells.items()}
        if not layout.prompt and "prompt" not in layout.cells:
            names["prompt"] = "''"
        names |= dict(
            voter=key(self._named(layout.voter)),
            samples=filled(self._named(layout.samples)[0]) if layout.samples else "NULL",
            cluster=key(self._named(layout.cluster)),
            grp=f"coalesce(trim({key(self._named(layout.by))}), '')",
            swapped="false",
        )
        values = self._named(getattr(layout, layout.outcome or "winner"))
        names |= {f"x{i}": filled(cell) for i, cell in enumerate(values)}
        names |= {f"z{i}": filled(cell) for i, cell in enumerate(self._named(layout.covariates))}
        if len(layout.winner) == 2:
            both = ", ".join(map(filled, values))
            names |= dict(x0=f"unnest([{both}])", swapped="unnest([false, true])")

        used = ", ".join(map(filled, self._named(layout.prompt + layout.a + layout.b) + values))
        tests = [f"(needs_all OR coalesce({used}) IS NOT NULL)"]
        tests += [self._matches(column, values) for column, values in self.where.items()]
        cells = ", ".join(f"({sql}) AS {name}" for name, sql in names.items())
        return f"SELECT {cells}, overflow, {extra} FROM {source} WHERE {' AND '.join(tests)}"

    def _matches(self, column: str, values: Names) -> str:
        cell = f"coalesce(trim({self._named((column,))[0]}), '')"
        return f"{cell} IN ({', '.join(literal(x.strip()) for x in values) or 'NULL'})"

    def _check_filters(self) -> None:
        """A value that matches nothing is a slip, even beside one that does."""
        for column, values in self.where.items():
            for value in values:
                matching = f"FROM everything WHERE {self._matches(column, (value,))} LIMIT 1"
                if not self.db.execute(matching).fetchall():
                    cell = filled(self._named((column,))[0])
                    query = f"SELECT DISTINCT {cell} AS x FROM everything WHERE x IS NOT NULL"
                    found = [x for (x,) in self.db.sql(f"{query} ORDER BY x LIMIT 21").fetchall()]
                    raise InputError(
                        f"No row has {quoted(value)} in column {quoted(column)}, which holds "
                        f"{listed(found) or 'nothing'}. Check --where."
                    )
