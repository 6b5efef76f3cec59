"""A reward model's scores, from a table of prompt, response and score."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from btjax.errors import InputError, listed, quoted
from btjax.io.columns import find
from btjax.io.database import database
from btjax.io.layouts.known import ColumnLayout
from btjax.io.rows.outcomes import read_covariates
from btjax.io.rows.pair_scores import PairScores, layout_of_pairs, pair_logits_in
from btjax.io.rows.prompts import define_functions
from btjax.io.rows.source_rows import SourceRows
from btjax.io.sources.opening import open_scans
from btjax.io.unreadable import readable
from btjax.table.origin import Options, Origin
from btjax.table.table import Table


class ResponseScores(NamedTuple):
    """Scores by prompt and response, where the prompt '' stands for all; and their files."""

    values: dict[tuple[str, str], float]
    files: tuple[Path, ...]

    def of(self, table: Table) -> Float[np.ndarray, " responses"]:
        """Each response's score, or NaN."""
        get = self.values.get
        return np.array([get(x, get(("", x[1]), np.nan)) for x in table.qualified_names()])


def read_scores(source: Any, votes: Origin) -> ResponseScores | PairScores:
    """The prompt is in the column `prompt`, or in those that the votes have it in, or absent."""
    roles = votes.roles

    def has(names: Sequence[str], cells: Sequence[str]) -> bool:
        return all(find(name, cells) is not None for name in names)

    def layout_of(cells: Sequence[str]) -> ColumnLayout | None:
        if has(("response", "score"), cells):
            return ColumnLayout(
                "scores", ("response",), ("response",), covariates=("score", "score")
            )
        return layout_of_pairs(cells, roles)

    def is_header(cells: Sequence[str]) -> float:
        return math.inf if layout_of(cells) else 0

    with readable("The table of scores"), database() as (db, scratch):
        define_functions(db)
        scans = open_scans(db, source, Options(), scratch, is_header)
        header = scans[0].header
        if (layout := layout_of(header)) is None:
            raise InputError(
                f"The table of scores has {listed(header)}, but needs 'response' and 'score', and "
                "'prompt' unless a name has one score everywhere. For a model that judges pairs, "
                "give 'a', 'b' and either 'p_a' or 'logit' in place of those two."
            )
        keys = [x for x in (roles.get("prompt"), ("prompt",)) if x and has(x, header)]
        key = keys[0] if keys else ()
        context = tuple(x for x in roles.get("context", ()) if key and has([x], header))
        layout = replace(layout, prompt=key, context=context, own_prompt=True)
        rows = SourceRows(db, scans, layout, spellings=votes.spellings)
        rows.load()
        files = tuple(scan.file.absolute() for scan in scans if scan.file)
        if layout.outcome:
            return PairScores(pair_logits_in(rows), files)
        (score,) = read_covariates(rows, "A score")
        query = f"SELECT prompt, a, min({score}), max({score}) FROM rows GROUP BY ALL"
        found = db.rows(query)
    for _, name, least, most in sorted(found):
        if least != most:
            raise InputError(
                f"{quoted(name)} has the scores {least:g} and {most:g}. Give one for each response "
                "of each prompt, and name the prompt's column 'prompt'."
            )
    return ResponseScores({(prompt, name): score for prompt, name, score, _ in found}, files)
