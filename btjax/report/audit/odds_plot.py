"""The witness of a prompt's choices, as bars."""

from collections.abc import Sequence
from dataclasses import replace

from matplotlib.axes import Axes

from btjax.analyses.witnesses import Comparison
from btjax.report.audit.witness import company
from btjax.report.plots.style import GREY, ORANGE, SKY, labels, plain_frame


def draw_odds(ax: Axes, steps: Sequence[Comparison]) -> None:
    """How each step's choices split. Two steps have the same responses, and show them alike."""
    if len(steps) == 2:
        first, x = steps
        steps = [first, replace(x, a=x.b, b=x.a, wins_a=x.wins_b, wins_b=x.wins_a)]
    for row, step in enumerate(steps):
        (a, b), won, lost = labels([step.a, step.b], 2), step.wins_a or 0, step.wins_b or 0
        share = 100 * won / max(won + lost, 1)
        ax.barh(row, [share, 100 - share], 0.7, [0, share], color=[ORANGE, SKY], alpha=0.6)
        ax.text(1, row, f"{a}: {won:,}", ha="left", va="center")
        ax.text(99, row, f"{b}: {lost:,}", ha="right", va="center")
    ax.axvline(50, color=GREY, linestyle="--", linewidth=1)
    ax.set_yticks(range(len(steps)), labels([company(x) for x in steps], len(steps), 70))
    ax.set(xlim=(0, 100), xlabel="share of the choices that went to either (%)")
    ax.invert_yaxis()
    plain_frame(ax)
