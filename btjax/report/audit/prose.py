"""The details of an audit, for the terminal and the page alike."""

import math

from btjax.codes import Verdict
from btjax.errors import counted
from btjax.report.audit.explanations import explanations
from btjax.report.audit.size import cost_line, size_line
from btjax.report.audit.vocabulary import vocabulary
from btjax.report.text import Paragraphs, how_read, short
from btjax.results.audit import Audit

_MEANINGS = dict(
    scalar="that scores fit",
    obstructed="that no scores fit",
    inconclusive="undecided",
    unidentifiable="with no loop",
)


def source(audit: Audit, title: str) -> Paragraphs:
    """What was read."""
    summary = audit.summary
    size = vocabulary(summary).amount(summary)
    unnamed = summary.prompts == 1 and audit.prompts[0].prompt is None
    size += " as one graph" if unnamed else f" on {counted(summary.prompts, 'prompt')}"
    return [("Data", f"{title}: {size}"), ("Columns", how_read(audit._origin))]


def findings(audit: Audit) -> Paragraphs:
    """What lies behind the answers, and what explains them."""
    parts = dict(Prompts=_prompts, Tested=_tested, Covers=_scope, Size=size_line, Cost=cost_line)
    parts |= dict(Rounds=_rounds, Scores=_rewards)
    rows = [(label, word(audit)) for label, word in parts.items()]
    return [row for row in rows + explanations(audit) if row[1]]


def _rounds(audit: Audit) -> str:
    if (anytime := audit.summary.anytime) is None:
        return ""
    e_values = audit._details.e_values
    now, needed = f"{anytime.e_value:.3g}", 1 / audit.settings.alpha
    evidence = f"after {counted(anytime.rounds, 'round')} a bet of 1 on cycles stands at "
    evidence += f"{now} (the e-value). It takes {needed:.3g} to show them."
    if (best := e_values.max()) >= needed:
        if audit.summary.verdict != Verdict.obstructed:
            evidence += " But the differences between voters could give as much."
        elif anytime.e_value < needed:
            evidence += f" It was {best:.3g} in round {e_values.argmax() + 1}, which stands."
    return f"{evidence} You may add rounds, look after each, and stop when you like."


def _scope(audit: Audit) -> str:
    if (scope := audit.summary.scope) is None:
        return ""
    noun = vocabulary(audit.summary).row

    def amounts(prompts: int, pairs: int, votes: float) -> str:
        within = f"{counted(prompts, 'prompt')}, " * (audit.summary.prompts > 1)
        return f"{within}{counted(pairs, 'pair')} and {counted(round(votes), noun)}"

    covered = amounts(scope.prompts, scope.pairs, scope.votes)
    groups = ""
    if (n := audit.summary.components) > 1:
        groups = f" Scores compare only within each of {n:,} connected groups (components)."
    if not scope.other_pairs:
        return f"all that was read: {covered}.{groups}"
    others = amounts(scope.other_prompts, scope.other_pairs, scope.other_votes)
    return f"{covered}. It says nothing of the other {others}.{groups}"


def _prompts(audit: Audit) -> str:
    summary = audit.summary
    if summary.prompts == 1 or summary.verdict == Verdict.unidentifiable:
        return ""
    return ", ".join(f"{n:,} {_MEANINGS[x]} ({x})" for x, n in summary.verdicts.items() if n) + "."


def _tested(audit: Audit) -> str:
    summary = audit.summary
    if summary.verdict == Verdict.unidentifiable:
        return ""
    edges = vocabulary(summary).on_loops
    prompts = f"{summary.testable:,} of {summary.prompts:,} prompts. " * (summary.prompts > 1)
    coverage = math.floor(100 * summary.coverage + 1e-9)
    looped = summary.prompts - summary.verdicts["unidentifiable"]
    if summary.draws and not summary.anytime and looped > summary.testable and prompts:
        prompts += f"In {looped - summary.testable:,} more, the wins are too one-sided to test. "
    return f"{prompts}{coverage}% of {edges} lie on a loop, as A–B–C–A does."


def _rewards(audit: Audit) -> str:
    """The top of the ranking, where there is just one."""
    if audit.summary.prompts > 1 or (first := audit.prompts[0]).reward_groups:
        return ""
    top = [f"{short(name)} {reward:+.2f}" for name, reward in list(first.rewards.items())[:3]]
    return ", ".join(top + ["…"] * (first.responses > 3))
