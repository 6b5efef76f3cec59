"""What an audit took as independent, in plain words."""

from btjax.errors import counted
from btjax.report.audit.vocabulary import vocabulary
from btjax.results.audit import Audit


def assumed(audit: Audit) -> str:
    """The end of a sentence that starts with "This assumes"."""
    summary, words = audit.summary, vocabulary(audit.summary)
    if summary.unit is None:
        rounded = " but their rounding" * bool(audit._details.rounding_grid)
        return f"that {words.exact}{rounded}."
    repeats = round(summary.votes - audit._details.counted_votes)
    aside = f", which sets {counted(repeats, 'vote')} aside" * (repeats > 0)
    if summary.ballots:
        if len(audit.voters) < 2 or audit.settings.independent:
            return "independent ballots."
        return "independent voters." + f" Each counts once on a {words.shown}." * (repeats > 0)
    if summary.anytime:
        chosen = "Each round's pairs were chosen before any of its votes were seen."
        if summary.unit == "vote":
            return f"independent votes, even from a voter who returns. {chosen}"
        return (
            "independent voters, whose preferences do not change. One who returns counts on new "
            f"pairs only{aside}. {chosen}"
        )
    if summary.unit == "voter":
        return "independent voters." + f" Each counts once on a pair{aside}." * (repeats > 0)
    return f"independent {words.draws}.{_copies(summary.copies)}"


def _copies(share: float | None) -> str:
    if not share:
        return ""
    percent = f"{100 * share:.2g}%" if share < 0.99 else "all"
    return f" If {percent} of them were copies, that would explain it."
