"""Exact fields: the declaration, the criterion, its boundary and the Hodge split."""

import jax
import jax.numpy as jnp
import numpy as np

import btjax
from btjax import plot
from btjax.report.plots.style import BLUE, ORANGE
from paper_figures.style import Drawn, all_pairs, as_rows, panels


def declaration() -> Drawn:
    """Rewards to logits to obstructions, beside a triangle that no reward explains."""
    figure, (left, right) = panels(4.2, 3.2, height=2.8)
    places = dict(r=(0.13, 0.76), logits=(0.74, 0.76), omega=(0.74, 0.14))
    texts = (
        "rewards\n$r \\in \\mathbb{R}^n$",
        "logits\n$\\ell \\in \\mathbb{R}^m$",
        "obstruction\n$\\Omega \\in \\mathbb{R}^c$",
    )
    for place, text in zip(places.values(), texts, strict=True):
        left.text(*place, text, ha="center", va="center", size=11)
    for start, end, label, where, colour, gap in (
        ("r", "logits", "$B^\\top$", (0.435, 0.82), "black", 30),
        ("logits", "omega", "$Z^\\top$", (0.81, 0.45), "black", 19),
        ("r", "omega", "$Z^\\top B^\\top = 0$", (0.27, 0.37), BLUE, 36),
    ):
        arrow = dict(arrowstyle="-|>", color=colour, shrinkA=gap, shrinkB=gap, linewidth=1.2)
        left.annotate("", places[end], places[start], arrowprops=arrow)
        left.text(*where, label, ha="center", va="center", size=12, color=colour)
    left.set_title("A scalar reward declares $\\Omega = 0$")
    left.set_axis_off()

    edges, H = np.array([(0, 1), (1, 2), (0, 2)]), np.array([5 / 8, 5 / 8, 7 / 10])
    B, logits = btjax.incidence(edges, 3), np.log(H / (1 - H))
    found = btjax.certify(B, logits)
    plot.graph(B, logits, names="ABC", witness=np.sign(logits), ax=right)  # From each winner.
    sums = " + ".join(f"{x:.2f}" for x in logits[:2]) + f" - {logits[2]:.2f}"
    right.set_title(f"Transitive, yet\n$\\Omega = {sums} = {found.circulation:.2f}$")
    return figure, as_rows(
        a=edges[:, 0], b=edges[:, 1], probability=H, logit=logits, witness=found.witness
    )


def criterion() -> Drawn:
    """On random graphs, the three conditions hold or fail together."""
    rng, edges, graphs = np.random.default_rng(0), all_pairs(8), 300
    B, weights = btjax.incidence(edges, 8), 1.0 * (rng.random((graphs, 28)) < 0.5)
    size = np.where(np.arange(graphs) < 60, 0, 10 ** rng.uniform(-10, 0, graphs))
    logits = rng.normal(size=(graphs, 8)) @ B + size[:, None] * rng.normal(size=(graphs, 28))

    def conditions(logits: jax.Array, weights: jax.Array) -> tuple[jax.Array, ...]:
        omega = btjax.obstruction(btjax.cycle_basis(B, weights, size=21), logits)
        circulation = btjax.certify(B, logits, weights, tolerance=0.0).circulation
        return (
            jnp.sqrt(btjax.cyclic_energy(B, logits, weights)),
            circulation,
            jnp.linalg.norm(omega),
        )

    distance, circulation, omega = map(np.asarray, btjax.map_prompts(conditions)(logits, weights))
    figure, axes = panels(3.6, 3.6)
    for ax, values, label in zip(
        axes,
        (circulation, omega),
        ("the witness's circulation", "$\\|\\Omega\\|$ in one basis"),
        strict=True,
    ):
        for scalar, colour, marker, name in (
            (False, ORANGE, "o", "with a cyclic part"),
            (True, BLUE, "s", "scalar, up to rounding"),
        ):
            chosen = (size == 0) == scalar
            ax.scatter(
                *np.maximum([distance[chosen], values[chosen]], 1e-17),
                s=9,
                color=colour,
                marker=marker,
                linewidths=0,
                label=name,
            )
        ax.set(
            xscale="log",
            yscale="log",
            xlabel="distance from a scalar reward, $\\sqrt{Q}$",
            ylabel=label,
        )
    axes[0].legend(loc="upper left", markerscale=1.6)
    return figure, as_rows(
        cyclic_size=size, distance=distance, circulation=circulation, omega=omega
    )


def boundary() -> Drawn:
    """One tree, and two completions that agree on it."""
    B, logits = btjax.incidence([(0, 1), (1, 2), (1, 3)], 4), np.array([1.5, 1.0, 2.0])
    both = btjax.completions(B, logits, circulation=-2.0)
    figure, axes = panels(2.5, 2.5, 2.5, height=2.7)
    rows = []
    for ax, name, graph, field in (
        (axes[0], "observed tree", B, logits),
        (axes[1], "one completion", both.incidence, both.scalar),
        (axes[2], "another", both.incidence, both.cyclic),
    ):
        verdict = btjax.Verdict(int(btjax.certify(graph, field).verdict)).name
        plot.graph(graph, field, names="ABCD", ax=ax).set_title(f"{name}: {verdict}")
        rows += as_rows(
            panel=name, a=graph.argmax(axis=0), b=graph.argmin(axis=0), logit=field, verdict=verdict
        )
    return figure, rows


def hodge_split() -> Drawn:
    """A field on two triangles and a hole."""
    edges = np.array([(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (3, 5), (4, 5), (5, 0)])
    B = btjax.incidence(edges, 6)
    swirl = np.array([0.9, 0.9, -0.2, 0.7, -0.5, 1.2, -0.5, 0.7])
    logits = btjax.edge_logits(B, -0.4 * np.arange(6)) + swirl
    figure, ax = panels(8.0, height=2.3)
    plot.hodge_split(B, logits, names="ABCDEF", ax=ax)
    parts = btjax.decompose(B, logits)
    return figure, as_rows(
        a=edges[:, 0],
        b=edges[:, 1],
        logit=logits,
        gradient=parts.gradient,
        curl=parts.curl,
        harmonic=parts.harmonic,
    )
