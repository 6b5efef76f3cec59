"""Small tables with known answers, and the helpers that several test files use."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from typer.testing import CliRunner

import btjax
from benchmarks.designs.synthetic import complete, dense
from btjax.cli.main import app
from btjax.report.audit.terminal import render
from tests.cases import padded

# Stigler's citations among Biometrika, Comm Statist, JASA and JRSS-B, as in BradleyTerry2.
CITATIONS = padded(complete(4), [730, 498, 221, 68, 17, 142], [33, 320, 284, 813, 276, 325])


def gap(result, i, j):
    C = np.asarray(result.covariance)
    return result.rewards[i] - result.rewards[j], np.sqrt(C[i, i] + C[j, j] - 2 * C[i, j])


def baseball():
    """The American League East in 1987, as in BradleyTerry2: a digit for each visitor."""
    home_wins = ["444646", "344664", "242446", "352446", "523456", "233442", "211213"]
    home_losses = ["323120", "323013", "534320", "315321", "153220", "534324", "556464"]
    edges = np.argwhere(~np.eye(7, dtype=bool))
    wins, losses = (np.array(list("".join(rows)), int) for rows in (home_wins, home_losses))
    return btjax.incidence(edges, 7), wins, losses


# Davidson's (1970) six puddings, as in PlackettLuce: wins, losses and ties of each pair.
PUDDING_PAIRS = np.array([(i, j) for j in range(6) for i in range(j)])
PUDDING = np.array(
    [
        [19, 16, 19, 18, 23, 19, 13, 16, 16, 17, 18, 22, 13, 14, 11],
        [22, 19, 19, 23, 19, 20, 19, 20, 15, 14, 21, 20, 18, 19, 21],
        [16, 12, 10, 13, 9, 15, 18, 12, 17, 16, 12, 12, 10, 18, 12],
    ],
    float,
)

COUNTS = ["prompt", "a", "b", "wins_a", "wins_b", "ties"]
EVEN = [("x", "y", 510, 490, 0), ("y", "z", 495, 505, 0), ("x", "z", 505, 495, 0)]
CYCLE = [("x", "y", 19, 1, 0), ("y", "z", 18, 2, 0), ("z", "x", 17, 3, 0)]


def counts(**prompts):
    return pd.DataFrame([(p, *row) for p, rows in prompts.items() for row in rows], columns=COUNTS)


def pairs(*rows):
    return pd.DataFrame(rows, columns=["a", "b", "wins_a", "wins_b"])


VOTES = "prompt,a,b,winner\nq,x,y,a\nq,x,y,a\nq,y,x,b\nq,y,x,a\nq,x,y,tie\n"
EXPECTED = {("q", "x", "y"): [3, 1, 1]}


def read_comparisons(source, **choices):
    return btjax.read(source, **choices)._table


def tallies(source, **choices):
    """Wins, losses and ties by prompt and pair."""
    table = read_comparisons(source, **choices)
    return {
        (prompt, *np.array(table.names, object)[table.responses[p]][edge]): tally.tolist()
        for p, prompt in enumerate(table.prompts)
        for edge, tally in zip(
            table.edges[table.pairs[p]], table.tallies[table.pairs[p]], strict=True
        )
    }


def chat(*turns):
    return [dict(role=("user", "assistant")[i % 2], content=x) for i, x in enumerate(turns)]


def lines(*rows):
    """The text of a JSON Lines file."""
    return "".join(json.dumps(row) + "\n" for row in rows)


def said(result):
    """An audit's report, as one line."""
    return " ".join(render(result, "votes").split())


def run(*args, input=None):
    return CliRunner().invoke(app, list(map(str, args)), input, catch_exceptions=False)


def refusal(source, **reading):
    """The message with which a table is refused."""
    with pytest.raises(btjax.InputError) as raised:
        btjax.read(source, **reading)
    return str(raised.value)


def example():
    """Both orders of every pair of 5, with two covariates."""
    rng = np.random.default_rng(0)
    B = dense(np.concatenate([complete(5), complete(5)[:, ::-1]]))
    return B, rng.poisson([[6], [4], [3]], (3, 20)) * 1.0, rng.normal(size=(20, 2)) * [1, 300]


def by_every_order(rewards, order, rank, top):
    """One ballot's log-probability, with each tie summed over its orders one by one."""
    r, rank, total = rewards[order[order >= 0]], rank[order >= 0], 0.0
    if len(r) == 2 and rank[0] == rank[1]:
        return r.mean() - logsumexp(r)
    for own in np.unique(rank)[:-1]:
        if np.sum(rank < own) < top:
            orders = np.array([*itertools.permutations(r[rank == own])])
            left = np.logaddexp.accumulate(orders[:, ::-1], axis=1)
            left = np.logaddexp(left, np.logaddexp.reduce(r[rank > own]))
            total += np.logaddexp.reduce(np.sum(orders - left, axis=1))
    return total
