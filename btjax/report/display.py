"""Named results as `print` and Jupyter show them."""

import html
from typing import Any

from btjax.report.audit import prose, witness
from btjax.report.audit.answers import questions
from btjax.report.audit.groups import render_groups
from btjax.report.audit.next_step import next_step
from btjax.report.audit.terminal import render
from btjax.report.commands import command_on_result
from btjax.report.leaderboard.terminal import render_board, render_boards
from btjax.report.suggestions import render_suggestions
from btjax.report.text import notes, printable, title_of
from btjax.results.audit import Audit
from btjax.results.leaderboard import Leaderboard
from btjax.results.tabular import Groups


def as_text(result: Any, width: int = 80) -> str:
    """What the command prints."""
    shown: Any = {Audit: render, Leaderboard: render_board}.get(type(result), render_suggestions)
    if isinstance(result, Groups):
        shown = render_groups if isinstance(next(iter(result.values())), Audit) else render_boards
    return shown(result, title_of(result._origin.files), width)


def as_html(result: Any) -> str:
    """A fragment with no script, and no colours of its own."""
    if isinstance(result, Audit):
        worst = [row for x in witness.worst(result)[:3] for row in witness.evidence(result, x)]
        step = next_step(result)
        advice = f"{step.advice} {command_on_result(result._origin, step)}"
        asked, asides = questions(result, advice)
        paragraphs = [(x, " ".join(y)) for x, y in asked]
        paragraphs += [*prose.findings(result), *worst, *notes(asides)]
        paragraphs += prose.source(result, title_of(result._origin.files))
        cell = 'style="text-align: left; vertical-align: top"'
        rows = (
            f"<tr><th {cell}>{label}</th><td {cell}>{html.escape(printable(text))}</td></tr>"
            for label, text in paragraphs
        )
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'
    return f"<pre>{html.escape(as_text(result, 100))}</pre>"
