"""Texts to numbers, in the order of the texts. Each text leaves the database once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int, Shaped

from btjax.errors import InputError, listed
from btjax.io.database import Database
from btjax.limits import MAX_GROUPS
from btjax.table.origin import Names
from btjax.table.pooling import renumbered
from btjax.table.ragged import Runs

Columns = dict[str, np.ndarray]
Texts = Shaped[np.ndarray, " _texts"]


class Dictionaries(NamedTuple):
    """The texts behind the numbers, for all groups. Each is a table in the database too."""

    prompts: Texts
    names: Texts
    voters: Texts

    @classmethod
    def of(cls, db: Database, rows: str, names: Sequence[str], voters: bool) -> "Dictionaries":
        """From the `prompt` of some rows, their columns of `names`, and perhaps their `voter`."""
        return cls(
            dictionary(db, "prompts", rows, ["prompt"], by_value=True),
            dictionary(db, "names", rows, names),
            dictionary(db, "voters", rows, ["voter"]) if voters else np.zeros(0, object),
        )

    def responses(
        self, prompt: Int[np.ndarray, " rows"], *names: Int[np.ndarray, " rows"]
    ) -> tuple[list[str | None], list[str], Runs, list[Int[np.ndarray, " rows"]]]:
        """The prompts that occur, all their names, where each one's lie, and the rows' places."""
        (owner, name), places = renumbered(prompt, *names)
        starts = np.flatnonzero(np.diff(owner, prepend=-1))
        prompts, runs = self.prompts[owner[starts]].tolist(), Runs(np.append(starts, len(name)))
        return [None] if prompts == [""] else prompts, self.names[name].tolist(), runs, places


def dictionary(
    db: Database, table: str, rows: str, columns: Sequence[str], by_value: bool = False
) -> Texts:
    """Makes a table of each `text` in the columns, in order. `by_value` puts 9 before 10."""
    texts = " UNION ALL ".join(f"SELECT {column} AS text FROM {rows}" for column in columns)
    order = "try_cast(text AS DOUBLE), text" if by_value else "text"
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE {table} AS
            FROM (SELECT DISTINCT text FROM ({texts})) WHERE text IS NOT NULL ORDER BY {order}"""
    )
    return db.columns(f"FROM {table}")["text"]


def looked_up(rows: str, **tables: str) -> str:
    """SQL for the rows, with each column as its place in that dictionary, or −1 for none."""
    numbers = ", ".join(f"coalesce({x}_in.rowid::INT, -1) AS {x}" for x in tables)
    joins = (f"LEFT JOIN {table} {x}_in ON {x}_in.text = r.{x}" for x, table in tables.items())
    return f"(SELECT r.* REPLACE ({numbers}) FROM {rows} r {' '.join(joins)})"


def groups_in(db: Database, rows: str, by: Names) -> list[str]:
    """Makes the dictionary `groups`, of the values of `--by`. Without that, all rows are in ''."""
    if not by:
        return [""]
    some = f"(SELECT DISTINCT grp FROM {rows} LIMIT {MAX_GROUPS + 1})"
    groups = dictionary(db, "groups", some, ["grp"], by_value=True).tolist()
    if len(groups) > MAX_GROUPS:
        raise InputError(
            f"Column {listed(by)} has more than {MAX_GROUPS:,} values. Choose a coarser one for "
            "--by; prompts are told apart by --prompt."
        )
    return groups or [""]


def sums_by_group(
    db: Database, rows: str, groups: Sequence[str], *sums: str
) -> list[tuple[int, ...]]:
    """For each group, the values of some aggregates, which are 0 where they find no row."""
    cells = ", ".join(f"coalesce({each}, 0)" for each in sums)
    found = {x[0]: x[1:] for x in db.rows(f"SELECT grp, {cells} FROM {rows} GROUP BY grp")}
    return [found.get(group, (0,) * len(sums)) for group in groups]


def in_groups(columns: Columns, groups: int) -> list[Columns]:
    """The rows of each group, in the order that they had. One group needs no column `grp`."""
    group = columns.pop("grp", None)
    if group is None or groups == 1:
        return [columns]
    order = np.argsort(group.astype(np.int16), kind="stable")
    parts = np.split(order, np.cumsum(np.bincount(group, minlength=groups))[:-1])
    return [{name: x[own] for name, x in columns.items()} for own in parts]


def among_own(numbers: Int[np.ndarray, " rows"]) -> tuple[Int[np.ndarray, " used"], np.ndarray]:
    """Those of a dictionary's numbers that occur, and each row's place among them. −1 stays."""
    (_, used), (places,) = renumbered(np.zeros_like(numbers), numbers + 1)
    none = int(used[0] == 0)
    return used[none:] - 1, (places - none).astype(np.int32)
