"""From the names in a training set back to the user's own texts, in the forms that TRL takes.

In one set, the prompts and the responses are all plain values or all lists of messages. Turns
that two conversations share belong to the prompt.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from btjax.io import dialogues
from btjax.io.columns import find, plain
from btjax.io.dialogues import Message, messages
from btjax.io.layouts.known import HISTORY, SAID, SYSTEM, ColumnLayout
from btjax.io.rows.outcomes import as_numbers
from btjax.io.rows.source_rows import SourceRows
from btjax.io.scan import Scan
from btjax.io.sql import identifier

Columns = Mapping[str, np.ndarray]


class Side(NamedTuple):
    """One response as a row has it, with that row's prompt."""

    place: tuple[int, int]  # The row's scan and line.
    start: str  # What was taken off the response's start, as the prompt.
    response: Any
    prompt: Any
    context: dict[str, Any]


def examples(rows: SourceRows, names: Columns) -> tuple[Columns, Columns]:
    """`prompt`, `chosen` and `rejected` as JSON; and the row that each example comes from.

    Where one name has several texts, an example is a row in which the chosen one won. A pair that
    only a ballot or a sheet from `suggest` compared takes each response from its first row.
    """
    by_pair, by_name = {}, {}
    if rows.layout.of_ballots:
        for key, side in _entries(rows):
            by_name.setdefault(key, side)
    for (group, prompt, a, b), lead, one, other in () if rows.layout.of_ballots else _sides(rows):
        by_name.setdefault((group, prompt, a), one)
        by_name.setdefault((group, prompt, b), other)
        for key, found in (((a, b), (lead, one, other)), ((b, a), (-lead, other, one))):
            if found[0] > by_pair.setdefault((group, prompt, *key), found)[0]:
                by_pair[group, prompt, *key] = found

    pairs = []
    groups = names.get("group", [""] * len(names["prompt"]))
    for key in zip(groups, names["prompt"], names["chosen"], names["rejected"], strict=True):
        alone = (by_name.get((*key[:2], x), Side((0, 0), "", x, key[1], {})) for x in key[2:])
        pairs.append(by_pair[key][1:] if key in by_pair else tuple(alone))
    conversational = any(_is_conversation(side) for pair in pairs for side in pair)
    found = (_example(chosen, rejected, conversational) for chosen, rejected in pairs)
    found = [[json.dumps(x, ensure_ascii=False) for x in example] for example in found]
    places = [[*chosen.place, i] for i, (chosen, _) in enumerate(pairs)]
    texts, numbers = np.array(found, object).reshape(-1, 3), np.array(places, int).reshape(-1, 3)
    return (
        dict(zip(("prompt", "chosen", "rejected"), texts.T, strict=True)),
        dict(zip(("btjax_scan", "btjax_line", "btjax_place"), numbers.T, strict=True)),
    )


def context_of(scan: Scan, layout: ColumnLayout) -> list[str]:
    """SQL for the columns of context that a scan has, as they came."""
    places = (
        (find(name, scan.header), identifier(name)) for name in layout.texts.get("context", ())
    )
    return [f"{scan.originals[place.column]} AS {name}" for place, name in places if place]


def _sides(rows: SourceRows) -> Iterator[tuple[tuple[str, ...], int, Side, Side]]:
    """Of each vote in order: its group, prompt and names; the sign of `a`'s lead; its sides."""
    layout, (context, texts) = rows.layout, _texts(rows)
    found = rows.db.rows(
        f"""SELECT grp, prompt, if(swapped, b, a), if(swapped, a, b), scan, line, entry, cells,
                   coalesce(if(swapped, -1, 1) * sign(coalesce(p - 0.5, first - second)), 0)
            FROM ({as_numbers(rows, rows.numbered(), "scan, line, swapped, entry")})
            JOIN {texts} USING (scan, line) ORDER BY scan, line"""
    )
    for group, prompt, a, b, scan, line, entry, cells, lead in found:
        asked, one, other, *rest = json.loads(cells)
        if entry is not None:
            one, other = (dialogues.pairs_within(one, other) or [(one, other)])[entry]
        if len(layout.prompt) > 1 and "prompt" not in layout.texts:
            asked = prompt
        if len(layout.a) != 1 and "a" not in layout.texts:
            one, other = a, b
        sides = []
        for name, text in ((a, one), (b, other)):
            text, start = "" if text is None else text, ""
            if "a" in layout.extracted and isinstance(text, str) and not messages(text):
                text, start = name, text.removesuffix(name)
            said = dict(zip(context, rest, strict=True))
            sides.append(Side((scan, line), start, text, asked, said))
        yield (group, prompt, a, b), lead, sides[0], sides[1]


def _entries(rows: SourceRows) -> Iterator[tuple[tuple[str, ...], Side]]:
    """Of each entry of a ballot in order: its group, prompt and name; and its side."""
    layout, (context, texts) = rows.layout, _texts(rows)
    found = rows.db.rows(
        f"""SELECT grp, prompt, a, scan, line, entry, cells FROM {rows.numbered()}
            JOIN {texts} USING (scan, line) WHERE outcome IS NOT NULL ORDER BY scan, line"""
    )
    for group, prompt, name, scan, line, entry, cells in found:
        asked, text, _, *rest = json.loads(cells)
        if len(layout.prompt) > 1 and "prompt" not in layout.texts:
            asked = prompt
        if text is None:
            text = messages(name) or name
        elif entry is not None:
            text = text[entry] or ""
        said = dict(zip(context, rest, strict=True))
        yield (group, prompt, name), Side((scan, line), "", text, asked, said)


def _texts(rows: SourceRows) -> tuple[list[str], str]:
    """The kinds of context; and SQL for each row's `cells`: its prompt, `a`, `b` and those."""
    layout = rows.layout
    told = (*SYSTEM, *HISTORY, *SAID, "turn")
    context = [name for name in layout.texts.get("context", ()) if plain(name) in told]

    def cells(scan: Scan) -> str:
        values = [_value(scan, layout, role) for role in ("prompt", "a", "b")]
        return f"json_array({', '.join([*values, *map(scan.json, context)])}) AS cells"

    return list(map(plain, context)), rows.from_source(cells)


def _value(scan: Scan, layout: ColumnLayout, role: str) -> str:
    """A role's text. A compound key has none."""
    own, texts = getattr(layout, role), layout.texts.get(role, ())
    there = any(find(name, scan.header) for name in texts)
    cells = map(scan.json, texts if there else own * (len(own) == 1))
    filled = [f"nullif({cell}, 'null'::JSON)" for cell in cells]
    return f"coalesce({', '.join([*filled, 'NULL::JSON'])})"


def _is_conversation(side: Side) -> bool:
    return bool(messages(side.prompt) or messages(side.response) or _history(side))


def _example(chosen: Side, rejected: Side, conversational: bool) -> tuple[Any, Any, Any]:
    context, prompt, history = chosen.context, chosen.start or chosen.prompt or "", _history(chosen)
    system, before, after = (
        [context[x] for x in names if context.get(x) and context[x] != prompt]
        for names in (SYSTEM, HISTORY * (not history), SAID)
    )
    before = [x for x in before if x != "[]"]
    if system and all(str(x) in str(prompt) for x in system + after):
        system = after = []  # The prompt has been put together already.
    one, other = chosen.response, rejected.response
    if not conversational:
        return _joined([*system, *before, prompt, *after]), one, other

    one, other = (_as_turns(x, context.get("turn")) for x in (one, other))
    shared, asked = dialogues.turns_in_common(one, other), messages(prompt)
    turns, whole = one[:shared], one[0]["role"] in ("system", "user") and len(one) > 1
    one, other = one[shared:], other[shared:]
    if not whole:  # The conversations hold no prompt.
        own = [dict(role="user", content=x) for x in [_joined([*before, prompt, *after])] if x]
        turns = [*history, *(dialogues.unanswered(asked, one, other) if asked else own), *turns]
    if system and not any(x["role"] == "system" for x in turns + one):
        turns = [dict(role="system", content=_joined(system)), *turns]
    return turns, one, other


def _as_turns(response: Any, turn: Any) -> list[Message]:
    """As messages, up to the answer of the turn that was judged."""
    turns = messages(response) or [dict(role="assistant", content=response)]
    ends = (i + 1 for i, message in enumerate(turns) if message["role"] == "assistant")
    end = next((end for n, end in enumerate(ends, 1) if str(n) == str(turn)), None)
    return turns[:end]


def _history(side: Side) -> list[Message]:
    """Earlier turns, as messages or as pairs of a user's and an assistant's."""
    value = dialogues.parsed(next(filter(None, map(side.context.get, HISTORY)), None))
    pairs = isinstance(value, list) and all(isinstance(x, list) and len(x) == 2 for x in value)
    roles = "user", "assistant"
    turns = (zip(roles, pair, strict=True) for pair in (value if pairs else ()))
    return messages(value) or [dict(role=x, content=y) for pair in turns for x, y in pair]


def _joined(parts: list[Any]) -> Any:
    """Texts as paragraphs. What is no text stays in its own column, unless it is alone."""
    parts = [x for x in parts if x != ""]
    return parts[0] if len(parts) == 1 else "\n\n".join(x for x in parts if isinstance(x, str))
