"""How large an audit's cycles are, where they lie, and what they cost."""

from btjax.codes import Verdict
from btjax.inference.estimate import Estimate
from btjax.report.numerals import points, split
from btjax.results.audit import Audit

_LARGE = 2  # Times the tolerance. A named prompt's own effect is rough, and was picked as large.


def is_slight(audit: Audit) -> bool:
    """Whether any cycles are within the tolerance. Votes in rounds may have left them early."""
    summary = audit.summary
    most = summary.effect_upper if summary.unit else summary.effect
    small = most is not None and most <= audit.settings.tolerance
    return small and not (summary.anytime and summary.verdicts["obstructed"])


def looks_slight(audit: Audit) -> bool:
    """Whether their estimate is, with a bound that leaves no room for large ones."""
    summary, tolerance = audit.summary, audit.settings.tolerance
    if summary.effect is None or summary.effect_upper is None or summary.anytime:
        return False
    return summary.effect <= tolerance and summary.effect_upper <= _LARGE * tolerance


def is_harmless(audit: Audit) -> bool:
    """Whether the table is obstructed, but by too little to keep anyone from using the scores."""
    return audit.summary.verdict == Verdict.obstructed and (is_slight(audit) or looks_slight(audit))


def large_prompts(audit: Audit) -> int:
    """How many are obstructed by far more than the tolerance."""
    each = audit._details.findings.each
    large = each.effect > _LARGE * audit.settings.tolerance
    return int((large & (each.verdict == Verdict.obstructed)).sum())


def stakes(audit: Audit) -> str:
    """Of an obstruction: its size, the prompts at fault, and what the top score loses."""
    return " ".join(filter(None, [_size(audit), _at_fault(audit), _top_score(audit)]))


def _size(audit: Audit) -> str:
    effect, upper = audit.summary.effect, audit.summary.effect_upper
    if effect is None:
        return ""
    most = "" if upper is None else f"at most {points(upper, bound=True)}"
    if effect < 0.004:  # It would round to no points, though the misfit is real.
        return f"Scores typically miss a chance of winning by {most or 'under 0.1 points'}."
    most = most and f" ({most.rsplit(maxsplit=1)[0]})"
    return f"Scores typically miss a chance of winning by {points(effect)} in 100{most}."


def _at_fault(audit: Audit) -> str:
    prompts, named = audit.summary.prompts, audit.summary.verdicts["obstructed"]
    if prompts == 1:
        return ""
    if not named:
        return f"No one of the {prompts:,} prompts is shown to be at fault."
    return f"{named:,} of {prompts:,} prompts {'is' if named == 1 else 'are'} shown to be at fault."


def _top_score(audit: Audit) -> str:
    if not (regret := audit.summary.cost and audit.summary.cost.regret):
        return ""
    if regret.lower and regret.estimate >= 0.005:
        mean = " on average" * (audit.summary.prompts > 1)
        return f"The top score loses to its best rival by {split(regret.estimate)}{mean}."
    if regret.upper is not None and regret.upper < 0.005:
        return "Trusting the top score costs next to nothing."
    return "Trusting the top score has no cost that these data show."


def size_line(audit: Audit) -> str:
    """The effect itself, as the tolerance and the JSON have it."""
    summary, effect, upper = audit.summary, audit.summary.effect, audit.summary.effect_upper
    if effect is None:
        return "cannot be measured from these data." * (summary.verdict != Verdict.unidentifiable)
    bound = "" if upper is None else f", at most {upper:.2f}"
    size = f"{effect:.2f} (the effect, from 0 to 2){bound}; "
    size += f"{audit.settings.tolerance:g} is tolerated."
    if summary.anytime and summary.prompts > 1:
        size += " Each prompt weighs by the votes that it was given."
    chance = summary.p_value is not None and summary.verdict != Verdict.obstructed
    return size + " Noise could give as much." * (chance and effect >= 0.005)


def cost_line(audit: Audit) -> str:
    """The floor and the regret, where there is an obstruction to have them."""
    cost = audit.summary.cost
    if cost is None or audit.summary.verdict != Verdict.obstructed:
        return ""
    parts = [
        cost.floor and f"{_within(cost.floor, 1, '.2g')} of log loss that no scores remove",
        cost.regret and f"{_within(cost.regret, 100, '.1f')} points of regret at the top score",
    ]
    return "; ".join(filter(None, parts)) + "." * any(parts)


def _within(found: Estimate, unit: float, form: str) -> str:
    numbers = found.estimate, found.lower, found.upper
    value, lower, upper = (x if x is None else format(unit * x, form) for x in numbers)
    if lower is None or lower == upper:
        return f"{value}"
    return f"{value} (at least {lower})" if upper is None else f"{value} ({lower} to {upper})"
