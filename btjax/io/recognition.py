"""From a header, and what the user said, to the layout of a table."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from btjax.errors import InputError, listed, quoted
from btjax.io.layouts import LAYOUTS, OUTCOMES, Layout
from btjax.table.origin import Options


def recognise(header: Sequence[str], options: Options) -> Layout:
    """The known layout that fits the header, with the user's choices in place of its own."""
    choices = options.choices
    for role, names in (choices | {"where": tuple(options.where)}).items():
        for name in names if role != "labels" else ():
            if find(name, header) is None:
                raise InputError(
                    f"There is no column {quoted(name)}, which was given for "
                    f"--{role.replace('covariates', 'covariate')}. Choose one of: {listed(header)}."
                )

    candidates, given = _candidates(options), _given(options)
    whole = [layout for layout in candidates if not _lacking(layout, header)]
    fitting = whole or [layout for layout in candidates if not _lacking(layout, header, given)]
    if not fitting:

        def present(layout: Layout) -> int:
            aside = [*given, "prompt"]
            return len(_lacking(layout, (), aside)) - len(_lacking(layout, header, aside))

        nearest = max(candidates, key=present)
        raise InputError(
            f"There is no column {' or '.join(map(quoted, _lacking(nearest, header, given)))}; the "
            f"table has {listed(header)}. Name the columns with --a and --b, and one of --winner, "
            "--counts and --probability; or --layout winner-loser if --a always wins."
        )

    first, *others = (_adapt(layout, header, options) for layout in fitting)
    for other in others:
        if any(getattr(first, role) != getattr(other, role) for role in ("a", "b", *OUTCOMES)):
            raise InputError(
                f"The header fits both the {first.name} and the {other.name} layout. Choose with "
                "--layout, or with --a, --b and one of --winner, --counts and --probability."
            )
    if "labels" in choices and not first.winner:
        raise InputError("--labels describes a winner column, but none is used. Add --winner.")
    values = {name for role in OUTCOMES for name in getattr(first, role)}
    if (first.a == first.b and "a" not in first.cells) or values & {*first.a, *first.b}:
        raise InputError("One column is given two roles. Check --a, --b and the outcome's columns.")
    return first if whole or options.layout else replace(first, name="custom")


def is_header(cells: Sequence[str], options: Options) -> bool:
    """Whether a row names the columns of some layout."""
    names, given = sorted(set(map(_plain, cells))), _given(options)
    chosen = (x for role in ("a", "b") for x in options.choices.get(role, ()))
    fits = any(not _lacking(layout, names, given) for layout in _candidates(options))
    return fits and all(_plain(name) in names for name in chosen)


def find(name: str, header: Sequence[str]) -> int | None:
    """Where the column of that name is, up to letter case and spacing."""
    matches = [i for i, column in enumerate(header) if column == name]
    matches = matches or [i for i, column in enumerate(header) if _plain(column) == _plain(name)]
    if len(matches) > 1:
        raise InputError(
            f"The columns {listed([header[i] for i in matches])} could each be {quoted(name)}. "
            "Rename one."
        )
    return matches[0] if matches else None


def _candidates(options: Options) -> list[Layout]:
    if options.layout:
        return [layout for layout in LAYOUTS if layout.name == options.layout]
    # That the first column always wins is never assumed of columns that the user names.
    named = options.choices.keys() & {"a", "b"}
    return [layout for layout in LAYOUTS if layout.outcome or not named]


def _given(options: Options) -> list[str]:
    """The roles in which a layout's own columns are not needed."""
    outcomes = OUTCOMES if options.choices.keys() & set(OUTCOMES) else ()
    return [*options.choices, *outcomes, *["prompt"] * options.pool]


def _column(declared: str, header: Sequence[str]) -> str | None:
    found = (find(name, header) for name in declared.removesuffix("?").split("|"))
    return next((header[i] for i in found if i is not None), None)


def _lacking(layout: Layout, header: Sequence[str], given: Sequence[str] = ()) -> list[str]:
    own = (name for role, names in layout.roles().items() if role not in given for name in names)
    return [name for name in own if name[-1] != "?" and _column(name, header) is None]


def _adapt(layout: Layout, header: Sequence[str], options: Options) -> Layout:
    """The layout with the user's choices, and with columns spelled as the header has them."""
    given, choices = _given(options), options.choices
    own = {x: (_column(name, header) for name in names) for x, names in layout.roles().items()}
    found: dict[str, Any] = {x: () if x in given else tuple(filter(None, own[x])) for x in own}
    if found.get("prompt") and not _column(layout.prompt[0], header):
        found["prompt"] = ()
    if "winner" in choices and not layout.by_name:  # Another column's codes may mean the opposite.
        found |= dict(labels=Layout.labels, by_name=True)
    for role, names in choices.items():
        if role == "labels":
            found |= dict(labels=names, by_name=False)
        else:
            found[role] = tuple(header[find(name, header) or 0] for name in names)
    cells = {role: sql for role, sql in layout.cells.items() if role not in given}
    return replace(layout, **found, cells=cells)


def _plain(name: str) -> str:
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())
