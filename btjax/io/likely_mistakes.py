"""Tables that can be read, but perhaps not as their author meant."""

import re

import numpy as np

from btjax.io.columns import plain
from btjax.io.database import Database
from btjax.io.further_columns import unused_columns
from btjax.io.layouts import LIKE_A_PROMPT, Layout
from btjax.io.rows import SourceRows
from btjax.io.sql import literal, number
from btjax.notices import Notice
from btjax.table.table import Kind, Table

_COPIES = r"counts|freq(uency)?|n|((n|num)_?)?(votes|voters|ballots|respondents)"
_BARE = r"nfc_normalize(lower(trim(regexp_replace(text, '[\pZ\pC]+|\.0$', ' ', 'g'))))"


def in_rows(rows: SourceRows) -> list[Notice]:
    """All that the loaded rows give cause for."""
    checks = _unused_counts, _unused_prompts, _blank_prompts, _swallowed_rows
    checks += _joined_names, _repeats_in_lists
    of_files = [notice for scan in rows.scans for notice in scan.notices]
    return of_files + [notice for check in checks for notice in check(rows)]


def _unused_counts(rows: SourceRows) -> list[Notice]:
    """A column that was ignored although its name suggests votes, or their weight."""
    layout, filtered = rows.layout, {each.column for each in rows.where}
    for name in unused_columns(layout, rows.scans[0].header):
        if name in filtered:
            continue
        if re.fullmatch(r"weights?", name, re.I):
            mend = "call it 'count'" if layout.of_ballots else "give it in --counts"
            return [Notice("unused_weight", column=name, mend=mend)]
        if not layout.of_ballots and re.fullmatch(r"ties?|draws?|counts?|freq|n", name, re.I):
            return [Notice("unused_counts", column=name)]
        if (layout.ranking or layout.choice) and re.fullmatch(_COPIES, name, re.I):
            return [Notice("unused_copies", column=name)]
    return []


def _unused_prompts(rows: SourceRows) -> list[Notice]:
    """A column that might be the prompt. It merges them if a response stands under two values."""
    found = []
    for i, column in enumerate(rows.layout.suspects):
        named = re.fullmatch(LIKE_A_PROMPT, plain(column))  # Otherwise only words are suspect.
        cells = f"""(SELECT grp, unnest([a, b]) AS name, s{i} AS x FROM {rows.table}
                     WHERE prompt = '' AND {"true" if named else number("x") + " IS NULL"})"""
        ((varies, merges),) = rows.db.execute(
            f"""SELECT count(DISTINCT (grp, x)) > count(DISTINCT grp),
                       count(DISTINCT (grp, name, x)) > count(DISTINCT (grp, name))
                FROM {cells} WHERE x IS NOT NULL"""
        ).fetchall()
        if merges:
            return [Notice("merged_prompts", column=column)]
        found += [Notice("unused_prompt", column=column)] * varies
    return found[:1]


def _blank_prompts(rows: SourceRows) -> list[Notice]:
    """Rows with no prompt among rows that have one, as under a spreadsheet's merged cells."""
    query = f"SELECT sum(copies) FILTER (prompt = ''), bool_or(prompt != '') FROM {rows.table}"
    ((blank, others),) = rows.db.execute(query).fetchall()
    return [Notice("blank_prompts", rows=blank)] if blank and others else []


def _swallowed_rows(rows: SourceRows) -> list[Notice]:
    """A name made of whole rows, as two stray quotes would make it.

    It has just their separators, and between those some cell that another row has too.
    """
    scan = rows.scans[0]
    if scan.separator is None:
        return []
    count = "(len(x) - len(replace(x, {}, '')))".format
    breaks, separator = count(literal("\n")), literal(scan.separator)
    cells = ", ".join(["prompt, a, b", *["x0"] * bool(rows.layout.outcome)])
    found = rows.db.execute(
        f"""WITH cells AS (SELECT unnest([{cells}]) AS x FROM {rows.table})
            SELECT x FROM (
                SELECT x, unnest(split(replace(x, chr(10), {separator}), {separator})[2:]) AS piece
                FROM cells WHERE contains(x, chr(10))
                AND {count(separator)} = {breaks} * {len(scan.header) - 1})
            WHERE piece != '' AND piece IN (FROM cells) ORDER BY x LIMIT 1"""
    ).fetchall()
    return [Notice("stray_quotes", name=x) for (x,) in found]


def _joined_names(rows: SourceRows) -> list[Notice]:
    """A name that is a list of others, as `x > y, z` gives where a tie was meant."""
    if not rows.layout.ranking:
        return []
    found = rows.db.execute(
        rf"""WITH names AS (SELECT DISTINCT prompt, a FROM {rows.table})
             SELECT a FROM (SELECT *, unnest(regexp_split_to_array(a, '\s*[,;]\s*')) AS piece
                            FROM names WHERE regexp_matches(a, '[,;]'))
             GROUP BY prompt, a HAVING bool_and((prompt, piece) IN (SELECT (prompt, a) FROM names))
             ORDER BY a LIMIT 1"""
    ).fetchall()
    return [Notice("joined_names", name=x) for (x,) in found]


def _repeats_in_lists(rows: SourceRows) -> list[Notice]:
    """A list of losers that has one of them twice, or has the winner."""
    if not rows.layout.may_list:
        return []
    found = rows.db.execute(
        f"""SELECT b FROM {rows.table} WHERE ballot IS NOT NULL GROUP BY grp, prompt, ballot, a, b
            HAVING a = b OR count(DISTINCT entry) > 1 ORDER BY b LIMIT 1"""
    ).fetchall()
    return [Notice("listed_twice", name=x, column=rows.layout.b[0]) for (x,) in found]


def near_twins(db: Database, layout: Layout) -> dict[str, list[Notice]]:
    """Names that differ only in letter case, spacing, a final `.0` or how accents are encoded.

    Twins among prompts or voters split a ballot of several rows, whose parts may then be skipped.
    The notices are by group.
    """
    sets = dict(names="prompt, name FROM responses", prompts="'', prompt FROM responses")
    if layout.in_several_rows:
        sets |= dict(prompts="'', prompt FROM scored", voters="prompt, voter FROM scored")
    selects = []
    for dictionary, cells in sets.items():
        shared = f"SELECT {_BARE} FROM {dictionary} GROUP BY ALL HAVING count(*) > 1"
        if db.execute(f"{shared} LIMIT 1").fetchall():
            suspects = f"SELECT text FROM {dictionary} WHERE {_BARE} IN ({shared})"
            selects.append(
                f"""SELECT grp, min(text) AS one, max(text) AS other
                    FROM (SELECT grp, {cells}) t(grp, among, text) WHERE text IN ({suspects})
                    GROUP BY grp, among, {_BARE} HAVING one < other"""
            )
    if not selects:
        return {}
    found = db.execute(
        f"""SELECT grp, list((one, other) ORDER BY one, other)[:3]
            FROM (SELECT DISTINCT * FROM ({" UNION ALL ".join(selects)})) GROUP BY grp"""
    ).fetchall()
    return {group: [Notice("near_twins", names=twins)] for group, twins in found}


def mirrored(table: Table) -> list[Notice]:
    """Votes that are all listed twice, once from each side, as in a melted matrix of wins."""
    one, other = table.counts[:, 0], table.counts[:, 1]
    same = all(np.array_equal(one[:, i], other[:, j]) for i, j in enumerate([1, 0, 2]))
    twice = same and table.kind is not Kind.probabilities and one.sum() >= 20
    return [Notice("mirrored")] if twice else []
