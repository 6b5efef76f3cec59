"""A ballot that stands in one cell, as its entries. SQL calls these, and gets JSON.

An entry is a name and its place. A cell that is no ballot gives one entry: the text at fault, and
a key of `FAULTS`.
"""

import json
import re
from typing import Any

from btjax.io.dialogues import messages, parsed
from btjax.io.sql import MISSING

_AS_A_LIST = 'write the ranking as a list, such as ["x", ["y", "z"]].'
FAULTS = {
    "no list": 'Write a list as JSON does, such as ["x", "y"], and close its brackets and quotes.',
    "no name": "A name is missing. Write a ranking as x > y = z, or as a list, best first.",
    "ascending": "Write the best first, as in x > y = z.",
    "bracket": "Write a tie as x > y = z, with no braces or brackets. If they belong to a name, "
    + _AS_A_LIST,
    "other sign": "Only > and = may part the names, as in x > y = z. If that sign belongs to a "
    f"name, {_AS_A_LIST}",
    "setting": "If that = is a tie, put spaces round it. If it belongs to a name, " + _AS_A_LIST,
    "no option": "That is not among the row's options. If it is a code for a place in their list, "
    "give the codes in order, as in --labels 0,1,2.",
    "no worst": "That is not among the row's options.",
    "best is worst": "That is both the best and the worst of its row. Correct one, or empty both.",
}


def ranking_entries(cell: str, separator: str) -> str:
    """From `x > y = z`, with any `separator` for its `>`; or from a list, whose lists are ties."""
    if cell.strip().lower() in MISSING:
        return "[]"
    if (listed := _as_list(cell)) is not None:
        tiers = (x if isinstance(x, list) and not messages(x) else [x] for x in listed)
        entries = [(name, place) for place, tier in enumerate(tiers) for name in _names(tier)]
    elif separator != ">":  # Forms end their lists with it too.
        text = re.sub(r"\s*=\s*", "=", cell.strip()).removesuffix(separator)
        tiers = enumerate(text.split(None if separator == " " else separator))
        entries = [(name.strip(), place) for place, tier in tiers for name in tier.split("=")]
    elif fault := _fault_of_text(cell):
        return json.dumps([(cell, fault)])
    else:
        tiers = enumerate(tier.split("=") for tier in cell.split(">"))
        entries = [(name.strip(), place) for place, tier in tiers for name in tier]
    return json.dumps(entries if all(x.strip() for x, _ in entries) else [(cell, "no name")])


def choice_entries(options: str, best: str, best_at: int, worst: str, worst_at: int) -> str:
    """A position counts from 1, and is 0 for an unknown code. At −1 the cell holds a name.

    The options that are neither the best nor the worst share the place between.
    """
    if (listed := _as_list(options)) is None:
        return json.dumps([(options, "no list")] * (options.strip().lower() not in MISSING))
    top, bottom = _picked(listed, best, best_at), _picked(listed, worst, worst_at)
    for cell, name, fault in ((best, top, "no option"), (worst, bottom, "no worst")):
        if name is None and cell.strip().lower() not in MISSING:
            return json.dumps([(cell, fault)])
    if top == bottom:
        return json.dumps([(worst, "best is worst")] * (top is not None))
    return json.dumps([(x, 0 if x == top else 2 if x == bottom else 1) for x in _names(listed)])


def _picked(options: list[Any], cell: str, position: int) -> str | None:
    if position >= 0:
        return next(iter(_names(options[position - 1 : position])), None)
    names = _names(options)
    spellings = cell, cell.strip(), *_names([parsed(cell)]), cell.removesuffix(".0")
    known = {name.strip(): name for name in names} | {name: name for name in names}
    near = [name for name in names if name.casefold().split() == cell.casefold().split()]
    return next((known[x] for x in spellings if x in known), near[0] if len(near) == 1 else None)


def _as_list(cell: str) -> list[Any] | None:
    if re.fullmatch(r"\s*\[[\d\s]+\]\s*", cell):  # As names, these keep their leading zeros.
        return re.findall(r"\d+", cell)
    cell = re.sub(r"^\((.*?),?\)$", r"[\1]", cell.strip())  # As Python prints a tuple.
    return found if isinstance(found := parsed(cell), list) else None


def _names(values: list[Any]) -> list[str]:
    """As cells of their own would have them. What is missing only pads a list."""
    present = (x for x in values if x is not None and x == x)
    whole = (int(x) if isinstance(x, float) and x.is_integer() else x for x in present)
    return [x if isinstance(x, str) else json.dumps(x, ensure_ascii=False) for x in whole]


def _fault_of_text(cell: str) -> str | None:
    names = [name.strip() for name in re.split("[>=]", cell)]
    if names[0].startswith("[") and (len(names) == 1 or "]" not in names[0]):
        return "no list"
    unclosed = (name.count(x) > name.count(y) for name in names for x, y in ("{}", "()", "[]"))
    if any(unclosed) or any(re.fullmatch(r"\{.*,.*\}", name) for name in names):
        return "bracket"
    if re.search(r"\s(-+>|[→⇒≻＞≥~∼≈＝]\s)|</?\w+/?>", cell):
        return "other sign"
    if " > " in cell and re.search(r"[^\W\d]=[-.]?\d", cell):  # As in `temp=0.7 > greedy`.
        return "setting"
    return "ascending" if re.search(r"\s<+\s|^\w+(<\w+)+$", cell) else None
