"""What a model that judges pairs says, from a table of prompt, a, b and a probability or logit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from btjax.errors import InputError, quoted
from btjax.io.columns import spelled
from btjax.io.layouts.known import ColumnLayout
from btjax.io.rows.outcomes import as_numbers
from btjax.io.rows.source_rows import SourceRows
from btjax.table.origin import Names
from btjax.table.probabilities import PairLogits
from btjax.table.table import Table

_VALUES = dict(logit="logit", p_a="probability", probability="probability")  # By their headings.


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


def layout_of_pairs(header: Sequence[str], roles: Mapping[str, Names]) -> ColumnLayout | None:
    """With no prompt yet. The sides are in the columns that the votes have them in, or `a`, `b`."""
    values = [(role, name) for x, role in _VALUES.items() if (name := spelled(x, header))]
    for a, b in ((roles.get("a"), roles.get("b")), (("a",), ("b",))):
        if values and a and b and all(spelled(name, header) for name in a + b):
            role, name = values[0]
            layout = replace(ColumnLayout("scores", a, b), **{role: (name,)})
            return replace(
                layout, extracted=("prompt", "a", "b") * (layout.of_texts and len(a) == 1)
            )
    return None


def pair_logits_in(rows: SourceRows) -> dict[tuple[str, str, str], float]:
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
