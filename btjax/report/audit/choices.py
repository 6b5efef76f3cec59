"""The witness of a prompt's choices, in plain words."""

from collections.abc import Sequence

from btjax.report.text import short
from btjax.results.prompts import Comparison

_LISTED = 5  # Responses of one set, and steps of one cycle.


def company(step: Comparison) -> str:
    """Which sets a step's choices were made from."""
    if step.options:
        options = step.options
        if len(options) > _LISTED + 1:
            others = [x for x in options if x not in (step.a, step.b)]
            options = [step.a, step.b, *others[: _LISTED - 2], f"{len(options) - _LISTED} more"]
        return f"when offered {{{', '.join(map(short, options))}}}"
    if step.beside is not None:
        return f"when {short(step.beside)} is offered too"
    if step.without is not None:
        return f"when {short(step.without)} is not offered"
    return "over all sets"


def witness(steps: Sequence[Comparison]) -> list[tuple[str, str]]:
    """Labelled lines: one for two responses whose odds change, or a cycle and its steps."""

    def worded(step: Comparison) -> str:
        pair = f"{short(step.a)} is chosen against {short(step.b)}"
        return f"{pair} {step.wins_a}–{step.wins_b} {company(step)}"

    if len(steps) == 2:
        first, back = steps
        return [("  odds", f"{worded(first)}, but {back.wins_b}–{back.wins_a} {company(back)}")]
    shown = steps if len(steps) <= _LISTED + 1 else steps[:_LISTED]
    names = [short(step.a) for step in shown]
    names += [f"({len(steps) - len(shown)} more)"] * (len(shown) < len(steps))
    return [("  cycle", " → ".join([*names, names[0]])), *(("  step", worded(x)) for x in shown)]
