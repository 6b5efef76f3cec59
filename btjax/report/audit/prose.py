"""The details of an audit, for the terminal and the page alike."""

import math

from btjax.codes import Verdict
from btjax.errors import counted
from btjax.report.audit import choices
from btjax.report.audit.explanations import explanations
from btjax.report.text import Paragraphs, how_read, short
from btjax.results.audit import Audit
from btjax.results.prompts import Comparison, PromptResult
from btjax.table.table import Kind

_LARGEST_EFFECT = 2.5  # A unanimous cycle among even rewards has θ = 2.
MEANINGS = dict(
    scalar="that scores fit",
    obstructed="that no scores fit",
    inconclusive="undecided",
    unidentifiable="with no loop",
)


def source(audit: Audit, title: str) -> Paragraphs:
    """What was read."""
    return [("Data", _data(audit, title)), ("Columns", how_read(audit._origin))]


def findings(audit: Audit) -> Paragraphs:
    """What lies behind the answers, and what explains them."""
    parts = dict(Prompts=_prompts, Tested=_tested, Covers=_scope, Size=_effect, Rounds=_rounds)
    rows = [(label, word(audit)) for label, word in (parts | dict(Scores=_rewards)).items()]
    return [row for row in rows + explanations(audit) if row[1]]


def worst(audit: Audit) -> list[PromptResult]:
    """The obstructed prompts, the largest effect first."""
    if not audit.summary.verdicts["obstructed"]:
        return []
    obstructed = (result for result in audit.prompts if result.verdict == Verdict.obstructed)
    return sorted(obstructed, key=lambda r: (-(r.effect or 0), r.q_value or 0))


def _kind(audit: Audit) -> Kind:
    return audit._found.table.kind


def _data(audit: Audit, title: str) -> str:
    summary = audit.summary
    if summary.ties is None:
        size = f"{summary.votes:,} {'probability' if summary.votes == 1 else 'probabilities'}"
    else:
        size = f"{counted(round(summary.votes), 'vote')} ({counted(round(summary.ties), 'tie')})"
    if audit._found.findings.steady_votes:
        size = counted(round(summary.votes), "vote")
    elif summary.ballots and _kind(audit) is Kind.choices:
        size = counted(summary.ballots, "choice")
    elif summary.ballots:
        pairs = f"{counted(round(summary.votes), 'pair')}, {round(summary.ties or 0):,} tied"
        size = f"{counted(summary.ballots, 'ranking')} ({pairs})"
    if summary.prompts == 1 and audit.prompts[0].prompt is None:
        return f"{title}: {size} as one graph"
    return f"{title}: {size} on {counted(summary.prompts, 'prompt')}"


def _rounds(audit: Audit) -> str:
    if (anytime := audit.summary.anytime) is None or not (found := audit._found.findings.evidence):
        return ""
    now, needed = f"{anytime.e_value:.3g}", 1 / audit.settings.alpha
    evidence = f"after {counted(anytime.rounds, 'round')} a bet of 1 on cycles stands at "
    evidence += f"{now} (the e-value). It takes {needed:.3g} to show them."
    if (best := found.by_round.max()) >= needed:
        if audit.summary.verdict != Verdict.obstructed:
            evidence += " But the differences between voters could give as much."
        elif anytime.e_value < needed:
            evidence += f" It was {best:.3g} in round {found.by_round.argmax() + 1}, which stands."
    return f"{evidence} You may add rounds, look after each, and stop when you like."


def _scope(audit: Audit) -> str:
    if (scope := audit.summary.scope) is None:
        return ""
    noun = "row" if audit.summary.ties is None else "vote"

    def amounts(prompts: int, pairs: int, votes: float) -> str:
        within = f"{counted(prompts, 'prompt')}, " * (audit.summary.prompts > 1)
        return f"{within}{counted(pairs, 'pair')} and {counted(round(votes), noun)}"

    covered = amounts(scope.prompts, scope.pairs, scope.votes)
    groups = counted(audit.summary.components, "connected group")
    groups = f" Scores compare only within each of {groups} (components)."
    if not scope.other_pairs:
        return f"all that was read: {covered}.{groups}"
    others = amounts(scope.other_prompts, scope.other_pairs, scope.other_votes)
    return f"{covered}. It says nothing of the other {others}.{groups}"


def _unmeasured(effect: float | None) -> bool:
    """Whether the effect of votes is more than unanimous cycles give."""
    return effect is not None and effect > _LARGEST_EFFECT


def _effect(audit: Audit) -> str:
    summary, effect, upper = audit.summary, audit.summary.effect, audit.summary.effect_upper
    if effect is None:
        return "cannot be measured from these data." * (summary.verdict != Verdict.unidentifiable)
    if summary.unit and _unmeasured(effect):
        return "unmeasured: a few upsets on very lopsided pairs would set it."
    bound = "" if upper is None else f", at most {upper:.2f}"
    size = (
        f"{effect:.2f} in log-odds (the effect){bound}; {audit.settings.tolerance:g} is tolerated"
    )
    if summary.anytime and summary.prompts > 1:
        size += ". Each prompt weighs by the votes that it was given"
    if summary.p_value is not None and summary.verdict != Verdict.obstructed:
        return f"{size}." + " Noise could give as much." * (effect >= 0.005)
    return f"{size}." + " That is strong cycles, or surprises on very lopsided pairs." * (
        effect > 1
    )


def _prompts(audit: Audit) -> str:
    summary = audit.summary
    if summary.prompts == 1 or summary.verdict == Verdict.unidentifiable:
        return ""
    return ", ".join(f"{n:,} {MEANINGS[x]} ({x})" for x, n in summary.verdicts.items() if n) + "."


def _tested(audit: Audit) -> str:
    summary = audit.summary
    if summary.verdict == Verdict.unidentifiable:
        return ""
    edges = "options" if _kind(audit) is Kind.choices else "pairs"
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


def evidence(audit: Audit, result: PromptResult) -> Paragraphs:
    """Why one prompt is obstructed."""
    size = "" if result.effect is None else f": size {result.effect:.2f}"
    size = ": size unmeasured" if result.q_value and _unmeasured(result.effect) else size
    rows = [("Prompt", f"{short(result.prompt, 52)}{size}")] if result.prompt else []
    if (steps := result.witness_steps) and _kind(audit) is Kind.choices:
        return rows + choices.witness(steps)
    if steps:
        shown = steps if len(steps) <= 6 else steps[:5]
        names = [short(step.a) for step in shown] + [f"({len(steps) - 5} more)"] * (len(steps) > 6)
        cycle = " → ".join([*names, names[0]])
        uneven = ". Not every step is a win, but no scores give all these odds." * any(
            map(_is_a_loss, steps)
        )
        rows.append(("  cycle", f"{cycle} ({', '.join(map(score, shown))}){uneven}"))
    if result.blame:
        worst, *others = result.blame
        pair = f"{short(worst.a)} against {short(worst.b)} ({score(worst)})"
        if others and others[0].share > 0.999 * worst.share:
            rows.append(("  blame", f"{pair}, and others equally: no one pair stands out"))
        else:
            rows.append(("  blame", f"{pair}: {worst.share:.0%} of the misfit"))
    if (top := result.top) and top.beaten_by:
        share = f"{top.probability:.0%}" + (f" of {top.votes:,} votes" if top.votes else "")
        fate = f"but {short(top.beaten_by)} beats it: {share}"
        rows.append(("  top", f"{short(top.name)} has the best score, {fate}"))
    return rows


def _is_a_loss(step: Comparison) -> bool:
    return step.p_a < 0.5 if step.p_a is not None else (step.wins_a or 0) < (step.wins_b or 0)


def score(comparison: Comparison) -> str:
    """A pair's votes, its grades, or its probability."""
    if comparison.grades:
        return "/".join(map(str, comparison.grades))
    if comparison.p_a is None:
        return f"{comparison.wins_a}–{comparison.wins_b}"
    p = comparison.p_a
    return f"{p:.2f}" if 0.01 <= p <= 0.99 else f"{p:.4g}"
