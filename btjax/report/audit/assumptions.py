"""What an audit took as independent, in plain words."""

from btjax.errors import counted
from btjax.results.audit import Audit
from btjax.table.table import Kind


def assumed(audit: Audit) -> str:
    """The end of a sentence that starts with "This assumes"."""
    summary = audit.summary
    if audit._found.findings.steady_votes:
        return "that the judge's votes never change."
    if summary.unit is None:
        rounded = " but their rounding" * bool(audit._found.findings.rounded_to)
        return f"that the probabilities have no noise{rounded}."
    if summary.ballots:
        return _assumed_of_ballots(audit)
    if summary.anytime:
        return _assumed_of_rounds(audit)
    if summary.unit == "voter":
        repeats = round(summary.votes - audit._found.findings.counted.counts.sum())
        once = f" Each counts once on a pair, which sets {counted(repeats, 'vote')} aside."
        return "independent voters." + once * (repeats > 0)
    copies = (
        f" If {_percent(summary.copies)} of them were copies, that would explain it."
        if summary.copies
        else ""
    )
    return f"independent {'samples' if summary.ties is None else 'votes'}.{copies}"


def _assumed_of_rounds(audit: Audit) -> str:
    chosen = "Each round's pairs were chosen before any of its votes were seen."
    if audit.summary.unit == "vote":
        return f"independent votes, even from a voter who returns. {chosen}"
    repeats = round(audit.summary.votes - audit._found.findings.counted.counts.sum())
    aside = f", which sets {counted(repeats, 'vote')} aside" * (repeats > 0)
    return (
        "independent voters, whose preferences do not change. One who returns counts on new pairs "
        f"only{aside}. {chosen}"
    )


def _assumed_of_ballots(audit: Audit) -> str:
    if len(audit.voters) < 2 or audit.settings.independent:
        return "independent ballots."
    repeats = audit.summary.votes > audit._found.findings.counted.counts.sum()
    within = "set" if audit._found.table.kind is Kind.choices else "pair"
    return "independent voters." + f" Each counts once on a {within}." * bool(repeats)


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.99 else "all"
