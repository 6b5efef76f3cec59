"""A source to tables of comparisons. DuckDB reads it once, and merges equal rows."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from btjax import limits
from btjax.errors import InputError, in_group, listed
from btjax.io import likely_mistakes
from btjax.io.counting import count_pairs
from btjax.io.database import database, readable
from btjax.io.frames import library_of
from btjax.io.outcomes import as_numbers
from btjax.io.rows import SourceRows
from btjax.io.sources import open_source
from btjax.io.sql import literal
from btjax.table.origin import Options, Origin
from btjax.table.table import Table


@contextlib.contextmanager
def opened(source: Any, options: Options) -> Iterator[list[SourceRows]]:
    """A source's rows, loaded: one set, and a second if sheets from `suggest` come with it."""
    with readable(), database() as (db, scratch):
        sets = open_source(db, source, options, scratch)
        sets[0] = replace(sets[0], layout=replace(sets[0].layout, sample_size=options.sample_size))
        for rows in sets:
            rows.load(check_filters=rows is sets[0])
        yield sets


def read_tables(source: Any, options: Options) -> dict[str, Table]:
    """One table for each value of the column `by`; without that, one under the name ''."""
    with opened(source, options) as sets:
        db, layout = sets[0].db, sets[0].layout
        selects = (as_numbers(rows, rows.table, "copies") for rows in sets)
        db.execute(f"CREATE TEMP VIEW scored AS {' UNION ALL '.join(selects)}")
        query = "SELECT DISTINCT grp FROM scored ORDER BY try_cast(grp AS DOUBLE), grp"
        groups = [name for (name,) in db.sql(query).limit(limits.MAX_GROUPS + 1).fetchall()]
        if len(groups) > limits.MAX_GROUPS:
            raise InputError(
                f"Column {listed(layout.by)} has more than {limits.MAX_GROUPS:,} values. Choose a "
                "coarser one for --by; prompts are told apart by --prompt."
            )
        files = tuple(scan.file.absolute() for rows in sets for scan in rows.scans if scan.file)
        read_as = layout.name, layout.roles(), layout.ordered
        origin = Origin(files or source, options, *read_as, library_of(source) or "pandas", files)
        doubts = likely_mistakes.unused_columns(sets[0].scans[0].header, layout, options)
        doubts += likely_mistakes.swallowed_rows(sets[0])

        tables = {}
        for name in groups or [""]:
            rows = f"FROM scored WHERE grp = {literal(name)}"
            db.execute(f"CREATE OR REPLACE TEMP TABLE own AS {rows}")
            with in_group(name if layout.by and groups else None):
                table = count_pairs(db, layout)
            own = likely_mistakes.near_twins(db) + likely_mistakes.mirrored(table)
            tables[name] = replace(table, origin=origin, notices=(*table.notices, *doubts, *own))
        return tables
