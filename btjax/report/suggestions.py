"""Suggestions, and the votes needed, in plain words."""

from collections import Counter

from btjax.errors import counted
from btjax.report.text import labelled
from btjax.results.suggestions import Power, Suggestions


def render_suggestions(found: Suggestions, title: str, width: int = 80) -> str:
    """What was chosen, and why."""
    reasons = Counter(each.reason for each in found.comparisons)
    prompts = len({each.prompt for each in found.comparisons})
    size = counted(len(found.comparisons), "comparison") + " on " + counted(prompts, "prompt")
    needed = found.goal != "rank" and found.power and _votes_needed(found.power)
    power = f"for one look at the pairs compared so far, {needed}" if needed else ""
    number = "" if found.round is None else f", as round {found.round}"
    files = "all the files so far, to audit or to suggest." if number else "both files."
    codes = " with a, b or tie" * (found._outcome == "winner")
    rows = [
        ("Chosen", f"{size} of {title}, to {found.goal}{number}."),
        ("Reasons", "; ".join(f"{reason}: {n:,}" for reason, n in reasons.items())),
        ("Votes", power),
        *(("Warning", warning) for warning in found.warnings),
        ("Next", f"Fill in {found._outcome}{codes}, and give btjax {files}" * bool(prompts)),
    ]
    return "\n".join(labelled(rows, width))


def render_power(power: Power, pairs: int) -> str:
    """The plan for a collection that has not begun, and will have so many pairs."""
    needed = f"if all pairs are compared, and scores vary by about 1, {_votes_needed(power)}"
    if most := max(power.to_detect or 0, power.to_admit or 0):
        needed += f" That is {most * pairs:,} in all, for both."
    return "\n".join(labelled([("Votes", needed)], 80))


def _votes_needed(power: Power) -> str:
    if power.to_detect is None:
        return "no number of votes would do, since they form no loop."
    return (
        f"it takes {power.to_detect:,} votes with a winner on each pair to show cycles of size "
        f"{power.effect:g}, and {power.to_admit:,} to say yes (scalar) at a tolerance of "
        f"{power.tolerance:g}."
    )
