"""An audit's pictures, as images that a page can hold."""

import base64
import io
import warnings

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from btjax.report.audit.odds_plot import draw_odds
from btjax.report.audit.vocabulary import vocabulary
from btjax.report.audit.witness import score
from btjax.report.plots.drawing import FEW, Sketch, draw_graph, draw_residuals
from btjax.report.plots.evidence import draw_null_law, draw_rounds
from btjax.report.plots.style import labels
from btjax.results.audit import Audit
from btjax.results.prompts import PromptResult

_MOST_RESPONSES, _MOST_STEPS = 60, 12
_SMALL = 5.2, 2.8  # In inches.


def null_picture(audit: Audit) -> str | None:
    """The combined statistic against its null law."""
    statistics, p_value = audit._details.statistics, audit.summary.p_value
    if statistics is None or p_value is None or not np.ptp(statistics[0, 1:]):
        return None
    figure = Figure(_SMALL, layout="constrained")
    draw_null_law(figure.add_subplot(), statistics, p_value)
    return _as_image(figure)


def rounds_picture(audit: Audit) -> str | None:
    """The e-value after each round."""
    if len(e_values := audit._details.e_values) < 2:
        return None
    figure = Figure(_SMALL, layout="constrained")
    draw_rounds(figure.add_subplot(), e_values[None], audit.settings.alpha)
    return _as_image(figure)


def prompt_pictures(audit: Audit, result: PromptResult) -> list[tuple[str, str]]:
    """The graph with its witness, and the residuals. A large one is cut to what misfits most.

    For choices, it is the odds at each step of the witness. Each comes with its description.
    """
    if audit.summary.outcome == "choices":
        steps = (result.witness_steps or [])[:_MOST_STEPS]
        figure = Figure((11, 0.9 + 0.6 * len(steps)), layout="constrained")
        draw_odds(figure.add_subplot(), steps)
        return [(_as_image(figure), "The split of the choices at each step")]
    names, edges, logits, weights, residuals = audit._details.residual_field(result.prompt)
    number = {name: i for i, name in enumerate(names)}
    steps = {(number[step.a], number[step.b]): step for step in result.witness_steps or ()}

    misfit = np.bincount(edges.ravel(), np.repeat(weights * residuals**2, 2), len(names))
    misfit[[a for a, _ in steps]] = np.inf
    shown = np.isin(edges, np.argsort(-misfit, kind="stable")[:_MOST_RESPONSES]).all(axis=1)
    pairs = list(map(tuple, edges[shown].tolist()))
    witness = np.array([(pair in steps) - (pair[::-1] in steps) for pair in pairs])
    notes = [score(x) if (x := steps.get(pair) or steps.get(pair[::-1])) else "" for pair in pairs]

    rewards = np.array([result.rewards[name] for name in names], float)
    sketch = Sketch.of(labels(names, len(names), 20), edges[shown], rewards)
    size = 5.5, 3.6 if len(sketch.names) <= FEW else 5.8
    graph, grid = (Figure(size, layout="constrained") for _ in range(2))
    left, right = graph.add_subplot(), grid.add_subplot()
    draw_graph(left, sketch, logits[shown], witness, notes)
    if vocabulary(audit.summary).noisy:  # One upset on a lopsided pair is worth many logits.
        draw_residuals(right, sketch, (np.sqrt(weights) * residuals)[shown], "standard errors")
    else:
        draw_residuals(right, sketch, residuals[shown])
    return [
        (_as_image(graph), "The comparisons, with a loop that no scores fit"),
        (_as_image(grid), "What the scores leave unexplained on each pair"),
    ]


def _as_image(figure: Figure) -> str:
    """SVG that keeps its text as text, so that the browser's fonts draw any script."""
    drawn = io.BytesIO()
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "btjax"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(drawn, format="svg", dpi=90, metadata=dict(Date=None, Creator=None))
    return "data:image/svg+xml;base64," + base64.b64encode(drawn.getvalue()).decode()
