"""What `suggest` gains over random pairs, and whether the power calculation holds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import complete, dense, draw
from benchmarks.simulations.exact import in_groups, run_tests
from benchmarks.simulations.rows import Row, at_most, rate, rejects

_N = 8


def suggestions(rng: np.random.Generator, sets: int = 20, prompts: int = 100) -> Iterator[Row]:
    """Each prompt starts as a random tree on 8 responses, with 1 to 8 votes a pair."""
    edges, found = complete(_N), []

    def votes_on(
        rewards: np.ndarray, prompt: np.ndarray, a: np.ndarray, b: np.ndarray
    ) -> pd.DataFrame:
        won = rng.random(len(a)) < expit(rewards[prompt, a] - rewards[prompt, b])
        return pd.DataFrame(dict(prompt=prompt, a=a, b=b, winner=np.where(won, "a", "b")))

    def measures(rewards: np.ndarray, frame: pd.DataFrame) -> tuple[float, float]:
        wins = np.zeros((prompts, _N, _N))
        ends = np.where(frame.winner == "a", [frame.a, frame.b], [frame.b, frame.a])
        np.add.at(wins, (frame.prompt, *ends), 1)
        wins, losses, B = wins[:, *edges.T], wins[:, *edges.T[::-1]], dense(edges)
        covered = btjax.map_prompts(btjax.certify, (None, 0, 0))(
            B, 0 * wins, wins + losses
        ).coverage
        fitted = btjax.map_prompts(btjax.fit, (None, 0, 0))(B, wins, losses, ridge=1.0).rewards
        return float(np.mean(covered)), float(np.var(fitted - rewards, axis=1).mean())

    for _ in range(sets):
        rewards = rng.normal(size=(prompts, _N))
        prompt, child = np.divmod(np.arange(prompts * (_N - 1)), _N - 1)
        tree = prompt, child + 1, rng.integers(0, child + 1)
        start = votes_on(rewards, *np.repeat(tree, rng.integers(1, 9, len(prompt)), axis=1))
        row = []
        for goal, budget, measure in (("test", 3 * prompts, 0), ("rank", 16 * prompts, 1)):
            sheet = btjax.suggest(start, budget, goal=goal).to_frame()
            chosen = sheet[["prompt", "a", "b"]].astype(int).to_numpy().T
            random = rng.integers(0, prompts, budget), *edges[rng.integers(0, len(edges), budget)].T
            row += [
                measures(rewards, pd.concat([start, votes_on(rewards, *x)]))[measure]
                for x in (chosen, random)
            ]
        found.append(row)
    covered, covered_at_random, error, error_at_random = np.mean(found, axis=0)
    yield Row("test, 3 votes a prompt: coverage", covered, covered_at_random + 0.1)
    yield Row("the same with random pairs", covered_at_random)
    yield Row(
        "rank, 16 votes a prompt: mean squared error of rewards", error, most=0.97 * error_at_random
    )
    yield Row("the same with random pairs", error_at_random)


def votes_needed(rng: np.random.Generator, sets: int = 200) -> Iterator[Row]:
    """How often the planned votes succeed on 20 prompts of 6, where the plan is for 80%.

    Cycles with an RMS of 0.41 logits have the planned effect.
    """
    edges = complete(6)
    plan = btjax.votes_needed(dense(edges), prompts=20, effect=0.3, tolerance=0.3)
    for what, votes, cyclic in (("detected", plan.to_detect, 0.41), ("admitted", plan.to_admit, 0)):
        p, upper = in_groups(run_tests(rng, draw(rng, edges, int(votes), 20 * sets, cyclic)), 20)
        done = rejects(p) if cyclic else at_most(upper, 0.3)
        yield rate(f"{what} with {votes:.0f} votes a pair", done, 0.7, 0.95)
