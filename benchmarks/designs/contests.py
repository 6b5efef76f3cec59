"""Tables whose true chances are known, and so what their top scores lose."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.designs.electorates import Electorate
from benchmarks.designs.graders import FIVE, adjacent, chances, graded_table
from benchmarks.designs.rankers import ballots_table
from benchmarks.designs.synthetic import as_frame, as_table, complete, dense, draw, newton, voted
from benchmarks.designs.tables import as_read
from btjax.table.table import Table

Rng = np.random.Generator
# On `complete(4)`. The first response beats each other, and barely has the top score. The three
# others go round, so the second loses heavily. `BEATEN` has it barely ahead instead.
UNBEATEN = logit([0.55, 0.55, 0.55, 0.9, 0.25, 0.8])
BEATEN = logit([0.53, 0.53, 0.53, 0.95, 0.25, 0.8])


def as_margins(edges: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Prompts × responses × responses: how far above ½ the first's chance against the second is."""
    margins = np.zeros((len(chance), edges.max() + 1, edges.max() + 1))
    margins[:, *edges.T], margins[:, *edges.T[::-1]] = chance - 0.5, 0.5 - chance
    return margins


class Contest(NamedTuple):
    """A table, and for each prompt and edge the true chance and the number of votes."""

    table: Table
    edges: np.ndarray
    chance: np.ndarray
    votes: np.ndarray | int = 1

    def regrets(self) -> np.ndarray:
        """Each prompt's, for the top of the Bradley–Terry fit to the true chances."""
        wins = self.votes * self.chance
        top = newton(dense(self.edges), wins, self.votes - wins, 1e-7).argmax(axis=1)
        return as_margins(self.edges, self.chance)[np.arange(len(top)), :, top].max(axis=1)


def _in_order(frame: pd.DataFrame) -> Table:
    """Prompts' names are texts, which sort as their numbers do only if they are equally long."""
    return as_read(frame.assign(prompt=frame.prompt + 10_000))


def fields(
    rng: Rng, edges: np.ndarray, prompts: int, cyclic: float, spread: float = 0.5
) -> np.ndarray:
    """Logits, from rewards with the deviation `spread` and a cycle of that root mean square."""
    return spread * draw(rng, edges, 1, prompts, cyclic / spread).logits


def by_strangers(
    rng: Rng, edges: np.ndarray, logits: np.ndarray, votes: int | list[int]
) -> Contest:
    """Independent votes. Each pair has one of the listed numbers."""
    counts = rng.choice(np.atleast_1d(votes), logits.shape)
    return Contest(as_table(voted(rng, edges, logits, counts)), edges, expit(logits), counts)


def by_voters(rng: Rng, voters: Electorate) -> Contest:
    """Every voter judges every pair."""
    return Contest(_in_order(voters.frame(rng)), voters.edges, voters.chance)


def by_partisans(
    rng: Rng, edges: np.ndarray, logits: np.ndarray, prompts: int, voters: int
) -> Contest:
    """Every prompt has these logits, and each voter leans one way for good on each pair."""
    chance = np.tile(expit(logits), (prompts, 1))
    lean = np.minimum(chance, 1 - chance)[..., None] * rng.uniform(-1, 1, (len(edges), voters))
    won = rng.random(lean.shape) < chance[..., None] + lean
    return by_voters(rng, Electorate(edges, won, chance))


def by_position(rng: Rng, edges: np.ndarray, logits: np.ndarray, bias: float) -> Contest:
    """Of a pair's 30 votes, 27 have one order. The truth is free of the first position's `bias`."""
    usual = rng.choice([3, 27], logits.shape)
    votes = np.hstack([usual, 30 - usual])
    wins = rng.binomial(votes, expit(np.hstack([logits, -logits]) + bias))
    frame = as_frame(np.vstack([edges, edges[:, ::-1]]), wins_a=wins, wins_b=votes - wins)
    return Contest(_in_order(frame), edges, expit(logits))


def by_ballots(rng: Rng, n: int, ballots: int) -> Contest:
    """One prompt, ranked by three camps."""
    rewards, edges = rng.normal(scale=3, size=(3, n)), complete(n)
    utility = rewards[rng.integers(3, size=ballots)] + rng.gumbel(size=(ballots, n))
    return Contest(ballots_table(utility), edges, expit(rewards @ dense(edges)).mean(0)[None])


def by_graders(rng: Rng, logits: np.ndarray, n: int, votes: int) -> Contest:
    """Five grades, of which the middle one is half a win."""
    grades = adjacent(rng, np.repeat(logits[..., None], votes, axis=2), FIVE)
    return Contest(graded_table(grades, 5), complete(n), chances(logits, FIVE) @ [1, 1, 0.5, 0, 0])


def with_repeats(rng: Rng, edges: np.ndarray, logits: np.ndarray, voters: int) -> Contest:
    """Each voter sees every pair three times, and leans one way on it."""
    chance = expit(logits)
    lean = np.minimum(chance, 1 - chance)[..., None] * rng.uniform(-1, 1, (*chance.shape, voters))
    won = rng.random((3, *lean.shape)) < chance[..., None] + lean
    frame = pd.concat([Electorate(edges, x, chance).frame(rng) for x in won])
    return Contest(_in_order(frame), edges, chance)
