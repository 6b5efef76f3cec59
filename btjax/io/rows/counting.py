"""Rows of votes out of the database, with numbers in place of their texts."""

import functools
from collections.abc import Callable

from btjax.io.database import Database
from btjax.io.layouts.known import Layout
from btjax.io.rows.numbering import Dictionaries, dictionary, fetched, in_groups, looked_up
from btjax.io.rows.pair_tables import LeftOut, table_of_pairs
from btjax.table.table import Table

_VOTE, _MATTERS = "a != b AND first IS NOT NULL", "weight IS DISTINCT FROM 0 AND copies > 0"
_ROUND = "if(p IS NULL, coalesce(round, 1), 1) AS round"  # Probabilities have no rounds.


def count_pairs(db: Database, layout: Layout) -> list[Callable[[], Table]]:
    """Reads `scored`, of votes or of probabilities. Leaves the dictionaries and `responses`.

    Returns what makes the table of each of the `groups`. That needs the database no more.
    """
    db.execute(
        f"""CREATE OR REPLACE TEMP VIEW kept AS FROM scored WHERE {_VOTE} AND {_MATTERS};
            CREATE OR REPLACE TEMP VIEW responses AS
            SELECT grp, prompt, unnest([a, b]) AS name FROM kept"""
    )
    left_out, has_voters = _left_out(db), bool(layout.voter or layout.voters_in_columns)
    texts = Dictionaries.of(db, "scored", ["a", "b"], has_voters)
    tables = dict(prompt="prompts", a="names", b="names")
    if has_voters:
        tables["voter"] = "voters"
    if layout.cluster:
        dictionary(db, "clusters", "scored", ["cluster"])
        tables["cluster"] = "clusters"

    extra = _details(db, layout) + [role for role in ("voter", "cluster") if role in tables]
    if _ROUND in extra:
        extra.append("round IS NOT NULL AS has_round")
    if layout.counts:  # Equal rows came merged, but it is one row's wins that are whole or not.
        extra.append("first / copies % 1 + second / copies % 1 > 0 AS fraction")
    # Fractions are summed in this order, so that not even rounding depends on the file's.
    order = "ORDER BY ALL" if extra else ""
    if layout.by:
        tables["grp"], extra = "groups", [*extra, "grp"]
    rows = fetched(
        db,
        f"""SELECT prompt, least(a, b) AS low, greatest(a, b) AS high, a > b AS swapped,
                   {", ".join(["first", "second", "ties", *extra])}
            FROM {looked_up("kept", **tables)} {order}""",
    )
    groups = zip(in_groups(rows, len(left_out)), left_out, strict=True)
    return [functools.partial(table_of_pairs, *own, texts, layout) for own in groups]


def _details(db: Database, layout: Layout) -> list[str]:
    """SQL for the numbers that some row has beside its votes. They are NaN where one has none."""
    query = "SELECT count(p) > 0, min(weight) < max(weight), count(round) > 0 FROM scored"
    ((soft, weighted, in_rounds),) = db.execute(query).fetchall()
    covariates = [f"z{i}" for i in range(len(layout.covariates) // 2)]
    names = [*["p", "logit"] * soft, *covariates, *["weight"] * bool(weighted)]
    details = [f"coalesce({name}, 'NaN') AS {name}" for name in names]
    if layout.grades:
        return [*details, "grade"]
    return details + [_ROUND] * in_rounds


def _left_out(db: Database) -> list[LeftOut]:
    """For each group."""
    reasons = "a = b", "a != b AND first IS NULL", f"{_VOTE} AND NOT ({_MATTERS})"
    sums = ", ".join(f"coalesce(sum(copies) FILTER ({reason}), 0)" for reason in reasons)
    found = db.execute(
        f"""SELECT {sums} FROM groups
            LEFT JOIN (FROM scored WHERE NOT ({_VOTE} AND {_MATTERS})) ON text = grp
            GROUP BY id ORDER BY id"""
    ).fetchall()
    return [LeftOut(*own) for own in found]
