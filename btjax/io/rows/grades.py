"""A column of grades, which say how much better one side is."""

from btjax.errors import listed
from btjax.io.rows.source_rows import SourceRows
from btjax.io.sql import answered, matching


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
