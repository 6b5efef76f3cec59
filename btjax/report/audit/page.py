"""What the page of an audit holds."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from btjax.report.audit import groups, pictures, prose, witness
from btjax.report.audit.answers import questions
from btjax.report.audit.next_step import next_step
from btjax.report.audit.vocabulary import vocabulary
from btjax.report.commands import command, conditions
from btjax.report.text import notes, short
from btjax.results.audit import Audit
from btjax.values import optional

_PICTURES = 6
_PROMPT_BYTES, _VOTER_BYTES = 2_000_000, 300_000
_ORDER = {"obstructed": 0, "inconclusive": 1, "scalar": 2, "unidentifiable": 3}
# Each has its heading and its form.
_NUMBERS = dict(
    effect=("size", "fixed"),
    effect_upper=("at most", "fixed"),
    p_value=("p", "brief"),
    q_value=("q", "brief"),
    responses=("responses", "count"),
    edges=("pairs", "count"),
    coverage=("on a loop", "floored"),
)
_VOTERS = [("voter", "name"), ("votes", "count"), ("against", "percent"), ("expected", "percent")]
_VOTERS += [("q", "brief"), ("ties", "percent"), ("flips", "percent"), ("agrees", "percent")]


def audit_page(
    audits: Mapping[Any, Audit], names: list[Any], title: str, grouped: bool
) -> dict[str, Any]:
    """The groups with these `names` get a section each, and the pictures are dealt out in turn."""
    sections, first = [], audits[names[0]]
    for i, name in enumerate(names):
        drawn = len(range(i, _PICTURES, len(names)))
        sections.append(_section(audits[name], name, title, 1 / len(names), drawn))
    overview = None
    if grouped:
        tables, (asked, step, _) = groups.side_by_side(audits, 40), groups.questions(audits, True)
        overview = dict(questions=asked, command=command(first._origin, step, shared=True))
        overview |= dict(tables=tables, meanings=groups.column_meanings(tables))
    settings = first.settings
    used = f"seed {settings.seed}, alpha {settings.alpha}, tolerance {settings.tolerance}"
    return dict(overview=overview, sections=sections, settings=used)


def _section(audit: Audit, name: str | None, title: str, share: float, drawn: int) -> dict:
    worst, edges = witness.worst(audit), vocabulary(audit.summary).edges
    step = next_step(audit, ["page"])
    step = step._replace(flags={**step.flags, "where": conditions(audit._origin, name)})
    asked, asides = questions(audit, step.advice, whole=True)
    numbers = _NUMBERS | dict(edges=(edges, "count"))
    return dict(
        name=None if name is None else short(name, 80),
        verdict=audit.summary.verdict.name,
        questions=asked,
        command=command(audit._origin, step, shared=True),
        findings=[*prose.findings(audit), *notes(asides), *prose.source(audit, title)],
        null=pictures.null_picture(audit) if drawn else None,
        rounds=pictures.rounds_picture(audit) if drawn else None,
        worst=[
            (witness.evidence(audit, x), pictures.prompt_pictures(audit, x)) for x in worst[:drawn]
        ],
        obstructed=len(worst),
        edges=edges,
        choices=audit.summary.outcome == "choices",
        columns=[("prompt", "name"), ("verdict", "word"), *numbers.values(), ("cycle", "cycle")],
        rows=_within(_prompts(audit), share * _PROMPT_BYTES),
        prompts=audit.summary.prompts,
        voter_columns=_VOTERS,
        voters=_within(_voters(audit), share * _VOTER_BYTES),
        all_voters=len(audit.voters),
    )


def _prompts(audit: Audit) -> Iterator[list[Any]]:
    """The obstructed go by effect, as the pictures do, and the rest by how near they came."""
    table = audit._columns("prompts")
    rank = np.array([_ORDER[verdict] for verdict in table["verdict"]])
    nearness = np.nan_to_num(table["q_value"], nan=1) * np.sign(rank)
    for p in np.lexsort((-np.nan_to_num(table["effect"]), nearness, rank)):
        name, cycle = (x and short(str(x), 160) for x in (table["prompt"][p], table["witness"][p]))
        numbers = _brief(table[column][p] for column in _NUMBERS)
        yield [name or "(all rows)", table["verdict"][p], *numbers, cycle or ""]


def _voters(audit: Audit) -> Iterator[list[Any]]:
    for x in audit.voters if len(audit.voters) > 1 else ():
        habits = x.tie_rate, x.flips and x.flips.rate, x.agreement
        yield [short(x.name, 80), *_brief([x.votes, x.against, x.expected, x.q_value, *habits])]


def _brief(values: Iterable[Any]) -> list[float | None]:
    return optional(np.array([np.nan if x is None else float(f"{x:.6g}") for x in values]))


def _within(rows: Iterator[list[Any]], room: float) -> list[list[Any]]:
    """As many as fit in so many bytes of JSON."""
    kept = []
    for row in rows:
        text = json.dumps(row)  # In a page, each of the characters below is spelled with six.
        if (room := room - len(text) - 2 - 5 * sum(map(text.count, "<>&'"))) < 0:
            break
        kept.append(row)
    return kept
