"""Rows of votes out of the database, with numbers in place of their texts."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

from btjax.io.layouts.known import ColumnLayout
from btjax.io.rows.numbering import (
    Dictionaries,
    dictionary,
    groups_in,
    in_groups,
    looked_up,
    sums_by_group,
)
from btjax.io.rows.outcomes import as_numbers
from btjax.io.rows.pair_tables import LeftOut, table_of_pairs
from btjax.io.rows.source_rows import SourceRows
from btjax.io.sql import union_all
from btjax.table.table import Table

_VOTE, _MATTERS = "a != b AND first IS NOT NULL", "weight IS DISTINCT FROM 0 AND copies > 0"
_ROUND = "if(p IS NULL, coalesce(round, 1), 1) AS round"  # Probabilities have no rounds.


def count_pairs(sets: Sequence[SourceRows]) -> dict[str, Callable[[], Table]]:
    """Checks and counts rows of votes or of probabilities, and leaves their dictionaries.

    Returns what makes the table of each group. That needs the database no more.
    """
    db, layout = sets[0].db, sets[0].layout
    layout = replace(layout, voter=layout.voter or sets[-1].layout.voter)
    votes = union_all(as_numbers(x, x.table, "copies") for x in sets)
    names = union_all(f"SELECT grp, prompt, a, b, voter, cluster FROM {x.table}" for x in sets)
    groups = groups_in(db, names, layout.by)
    has_voters = bool(layout.voter or layout.voters_in_columns)
    texts = Dictionaries.of(db, names, ["a", "b"], has_voters)
    tables = dict(prompt="prompts", a="names", b="names")
    if has_voters:
        tables["voter"] = "voters"
    if layout.cluster:
        dictionary(db, "clusters", names, ["cluster"])
        tables["cluster"] = "clusters"

    extra = _details([x.layout for x in sets]) + [x for x in ("voter", "cluster") if x in tables]
    if _ROUND in extra:
        extra.append("round IS NOT NULL AS has_round")
    if layout.counts:  # Equal rows came merged, but it is one row's wins that are whole or not.
        extra.append("first / copies % 1 + second / copies % 1 > 0 AS fraction")
    # Fractions are summed in this order, so that not even rounding depends on the file's.
    order = "ORDER BY ALL" if extra else ""
    if layout.by:
        tables["grp"], extra = "groups", [*extra, "grp"]
    kept = f"(FROM {votes} WHERE {_VOTE} AND {_MATTERS})"
    rows = db.columns(
        f"""SELECT prompt, least(a, b) AS low, greatest(a, b) AS high, a > b AS swapped,
                   {", ".join(["first", "second", "ties", *extra])}
            FROM {looked_up(kept, **tables)} {order}"""
    )

    left_out = [(0, 0, 0)] * len(groups)
    if len(rows["prompt"]) < sum(x.contents.size for x in sets):
        reasons = "a = b", "a != b AND first IS NULL", f"{_VOTE} AND NOT ({_MATTERS})"
        left_out = sums_by_group(db, votes, groups, *(f"sum(copies) FILTER ({x})" for x in reasons))
    return {
        group: functools.partial(table_of_pairs, own, LeftOut(*counts), texts, layout)
        for group, own, counts in zip(groups, in_groups(rows, len(groups)), left_out, strict=True)
    }


def _details(layouts: Sequence[ColumnLayout]) -> list[str]:
    """SQL for the numbers that a row may have beside its votes. They are NaN where it has none."""
    first = layouts[0]
    names = ["p", "logit"] * any(x.may_hold_probabilities for x in layouts)
    names += [f"covariate_{i}" for i in range(len(first.covariates) // 2)]
    names += ["weight"] * bool(first.weight)
    details = [f"coalesce({name}, 'NaN') AS {name}" for name in names]
    if first.grades:
        details.append("grade")
    elif any(x.round for x in layouts):
        details.append(_ROUND)
    return details
