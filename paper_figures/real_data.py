"""Public data: the effect, verdict and cost of each set, and Chatbot Arena's cyclic plane."""

import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

import btjax
from btjax import datasets
from btjax.report.plots.style import BLUE, GREY, ORANGE
from paper_figures.style import Drawn, Rows, as_rows, panels

_TITLES = dict(
    llmfao="LLMFAO", arena="Chatbot Arena", light_field="Light field", soccer="Soccer agents"
)
# These are conversions that `btjax.datasets` cannot fetch. They are used if BTJAX_DATA has them.
_LOCAL: dict[str, tuple[str, dict[str, Any]]] = {
    "UKPConvArg1": (
        "arguments/pair_counts.csv",
        dict(prompt="topic", a="arg1", b="arg2", counts="wins1,wins2,ties"),
    ),
    "Vicuna 80, people": ("vicuna80/human.csv", dict(winner="score", labels="1,2,3")),
    "MT-Bench, people": ("mt_bench/human.csv", {}),
    "flan-t5-base": ("flan_groups/probabilities.csv", {}),
}
_INTERVAL = "estimate", "lower", "upper"
_LOOKS = dict(obstructed=(ORANGE, "o"), inconclusive=(GREY, "s"), scalar=(BLUE, "D"))


def real_data() -> Drawn:
    """Needs Chatbot Arena. Any other set that is absent is left out, aloud."""
    arena = datasets.load("arena", download=False)
    figure, (left, right) = panels(4.4, 4.6, height=3.7)
    rows = []
    for title, table in _sets():
        found = btjax.audit(table).summary
        fields = dict(
            verdict=found.verdict.name,
            effect=found.effect,
            effect_upper=found.effect_upper,
            p_value=found.p_value,
        )
        rows.append(dict(panel="effects", name=title) | fields)
    rows.sort(key=lambda row: row["effect"])

    for verdict, (colour, marker) in _LOOKS.items():
        if own := [
            (y, x["effect"], x["effect_upper"] or x["effect"])
            for y, x in enumerate(rows)
            if x["verdict"] == verdict
        ]:
            y, effect, upper = zip(*own, strict=True)
            left.hlines(y, effect, upper, color=colour)
            left.plot(effect, y, marker, color=colour, markersize=6, label=verdict, clip_on=False)
    left.axvline(0.2, color="black", linestyle=":", linewidth=0.8, label="tolerance")
    left.set_yticks(range(len(rows)), [row["name"] for row in rows])
    left.set(
        xlabel="effect θ = 4 RMS(H − p), and its bound", title="Public preferences", xlim=(0, None)
    )
    left.legend(loc="lower right", bbox_to_anchor=(1, 0.08))
    return figure, rows + _plane(right, arena)


def cost_and_size() -> Drawn:
    """What one score costs in each set, against the size of its cycles. It needs Chatbot Arena."""
    datasets.load("arena", download=False)
    figure, axes = panels(5.0, 5.0, height=3.7)
    rows = []
    for title, table in _sets():
        found = btjax.audit(table).summary
        for part, cost in asdict(found.cost).items():
            if cost:
                shown = dict(name=title, verdict=found.verdict.name, effect=found.effect)
                rows.append(dict(panel=part) | shown | {x: cost[x] for x in _INTERVAL})

    names = list(dict.fromkeys(x["name"] for x in sorted(rows, key=lambda x: x["effect"])))
    for ax, part, unit in zip(axes, ("floor", "regret"), (1, 100), strict=True):
        for row in (x for x in rows if x["panel"] == part):
            colour, marker = f"C{names.index(row['name'])}", _LOOKS[row["verdict"]][1]
            x, y = row["effect"], unit * row["estimate"]
            ends = (y if row[end] is None else unit * row[end] for end in _INTERVAL[1:])
            ax.vlines(x, *ends, color=colour, linewidth=0.8)
            label = f"{row['name']} ({row['verdict']})"
            ax.plot(x, y, marker, color=colour, markersize=6, clip_on=False, label=label)
        ax.axvline(0.2, color="black", linestyle=":", linewidth=0.8)
        ax.set(xlabel="effect θ = 4 RMS(H − p)", xlim=(-0.01, 0.33))
    size = np.linspace(0, 0.33)
    axes[0].plot(size, size**2 / 8, color=GREY, linewidth=0.8, label="θ² / 8, as on even pairs")
    axes[0].set(title="The loss that no scores remove", ylabel="nats a vote", ylim=(0, 0.035))
    axes[1].set(
        title="The regret of the top score", ylabel="points of winning chance", ylim=(0, 50)
    )
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right upper")
    return figure, rows


def _sets() -> Iterator[tuple[str, Any]]:
    for name, title in _TITLES.items():
        try:
            yield title, datasets.load(name, download=False)
        except btjax.InputError as error:
            print(f"Left out {title}: {error}", file=sys.stderr)
    for title, (file, reading) in _LOCAL.items():
        if (path := Path(os.environ.get("BTJAX_DATA", ""), file)).is_file():
            yield title, btjax.read(path, **reading)
        else:
            print(
                f"Left out {title}: the folder that BTJAX_DATA names has no {file}.",
                file=sys.stderr,
            )


def _plane(ax: Axes, arena: Any) -> Rows:
    """Pairs with under 200 decisive votes are left out, since their residuals are mostly noise."""
    (names,), (edges,), (counts,) = arena.responses, arena.edges, arena.counts
    B, (wins, losses, _) = btjax.incidence(edges, len(names)), counts.T
    fit, enough = btjax.fit(B, wins, losses), wins + losses >= 200
    planes = btjax.cyclic_planes(B, fit.logits, fit.weights * enough)
    x, y = np.asarray(planes.coordinates[0]).T
    dots = ax.scatter(x, y, c=fit.rewards, s=14, cmap="cividis", linewidths=0)
    ax.figure.colorbar(dots, ax=ax, label="reward (logits)", shrink=0.8)

    box = dict(facecolor="white", alpha=0.7, linewidth=0, pad=0.3)
    reach, placed = np.hypot(x, y).max(), []
    for i in np.argsort(-np.hypot(x, y))[:6]:
        if all(abs(y[i] - y[j]) > 0.07 * reach or abs(x[i] - x[j]) > reach for j in placed):
            side = "right" if x[i] > 0.6 * reach else "left" if x[i] < -0.6 * reach else "center"
            ax.annotate(
                names[i],
                (x[i], y[i]),
                (0, 4),
                textcoords="offset points",
                size=7,
                ha=side,
                bbox=box,
            )
            placed.append(i)
    xlim, ylim = ((z.min() - 0.3 * reach, z.max() + 0.15 * reach) for z in (x, y))
    title = f"Chatbot Arena's leading plane\n({planes.share[0]:.0%} of the residual)"
    ax.set(
        xlim=xlim,
        ylim=ylim,
        aspect="equal",
        title=title,
        xlabel="each gains on those anticlockwise of it",
    )
    return as_rows(panel="plane", name=names, x=x, y=y, reward=fit.rewards, share=planes.share[0])
