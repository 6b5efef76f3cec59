"""A reward model's scores, from a table of prompt, response and score.

A model that judges pairs has a table of prompt, a, b and a probability or logit instead.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from btjax.errors import InputError, listed, quoted
from btjax.io.columns import find, spelled
from btjax.io.database import database
from btjax.io.layouts.known import ColumnLayout
from btjax.io.rows.outcomes import as_numbers, read_covariates
from btjax.io.rows.prompts import define_functions
from btjax.io.rows.source_rows import SourceRows
from btjax.io.sources.opening import open_scans
from btjax.io.unreadable import readable
from btjax.table.origin import Names, Options, Origin
from btjax.table.probabilities import PairLogits
from btjax.table.table import Table

_VALUES = dict(logit="logit", p_a="probability", probability="probability")  # By their headings.


class ResponseScores(NamedTuple):
    """Scores by prompt and response, where the prompt '' stands for all; and their files."""

    values: dict[tuple[str, str], float]
    files: tuple[Path, ...]

    def of(self, table: Table) -> Float[np.ndarray, " responses"]:
        """Each response's score, or NaN."""
        get = self.values.get
        return np.array([get(x, get(("", x[1]), np.nan)) for x in table.qualified_names()])


class PairScores(NamedTuple):
    """Logits by prompt, first and second response, where the prompt '' stands for all."""

    values: dict[tuple[str, str, str], float]
    files: tuple[Path, ...]

    def of(self, table: Table) -> PairLogits:
        """Those of a table's pairs."""
        get, names = self.values.get, table.qualified_names()
        shown = (x for i, j in table.ends().tolist() for x in ((i, j), (j, i)))
        keys = ((*names[first], names[second][1]) for first, second in shown)
        found = [get(key, get(("", *key[1:]), np.nan)) for key in keys]
        return PairLogits(np.array(found).reshape(-1, 2))


def read_scores(source: Any, votes: Origin) -> ResponseScores | PairScores:
    """The prompt is in the column `prompt`, or in those that the votes have it in, or absent."""
    roles = votes.roles

    def is_header(cells: Sequence[str]) -> float:
        return math.inf if _layout_of(cells, roles) else 0

    with readable("The table of scores"), database() as (db, scratch):
        define_functions(db)
        scans = open_scans(db, source, Options(), scratch, is_header)
        header = scans[0].header
        if (layout := _layout_of(header, roles)) is None:
            raise InputError(
                f"The table of scores has {listed(header)}, but needs 'response' and 'score', and "
                "'prompt' unless a name has one score everywhere. For a model that judges pairs, "
                "give 'a', 'b' and either 'p_a' or 'logit' in place of those two."
            )
        keys = [x for x in (roles.get("prompt"), ("prompt",)) if x and _has(x, header)]
        key = keys[0] if keys else ()
        context = tuple(x for x in roles.get("context", ()) if key and _has([x], header))
        layout = replace(layout, prompt=key, context=context, own_prompt=True)
        rows = SourceRows(db, scans, layout, spellings=votes.spellings)
        rows.load()
        files = tuple(scan.file.absolute() for scan in scans if scan.file)
        if layout.outcome:
            return PairScores(_pair_logits(rows), files)
        return ResponseScores(_response_scores(rows), files)


def _has(names: Sequence[str], header: Sequence[str]) -> bool:
    return all(find(name, header) for name in names)


def _layout_of(header: Sequence[str], roles: Mapping[str, Names]) -> ColumnLayout | None:
    """With no prompt yet. A pair is in the columns that the votes have it in, or in `a` and `b`."""
    if _has(("response", "score"), header):
        return ColumnLayout("scores", ("response",), ("response",), covariates=("score", "score"))
    values = [(role, name) for x, role in _VALUES.items() if (name := spelled(x, header))]
    for a, b in ((roles.get("a"), roles.get("b")), (("a",), ("b",))):
        if values and a and b and _has(a + b, header):
            role, name = values[0]
            layout = replace(ColumnLayout("scores", a, b), **{role: (name,)})
            extracted = ("prompt", "a", "b") * (layout.of_texts and len(a) == 1)
            return replace(layout, extracted=extracted)
    return None


def _response_scores(rows: SourceRows) -> dict[tuple[str, str], float]:
    (score,) = read_covariates(rows, "A score")
    found = rows.db.rows(f"SELECT prompt, a, min({score}), max({score}) FROM rows GROUP BY ALL")
    for _, name, least, most in sorted(found):
        if least != most:
            raise InputError(
                f"{quoted(name)} has the scores {least:g} and {most:g}. Give one for each response "
                "of each prompt, and name the prompt's column 'prompt'."
            )
    return {(prompt, name): score for prompt, name, score, _ in found}


def _pair_logits(rows: SourceRows) -> dict[tuple[str, str, str], float]:
    """A row with no value, or with a response against itself, is passed over."""
    found = rows.db.rows(
        f"""SELECT prompt, a, b, min(logit), max(logit), min(p), max(p)
            FROM ({as_numbers(rows, rows.table, "copies")})
            WHERE p IS NOT NULL AND a != b GROUP BY ALL ORDER BY ALL"""
    )
    for _, a, b, least, most, *chances in found:
        if least != most:
            low, high = (least, most) if rows.layout.logit else chances
            raise InputError(
                f"{quoted(a)} against {quoted(b)} has the scores {low:g} and {high:g}. Give one "
                "for each order of each pair, averaging any repeats, and name the prompt's column "
                "'prompt'."
            )
    return {(prompt, a, b): logit for prompt, a, b, logit, *_ in found}
