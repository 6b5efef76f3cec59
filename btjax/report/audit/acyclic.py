"""Pairs that close no cycle, in plain words: what they still show."""

import shlex

from btjax.analyses.acyclic import Acyclic
from btjax.codes import Verdict
from btjax.errors import counted
from btjax.inference.estimate import Estimate
from btjax.report.audit.vocabulary import vocabulary
from btjax.report.text import short
from btjax.results.audit import Audit

_ENOUGH_VOTES = 100  # With fewer, it is plain why a share is missing.


def still_shown(audit: Audit) -> list[tuple[str, str]]:
    """Labelled lines, each empty where it has nothing to say."""
    if (found := audit.summary.acyclic) is None:
        return []
    larger = (
        f"the greater {short(x)} wins {_share(y)}." for x, y in found.larger_wins.items() if y
    )
    longer = found.longer_wins
    return [
        ("Repeats", _repeats(audit, found)),
        ("Position", _position(audit, found)),
        (
            "Length",
            f"the longer response wins {_share(longer)}. Length need not be the cause."
            if longer
            else "",
        ),
        *(("Covariate", line) for line in larger),
        ("Models", _models(audit, found)),
    ]


def _share(found: Estimate) -> str:
    return f"{found.estimate:.0%} (95% interval: {found.lower:.0%} to {found.upper:.0%})"


def _repeats(audit: Audit, found: Acyclic) -> str:
    if found.agreement is None:
        return ""
    by_voter = audit.summary.unit == "voter"
    two = "voters" if by_voter else vocabulary(audit.summary).repeats
    return (
        f"two {two} name the same winner {found.agreement:.0%} of the time, on "
        f"{counted(found.repeated_pairs, 'repeated pair')}. Coin flips would give 50%"
        f"{'.' if by_voter else ', and copied rows 100%.'}"
    )


def _position(audit: Audit, found: Acyclic) -> str:
    if found.first_wins is None:
        decisive = audit.summary.votes - (audit.summary.ties or 0)
        lopsided = found.models and audit._origin.ordered and decisive >= _ENOUGH_VOTES
        return (
            "cannot be told from merit: too few prompts have names that meet in both orders."
            if lopsided
            else ""
        )
    balanced = ", with each two names weighted to meet as often in both orders" * bool(found.models)
    return (
        f"the response shown first wins {_share(found.first_wins)}{balanced}. A lead is a position "
        "effect only if the sides were dealt at random."
    )


def _models(audit: Audit, found: Acyclic) -> str:
    if found.models is None:
        if not (columns := audit._origin.model_columns):
            return ""
        a, b = map(shlex.quote, columns)
        options = audit._origin.options
        layout = f" --layout {audit._origin.layout}" * (audit._origin.layout != "custom")
        flags = f"--a {a} --b {b}{layout * (not options.layout)}"
        flags += ", in place of your own --a and --b," * bool(options.choices.keys() & {"a", "b"})
        return f"{flags} looks for cycles among the models behind the responses."
    pooled, recur = audit.summary.pooled, f"the same {found.models:,} names recur across prompts"
    if pooled is None or found.models < 3:
        return ""
    if pooled.verdict == Verdict.unidentifiable:
        return f"{recur}, but close no loop even across them. btjax leaderboard ranks them."
    if pooled.reason:
        return f"{recur}, but cycles among them were not tested. {pooled.reason}"
    return f"{recur}, so Pooled tests for cycles among them. btjax leaderboard ranks them."
