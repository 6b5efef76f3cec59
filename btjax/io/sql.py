"""Users' text into SQL, where it stays text."""

import re
from collections.abc import Iterable, Sequence

NO_TEXT = "NULL::VARCHAR"
# How tools mark a value as missing. Databases export `\N`, and `*` is an unfinished game of chess.
MISSING = ("", "na", "n/a", "<na>", "nan", "null", "error", "\\n", "*")
FORMULA = r"'*[\s]*[=+\-@]"  # How a cell starts that a spreadsheet would run.
SIGNED_NUMBER = r"[+-]?[0-9.]+"  # It starts as a formula may, but is harmless.
_GROUPED = r"[-−]?[1-9]\d?\d?([{0}]\d\d\d)+([{0}]\d\d\d|[{1}]\d+)"


def identifier(name: str) -> str:
    """A column's name, quoted."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """A string, quoted."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def union_all(selects: Iterable[str]) -> str:
    """The rows of several queries, as one table."""
    return f"({' UNION ALL '.join(f'({select})' for select in selects)})"


def filled(cell: str) -> str:
    """A cell of text, with a blank one as NULL. Most are cleared by their start, with no trim."""
    return f"(CASE WHEN {cell} BETWEEN '!' AND '~' OR trim({cell}) != '' THEN {cell} END)"


def any_filled(cells: Sequence[str]) -> str:
    """Whether some of these cells is not blank. The last one's start mostly settles that."""
    trimmed = f"trim(concat({', '.join(cells)}))"
    return f"(CASE WHEN {cells[-1]} BETWEEN '!' AND '~' THEN true ELSE {trimmed} != '' END)"


def answered(cell: str) -> str:
    """The same, and NULL too for the words by which tools mark a value as missing."""
    # DuckDB would plan a join for each copy of a long `IN`, and this is copied many times.
    words = ", ".join(map(literal, MISSING))
    return f"(CASE WHEN NOT list_contains([{words}], lower(trim({cell}))) THEN {cell} END)"


def folded(cell: str) -> str:
    """A cell without its letter case and its spaces."""
    return rf"regexp_replace(lower({cell}), '[\pZ\s]', '', 'g')"


def digest(cell: str) -> str:
    """A cell that only has to be told from others: a long one is a hash, and an empty list NULL."""
    short = f"nullif({filled(cell)}, '[]')"
    return f"(CASE WHEN strlen({cell}) > 60 THEN '#' || left(md5({cell}), 16) ELSE {short} END)"


def as_json(cell: str) -> str:
    """A cell of text as JSON, even if it spells a list or a record as Python prints one."""
    nested = f"starts_with({cell}, '[') OR starts_with({cell}, '{{')"
    cases = f"WHEN json_valid({cell}) THEN {cell} WHEN {nested} THEN parsed_json({cell})"
    return f"(CASE {cases} END::JSON)"


def number(cell: str) -> str:
    """A cell of text as a number, with a decimal point or comma. NULL if it is none."""
    spaced = rf"regexp_replace({cell}, '\pZ(\d{{3}})\b', '\1', 'g')"  # 1 200 is 1200.
    # A separator groups thousands if it comes twice, or the other follows. 1,200 is ambiguous.
    grouped = " ".join(
        f"WHEN regexp_full_match(trim({cell}), '{_GROUPED.format(separator, other)}') "
        f"THEN replace({cell}, '{separator}', '')"
        for separator, other in (",.", ".,")
    )
    plain = f"translate(CASE {grouped} ELSE {spaced} END, ',−', '.-')"
    return f"coalesce(try_cast({cell} AS DOUBLE), try_cast({plain} AS DOUBLE))"


def ordinal(cell: str) -> str:
    """The same for a rank, which may be like `1st` or `#2`, and in a tie like `=3` or `T3`."""
    return number(rf"regexp_replace({cell}, '^\s*[#=T]?(\d+)(?:st|nd|rd|th)?=?\s*$', '\1', 'i')")


def is_number(label: str) -> bool:
    """Whether a label is matched by its value."""
    return bool(re.fullmatch(r"\s*[-+]?\d+(\.\d+)?\s*", label))


def matching(cell: str, label: str) -> str:
    """Whether a cell is that label, up to case and spaces. A column with gaps has 1.0 for 1."""
    if is_number(label):
        return f"{number(cell)} = {float(label)}"
    return f"lower(trim({cell})) = lower(trim({literal(label)}))"


def key(cells: Sequence[str]) -> str:
    """One name from several cells, or NULL if all are empty.

    Bars are escaped, so that different keys stay different.
    """
    if len(cells) < 2:
        return filled(cells[0]) if cells else NO_TEXT
    parts = (rf"replace(replace(coalesce({filled(x)}, ''), '\', '\\'), '|', '\|')" for x in cells)
    joined = " || ' | ' || ".join(parts)
    return f"nullif({joined}, '{' | ' * (len(cells) - 1)}')"


def split_key(name: str) -> list[str]:
    """The cells that `key` joined."""
    return ["\\".join(x.replace(r"\|", "|") for x in p.split(r"\\")) for p in name.split(" | ")]
