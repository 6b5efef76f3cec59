"""From a row's outcome as text to numbers, refusing whatever is unknown or ambiguous.

Each reader checks the loaded rows, and returns SQL for the outcome of one of its rows.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from btjax.errors import InputError, quoted
from btjax.io.rows import SourceRows
from btjax.io.sql import literal, number
from btjax.limits import MAX_VOTES

TWO_READINGS = (
    "That mark could be a decimal or group thousands. Write the number with no mark, or with a "
    "fourth decimal."
)
_LABEL_OR_NAME = (
    "That could be a label or a response's name. If it is a label, say so with --labels; "
    "otherwise rename the response."
)
_LOGIT = "CASE p WHEN 0 THEN '-inf'::DOUBLE WHEN 1 THEN 'inf'::DOUBLE ELSE ln(p) - ln(1 - p) END"
_LARGEST_LOGIT = 700  # Beyond it, the exponential overflows.


class Outcome(NamedTuple):
    """Wins of `a`, which are NULL if there is no verdict; wins of `b`; ties; or a probability."""

    a: str = "1"
    b: str = "0"
    ties: str = "0"
    p: str | None = None
    logit: str | None = None  # That of `p`, if it was given as such.


def as_numbers(rows: SourceRows, source: str, extra: str) -> str:
    """Checks `rows`, and returns SQL for the rows of `source` as numbers, in the order shown.

    `first`, `second` and `ties` count the votes of all `copies`; `first` is NULL with no verdict.
    """
    outcome, gaps = _read_outcome(rows), read_covariates(rows)
    covariates = (f"if(swapped, -1, 1) * ({z}) AS z{i}" for i, z in enumerate(gaps))
    return f"""SELECT prompt, if(swapped, r.b, r.a) AS a, if(swapped, r.a, r.b) AS b, voter,
                      cluster, grp, won AS first, lost AS second, ties, p,
                      coalesce(logit, {_LOGIT}) AS logit,
                      {", ".join([extra, *covariates])}
               FROM (SELECT *, (if(swapped, {outcome.b}, {outcome.a}) * copies)::DOUBLE AS won,
                            (if(swapped, {outcome.a}, {outcome.b}) * copies)::DOUBLE AS lost,
                            (({outcome.ties}) * copies)::DOUBLE AS ties,
                            ({outcome.p or "NULL"})::DOUBLE AS p,
                            ({outcome.logit or "NULL"})::DOUBLE AS logit
                     FROM {source}) AS r"""


def _read_outcome(rows: SourceRows) -> Outcome:
    """The outcome by the layout's own rule."""
    readers = dict(winner=_winner, counts=_counts, probability=_probability)
    readers |= dict(logit=_logit, margin=_margin, preference=_preference)
    layout = rows.layout
    outcome = readers[layout.outcome](rows) if layout.outcome else Outcome()
    return _sampled(rows, outcome) if layout.samples or layout.sample_size else outcome


def read_covariates(rows: SourceRows, what: str = "A covariate") -> list[str]:
    """Each covariate's value for `a` less its value for `b`."""
    columns = rows.layout.covariates
    cells = [f"z{i}" for i in range(len(columns))]
    for cell, column in zip(cells, columns, strict=True):
        why = f"{what} must be a number, in every row."
        rows.refuse(f"NOT coalesce(isfinite({number(cell)}), false)", cell, (column,), why)
        _refuse_doubtful_marks(rows, [cell], [column])
    gaps = zip(cells[::2], cells[1::2], columns[::2], columns[1::2], strict=True)
    return [number(a) if x == y else f"{number(a)} - {number(b)}" for a, b, x, y in gaps]


def doubtful_mark(cells: Sequence[str], plain_text: bool) -> str | None:
    """A number such as `1,234`, unless another shows that its mark is a decimal one."""
    for mark in ",." if plain_text else ",":
        marked = [cell for cell in cells if mark in cell]
        if marked and all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", x.strip()) for x in marked):
            return marked[0]
    return None


def _refuse_doubtful_marks(rows: SourceRows, cells: Sequence[str], columns: Sequence[str]) -> None:
    values = f"SELECT DISTINCT unnest([{', '.join(cells)}]) AS x FROM {rows.table}"
    marked = rows.db.sql(f"FROM ({values}) WHERE regexp_matches(x, '[.,]') ORDER BY x").fetchall()
    if doubt := doubtful_mark([x for (x,) in marked], any(x.plain_text for x in rows.scans)):
        for cell, column in zip(cells, columns, strict=True):
            rows.refuse(f"{cell} = {literal(doubt)}", cell, (column,), TWO_READINGS)


def _one_vote(side: str) -> Outcome:
    """From SQL that is 0 if `a` wins, 1 if `b` does, and 2 for a tie."""
    return Outcome(*(f"({side} = {i})::INTEGER" for i in range(3)))


def _winner(rows: SourceRows) -> Outcome:
    layout = rows.layout

    def case(i: int, label: str) -> str:
        if re.fullmatch(r"\s*-?\d+(\.\d+)?\s*", label):  # A column with gaps has 1.0 for 1.
            return f"WHEN {number('x0')} = {float(label)} THEN {min(i, 2)}"
        return f"WHEN lower(trim(x0)) = lower(trim({literal(label)})) THEN {min(i, 2)}"

    cases = " ".join(case(i, label) for i, label in enumerate(layout.labels))
    by_label = f"(CASE {cases} END)" if cases else "NULL::INTEGER"
    by_name = "(CASE x0 WHEN a THEN 0 WHEN b THEN 1 END)"
    by_name = f"coalesce({by_name}, CASE trim(x0) WHEN trim(a) THEN 0 WHEN trim(b) THEN 1 END)"
    # Where no winner is any response's name, as is usual, the labels are all that need reading.
    values = f"SELECT trim(x) FROM (SELECT DISTINCT {{}} AS x FROM {rows.table})"
    named = f"({values} UNION {values}) INTERSECT {values} LIMIT 1".format("a", "b", "x0")
    if not (layout.by_name and rows.db.execute(named).fetchall()):
        side = by_label
    else:
        side = _label_or_name(rows, by_label, by_name) if cases else by_name

    known = ", ".join([*map(quoted, layout.labels), *["the winner's name"] * layout.by_name])
    why = f"Expected {known}. Correct it, or say what the values mean with --labels A,B[,TIE...]."
    rows.refuse(f"lower(trim(x0)) != 'error' AND {side} IS NULL", "x0", layout.winner, why)
    return _one_vote(side)


def _label_or_name(rows: SourceRows, by_label: str, by_name: str) -> str:
    """Responses may themselves be called `a` and `b`. The rest of the column then has to decide."""
    db, layout = rows.db, rows.layout
    # With responses 1 and 2, or 0 and 1, a winner could as well be a code for the position.
    coded = (f"bool_and(a IN {codes} AND b IN {codes})" for codes in (("0", "1"), ("1", "2")))
    if db.execute(f"SELECT {' OR '.join(coded)} FROM {rows.table}").fetchall()[0][0]:
        rows.refuse(f"a > b AND {by_name} IS NOT NULL", "x0", layout.winner, _LABEL_OR_NAME)

    clash = f"a != b AND {by_label} != {by_name}"
    ((clashes, has_label, has_name, spelled_as_label),) = db.execute(
        f"""SELECT bool_or({clash}),
                   bool_or({by_label} < 2 AND {by_name} IS NULL),
                   bool_or({by_name} IS NOT NULL AND {by_label} IS NULL),
                   bool_or({clash} AND trim(x0) IN ({", ".join(map(literal, layout.labels))}))
            FROM {rows.table}"""
    ).fetchall()
    if clashes and not has_label and (has_name or not spelled_as_label):
        rows.refuse(f"{clash} AND {by_label} = 2", "x0", layout.winner, _LABEL_OR_NAME)
        return f"coalesce({by_name}, {by_label})"
    if clashes and (has_name or not has_label):
        rows.refuse(clash, "x0", layout.winner, _LABEL_OR_NAME)
    return f"coalesce({by_label}, {by_name})"


def _counts(rows: SourceRows) -> Outcome:
    """A cell of ties may be empty. So may all the cells of a row, which then has no verdict."""
    columns = rows.layout.counts
    cells = [f"x{i}" for i in range(len(columns))]
    truths = [f"CASE lower({x}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END" for x in cells]
    values = [f"coalesce({number(x)}, {truth})" for x, truth in zip(cells, truths, strict=True)]
    why = f"A count must be a number from 0 to {MAX_VOTES}."
    for i, (cell, column) in enumerate(zip(cells, columns, strict=True)):
        blank = f"coalesce({', '.join([cell] if i >= 2 else cells)}) IS NULL"
        wrong = f"NOT coalesce({values[i]} BETWEEN 0 AND {MAX_VOTES}, {blank})"
        rows.refuse(wrong, cell, (column,), why)
    _refuse_doubtful_marks(rows, cells, columns)
    ties = " + ".join(["0", *(f"coalesce({value}, 0)" for value in values[2:])])
    return Outcome(values[0], values[1], ties)


def _number_in(rows: SourceRows, allowed: str, what: str) -> str:
    """The one cell as a number. An empty one, NaN or `error` is a failed call of the judge."""
    value = number("x0")
    fine = f"coalesce({allowed.format(value)} OR isnan({value}), false)"
    why = f"It must be {what}. Leave the cell empty if there is none."
    columns = getattr(rows.layout, rows.layout.outcome or "")
    rows.refuse(f"lower(trim(x0)) != 'error' AND NOT {fine}", "x0", columns, why)
    return f"nullif({value}, 'NaN'::DOUBLE)"


def _probability(rows: SourceRows) -> Outcome:
    p = _number_in(rows, "{} BETWEEN 0 AND 1", "a probability, from 0 to 1")
    return Outcome(a=f"{p} * 0 + 1", p=p)


def _logit(rows: SourceRows) -> Outcome:
    """An infinite one is a certainty."""
    allowed = f"(abs({{0}}) <= {_LARGEST_LOGIT} OR isinf({{0}}))"
    logit = _number_in(rows, allowed, f"a logit, from -{_LARGEST_LOGIT} to {_LARGEST_LOGIT}")
    _refuse_doubtful_marks(rows, ["x0"], rows.layout.logit)
    p = f"(CASE WHEN isinf({logit}) THEN ({logit} > 0)::DOUBLE ELSE 1 / (1 + exp(-{logit})) END)"
    return Outcome(a=f"{p} * 0 + 1", p=p, logit=logit)


def _sampled(rows: SourceRows, outcome: Outcome) -> Outcome:
    """The votes of which a probability is the share. It may have been rounded to two decimals."""
    layout, p = rows.layout, outcome.p
    if p is None:
        raise InputError("--samples counts the draws behind probabilities, but these are votes.")
    size = number("samples") if layout.samples else f"{layout.sample_size}::DOUBLE"
    whole = f"coalesce({size} BETWEEN 1 AND {MAX_VOTES} AND {size} % 1 = 0, false)"
    why = f"A number of samples must be whole, from 1 to {MAX_VOTES}."
    if layout.samples:
        rows.refuse(f"{p} IS NOT NULL AND NOT {whole}", "samples", layout.samples, why)
        _refuse_doubtful_marks(rows, ["samples"], layout.samples)
    wins, named = f"round({p} * {size})", layout.sample_size or "its"
    why = f"That is no share of {named} samples. Check --samples, or give the votes with --counts."
    columns = getattr(layout, layout.outcome or "")
    rows.refuse(f"abs({wins} / {size} - {p}) > 0.00501", "x0", columns, why)
    return Outcome(a=wins, b=f"{size} - {wins}")


def _margin(rows: SourceRows) -> Outcome:
    margin = _number_in(rows, "{} BETWEEN -3 AND 3", "a number from -3 to 3")
    return _one_vote(f"[0, 2, 1][sign({margin}) + 2]")


def _preference(rows: SourceRows) -> Outcome:
    """These are votes, unless some preference is a fraction other than a tie's."""
    value = _number_in(rows, "({0} BETWEEN 1 AND 2 OR {0} = 0)", "from 1 to 2, or 0 for a tie")
    p = f"(CASE {value} WHEN 0 THEN 0.5::DOUBLE ELSE 2 - {value} END)"
    if rows.db.execute(f"FROM {rows.table} WHERE {p} NOT IN (0, 0.5, 1) LIMIT 1").fetchall():
        return Outcome(a=f"{p} * 0 + 1", p=p)
    return _one_vote(f"[1, 2, 0][(2 * {p})::INTEGER + 1]")
