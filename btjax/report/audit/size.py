"""How large an audit's cycles are, where they lie, and what they cost."""

import numpy as np
import scipy

from btjax.codes import Verdict
from btjax.errors import counted
from btjax.evidence.effect import Z
from btjax.inference.estimate import Estimate
from btjax.report.numerals import points, split
from btjax.results.audit import Audit

_LARGE = 2  # Times the tolerance. The study `advice` measures how often the advice is then wrong.


def is_slight(audit: Audit) -> bool:
    """Whether any cycles are within the tolerance. Votes in rounds may have left them early."""
    summary = audit.summary
    exact = (
        summary.effect_upper is None and not summary.unit and summary.verdict == Verdict.obstructed
    )
    most = summary.effect if exact else summary.effect_upper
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
    return _is_small_on_average(audit) and not (large_prompts(audit) or only_top_loses(audit))


def only_top_loses(audit: Audit) -> bool:
    """Whether the misfit is small, but the regret is shown to exceed the tolerated error.

    The effect is a mean over all pairs, and can be small though the best few go round in a circle.
    """
    regret = audit.summary.cost and audit.summary.cost.regret
    loses = regret and (regret.lower or 0) > audit.settings.tolerance / 4
    return bool(loses) and _is_small_on_average(audit) and not large_prompts(audit)


def is_local(audit: Audit) -> bool:
    """Whether the misfit is small on average, and large in some prompts."""
    return _is_small_on_average(audit) and large_prompts(audit) > 0


def _is_small_on_average(audit: Audit) -> bool:
    return audit.summary.verdict == Verdict.obstructed and (is_slight(audit) or looks_slight(audit))


def large_prompts(audit: Audit) -> int:
    """How many are obstructed by far more than the tolerance, and by more than it for certain.

    A prompt is named for looking cyclic, so its margin of error allows for all that were tested.
    """
    each, settings = audit._details.findings.each, audit.settings
    tolerance, alpha = settings.tolerance, settings.alpha
    reach = -scipy.special.ndtri(alpha / max(audit.summary.testable, 1)) / Z
    least = each.effect - reach * np.nan_to_num(each.effect_upper - each.effect)
    large = (each.effect > _LARGE * tolerance) & (least > tolerance)
    return int(np.sum(large & (each.verdict == Verdict.obstructed)))


def beyond_tolerance(audit: Audit) -> int:
    """How many obstructed prompts have an effect beyond the tolerance, or none that is known."""
    each = audit._details.findings.each
    within = each.effect <= audit.settings.tolerance
    return int(np.sum((each.verdict == Verdict.obstructed) & ~within))


def stakes(audit: Audit) -> str:
    """Of an obstruction: its size, the prompts at fault, and what the top score loses."""
    return " ".join(filter(None, [_size(audit), _at_fault(audit), _top_score(audit)]))


def local_stakes(audit: Audit) -> str:
    """The same, where the prompts at fault come first."""
    return " ".join(filter(None, [_size(audit, bounded=False), _top_score(audit)]))


def _size(audit: Audit, bounded: bool = True) -> str:
    effect, upper = audit.summary.effect, audit.summary.effect_upper
    if effect is None:
        return ""
    most = "" if upper is None else f"at most {points(upper, bound=True)}"
    if effect < 0.004:  # It would round to no points, though the misfit is real.
        return f"Scores typically miss a chance of winning by {most or 'under 0.1 points'} in 100."
    most = f" ({most.rsplit(maxsplit=1)[0]})" if most and bounded else ""
    return f"Scores typically miss a chance of winning by {points(effect)} in 100{most}."


def _at_fault(audit: Audit) -> str:
    prompts, named = audit.summary.prompts, audit.summary.verdicts["obstructed"]
    if prompts == 1:
        return ""
    if not named:
        return f"No one of the {prompts:,} prompts is shown to be at fault."
    beyond = 0 if is_harmless(audit) else beyond_tolerance(audit)
    much = f", {beyond:,} of them beyond the tolerance" * (0 < beyond < named)
    verb = "is" if named == 1 else "are"
    return f"{named:,} of {prompts:,} prompts {verb} shown to be at fault{much}."


def _top_score(audit: Audit) -> str:
    if not (regret := audit.summary.cost and audit.summary.cost.regret):
        return ""
    if regret.lower and regret.estimate >= 0.005:
        return f"The top score loses {split(regret.estimate)} to its best rival."
    if beaten := sum(bool(x.top and x.top.beaten_by) for x in audit._details.witnesses.values()):
        where = f" in {counted(beaten, 'prompt')}" * (audit.summary.prompts > 1)
        return f"A rival beats the top score{where}."
    if regret.upper is not None and regret.upper < 0.005:
        return "The top score hardly loses to any rival."
    return "No rival is shown to beat the top score."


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
    chance = summary.p_value is not None and summary.p_value > audit.settings.alpha
    return size + " Noise could give as much." * (chance and effect >= 0.005)


def cost_line(audit: Audit) -> str:
    """The floor and the regret, where there is an obstruction to have them."""
    cost = audit.summary.cost
    if cost is None or audit.summary.verdict != Verdict.obstructed:
        return ""
    parts = [
        cost.floor and f"log loss +{_within(cost.floor, 1, '.2g')}",
        cost.regret and f"regret in points {_within(cost.regret, 100, '.1f')}",
    ]
    return "; ".join(filter(None, parts)) + "." * any(parts)


def _within(found: Estimate, unit: float, form: str) -> str:
    numbers = found.estimate, found.lower, found.upper
    value, lower, upper = (x if x is None else format(unit * x, form) for x in numbers)
    if lower is None or lower == upper:
        return f"{value}"
    return f"{value} (at least {lower})" if upper is None else f"{value} ({lower} to {upper})"
