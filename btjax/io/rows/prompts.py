"""Keeping prompts apart where no one column names them.

A prompt can lie in the turns that two conversations share, in the start of both texts, and in
context such as an image. All of this is SQL over the columns of `row_query.py`.
"""

import os
import re
from collections.abc import Sequence

import numpy as np

from btjax.io import dialogues
from btjax.io.columns import plain
from btjax.io.database import Database
from btjax.io.layouts.known import CONVERSATIONS, ColumnLayout
from btjax.io.rows import ballot_cells
from btjax.io.sql import literal
from btjax.table.ragged import components

_IN_PYTHON = dialogues.asked, dialogues.shared_turns, dialogues.own_turns, dialogues.each_pair
_IN_PYTHON += dialogues.parsed_json, ballot_cells.ranking_entries, ballot_cells.choice_entries
_UNSPACED = "\u0e00-\u0eff\u2e80-\u9fff"  # Scripts that put no spaces between words.


def define_functions(db: Database) -> None:
    """Those that the SQL of this module, of the two queries and of `sql.py` calls."""
    for function in _IN_PYTHON:
        db.define(function)


def may_be_conversation(cell: str) -> str:
    """Whether a cell starts as a list or a record does, or has a transcript's turns."""
    usual = f"{cell} BETWEEN 'a' AND 'z' OR {cell} BETWEEN '!' AND 'Z'"  # It spares the pattern.
    nested = rf"if({usual}, false, regexp_matches({cell}, '^\s*[\[{{]'))"
    return f"({nested} OR contains({cell}, {literal(dialogues.ASSISTANT)}))"


def as_context(heading: str, cell: str, a: str, b: str) -> str:
    """A conversation beside the prompt may end in one of the responses, which is no context."""
    return _call("asked", cell, cell, a, b) if plain(heading) in CONVERSATIONS else cell


def _call(fn: str, otherwise: str, *cells: str) -> str:
    """Python sees only the cells that may be conversations."""
    called = f"{fn}({', '.join(cells)})"
    return f"CASE WHEN {may_be_conversation(cells[0])} THEN {called} ELSE {otherwise} END"


def extracted(layout: ColumnLayout, prompt: str, a: str, b: str) -> dict[str, str]:
    """The names that the layout extracts from conversations, and any further `turns`.

    A column called `prompt` names the prompt. Under any other heading, shared turns come first.
    """
    shared = f"nullif({_call('shared_turns', 'NULL', a, b)}, '')"
    first, second = _call("asked", prompt, prompt, a, b), shared
    if [plain(name) for name in layout.prompt] != ["prompt"]:
        first, second = second, first
    names = dict(prompt=f"coalesce({first}, {second}, '')")
    names |= dict(a=_call("own_turns", a, a, b), b=_call("own_turns", b, b, a))
    names = {role: names[role] for role in layout.extracted}
    if layout.prompt and "prompt" in names:
        names["turns"] = f"'#' || left(md5(CASE WHEN {second} != {first} THEN {second} END), 16)"
    return names


def find_shared_starts(db: Database, rows: str) -> None:
    """Makes the table `starts`, of each text and its prompt. It is empty if there are no prompts.

    The prompt is what all texts share that comparisons link, and not just the two of a row, so
    no cycle is ever cut. There have to be several prompts, and one for every text.
    """
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE texts AS
            SELECT text, row_number() OVER (ORDER BY text) - 1 AS id
            FROM (SELECT DISTINCT unnest([a, b]) AS text FROM {rows} WHERE a != b)
            WHERE (SELECT bool_and(prompt = '') FROM {rows})"""
    )
    texts = db.columns("SELECT text FROM texts ORDER BY id")["text"]
    links = db.columns(
        f"SELECT x.id i, y.id j FROM {rows} JOIN texts x ON x.text = a JOIN texts y ON y.text = b"
    )
    lengths = np.zeros(0, int)
    if len(texts):
        group = components(np.column_stack([links["i"], links["j"]]), len(texts))
        # The texts are sorted, so what a group's first and last share, all of it does.
        first = texts[np.unique(group, return_index=True)[1]]
        last = texts[::-1][np.unique(group[::-1], return_index=True)[1]]
        starts = list(map(_shared_start, first, last))
        if all(starts) and len(set(starts)) > 1:
            lengths = np.array(list(map(len, starts)))[group]
    db.register("lengths", dict(id=np.arange(len(lengths)), length=lengths))
    measured = "SELECT text, length FROM texts JOIN lengths USING (id)"
    db.execute(f"CREATE OR REPLACE TEMP TABLE starts AS {measured}")
    db.execute("DROP TABLE texts")


def _shared_start(one: str, other: str) -> str:
    """Up to a whole word. What names share, as `gpt-3` and `gpt-4` do, is no prompt."""
    start = os.path.commonprefix([one, other])  # noqa: RUF071
    if not re.search(rf"[\s?!>\]{_UNSPACED}]", start):
        return ""
    broken = re.match(rf"[^\W{_UNSPACED}]* ?", start[::-1])
    return start[: len(start) - (broken.end() if broken else 0)]


def without_shared_starts(rows: str) -> str:
    """The rows, with what `starts` has for their texts moved into the prompt."""
    return f"""(SELECT r.* REPLACE (coalesce(left(a, length), prompt) AS prompt,
                                    coalesce(substr(a, length + 1), a) AS a,
                                    coalesce(substr(b, length + 1), b) AS b)
                FROM {rows} r LEFT JOIN starts ON text = a)"""


def told_apart(rows: str, context: Sequence[tuple[str, str]]) -> str:
    """The rows, with each heading and cell of `context` in the name of a prompt that it divides."""
    parts = (
        f"if(min(coalesce({cell}, '')) OVER w < max(coalesce({cell}, '')) OVER w, "
        f"{literal(heading + ': ')} || {cell}, NULL)"
        for heading, cell in context
    )
    extra = f"'(' || nullif(concat_ws('; ', {', '.join(parts)}), '') || ')'"
    name = f"CASE WHEN prompt IS NOT NULL THEN concat_ws(' ', nullif(prompt, ''), {extra}) END"
    return f"(SELECT * REPLACE ({name} AS prompt) FROM {rows} WINDOW w AS (PARTITION BY prompt))"
