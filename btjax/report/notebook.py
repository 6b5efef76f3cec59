"""Named results as Jupyter shows them."""

import html
from typing import Any

from btjax.report.audit import prose, witness
from btjax.report.audit.answers import questions
from btjax.report.audit.groups import render_groups
from btjax.report.audit.next_step import next_step
from btjax.report.commands import command_on_result
from btjax.report.leaderboard.terminal import render_board, render_boards
from btjax.report.suggestions import render_suggestions
from btjax.report.text import notes, printable
from btjax.results.audit import Audit
from btjax.results.leaderboard import Leaderboard
from btjax.results.tabular import Groups


def display(result: Any) -> str:
    """A fragment of HTML with no script, and no colours of its own."""
    files = result._origin.files
    title = files[0].name if files else "the table"
    if isinstance(result, Audit):
        worst = [row for x in witness.worst(result)[:3] for row in witness.evidence(result, x)]
        step = next_step(result)
        advice = f"{step.advice} {command_on_result(result._origin, step)}"
        asked, asides = questions(result, advice)
        paragraphs = [(x, " ".join(y)) for x, y in asked]
        paragraphs += [*prose.findings(result), *worst, *notes(asides)]
        paragraphs += prose.source(result, title)
        cell = 'style="text-align: left; vertical-align: top"'
        rows = (
            f"<tr><th {cell}>{label}</th><td {cell}>{html.escape(printable(text))}</td></tr>"
            for label, text in paragraphs
        )
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'
    render: Any = render_board if isinstance(result, Leaderboard) else render_suggestions
    if isinstance(result, Groups):
        render = render_groups if isinstance(next(iter(result.values())), Audit) else render_boards
    return f"<pre>{html.escape(render(result, title, 100))}</pre>"
