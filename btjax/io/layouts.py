"""The known layouts: which columns of a table hold what."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from btjax.table.origin import Names

OUTCOMES = ("winner", "counts", "probability", "logit", "margin", "preference")
ROLES = ("prompt", "a", "b", *OUTCOMES, "samples", "voter", "cluster", "covariates", "by")


@dataclass(frozen=True)
class Layout:
    """The columns in each role. In a declaration, `x|y` means either, and `x?` may be absent.

    At most one of the `OUTCOMES` is given. With none, `a` is the winner.
    """

    name: str  # What the output and `--layout` call it.
    a: Names  # The response shown first. Several columns make a compound key, as for other names.
    b: Names  # The response shown second.
    prompt: Names = ()  # Empty for one graph. Without its first column, the rest are ignored.
    winner: Names = ()  # A label or a name. A second column is a game with `b` shown first.
    labels: Names = ("a", "b", "tie")  # The winner's values for `a`, for `b`, and then for a tie.
    by_name: bool = True  # Whether the winner may be a name instead.
    counts: Names = ()  # Wins of `a`, wins of `b`, and then any number of columns of ties.
    probability: Names = ()  # The probability that `a` wins.
    logit: Names = ()  # Its logit.
    samples: Names = ()  # How many draws stand behind that, which makes them votes.
    sample_size: int | None = None  # The same, where it is one number for all rows.
    margin: Names = ()  # From −3 to 3. Negative means that `a` wins, and 0 is a tie.
    preference: Names = ()  # One more than the probability that `b` wins, or 0 for a tie.
    ordered: bool = True  # Whether `a` really was shown first.
    # SQL over `{prompt}`, `{a}` and `{b}`, for a name that has to be dug out.
    cells: Mapping[str, str] = field(default_factory=dict)
    voter: Names = ()  # Who voted.
    cluster: Names = ()  # What makes votes depend on one another.
    covariates: Names = ()  # For each: the columns for `a` and `b`, or its one column twice.
    by: Names = ()  # What splits the table into groups.

    def roles(self) -> dict[str, Names]:
        """The columns of each role that has any."""
        return {role: getattr(self, role) for role in ROLES if getattr(self, role)}

    @property
    def outcome(self) -> str | None:
        """The role that holds the outcome."""
        return next((role for role in OUTCOMES if getattr(self, role)), None)


def _layout(name: str, sides: str, labels: str = "a,b,tie", **rest: Any) -> Layout:
    """A declaration, in which spaces separate columns, and commas labels."""
    (a, b), values = sides.split(), tuple(filter(None, labels.split(",")))
    columns: dict[str, Any] = {role: tuple(rest[role].split()) for role in ROLES if role in rest}
    return Layout(name, (a,), (b,), labels=values, **rest | columns)


_MODELS = "model_a model_b"
_OWN = dict(prompt="prompt?", voter="voter?")
_CROWD = dict(prompt="prompt?", voter="worker?")
_ARENA = dict(prompt="question_id|id|prompt? turn?", voter="judge?")
_ARENA_LABELS = "model_a,model_b,tie,tie (bothbad),both_bad,tie (inconsistent)"
_FASTCHAT = dict(prompt="question_id turn?", voter="judge|judge_model?")
_DIALOGUES = dict(
    prompt="coalesce(spoken({prompt}), shared_turns({a}, {b}))",
    a="own_turns({a}, {b})",
    b="own_turns({b}, {a})",
)
_SUMMARIES = dict(prompt="{prompt} ->> 'id'", a="{a} ->> '$[0].text'", b="{b} ->> '$[1].text'")

# fmt: off
LAYOUTS = (
    _layout("votes", "a b", winner="winner", **_OWN),
    _layout("counts", "a b", counts="wins_a wins_b ties?", **_OWN),
    _layout("probabilities", "a b", probability="p_a", **_OWN),
    _layout("arena", _MODELS, _ARENA_LABELS, winner="winner", **_ARENA),
    _layout("arena-counts", _MODELS, counts="wins_a wins_b ties? both_bad?", **_ARENA),
    _layout("arena-kaggle", _MODELS, prompt="prompt|id?",
            counts="winner_model_a winner_model_b winner_tie"),
    _layout("fastchat", "model_1 model_2", "model_1,model_2,tie", winner="g1_winner g2_winner",
            **_FASTCHAT),
    _layout("alpaca-eval", "generator_1 generator_2", prompt="instruction",
            preference="preference", ordered=False),
    _layout("chosen-rejected", "chosen rejected", prompt="prompt?", ordered=False,
            cells=_DIALOGUES),
    _layout("openai-summaries", "summaries summaries", "0,1", prompt="info", winner="choice",
            by_name=False, voter="worker?", cells=_SUMMARIES),
    _layout("shp", "human_ref_A human_ref_B", "1,0", prompt="post_id", winner="labels",
            by_name=False, ordered=False),
    _layout("helpsteer2", "response_1 response_2", prompt="prompt", margin="preference_strength"),
    _layout("helpsteer3", "response1 response2", prompt="context", margin="overall_preference",
            cells=dict(prompt="spoken({prompt})")),
    _layout("evalica", "left right", "left,right,tie", winner="winner", **_CROWD),
    _layout("crowd-kit", "left right", "", winner="label", **_CROWD),
    _layout("winner-loser", "winner loser", ordered=False, **_OWN),
)
# fmt: on

MATRIX = "matrix"  # Known by its shape rather than its columns.
SUGGESTED = "btjax_reason"  # The column by which a sheet from `suggest` is known.
