"""The items that a ballot does not rank: whether they came last, or its voter never saw them.

They are taken as unseen, unless the ballots show that this may be wrong. Then the user has to say.
"""

import shlex

from btjax.errors import InputError, counted, listed, quoted
from btjax.io.layouts.known import PREFLIB
from btjax.io.rows.source_rows import SourceRows
from btjax.io.sql import literal
from btjax.limits import MAX_BALLOT

_BALLOT = "grp, prompt, ballot"
_ASK = (
    "If they lost to all that a ballot ranks, add --unranked last. If the voter did not see them, "
    "add --unranked unseen."
)
_CLEAR = 3  # A lead of so many standard deviations is no accident of which ballots are short.
_FEWEST = 5  # Ballots that it takes to show a habit.


def without_marks(rows: SourceRows, rank: str) -> str:
    """SQL for a rank, which is NULL where 0, or a number such as −99, marks an item as not ranked.

    Ranks that count from 0 have one on every ballot, and no more ties there than elsewhere.
    """
    layout = rows.layout
    if layout.from_zero or not rows.any(f"{rank} <= 0"):
        return rank
    ballots = f"""SELECT min(x) FILTER (x <= 0) AS least, max(x) FILTER (x <= 0) AS most,
                         count(*) FILTER (x <= 0) AS marked, count(*) FILTER (x > 0) AS above,
                         above - count(DISTINCT x) FILTER (x > 0) AS tied,
                         count(*) - count(x) AS blank, min(copies) AS n
                  FROM (SELECT *, {rank} AS x FROM {rows.table}) GROUP BY {_BALLOT}"""
    tied_there = f"sum(tied) = 0 AND sum((marked > 1)::INT * n) >= greatest(sum(n) / 2, {_FEWEST})"
    ((mark, only_mark, is_odd, has_blanks),) = rows.db.execute(
        f"""SELECT min(least), min(least) = max(most) AND sum(above) > 0,
                   bool_or(marked = 0 AND above > 1) OR ({tied_there}), sum(blank) > 0
            FROM ({ballots})"""
    ).fetchall()
    is_meant = layout.unranked and layout.ranks and not has_blanks  # Nothing else is left out.
    if not (only_mark and (is_odd or mark < -1 or is_meant)):
        return rank
    if not layout.unranked:
        raise InputError(
            f"Some ballots hold a {mark:g} in {listed(layout.outcomes, 3)}, which may mark items "
            f"that they do not rank. {_ASK} If it is the best rank, add --from-zero."
        )
    return f"nullif({rank}, {mark})"


def place_unranked(rows: SourceRows) -> None:
    """Puts them last in `scored` if the user says so, and otherwise asks where that is needed."""
    layout = rows.layout
    if layout.ranking and not layout.separator:
        _refuse_other_separators(rows)
    if layout.unranked == "last":
        _put_last(rows)
    elif not (layout.unranked or layout.rating or layout.choice) and (
        why := _lone_names(rows) or _reversal(rows)
    ):
        raise InputError(f"Some ballots leave items out, and {why}. {_ASK}")


def _put_last(rows: SourceRows) -> None:
    """A ballot leaves out its blanks; or in a table with none, the other items of its prompt."""
    items = "SELECT DISTINCT grp, prompt, name FROM scored WHERE name IS NOT NULL"
    keys = "grp, prompt"
    blanks = "FROM scored WHERE place IS NULL AND name IS NOT NULL LIMIT 1"
    if not rows.layout.ranking and rows.db.execute(blanks).fetchall():
        items, keys = items.replace("grp, prompt", _BALLOT), _BALLOT
    query = f"SELECT 1 FROM ({items}) GROUP BY {keys} HAVING count(*) > {MAX_BALLOT} LIMIT 1"
    if rows.db.execute(query).fetchall():
        raise InputError(
            f"With --unranked last, a ballot has more responses than the limit of {MAX_BALLOT}."
        )
    ranked = "(FROM scored WHERE place IS NOT NULL)"
    ballots = f"(SELECT DISTINCT * EXCLUDE (name, place) FROM {ranked})"
    rows.db.execute(
        f"""CREATE OR REPLACE TEMP TABLE scored AS FROM {ranked}
            UNION ALL BY NAME SELECT *, 'inf'::DOUBLE AS place
                FROM (FROM {ballots} JOIN ({items}) USING ({keys}))
                ANTI JOIN {ranked} USING ({_BALLOT}, name)
            UNION ALL BY NAME FROM scored ANTI JOIN {ranked} USING ({_BALLOT})"""
    )


def _lone_names(rows: SourceRows) -> str | None:
    """To name one item is to prefer it to the others, or else to say nothing."""
    leaves_out = "true" if rows.layout.ranking else "size > 1"
    ((lone, ballots),) = rows.db.execute(
        f"""SELECT sum(copies) FILTER (ranked = 1 AND {leaves_out}), sum(copies)
            FROM (SELECT count(place) AS ranked, count(*) AS size, min(copies) AS copies
                  FROM scored GROUP BY {_BALLOT}) WHERE ranked > 0"""
    ).fetchall()
    if lone and lone >= max(_FEWEST, ballots / 10):
        return f"{lone:,} of {counted(ballots, 'ballot')} rank only one"
    return None


def _reversal(rows: SourceRows) -> str | None:
    """Two items of which one clearly leads if the unranked came last, and otherwise does not.

    Plain rankings are not looked at: those of races and games mostly list whoever took part.
    """
    layout = rows.layout
    if layout.ranking and layout.name != PREFLIB:
        return None
    # Between two items, what counts is how much more often one of them is left out.
    left_out = (
        "-sum(copies) FILTER (place IS NOT NULL)"
        if layout.ranking
        else "coalesce(sum(copies) FILTER (place IS NULL), 0)"
    )
    items = f"(SELECT grp, prompt, name, {left_out} AS left_out FROM scored GROUP BY ALL)"
    uneven = f"""SELECT grp, prompt FROM {items}
                 GROUP BY ALL HAVING max(left_out) - min(left_out) > {_CLEAR**2}"""
    if not rows.db.execute(f"{uneven} LIMIT 1").fetchall():
        return None
    ranked = f"(FROM scored SEMI JOIN ({uneven}) USING (grp, prompt) WHERE place IS NOT NULL)"
    shift = "(j.left_out - i.left_out)"
    found = rows.db.execute(
        f"""SELECT one, other
            FROM (SELECT grp, prompt, x.name AS one, y.name AS other, sum(x.copies) AS met,
                         sum(x.copies * sign(y.place - x.place)) AS lead
                  FROM {ranked} x JOIN {ranked} y USING ({_BALLOT})
                  WHERE x.name != y.name GROUP BY ALL) p
            JOIN {items} i ON (i.grp, i.prompt, i.name) = (p.grp, p.prompt, one)
            JOIN {items} j ON (j.grp, j.prompt, j.name) = (p.grp, p.prompt, other)
            WHERE lead <= 0 AND lead + {shift} > {_CLEAR} * sqrt(met + abs({shift}))
            ORDER BY ALL LIMIT 1"""
    ).fetchall()
    return next((f"whether {quoted(x)} beats {quoted(y)} depends on why" for x, y in found), None)


def _refuse_other_separators(rows: SourceRows) -> None:
    """If no ballot has two names, something other than `>` may part them."""
    if len(rows.layout.ranking) > 1 or rows.layout.unranked or rows.any("entry = 1"):
        return
    for mark in (";", "|", ",", "/", " "):
        inner = f"contains(trim(a, {literal(mark + ' ')}), {literal(mark)})"
        query = f"SELECT avg({inner}::INT) > 0.5, min(a) FILTER ({inner}) FROM {rows.table}"
        ((mostly, example),) = rows.db.execute(query).fetchall()
        if mostly:
            raise InputError(
                f"Column {listed(rows.layout.ranking)} holds {quoted(example)}, with no > between "
                f"the names. If that is a ranking, best first, add --separator {shlex.quote(mark)}"
            )
