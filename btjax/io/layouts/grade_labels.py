"""Labels of winners that are really grades, and the flag that would read them as such."""

import re
import shlex
from collections.abc import Sequence

_FAVOURING = r"^(?!.*(neither|both|equal|no[nt ]|tie)).*(\w\s*[<>]+\s*\w|better|worse|prefer)"


def look_like_grades(labels: Sequence[str]) -> bool:
    """Whether the ties are several numbers beyond the two winners, or words that favour a side."""
    try:
        a, b, *ties = map(float, labels)
    except ValueError:
        return any(re.search(_FAVOURING, label, re.IGNORECASE) for label in labels[2:])
    above, below = sum(x > max(a, b) for x in ties), sum(x < min(a, b) for x in ties)
    return max(above, below) > 1 or (above + below > 1 and len(ties) > 2)


def grades_flag(values: Sequence[str]) -> str:
    """The flag for these values. Numbers are put in order, in the sense of the first two."""
    if all(re.fullmatch(r"\s*-?[0-9]+(\.[0-9]+)?\s*", x) for x in values):
        values = sorted(values, key=float, reverse=float(values[0]) > float(values[1]))
    order = "if that runs from most for a to most for b"
    return f"--grades {shlex.quote(','.join(values))}, {order}"
