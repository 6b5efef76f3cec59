"""A witness as a result holds it, with names in place of indices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from btjax.analyses.witnesses import Step, Witness
from btjax.values import whole


@dataclass(frozen=True, slots=True)
class Comparison:
    """One pair's evidence, seen from `a`: its votes, or a judge's probability that it wins."""

    a: str
    b: str
    wins_a: float | None
    wins_b: float | None
    p_a: float | None
    share: float
    """The share of the prompt's cyclic energy that goes if this pair is removed.

    For choices, it is the share of X² that lies in the sets which were counted.
    """
    options: list[str] | None = None
    """If these are the choices from one set, its responses."""
    beside: str | None = None
    """If they are the choices from all sets that also offer some response, its name."""
    without: str | None = None
    """Or from all that do not."""
    grades: list[int] | None = None
    """If the votes have grades, how many have each, from most for `a` to most for `b`."""

    @classmethod
    def _of(cls, names: Sequence[str], step: Step) -> "Comparison":
        options = [names[i] for i in step.options] if step.options else None
        beside, without = (None if i is None else names[i] for i in (step.beside, step.without))
        details = options, beside, without, step.grades
        return cls(names[step.a], names[step.b], *step[2:6], *details)


@dataclass(frozen=True, slots=True)
class Top:
    """The response with the highest reward, and the one that beats it most often, if any does.

    Only pairs that were compared count. `probability` is the share of `votes`, with ties as half
    wins, or the judge's own.
    """

    name: str
    beaten_by: str | None
    probability: float | None
    votes: float | None


class Explanation(NamedTuple):
    """The fields that only an obstructed prompt has."""

    witness: list[str] | None = None
    circulation: float | None = None
    witness_steps: list[Comparison] | None = None
    blame: list[Comparison] | None = None
    top: Top | None = None

    @classmethod
    def of(cls, names: Sequence[str], found: Witness) -> "Explanation":
        """With names in place of indices."""
        cycle, blame = ([Comparison._of(names, x) for x in y] for y in (found.cycle, found.blame))
        top = None
        if best := found.best:
            beaten_by = None if best.beaten_by is None else names[best.beaten_by]
            top = Top(names[best.response], beaten_by, best.share, best.votes and whole(best.votes))
        if not cycle:
            return cls(blame=blame, top=top)
        return cls([step.a for step in cycle], found.circulation, cycle, blame, top)
