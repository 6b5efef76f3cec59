"""How votes are collected: from voters who each cast many, and in rounds."""

import jax
import numpy as np

import btjax
from benchmarks.designs.electorates import contrarians, tasteful
from benchmarks.designs.tables import as_read
from btjax.report.plots.evidence import draw_rounds
from btjax.report.plots.style import BLUE, GREY, ORANGE
from paper_figures.style import Drawn, Rows, all_pairs, as_rows, panels

_SETS, _PROMPTS, _ROUNDS = 40, 20, 30


def voters() -> Drawn:
    """The p-values of sets of 30 prompts, with the vote as the unit and with the voter."""
    rng, rows = np.random.default_rng(9), []
    figure, axes = panels(3.7, 3.7)
    designs = {
        "no cycle": ("Voters' own cycles, which cancel", lambda: contrarians(rng, 30, 5, 8)),
        "a cycle": (
            "A real cycle, under voters' tastes",
            lambda: tasteful(rng, 30, 5, 8, 0.5, 1.5),
        ),
    }
    for ax, (truth, (title, make)) in zip(axes, designs.items(), strict=True):
        tables = [as_read(make().frame(rng)) for _ in range(_SETS)]
        for unit, label, colour in (
            ("vote", "votes taken as independent", ORANGE),
            ("voter", "with the voter column", BLUE),
        ):
            p = [btjax.audit(x, independent=unit == "vote").summary.p_value for x in tables]
            found = np.mean(np.array(p) <= 0.05)
            ax.ecdf(p, color=colour, label=f"{label}: {found:.0%} obstructed")
            rows += as_rows(truth=truth, unit=unit, p_value=p)
        ax.axvline(0.05, color=GREY, linestyle=":")
        ax.set(xscale="log", xlim=(5e-4, 1.1), ylim=(0, 1.3), title=title, xlabel="p-value")
        ax.set(ylabel="share of sets with at most this p", yticks=np.linspace(0, 1, 5))
        ax.legend(loc="upper left", frameon=True, edgecolor="white", framealpha=1)
    return figure, rows


def rounds() -> Drawn:
    """Each line is a prompt of 5 responses that gets two more votes a pair in each round."""
    B, (figure, axes) = btjax.incidence(all_pairs(5), 5), panels(3.7, 3.7)

    def e_values(key: jax.Array, cyclic: float) -> jax.Array:
        truth, cast, drawn = jax.random.split(key, 3)
        chance = jax.nn.sigmoid(btjax.simulate(truth, B, 1, cyclic=cyclic).logits)
        wins = jax.random.bernoulli(cast, chance, (2, _ROUNDS, len(chance))).sum(axis=0)
        return jax.numpy.exp(btjax.e_value(drawn, B, wins, 2 - wins).log_e)

    keys, each = (
        jax.random.split(jax.random.key(10), _PROMPTS),
        jax.jit(jax.vmap(e_values, (0, None))),
    )
    rows: Rows = []
    for ax, cyclic, colour, title in zip(
        axes, (0.0, 0.8), (BLUE, ORANGE), ("No cycle", "Cycles of RMS 0.8"), strict=True
    ):
        found = np.asarray(each(keys, cyclic))
        draw_rounds(ax, found, 0.05, colour)
        ax.set(title=title, ylim=(0.05, 1e5))
        prompt, number = np.indices(found.shape).reshape(2, -1)
        rows += as_rows(cyclic_rms=cyclic, prompt=prompt, round=number + 1, e_value=found.ravel())
    axes[0].text(0, 24, "stop here, with at most 5% false alarms", size=8)
    return figure, rows
