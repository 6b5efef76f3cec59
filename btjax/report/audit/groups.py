"""The audits of several groups, side by side."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from btjax.codes import Verdict
from btjax.errors import counted
from btjax.inference.estimate import Estimate
from btjax.notices import Notice
from btjax.report.audit.answers import CAN_I_USE, HOW_SURE
from btjax.report.audit.explanations import FEWEST_SWAPPED
from btjax.report.audit.model_score import model_score
from btjax.report.audit.next_step import again
from btjax.report.audit.size import is_harmless
from btjax.report.commands import NextStep, command, conditions
from btjax.report.numerals import even_match, figure
from btjax.report.priorities import in_order, on_screen
from btjax.report.text import (
    CYCLES,
    WHAT_NEXT,
    Paragraphs,
    Questions,
    aligned,
    answered,
    how_read,
    labelled,
    notes,
    screen,
    short,
)
from btjax.results.audit import Audit

_NAMED = 8
_LEANS = "position_effect", "judge_position"
_ANSWERS = {
    Verdict.obstructed: f"No for {{}}: there are {CYCLES}, which no scores can fit.",
    Verdict.scalar: "Yes for {}, on the pairs that could be tested.",
    Verdict.inconclusive: "Not known for {}: cycles, which no scores could fit, are neither shown "
    "nor ruled out.",
    Verdict.unidentifiable: "The data cannot tell for {}: no comparisons form a loop.",
}
_NEARLY = "Nearly for {}: the misfit is real, but small."
_COLUMNS = {
    "p": "how often chance alone would give this much misfit.",
    "size": "how far scores typically miss a chance of winning (the effect); 0.2 is 5 points.",
    "at most": "how large they could be. That is wide where the votes say little.",
    "prompts": "how many show cycles by themselves, of those that could be tested.",
    "position": "the log-odds that being shown first is worth; +1 makes 73–27 of 50–50. "
    "Leans that differ from pair to pair cancel here, but not in flips.",
    "flips": "how often swapping the order reverses the winner. A change to a tie is no flip.",
    "agrees": "how often it names the same winner as the other groups.",
    "favours itself": "how many more of 100 votes it gives its own responses than others do. "
    "A range that holds 0 shows no favour.",
}
_UNITS = {"vote": "independent votes", "voter": "independent voters", None: "exact probabilities"}


def render_groups(audits: Mapping[str, Audit], title: str, width: int = 80) -> str:
    """The answers, with each warning once; and then the tables."""
    origin = next(iter(audits.values()))._origin
    votes = round(sum(audit.summary.votes for audit in audits.values()))
    ballots = sum(audit.summary.ballots or 0 for audit in audits.values())
    size = counted(ballots, "ballot") if ballots else counted(votes, "comparison")
    size = f"{size} in {counted(len(audits), 'group')}"
    asked, step, asides = questions(audits)
    verdicts, *habits = side_by_side(audits, width - 62)
    below = column_meanings([verdicts, *habits])
    for name, audit in audits.items():
        if score := model_score(audit.summary.scores):
            below.append(("Model", f"{short(name)}: {score}"))
    return screen(
        labelled([("Data", f"{title}: {size}"), ("Columns", how_read(origin))], width),
        *answered(asked, command(origin, step), width),
        aligned(verdicts, (0, 1)),
        *map(aligned, habits),
        labelled(below + notes(asides), width),
    )


def questions(
    audits: Mapping[str, Audit], whole: bool = False
) -> tuple[Questions, NextStep, list[str]]:
    """The three of an audit; the next step; and the warnings that are only asides."""
    units = sorted({_UNITS[audit.summary.unit] for audit in audits.values()})
    assumes = f"This assumes {' or '.join(units)}{', by group' * (len(units) > 1)}."
    warnings, asides = on_screen(*_warnings(audits), whole)
    name = max(audits, key=lambda name: _fault(audits[name]))
    advice = f"Look at one group in full, such as {short(name)}:"
    step = again(audits[name], advice, where=conditions(audits[name]._origin, name))
    asked = [
        (CAN_I_USE, [_tally(audits) + _flips(audits)]),
        (HOW_SURE, [assumes, *warnings]),
        (WHAT_NEXT, [advice]),
    ]
    return asked, step, asides


def _tally(audits: Mapping[str, Audit]) -> str:
    """The groups that have each verdict."""
    parts = []
    for verdict, answer in _ANSWERS.items():
        for slight in (False, True):
            names = [short(x, 20) for x, y in audits.items() if _kind(y) == (verdict, slight)]
            who = ", ".join(names) if len(names) <= _NAMED else counted(len(names), "group")
            if names:
                parts.append((_NEARLY if slight else answer).format(f"{who} ({verdict.name})"))
    return " ".join(parts)


def _kind(audit: Audit) -> tuple[Verdict, bool]:
    verdict = audit.summary.verdict
    return verdict, is_harmless(audit)


def _flips(audits: Mapping[str, Audit]) -> str:
    """The groups that the order sways least and most."""
    flips = {name: audit.summary.flips for name, audit in audits.items()}
    rates = sorted(
        (x.rate, short(name, 20)) for name, x in flips.items() if x and x.pairs >= FEWEST_SWAPPED
    )
    if len(rates) < 2 or not rates[-1][0]:
        return ""
    (least, steadiest), (most, worst) = rates[0], rates[-1]
    return (
        f" Swapping the sides reverses the winner on {least:.0%} of pairs for {steadiest}, and on "
        f"up to {most:.0%}, for {worst}."
    )


def _fault(audit: Audit) -> tuple[float, float]:
    """How strong its cycles are, and then its position effect."""
    found = audit.summary
    cycles = (found.effect or 1e-9) * (found.verdict == Verdict.obstructed)
    return cycles, abs(found.position.estimate) if found.position else 0.0


def column_meanings(tables: list[list[tuple[str, ...]]]) -> Paragraphs:
    """Of those that hold any figure."""
    used = [x for table in tables for x, *cells in zip(*table, strict=True) if set(cells) != {"–"}]
    return [
        (heading.removesuffix(" itself"), _COLUMNS[heading])
        for heading in used
        if heading in _COLUMNS
    ]


def _warnings(audits: Mapping[str, Audit]) -> tuple[list[Notice], list[str]]:
    """Those that differ only in their figures are given once, with the first group's."""
    warned: dict[Any, tuple[Notice, str, list[str]]] = {}
    for name, audit in audits.items():
        for notice, warning in zip(audit._notices, audit.summary.warnings, strict=True):
            kind = notice.code, str([x for x in notice.values.values() if not isinstance(x, Real)])
            own = ""
            if notice.code in _LEANS and kind in warned:
                own = f" ({even_match(notice.values['estimate'])})"
            warned.setdefault(kind, (notice, warning, []))[2].append(short(name) + own)
    found = {}
    for notice, warning, (first, *others) in warned.values():
        likewise = f" Likewise, with figures of their own: {', '.join(others[:_NAMED])}"
        likewise += ", …" if len(others) > _NAMED else "."
        found[id(notice)] = f"for {first}: {warning}{likewise if others else ''}"
    notices = in_order(notice for notice, *_ in warned.values())
    return notices, [found[id(notice)] for notice in notices]


def side_by_side(audits: Mapping[str, Audit], width: int) -> list[list[tuple[str, ...]]]:
    """A table of verdicts; and one of habits, if the groups judge the same pairs or both orders."""
    heading = short(next(iter(audits.values())).settings.columns["by"][0], 14)
    verdicts = [(heading, "verdict", "p", "size", "at most", "prompts", "position")]
    habits: list[tuple[str, ...]] = [(heading, "ties", "flips", "agrees", "favours itself")]
    compared = False
    for name, audit in audits.items():
        summary, name = audit.summary, short(name, max(width, 12))
        effects = figure(summary.effect), figure(summary.effect_upper)
        test = summary.verdict.name, figure(summary.p_value, ".3f")
        obstructed = f"{summary.verdicts['obstructed']:,}/{summary.testable:,}"
        position = figure(summary.position and summary.position.estimate, "+.2f")
        verdicts.append((name, *test, *effects, obstructed, position))
        if judge := summary.among_groups:
            rates = judge.tie_rate, judge.flips and judge.flips.rate, judge.agreement
            favour = _points(judge.self_preference)
            habits.append((name, *(figure(x, ".0%") for x in rates), favour))
            compared |= judge.flips is not None or judge.agreement is not None
    return [verdicts, habits] if compared else [verdicts]


def _points(found: Estimate | None) -> str:
    if found is None or found.lower is None or found.upper is None:
        return "–"
    return f"{100 * found.lower:+.0f} to {100 * found.upper:+.0f} points"
