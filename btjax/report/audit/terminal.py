"""An audit on one screen."""

from collections.abc import Collection

from btjax.report.audit import prose, witness
from btjax.report.audit.answers import questions
from btjax.report.audit.next_step import next_step
from btjax.report.audit.size import is_harmless
from btjax.report.commands import command
from btjax.report.text import answered, labelled, notes, printable, screen
from btjax.results.audit import Audit

_LINES = 24
_TRY_IT = "These votes are simulated. Keep them as a template for your own:"


def render(
    audit: Audit, title: str, width: int = 80, written: Collection[str] = (), demo: bool = False
) -> str:
    """The answers, and then the details, with as many of the worst prompts as fit and matter."""
    step = next_step(audit, written)
    advice, call = step.advice, command(audit._origin, step)
    if demo:
        advice, call = _TRY_IT, "btjax demo --save votes.csv"
    asked, asides = questions(audit, advice)
    above = [labelled(prose.source(audit, title), width), *answered(asked, call, width)]
    details = labelled(prose.findings(audit), width)
    below = labelled(notes(asides), width)
    room = _LINES - sum(len(block) + 1 for block in above) - len(below)
    needless = audit.summary.prompts > 1 and is_harmless(audit)
    for i, result in enumerate([] if needless else witness.worst(audit)[:3]):
        lines = labelled(witness.evidence(audit, result), width)
        if i and len(details + lines) > room:
            break
        details += lines
    return screen(*above, details + below)


def about_the_demo(saved: object) -> str:
    """What goes with the demo's JSON. `saved` is where its votes are, if they were kept."""
    if saved:
        return f"These votes are simulated. They are saved in {printable(str(saved))}."
    return "These votes are simulated. --save FILE keeps them as a template."
