"""An audit's answers to a newcomer's questions, in words that need no manual.

A *loop* is a cycle of the graph, and a *cycle* is one of preferences. A *score* is a reward.
"""

from btjax.codes import Verdict
from btjax.errors import counted
from btjax.report.audit.assumptions import assumed
from btjax.report.numerals import even_match, p_figure
from btjax.report.text import Questions, short
from btjax.results.audit import Audit
from btjax.table.table import Kind

CAN_I_USE, HOW_SURE = "Can I use one number per response?", "How sure is that?"
WHAT_NEXT = "What do I do next?"
_CYCLES = "cycles, as in rock, paper, scissors"
_UNTESTED = {
    Kind.rankings: "No ranking can contradict itself, and these share too few responses to "
    "contradict one another.",
    Kind.choices: "One set of options cannot contradict itself, and these share too few responses "
    "to contradict one another.",
}


def questions(audit: Audit, warnings: list[str], advice: str) -> Questions:
    """All three."""
    sure = [how_sure(audit), *warnings]
    return [(CAN_I_USE, [can_i_use(audit)]), (HOW_SURE, sure), (WHAT_NEXT, [advice])]


def is_slight(audit: Audit) -> bool:
    """Whether any cycles are within the tolerance. Votes in rounds may have left them early."""
    summary = audit.summary
    small = summary.effect_upper is not None and summary.effect_upper <= audit.settings.tolerance
    return small and not (summary.anytime and summary.verdicts["obstructed"])


def is_guessing(audit: Audit) -> bool:
    """Whether guessed votes, or another link, would explain an obstruction."""
    return bool((found := audit.summary.guessing) and found.explains) and not _shared(audit)


def can_i_use(audit: Audit) -> str:
    """It opens with a word or two, and then the verdict's name."""
    summary, kind, data = audit.summary, audit._found.table.kind, _data(audit)
    if summary.verdict == Verdict.unidentifiable:
        ties = ", each with a winner" * bool(summary.ties)
        return "These data cannot tell (unidentifiable). " + _UNTESTED.get(
            kind,
            f"A test needs a loop of comparisons on one prompt: A with B, B with C and C with A"
            f"{ties}. There is none, so scores fit these {data} whatever they say.",
        )
    if summary.verdict == Verdict.inconclusive:
        found = summary.verdicts["obstructed"]
        some = f" But {counted(found, 'prompt')} did show them." * bool(found)
        return (
            f"Not known (inconclusive). The {data} do not show {_CYCLES}, which no scores could "
            f"fit. Nor do they rule those out.{some}"
        )
    if summary.verdict == Verdict.scalar:
        tested = "sets" if kind is Kind.choices else "pairs"
        fits = f"One score for each response fits the {tested} that could be tested"
        word = "On average" if summary.verdicts["obstructed"] else "Yes"
        return f"{word} (scalar). {fits}."
    fault = f"The {data} have {_CYCLES}, which no scores can fit."
    if summary.guessing and summary.guessing.verdict != Verdict.obstructed and not _shared(audit):
        fault = f"No scores fit how often each response wins. The cause is guessing, or {_CYCLES}."
    if summary.adjusted and summary.adjusted.verdict != Verdict.obstructed:
        causes = " and ".join(map(short, summary.adjusted.effects))
        fault = f"No scores fit these {data} as they stand, but {causes} could explain that."
    if kind is Kind.choices:
        fault = "The odds between two responses change with the other options, as no scores allow."
    size = ""
    if summary.effect is not None and 0.02 <= summary.effect <= 1:
        size = f" Where scores say 50–50, the truth is typically {even_match(summary.effect)}."
    if is_slight(audit):
        return f"Nearly (obstructed). {fault} But the misfit is small.{size}"
    if is_guessing(audit):
        return (
            "Not to predict odds (obstructed). No scores fit how often each response wins. But "
            "their order may be sound, since guesses or slips could cause that without any cycle."
        )
    return f"No (obstructed). {fault}{size}"


def how_sure(audit: Audit) -> str:
    """What chance could do, what could be hidden, and what is assumed."""
    summary = audit.summary
    if summary.verdict == Verdict.unidentifiable:
        return "Nothing was tested, so this is neither approval nor a fault."
    parts = [_chance(audit), _hidden(audit), f"This assumes {assumed(audit)}"]
    return " ".join(filter(None, parts))


def _shared(audit: Audit) -> bool:
    return bool((found := audit.summary.shared_cycles) and found.witness)


def _data(audit: Audit) -> str:
    kind = audit._found.table.kind
    return "votes" if kind is Kind.fractions or audit._found.findings.steady_votes else kind.name


def _chance(audit: Audit) -> str:
    summary = audit.summary
    if summary.p_value is None or summary.verdict == Verdict.scalar:
        return ""
    if not (summary.draws or summary.anytime):
        return ""
    figure = p_figure(summary.p_value, summary.draws)
    p_value, bound = float(figure[4:]), "≤" in figure or summary.anytime
    often = f"{'at most' if bound else 'about'} 1 time in {int(float(f'{1 / p_value:.3g}')):,}"
    often = "often" if p_value > 0.2 else often
    figure = figure.replace(" ", "\N{NO-BREAK SPACE}")
    return f"Chance alone would give this much misfit {often} ({figure})."


def _hidden(audit: Audit) -> str:
    summary, upper = audit.summary, audit.summary.effect_upper
    if summary.verdict == Verdict.obstructed:
        return ""
    if summary.verdict == Verdict.scalar and upper is None:  # With no noise, it needs no bound.
        upper = summary.effect
    if upper is None or upper > 1:
        return "Even strong cycles could have gone unseen."
    sure = "With 95% confidence, any" if summary.unit else "Any"
    if summary.verdict == Verdict.scalar:
        return f"{sure} cycles shift a 50–50 match to at most {even_match(upper)} on average."
    if upper <= audit.settings.tolerance:
        return ""
    return f"Cycles that shift a 50–50 match to {even_match(upper)} could have gone unseen."
