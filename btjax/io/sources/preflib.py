"""PrefLib's formats of orders: a header that names the items, then lines like `68: 2,{4,3}`."""

import itertools
import json
import re
from pathlib import Path

import numpy as np

from btjax.errors import InputError, counted, quoted
from btjax.io.database import Database
from btjax.io.scan import Scan
from btjax.limits import MAX_VOTES

FORMATS = ("soc", "soi", "toc", "toi")
_NAME = re.compile(r"#\s*ALTERNATIVE\s+NAME\s+([0-9]+)\s*:(.*)", re.IGNORECASE)
_TYPE = re.compile(r"#\s*DATA\s+TYPE\s*:\s*(\w+)", re.IGNORECASE)
_VOTERS = re.compile(r"^\s*#\s*NUMBER\s+VOTERS\s*:\s*([0-9]{1,18})", re.IGNORECASE | re.MULTILINE)
_TIER = r"[0-9]+|\{[0-9]+(?:,[0-9]+)*\}"
_FORM = "Each line needs a count and then an order, as in 68: 2,1,{4,3}."
_OLD = " If this file is in PrefLib's old format, which has no # lines, download it again."


def names_alternatives(file: Path) -> bool:
    """Whether a text starts with PrefLib's header."""
    with file.open(encoding="utf-8") as text:
        lines = iter(lambda: text.readline(4096), "")
        header = itertools.takewhile(lambda line: line.strip()[:1] in ("", "#"), lines)
        return any(_NAME.match(line.strip()) for line in header)


def preflib_scan(db: Database, name: str, file: Path) -> Scan:
    """The columns `count` and `ranking`, with a row for each line, so that both have one number."""
    names: dict[str, str] = {}
    numbers: dict[str, str] = {}
    rows, text = [], file.read_text("utf-8")
    for at, line in enumerate(map(str.strip, text.split("\n")), 1):
        try:
            if found := _NAME.match(line):
                number, own = found[1], found[2].strip() or found[1]
                if (
                    names.setdefault(number, own) != own
                    or numbers.setdefault(own, number) != number
                ):
                    raise InputError("Another alternative has that name or number. Change one.")
            elif (found := _TYPE.match(line)) and found[1].lower() not in FORMATS:
                raise InputError(f"Of PrefLib's types, {', '.join(FORMATS)} are read.")
            rows.append(_order(line, names) if line[:1] not in ("", "#") else ("", ""))
        except InputError as why:
            raise InputError(f"{quoted(name)} holds {quoted(line)} in line {at}. {why}") from None
    header, relation = ["count", "ranking"], f"preflib{file.name}"
    db.register(relation, dict(zip(header, np.array(rows, object).T.copy(), strict=True)))
    cells = [f"{column}::VARCHAR" for column in header]
    originals = ["try_cast(count::VARCHAR AS BIGINT)", cells[1]]
    stated, held = sum(map(int, _VOTERS.findall(text))), sum(int(x or 0) for x, _ in rows)
    if stated not in (0, held):  # The commonest orders come first, so a part is no fair sample.
        raise InputError(
            f"The header of {quoted(name)} states {counted(stated, 'voter')}, but its lines hold "
            f"{held:,}. Get the whole file or, if you changed it, correct its NUMBER VOTERS."
        )
    is_data = f"{cells[0]} != ''"
    return Scan(name, relation, header, cells, originals, is_data=is_data, is_preflib=True)


def _order(line: str, names: dict[str, str]) -> tuple[str, str]:
    """A line's count, and its ranking as a list of names."""
    count, colon, order = re.sub(r"\s*([:,{}])\s*", r"\1", line).partition(":")
    if order.count("{") > order.count("}"):
        raise InputError("A brace is not closed.")
    if not (colon and re.fullmatch(rf"((?:{_TIER})(,(?:{_TIER}))*)?", order)):
        raise InputError(_FORM + _OLD * (not names))
    if not (re.fullmatch("[0-9]{1,10}", count) and int(count) <= MAX_VOTES):
        raise InputError(f"Its count must be a whole number from 0 to {MAX_VOTES}.")
    seen = set()
    for number in re.findall("[0-9]+", order):
        if number not in names:
            raise InputError(f"No line above names {number}, as '# ALTERNATIVE NAME {number}: …'.")
        if number in seen:
            raise InputError(f"{quoted(names[number])} stands twice on that ballot.")
        seen.add(number)
    tiers = ([names[x] for x in tier.strip("{}").split(",")] for tier in re.findall(_TIER, order))
    return count, json.dumps([x if len(x) > 1 else x[0] for x in tiers], ensure_ascii=False)
