"""Entries to the table of their ballots, numbered by name."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from btjax.errors import InputError, counted
from btjax.io.database import Database
from btjax.io.rows.numbering import (
    Columns,
    Dictionaries,
    among_own,
    dictionary,
    fetched,
    in_groups,
    looked_up,
)
from btjax.notices import Notice
from btjax.table.ballot_pairs import table_of_ballots
from btjax.table.ballots import Ballots
from btjax.table.table import Kind, Table


class _LeftOut(NamedTuple):
    """Ballots that compare nothing, those of weight 0, and responses with no place."""

    short: int
    weightless: int
    unranked: int

    def notices(self) -> list[Notice]:
        notices = [Notice("short_ballots", ballots=self.short)] * bool(self.short)
        notices += [Notice("weightless_ballots", ballots=self.weightless)] * bool(self.weightless)
        return notices + [Notice("unranked", responses=self.unranked)] * bool(self.unranked)

    def refusal(self) -> InputError:
        if self.weightless:
            return InputError("Every ballot has a weight of 0. Check --weight.")
        short = counted(self.short, "ballot")
        rest = f" but for {short} with no choice, or fewer than two responses" * bool(self.short)
        return InputError(
            f"The table is empty{rest}. A ranking is a list, or text such as "
            "x > y = z. With a row for each response, give --response and --rank or --rating; rows "
            "that share a prompt and a voter are then one ballot, unless --ballot says otherwise."
        )


def count_ballots(db: Database, kind: Kind, rated: bool) -> list[Callable[[], Table]]:
    """Reads `scored`, of entries. Leaves the dictionaries and `responses`.

    Returns what makes the table of each of the `groups`. That needs the database no more.
    """
    details = (f"min({x}) FILTER (place IS NOT NULL) AS {x}" for x in ("cluster", "weight"))
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE ballots AS
            SELECT grp, prompt, ballot, min(voter) AS voter, {", ".join(details)},
                   count(place) AS size, sum(copies) FILTER (place IS NULL) AS unranked,
                   coalesce(min(copies) FILTER (place IS NOT NULL), min(copies)) AS copies
            FROM scored GROUP BY grp, prompt, ballot;
            CREATE OR REPLACE TEMP TABLE kept AS SELECT *, row_number() OVER () - 1 AS number
            FROM ballots WHERE size > 1 AND copies > 0 AND weight IS DISTINCT FROM 0;
            CREATE OR REPLACE TEMP VIEW responses AS SELECT grp, prompt, name, number, place
            FROM scored JOIN kept USING (grp, prompt, ballot) WHERE place IS NOT NULL"""
    )
    left_out, texts = _left_out(db), Dictionaries.of(db, "scored", ["name"], voters=True)
    dictionary(db, "clusters", "kept", ["cluster"])
    entries = looked_up("responses", grp="groups", prompt="prompts", name="names")
    kept = looked_up("kept", grp="groups", voter="voters", cluster="clusters")
    queries = (
        f"FROM {entries}",
        f"""SELECT grp, least(copies, 1e18)::BIGINT AS copies, voter, cluster,
                   coalesce(weight, 'NaN') AS weight FROM {kept} ORDER BY number""",
    )
    columns = (in_groups(fetched(db, query), len(left_out)) for query in queries)
    groups = zip(*columns, left_out, strict=True)
    return [functools.partial(_table, *own, texts, kind, rated) for own in groups]


def _table(
    entries: Columns,
    kept: Columns,
    left_out: _LeftOut,
    texts: Dictionaries,
    kind: Kind,
    rated: bool,
) -> Table:
    if not len(kept["copies"]):
        raise left_out.refusal()
    prompts, names, responses, (response,) = texts.responses(entries["prompt"], entries["name"])
    ballot = among_own(entries["number"])[1]
    ballots = Ballots.of(ballot, response.astype(np.int64), entries["place"], rated)

    (voters, voter), (clusters, cluster) = among_own(kept["voter"]), among_own(kept["cluster"])
    own: dict[str, Any] = dict(
        voters=texts.voters[voters].tolist(),
        voter=voter if len(voters) else None,
        cluster=cluster if len(clusters) else None,
        weight=None if np.isnan(kept["weight"]).all() else kept["weight"],
    )
    ballots = replace(ballots, **own)
    table = table_of_ballots(prompts, names, responses, kind, ballots, kept["copies"])
    return replace(table, skipped_rows=left_out.short, notices=tuple(left_out.notices()))


def _left_out(db: Database) -> list[_LeftOut]:
    """For each group."""
    sums = "copies) FILTER (size < 2", "copies) FILTER (size > 1 AND weight = 0"
    sums += ("unranked) FILTER (size > 1",)
    found = db.execute(
        f"""SELECT {", ".join(f"coalesce(sum({x}), 0)" for x in sums)}
            FROM groups LEFT JOIN ballots ON text = grp GROUP BY id ORDER BY id"""
    ).fetchall()
    return [_LeftOut(*own) for own in found]
