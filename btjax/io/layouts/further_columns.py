"""The columns that any layout may have beyond its own: voters, counts, prompts and texts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from btjax.io.columns import EACH, find, heading, plain, spelled
from btjax.io.layouts import known as layouts
from btjax.io.layouts.known import ColumnLayout
from btjax.table.origin import Names

_MOST_SUSPECTS = 16


def with_voter_and_count(layout: ColumnLayout, header: Sequence[str]) -> ColumnLayout:
    """By their usual names. Beside counts or probabilities, a `count` may be their total."""
    if not (layout.voter or layout.voters_in_columns or layout.has_no_voter):
        layout = replace(layout, voter=like_voters(layout, header)[:1])
    if not (layout.count or layout.in_several_rows or layout.outcome in layouts.NO_VOTE):
        counts = (name for name in unused_columns(layout, header) if heading(name) == "count")
        layout = replace(layout, count=tuple(counts)[:1])
    return layout


def like_voters(layout: ColumnLayout, header: Sequence[str]) -> Names:
    """The unused columns that are named as voters are, the likeliest first."""
    splitting = replace(layout, by=(), cluster=())  # A column may be those and the voter too.
    free = [name for name in unused_columns(splitting, header) if heading(name) in layouts.VOTERS]
    if layout.of_texts and not layout.of_ballots:  # There `user` is what the user wrote.
        free = [name for name in free if heading(name) != "user"]
    return tuple(sorted(free, key=lambda name: layouts.VOTERS.index(heading(name))))


def with_prompt(layout: ColumnLayout, header: Sequence[str]) -> ColumnLayout:
    """With every column that is, or may be, a part of the prompt."""
    wordy = layout.of_texts or layout.of_ballots
    if not layout.prompt:
        usual = [*layouts.PROMPTS, *layouts.PROMPT_IDS, *layouts.INPUTS]
        prompt = _present(usual + ["context"] * wordy, unused_columns(layout, header))[:1]
        two_texts = layout.of_texts and not layout.of_ballots
        extracted = ("prompt", "a", "b") if two_texts else ("prompt",) * bool(prompt)
        layout = replace(layout, prompt=prompt, extracted=layout.extracted or extracted)
    if layout.prompt or layout.extracted:
        ids = layouts.PROMPT_IDS * (not _present(["prompt"], layout.prompt))
        names = [*layouts.CONTEXT_OF_TEXTS * wordy, *layouts.CONTEXT, *ids]
        layout = replace(layout, context=_present(names, unused_columns(layout, header)))
    return layout if layout.prompt else replace(layout, suspects=_suspects(layout, header))


def _suspects(layout: ColumnLayout, header: Sequence[str]) -> Names:
    """Of a side's conversation, only the start is suspect. So is what lies beside nested sides."""
    found, parent = [], layout.sides[0].rpartition(".")[0]
    if layout.sides[0] not in header and not layout.of_ballots:
        found += [f"{parent}.{name}" for name in layouts.PROMPTS]
    for name in unused_columns(layout, header):
        last = plain(name.rpartition(f"{EACH}.")[2])
        if re.fullmatch(r"conversation_?[ab12]", last):
            found.append(f"{name}.0.content")
        elif re.fullmatch(layouts.LIKE_A_PROMPT, last) or (
            layout.of_texts and not re.fullmatch(layouts.NO_PROMPT, last)
        ):
            found.append(name)
    return tuple(found[:_MOST_SUSPECTS])


def with_texts(layout: ColumnLayout, header: Sequence[str]) -> ColumnLayout:
    """The columns that a training set takes. The text of `model_a` has a name that ends in `a`."""
    texts = _text_of_a_model(layout, header)
    for role in ("a", "b") if layout.a and not layout.of_texts else ():
        side = _side(getattr(layout, role)[0])
        names = (f"{x}{joint}{side}" for x in layouts.TEXTS for joint in ("_", ""))
        texts[role] = _present(names, header)[:1]
    if not all(texts.values()) or ("b" in texts and texts["a"] == texts["b"]):
        return replace(layout, texts={"context": layout.context} if layout.context else {})

    free = unused_columns(replace(layout, context=(), prompt=(), by=(), cluster=()), header)
    own = _present([*layouts.PROMPTS, "context"], layout.prompt)
    if not own or len(layout.prompt) > 1:
        usual = own[:1] or _present(layouts.PROMPTS, free)[:1]
        texts["prompt"] = _present(layout.texts.get("prompt", ()), header) or usual
    asked = texts.get("prompt") or layout.prompt[:1]
    context = _present([*layouts.CONTEXT_OF_TEXTS, *layouts.CONTEXT], free)
    texts["context"] = tuple(name for name in context if name not in asked)
    return replace(layout, texts={role: names for role, names in texts.items() if names})


def model_columns(layout: ColumnLayout, header: Sequence[str]) -> Names:
    """Beside two texts, those that name their models, as `chosen_model` or `model_a` does."""
    free, found = unused_columns(layout, header), ()
    for side in map(_side, layout.a[:1] + layout.b[:1]) if layout.of_texts else ():
        parts = (x for word in ("model", "generator") for x in ((word, side), (side, word)))
        found += _present((joint.join(x) for x in parts for joint in ("_", "-", "")), free)[:1]
    return found if len(set(found)) == 2 else ()


def _side(column: str) -> str:
    """What tells a column from the other side's: the `a` of `model_a`, or the 1 of `answer1`."""
    return re.split(r"_|(?=\d$)", plain(column))[-1]


def _text_of_a_model(layout: ColumnLayout, header: Sequence[str]) -> dict[str, Names]:
    """On a ballot, it lies beside the model's name, or the message's id."""
    if len(layout.response) != 1:
        return {}
    start, dot, last = layout.response[0].rpartition(".")
    if last == EACH and "model" in plain(start):  # The texts are in a list beside that of models.
        lists = (f"{name}s.{EACH}" for name in ("generation", *layouts.TEXTS))
        return {"a": found} if (found := _present(lists, header)[:1]) else {}
    names = (start + dot + name for name in layouts.TEXTS)
    found = _present(names, header) if plain(last) in ("model", "message_id") else ()
    return {"a": found} if found else {}


def unused_columns(layout: ColumnLayout, header: Sequence[str]) -> list[str]:
    """The columns that no role reads, or reads a part of."""
    places = (find(name, header) for names in layout.roles().values() for name in names)
    used = {place.column for place in places if place}
    return [name for i, name in enumerate(header) if i not in used and name not in layout.ignored]


def _present(names: Iterable[str], header: Sequence[str]) -> Names:
    return tuple(filter(None, (spelled(name, header) for name in names)))
