"""How good a reward model is, or a model that judges pairs, in plain words."""

from btjax.analyses.pair_model import PairModel
from btjax.analyses.reward_model import ModelScore
from btjax.errors import counted
from btjax.inference.estimate import Estimate
from btjax.report.numerals import with_error


def model_score(score: ModelScore | None) -> str:
    """Its accuracy and loss, and then what could lower that loss."""
    if score is None:
        return ""
    best, scaled = score.best_scale, "its logits" if score.pairwise else "the scores"
    scale = "" if best is None else f", least at {best:.3g} times {scaled}"
    fit = (
        f"accuracy {score.accuracy:.1%}, calibration error {score.calibration_error:.3f}. Loss "
        f"{score.loss:.3f} a vote{scale}"
    )
    if score.pairwise:
        return f"{fit}. {_against_scalar_rewards(score, score.pairwise)}"
    return f"{fit}: {_parts_of_loss(score)}."


def _parts_of_loss(score: ModelScore) -> str:
    floor = "these data cannot show a floor"
    if score.floor is not None:
        floor = f"{with_error(score.floor, score.floor_se)} no scalar reward can remove"
    parts = "it is not known how much of it training could remove"
    if score.excess is not None:
        excess = with_error(score.excess, score.excess_se)
        parts = f"{score.entropy:.3f} is entropy, {excess} a better reward model could remove"
    return f"{parts}, and {floor}"


def _against_scalar_rewards(score: ModelScore, model: PairModel) -> str:
    """Whether judging pairs earns its cost."""
    parts = []
    if not model.cycles:
        parts.append(
            "The pairs that it judged form no cycle, so some scalar reward would say the same: "
            "they cannot show what judging pairs adds. Compare that loss with a scalar model's."
        )
    else:
        parts += [_against_the_best(model), _cyclic_part(model), _floor(score)]
    if model.few_voters:
        parts.append(f"This speaks for just these {model.few_voters} voters.")
    if model.both_orders:
        parts.append(
            f"Its two orders were averaged, and name different winners on {model.flipped:,} of "
            f"{counted(model.both_orders, 'pair')}."
        )
    return " ".join(parts)


def _against_the_best(model: PairModel) -> str:
    best = f"the best of which would lose about {model.scalar_loss:.3f} or more"
    if model.beats_scalar and model.gain:
        return (
            f"It beats every scalar reward, {best}, by at least {model.gain.lower:.2g}, provided "
            "that it was not trained on these votes."
        )
    return f"It is not shown to beat every scalar reward, {best}."


def _cyclic_part(model: PairModel) -> str:
    own = model.cyclic_gain
    if own is None:
        return "It has no cyclic part: on these pairs it is a scalar reward itself."
    if (own.lower or 0) > 0:
        return f"Its cyclic part saves {_size(own)} over its scalar part alone."
    if (own.upper or 0) < 0:
        return f"Its cyclic part does harm: its scalar part alone loses {_size(own)} less."
    return "Its cyclic part is not shown to help or to harm."


def _size(found: Estimate) -> str:
    return f"{abs(found.estimate):.3f} ± {(found.upper or 0) - found.estimate:.3f}"


def _floor(score: ModelScore) -> str:
    if score.floor is None:
        return "These data cannot show the floor, which is the most that judging pairs can save."
    floor = with_error(score.floor, score.floor_se)
    return f"The floor, which is the most that judging pairs can save, is {floor}."
