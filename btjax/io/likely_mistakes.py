"""Tables that can be read, but perhaps not as their author meant."""

import re
from collections.abc import Sequence

import numpy as np

from btjax.io.database import Database
from btjax.io.layouts import Layout
from btjax.io.rows import SourceRows
from btjax.io.sql import literal
from btjax.notices import Notice
from btjax.table.origin import Options
from btjax.table.table import Kind, Table


def unused_columns(header: Sequence[str], layout: Layout, options: Options) -> list[Notice]:
    """Columns that were ignored although their names suggest a role."""
    used = {name for names in (*layout.roles().values(), options.where) for name in names}

    def unused(pattern: str) -> list[str]:
        return [x for x in header if x not in used and re.fullmatch(pattern, x, re.I)][:1]

    notices = [Notice("unused_counts", column=x) for x in unused(r"ties?|draws?|counts?|weights?")]
    if not (layout.prompt or options.pool or layout.cells):
        suspects = unused(r".*(prompt|question|query|topic|instruction).*")
        notices += [Notice("unused_prompt", column=x) for x in suspects]
    return notices


def swallowed_rows(rows: SourceRows) -> list[Notice]:
    """A name with just the separators of whole rows in it, as two stray quotes would make."""
    scan = rows.scans[0]
    if scan.separator is None:
        return []
    count = "(len(x) - len(replace(x, {}, '')))".format
    breaks, separators = count(literal("\n")), count(literal(scan.separator))
    found = rows.db.execute(
        f"""SELECT x FROM (SELECT unnest([prompt, a, b]) AS x FROM {rows.table})
            WHERE contains(x, chr(10)) AND {separators} = {breaks} * {len(scan.header) - 1}
            ORDER BY x LIMIT 1"""
    ).fetchall()
    return [Notice("stray_quotes", name=x) for (x,) in found]


def near_twins(db: Database) -> list[Notice]:
    """Names that differ only in letter case, spacing, a final `.0` or how accents are encoded."""
    plain = r"nfc_normalize(lower(trim(regexp_replace({}, '[\pZ\pC]+|\.0$', ' ', 'g'))))"
    name, prompt = plain.format("name"), plain.format("prompt")
    twins = db.execute(
        f"""SELECT min(name), max(name) FROM responses GROUP BY prompt, {name} HAVING count(*) > 1
            UNION SELECT min(prompt), max(prompt) FROM responses WHERE leads
            GROUP BY {prompt} HAVING count(*) > 1
            ORDER BY ALL LIMIT 3"""
    ).fetchall()
    return [Notice("near_twins", names=twins)] if twins else []


def mirrored(table: Table) -> list[Notice]:
    """Votes that are all listed twice, once from each side, as in a melted matrix of wins."""
    one, other = table.counts[:, 0], table.counts[:, 1, [1, 0, 2]]
    twice = table.kind is not Kind.probabilities and one.sum() >= 20 and np.array_equal(one, other)
    return [Notice("mirrored")] if twice else []
