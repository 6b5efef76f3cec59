"""Each prompt's rewards under Plackett–Luce's likelihood."""

from dataclasses import replace

import numpy as np

from btjax.codes import Status
from btjax.inference.evidence import Evidence
from btjax.inference.study import Study
from btjax.outcomes.ballot_blocks import BallotBlocks, fit_alone
from btjax.table.table import ballots_of

_AT_ONCE = 2**20  # About this many pairs of places are fitted together.


def with_ballot_rewards(evidence: Evidence, study: Study) -> Evidence:
    """In place of those of the pairs. Many prompts are fitted as the components of one graph."""
    table, runner, ballots = study.table, study.runner, ballots_of(study.table)
    prompt, top = ballots.prompts(table.responses), ballots.top()
    weights = ballots.weights()
    weights = weights * (np.bincount(prompt) / np.bincount(prompt, weights))[prompt]
    turn = (np.cumsum(np.bincount(prompt, ballots.entries.sizes**2 / 2)) // _AT_ONCE)[prompt]

    size, converged = len(table.names), np.zeros(len(table), bool)
    rewards, component, diverges = np.zeros(size), np.zeros(size, np.int32), np.zeros(size, bool)
    for own in np.split(np.arange(len(ballots)), np.flatnonzero(np.diff(turn)) + 1):
        runner.report("Fitting rewards", int(own[0]), len(ballots))
        start, stop = table.responses.starts[[prompt[own[0]], prompt[own[-1]] + 1]].tolist()
        part, n = ballots.take(own), stop - start
        part = replace(part, response=part.response - start)
        padded = max(16, 1 << (n - 1).bit_length())
        fit = fit_alone(BallotBlocks.of(part, top[own], weights[own], padded, ridge=0.0).data)
        rewards[start:stop] = np.where(fit.observed, fit.rewards, np.nan)[:n]
        component[start:stop] = fit.component[:n] + start
        diverges[start:stop] = (fit.observed & ~fit.finite_mle)[:n]
        converged[prompt[own]] = fit.status != Status.max_steps
    responses = table.responses
    fits = evidence.fits._replace(
        rewards=rewards,
        component=component - responses.spread(responses.starts[:-1]),
        finite_mle=responses.count(diverges) == 0,
        converged=converged,
        # A response that stands only on ballots that are all one tie has no vote that counts.
        components=evidence.fits.components - responses.count(np.isnan(rewards)),
    )
    return replace(evidence, fits=fits)
