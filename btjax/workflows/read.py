"""From a source to tables."""

from dataclasses import replace
from typing import Any, Unpack

from btjax.errors import InputError
from btjax.io.options import Reading, as_options
from btjax.report.warnings import sentences
from btjax.results.preferences import Preferences
from btjax.table.origin import Options
from btjax.table.table import Table


def read(source: Any, **reading: Unpack[Reading]) -> Preferences:
    """Reads a table of pairwise preferences. Known layouts are recognised by their columns.

    Args:
        source: A path, a glob or a list of them; `-` for standard input; a pandas, polars or Arrow
            frame, or a Hugging Face `Dataset`; or a square NumPy array.
        layout: The layout to use, in place of the one that is recognised.
        prompt: The prompt's column. Several make a compound key, as for `a`, `b` and `voter`.
        a: The column of the response shown first.
        b: The column of the response shown second.
        winner: The column that holds `a`, `b`, `tie` or the winner's name.
        labels: The winner column's own values for `a`, for `b`, and then for ties.
        counts: In place of `winner`, the columns of `a`'s wins, `b`'s wins, and then ties.
        probability: In place of `winner`, the column of the probability that `a` wins.
        logit: In place of `winner`, the column of that probability's logit.
        samples: How many draws each probability is a share of, or the column that says so. They
            are then read as votes.
        voter: The column of who voted.
        pool: Ignore prompts, and read the table as one graph.
        where: Keeps the rows in which each of these columns has this value, or one of a list.
        encoding: That of a text file, if it is not UTF-8.
        sheet: The worksheet, if several could be meant.

    Raises:
        InputError: For any bad input.

    Examples:
        >>> import btjax, pandas
        >>> votes = btjax.read(pandas.DataFrame({"winner": list("xxxy"), "loser": list("yyyx")}))
        >>> (fit,) = votes.pack().map(btjax.fit)
        >>> print(votes.responses[0], fit.rewards.round(2))
        ['x', 'y'] [ 0.55 -0.55]
    """
    (table,) = tables_of(source, as_options(reading)).values()  # It lets go of a frame.
    origin = replace(table.origin, source=table.origin.files or None, library="pandas")
    return Preferences(replace(table, origin=origin), tuple(sentences(table.notices)))


def tables_of(source: Any, options: Options) -> dict[str, Table]:
    """The tables of a source, by group. What has been read already is not read again."""
    if isinstance(source, Preferences | Table):
        if options != Options():
            raise InputError("This table has been read already. Give the file or frame instead.")
        return {"": source._table if isinstance(source, Preferences) else source}
    from btjax.io.reading import read_tables  # `import btjax` does not load DuckDB.

    return read_tables(source, options)
