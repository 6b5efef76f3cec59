"""The figures by number, and how each is saved."""

import csv
from pathlib import Path

import jax
import matplotlib

from paper_figures import collecting, floor, real_data, testing, theory
from paper_figures.style import SETTINGS

FIGURES = dict(
    enumerate(
        (
            theory.declaration,
            theory.criterion,
            theory.boundary,
            theory.hodge_split,
            testing.sensitivity,
            testing.level_and_power,
            real_data.real_data,
            floor.loss_floor,
            collecting.voters,
            collecting.rounds,
            real_data.cost_and_size,
        ),
        start=1,
    )
)


def save(number: int, folder: Path, dpi: int = 300) -> Path:
    """Writes a figure's three files, and returns the path of its PDF."""
    stem = folder / f"{number}_{FIGURES[number].__name__}"
    with matplotlib.rc_context(SETTINGS), jax.enable_x64():
        figure, rows = FIGURES[number]()
        figure.savefig(stem.with_suffix(".pdf"), metadata=dict(CreationDate=None))
        figure.savefig(stem.with_suffix(".png"), dpi=dpi)
    with stem.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, list({key: None for row in rows for key in row}))
        table.writeheader()
        table.writerows(rows)
    return stem.with_suffix(".pdf")
