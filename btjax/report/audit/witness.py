"""Why a prompt is obstructed, in plain words: its cycle, and the comparison to blame."""

from collections.abc import Sequence

from btjax.analyses.witnesses import Comparison
from btjax.codes import Verdict
from btjax.report.text import Paragraphs, short
from btjax.results.audit import Audit
from btjax.results.prompts import PromptResult

_LISTED = 5  # Responses of one set, and steps of one cycle.


def worst(audit: Audit) -> list[PromptResult]:
    """The obstructed prompts, the largest effect first."""
    if not audit.summary.verdicts["obstructed"]:
        return []
    obstructed = (result for result in audit.prompts if result.verdict == Verdict.obstructed)
    return sorted(obstructed, key=lambda r: (-(r.effect or 0), r.q_value or 0))


def evidence(audit: Audit, result: PromptResult) -> Paragraphs:
    """Why one prompt is obstructed."""
    size = "" if result.effect is None else f": size {result.effect:.2f}"
    rows = [("Prompt", f"{short(result.prompt, 52)}{size}")] if result.prompt else []
    if (steps := result.witness_steps) and audit.summary.outcome == "choices":
        return rows + choice_witness(steps)
    if steps:
        shown, cycle = _abridged(steps)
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


def company(step: Comparison) -> str:
    """Which sets a step's choices were made from."""
    if step.options:
        options = step.options
        if len(options) > _LISTED + 1:
            others = [x for x in options if x not in (step.a, step.b)]
            options = [step.a, step.b, *others[: _LISTED - 2], f"{len(options) - _LISTED} more"]
        return f"when offered {{{', '.join(map(short, options))}}}"
    if step.beside is not None:
        return f"when {short(step.beside)} is offered too"
    if step.without is not None:
        return f"when {short(step.without)} is not offered"
    return "over all sets"


def choice_witness(steps: Sequence[Comparison]) -> Paragraphs:
    """Labelled lines: one for two responses whose odds change, or a cycle and its steps."""

    def worded(step: Comparison) -> str:
        pair = f"{short(step.a)} is chosen against {short(step.b)}"
        return f"{pair} {step.wins_a}–{step.wins_b} {company(step)}"

    if len(steps) == 2:
        first, back = steps
        return [("  odds", f"{worded(first)}, but {back.wins_b}–{back.wins_a} {company(back)}")]
    shown, cycle = _abridged(steps)
    return [("  cycle", cycle), *(("  step", worded(x)) for x in shown)]


def _abridged(steps: Sequence[Comparison]) -> tuple[Sequence[Comparison], str]:
    """The steps that there is room for, and the names round the cycle."""
    shown = steps if len(steps) <= _LISTED + 1 else steps[:_LISTED]
    names = [short(step.a) for step in shown]
    names += [f"({len(steps) - len(shown)} more)"] * (len(shown) < len(steps))
    return shown, " → ".join([*names, names[0]])
