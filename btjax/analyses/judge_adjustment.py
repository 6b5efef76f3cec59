"""Whether a judge's obstruction remains once position and covariates are taken off its logits."""

from dataclasses import replace

import numpy as np
import scipy

from btjax.analyses.effects import Adjusted, cell_graphs, pseudo_inverse
from btjax.evidence.few_clusters import FEWEST, cluster_variance
from btjax.inference.decision import Case
from btjax.inference.estimate import Estimate
from btjax.inference.findings import Findings
from btjax.inference.shared_residuals import field_gram
from btjax.numerics import divide
from btjax.outcomes.logit_fields import assess_table
from btjax.outcomes.probabilities import allow_for_rounding
from btjax.table.pooling import merge_rows
from btjax.table.probabilities import mean_logits, row_logits
from btjax.table.ragged import sum_by


def adjust_judge(findings: Findings, position: bool) -> Adjusted:
    """Fits the effects to the cyclic part of the logits, by weighted least squares.

    One order a pair will do, unless being shown first is itself a gradient. Certain probabilities
    have no logit, and are left out of that fit.
    """
    table, study = findings.evidence.counted, findings.study
    rows = table.rows()
    cells, logits, copies = (
        merge_rows(rows, rows.pair, position),
        row_logits(rows),
        rows.counts.sum(1),
    )
    side, soft = np.where(rows.swapped, -1, 1), copies * np.isfinite(logits)
    sums = np.column_stack([soft, soft * side * np.where(soft > 0, logits, 0)])
    judged, total = sum_by(cells.of_row, sums, len(cells.pair)).T
    mean, scale = divide(total, judged), np.abs(cells.design).max(axis=0) + 1e-300
    weights = (judged > 0) * scipy.special.expit(mean) * scipy.special.expit(-mean)
    fields = np.column_stack([cells.design / scale, mean])
    graphs = cell_graphs(table, cells)
    grams = np.asarray(study.runner.run(field_gram, graphs, weights=weights, fields=fields))

    gram = grams.sum(axis=0)
    inverse = pseudo_inverse(gram[:-1, :-1], weights.sum())
    effects, fixed = inverse @ gram[:-1, -1], np.diag(inverse @ gram[:-1, :-1]) > 0.999
    pulls = grams[:, :-1] @ np.append(-effects, 1) @ inverse
    estimates = [
        _estimate(effects[k] / scale[k], pulls[:, k] / scale[k], grams[:, k, k]) if known else None
        for k, known in enumerate(fixed)
    ]

    logits = logits - side * (cells.design / scale @ effects)[cells.of_row]
    merged = mean_logits(logits, copies, 2 * rows.pair + rows.swapped, len(table.edges))
    after = assess_table(replace(study, table=replace(table, logits=merged)))
    if findings.evidence.rounded_to:
        after = allow_for_rounding(findings.evidence.rounded_to, after, study)
    spare = len(cells.pair) - len(table.edges) + after.fits.cycles.sum() - fixed.sum()
    effect = after.whole.effect if spare > 0 else np.nan
    return Adjusted(estimates, Case(True, effect, at_least=after.whole.at_least), after.residuals)


def _estimate(effect: float, pulls: np.ndarray, information: np.ndarray) -> Estimate:
    """With an interval from how far each prompt pulls it, if enough of them say anything."""
    variance, df = cluster_variance(pulls, information)
    return (
        Estimate.of(effect, np.sqrt(variance), df) if df >= FEWEST - 1 else Estimate(float(effect))
    )
