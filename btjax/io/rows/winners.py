"""A column of winners: labels, the responses' own names, or grades of how clearly one won."""

import re
import shlex
from collections.abc import Sequence

from btjax.errors import listed, quoted
from btjax.io.layouts.grade_labels import grades_flag
from btjax.io.layouts.known import SIGNS
from btjax.io.rows.source_rows import SourceRows
from btjax.io.sql import answered, folded, is_number, literal, matching
from btjax.limits import MAX_GRADES

_LABEL_OR_NAME = (
    "That could be a label or a response's name. If it is a label, say so with --labels; "
    "otherwise rename the response."
)
_USUAL_LABELS = "true,false yes,no 1,2 1,0 1,-1 a,b model_a,model_b left,right first,second"
_USUAL_LABELS += " 1-0,0-1"
_TIE = r"tie|draw|both|neither|equal|same|^(0|3|0[.,]5|(1/2|½|0[.,]5)-.*)$"


def winning_side(rows: SourceRows) -> str:
    """SQL that is 0 if `a` wins, 1 if `b` does, 2 for a tie, and NULL with no verdict."""
    layout = rows.layout
    # Most cells spell a label exactly, which spares folding their case.
    words = [
        (f"outcome = {literal(x)}", i) for i, x in enumerate(layout.labels) if not is_number(x)
    ]
    tests = words + [(matching("outcome", label), i) for i, label in enumerate(layout.labels)]
    cases = " ".join(f"WHEN {test} THEN {min(i, 2)}" for test, i in tests)
    by_label = f"(CASE {cases} END)" if cases else "NULL::INTEGER"
    by_name = "(CASE outcome WHEN a THEN 0 WHEN b THEN 1 END)"
    by_name = f"coalesce({by_name}, CASE trim(outcome) WHEN trim(a) THEN 0 WHEN trim(b) THEN 1 END)"
    is_name = "trim(outcome) IN (trim(a), trim(b))" if layout.by_name else "false"
    if not rows.any(f"{is_name} OR {_unknown(by_label)}"):  # As is usual, all are plain labels.
        return by_label

    side = by_label
    if rows.any(is_name):
        side = _label_or_name(rows, by_label, by_name) if cases else by_name
    if layout.by_name and rows.any(_unknown(side)):  # A name may be typed otherwise than its side.
        x, a, b = map(folded, ("outcome", "a", "b"))
        loosely = f"CASE WHEN {a} = {b} THEN NULL WHEN {x} = {a} THEN 0 WHEN {x} = {b} THEN 1 END"
        side = f"coalesce({side}, {loosely})"
    if rows.any(_unknown(side)):
        known = ", ".join([*map(quoted, layout.labels), *["the winner's name"] * layout.by_name])
        rows.refuse(_unknown(side), "outcome", layout.winner, f"Expected {known}. {_mend(rows)}")
    return side


def read_grade(rows: SourceRows) -> str:
    """SQL for the grade's place in the layout's `scale`, as seen from `a`; NULL with no verdict."""
    layout, cell = rows.layout, "outcome"
    if layout.signs:  # `B<A` is `A>B`.
        turned = "replace(reverse(outcome), '<', '>')"
        cell = f"if(contains(outcome, '<') OR outcome = 'B=A', {turned}, outcome)"
    cases = (f"WHEN {matching(cell, name)} THEN {i}" for i, name in enumerate(layout.scale))
    grade = f"(CASE {' '.join(cases)} END)"
    why = f"Expected one of the grades {listed(layout.scale, len(layout.scale))}. Correct it, or "
    why += "list them all in --grades, from most for a to most for b."
    rows.refuse(
        f"{answered('outcome')} IS NOT NULL AND {grade} IS NULL", "outcome", layout.outcomes, why
    )
    return f"if(swapped, {len(layout.scale) - 1} - {grade}, {grade})" if layout.signs else grade


def _unknown(side: str) -> str:
    """SQL for whether a row has an answer that gives no side."""
    return f"CASE WHEN {side} IS NULL THEN {answered('outcome')} IS NOT NULL ELSE false END"


def _mend(rows: SourceRows) -> str:
    """The flag that would read this column, as exactly as its values allow."""
    query = f"""SELECT min(trim(outcome)) FROM {rows.table}
                WHERE {answered("outcome")} IS NOT NULL GROUP BY lower(trim(outcome)) ORDER BY 1"""
    found = rows.db.rows(f"{query} LIMIT {MAX_GRADES + 1}")
    values = {re.sub(r"\.0$", "", x.lower()): x for (x,) in found}
    if 3 < len(values) <= MAX_GRADES and (scale := _as_scale(list(values))):
        return f"If these are grades of how much better one side is, add {grades_flag(scale)}."
    own = [x.lower() for x in rows.layout.labels[:2]]
    columns = [x[0].lower() for x in (rows.layout.a, rows.layout.b) if x]
    pairs = filter(None, (own, columns, *(x.split(",") for x in _USUAL_LABELS.split())))
    for pair in sorted(pairs, key=lambda pair: not values.keys() >= set(pair)):
        ties = [x for name, x in values.items() if name not in pair]
        if len(ties) < len(values) and all(re.search(_TIE, x, re.IGNORECASE) for x in ties):
            a, b = (values.get(x, x.upper() if found[0][0].isupper() else x) for x in pair)
            meaning = f"{quoted(a)} means that the first response wins and {quoted(b)} the second"
            meaning += f", and {listed(ties)} a tie" * bool(ties)
            return f"If {meaning}, add --labels {shlex.quote(','.join([a, b, *ties]))}"
    held = f"It holds {listed(list(values.values()))}. " * (len(values) <= MAX_GRADES)
    return (
        f"{held}Correct it, or give --labels the value for a win of the first side, that for the "
        "second, and any for ties, with commas between. For degrees of winning, give --grades. "
        "A value that is no verdict, as for an abandoned game, is no tie: leave it out with "
        "--where 'COL!=VALUE'."
    )


def _as_scale(values: list[str]) -> Sequence[str]:
    """The grades of which these seem to be some. One that nobody gave still has its place."""
    if {x.upper() for x in values} <= set(SIGNS):
        return SIGNS
    if not all(re.fullmatch(r"-?[0-9]{1,9}", x) for x in values):
        return ()
    least, most = min(map(int, values)), max(map(int, values))
    if least < 0 < most:
        least, most = min(least, -most), max(most, -least)
    whole = range(least, most + 1)
    return list(map(str, whole if len(whole) <= MAX_GRADES else sorted(map(int, values))))


def _label_or_name(rows: SourceRows, by_label: str, by_name: str) -> str:
    """Responses may themselves be called `a` and `b`. The rest of the column then has to decide."""
    db, layout = rows.db, rows.layout
    # With responses 1 and 2, or 0 and 1, a winner could as well be a code for the position.
    coded = (f"bool_and(a IN {codes} AND b IN {codes})" for codes in (("0", "1"), ("1", "2")))
    if db.row(f"SELECT {' OR '.join(coded)} FROM {rows.table}")[0]:
        rows.refuse(f"a > b AND {by_name} IS NOT NULL", "outcome", layout.winner, _LABEL_OR_NAME)

    clash = f"a != b AND {by_label} != {by_name}"
    clashes, has_label, has_name, spelled_as_label = db.row(
        f"""SELECT bool_or({clash}),
                   bool_or({by_label} < 2 AND {by_name} IS NULL),
                   bool_or({by_name} IS NOT NULL AND {by_label} IS NULL),
                   bool_or({clash} AND trim(outcome) IN ({", ".join(map(literal, layout.labels))}))
            FROM {rows.table}"""
    )
    if clashes and not has_label and (has_name or not spelled_as_label):
        rows.refuse(f"{clash} AND {by_label} = 2", "outcome", layout.winner, _LABEL_OR_NAME)
        return f"coalesce({by_name}, {by_label})"
    if clashes and (has_name or not has_label):
        rows.refuse(clash, "outcome", layout.winner, _LABEL_OR_NAME)
    return f"coalesce({by_label}, {by_name})"
