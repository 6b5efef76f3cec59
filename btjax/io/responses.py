"""The responses that a judge is to compare, from a mapping or a table."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from btjax import limits
from btjax.errors import InputError, listed, quoted
from btjax.io.columns import find
from btjax.io.database import Database, database
from btjax.io.rows.numbering import Dictionaries, looked_up
from btjax.io.rows.prompts import define_functions
from btjax.io.sources.frames import library_of
from btjax.io.sources.opening import open_scans
from btjax.io.unreadable import readable
from btjax.table.origin import Options
from btjax.table.questions import Responses

_Entry = tuple[str, str, str]  # A prompt, a response's name, and its text.


def read_responses(source: Any) -> tuple[Responses, list[Path]]:
    """With the files that they came from."""
    with readable("The responses"), database() as (db, scratch):
        if isinstance(source, Mapping) and not library_of(source):
            entries, files = list(_of_mapping(source)), []
        else:
            entries, files = _of_table(db, source, scratch)
        texts = _texts(entries)
        keys = (np.array(x, object) for x in zip(*texts, strict=True))
        db.register("named", dict(zip(("prompt", "name"), keys, strict=True)))
        known = Dictionaries.of(db, "named", ["name"], voters=False)
        numbers = db.columns(f"FROM {looked_up('named', prompt='prompts', name='names')}")
    prompts, names, runs, _ = known.responses(numbers["prompt"], numbers["name"])

    if (most := runs.sizes.max()) < 3:
        raise InputError(
            "No prompt has three responses, and two can form no cycle. Add a third to each, such "
            "as a sample from your own model."
        )
    if most > limits.MAX_TESTED:
        raise InputError(f"probe takes at most {limits.MAX_TESTED} responses a prompt, not {most}.")
    if (pairs := np.sum(runs.sizes * (runs.sizes - 1) // 2)) > limits.MAX_PROBED_PAIRS:
        raise InputError(
            f"The responses make {pairs:,} pairs, but probe takes at most "
            f"{limits.MAX_PROBED_PAIRS:,}. Give it a sample."
        )
    prompts = [prompt or "" for prompt in prompts]
    own = (texts[prompts[p], name] for p, name in zip(runs.prompts().tolist(), names, strict=True))
    return Responses.of(prompts, names, list(own), runs), files


def _of_mapping(source: Mapping) -> Iterator[_Entry]:
    for prompt, responses in source.items():
        if not isinstance(responses, Mapping):
            raise InputError(
                f"The responses to {quoted(str(prompt))} must map names to texts, as in "
                f"{{prompt: {{name: text}}}}, but are {quoted(repr(responses))}."
            )
        for name, text in responses.items():
            if not isinstance(text, str):
                raise InputError(
                    f"The response {quoted(str(name))} to {quoted(str(prompt))} is "
                    f"{quoted(repr(text))}, but must be a text."
                )
            yield str(prompt), str(name), text


def _of_table(db: Database, source: Any, scratch: Path) -> tuple[list[_Entry], list[Path]]:
    """Without a column `text`, a response's name is its text."""

    def is_header(cells: Sequence[str]) -> float:
        return math.inf if find("prompt", cells) and find("response", cells) else 0

    define_functions(db)
    entries, scans = [], open_scans(db, source, Options(), scratch, is_header)
    for scan in scans:
        if not is_header(scan.header):
            raise InputError(
                f"The table of responses has {listed(scan.header)}, but needs 'prompt', "
                "'response' and, if that is only a name, 'text'."
            )
        columns = "prompt", "response", "text" if find("text", scan.header) else "response"
        cells = ", ".join(f"coalesce({scan.text(name)}, '')" for name in columns)
        query = f"SELECT {cells}, {scan.overflow} FROM {scan.relation} WHERE {scan.is_data}"
        for prompt, name, text, overflow in db.rows(query):
            if overflow is not None:
                raise InputError(
                    f"A cell with no header holds {quoted(overflow)} in {quoted(scan.name)}. Put "
                    "quotes round a text that holds the separator."
                )
            entries += [(prompt, name, text)] * bool((prompt + name + text).strip())
    return entries, [scan.file for scan in scans if scan.file]


def _texts(entries: list[_Entry]) -> dict[tuple[str, str], str]:
    """By prompt and name, each of which has to be there. Lines end as a file's are read to."""
    texts: dict[tuple[str, str], str] = {}
    for entry in entries:
        prompt, name, text = (re.sub(r"\r\n?", "\n", x) for x in entry)
        (prompt + name).encode()  # Half of a surrogate pair could not be written to the log.
        if not (prompt.strip() and name.strip()):
            raise InputError(
                f"The response {quoted(name)} to {quoted(prompt)} needs both a name and a prompt."
            )
        if texts.setdefault((prompt, name), text) != text:
            raise InputError(
                f"{quoted(prompt)} has two different responses called {quoted(name)}. Rename one."
            )
    if not texts:
        raise InputError("There are no responses.")
    return texts
