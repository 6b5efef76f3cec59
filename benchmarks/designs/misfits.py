"""True chances that no rewards fit, in shapes that make their size hard to measure."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, rel_entr

from benchmarks.designs.synthetic import Sample, complete, dense, draw, newton, voted

Rng = np.random.Generator


class Truth(NamedTuple):
    """Prompts that share a connected graph, with each pair's chance and its number of votes."""

    edges: np.ndarray
    chance: np.ndarray  # Prompts × pairs.
    votes: np.ndarray | int

    def sample(self, rng: Rng) -> Sample:
        """Independent votes."""
        return voted(rng, self.edges, logit(self.chance), self.votes)

    def sizes(self) -> tuple[float, float]:
        """θ and the floor, over the votes on pairs that lie on a cycle."""
        B, H = dense(self.edges), self.chance
        votes = np.broadcast_to(self.votes, H.shape)
        gaps = newton(B, votes * H, votes * (1 - H), 1e-6) @ B
        p, q = expit(gaps), expit(-gaps)
        votes = votes * (np.diag(np.linalg.pinv(B) @ B) < 1 - 1e-9)
        square, floor = (H - p) ** 2, rel_entr(H, p) + rel_entr(1 - H, q)
        return 4 * np.average(square, weights=votes) ** 0.5, np.average(floor, weights=votes)


def swirled(
    rng: Rng,
    edges: np.ndarray,
    prompts: int,
    votes: np.ndarray | int,
    cyclic: float | np.ndarray = 0.0,
    spread: float = 1.0,
    guessed: float = 0.0,
) -> Truth:
    """Rewards of that `spread`, and cycles of that RMS in logits. Some votes are `guessed`."""
    logits = spread * draw(rng, edges, 1, prompts, np.divide(cyclic, spread)).logits
    return Truth(edges, guessed / 2 + (1 - guessed) * expit(logits.clip(-15, 15)), votes)


def on_some_pairs(rng: Rng, prompts: int, votes: int, lopsided: bool, size: float) -> Truth:
    """Six responses lie far apart. Noise moves only the lopsided pairs, or only the even ones."""
    edges = complete(6)
    gaps = 2 * draw(rng, edges, 1, prompts).logits
    noise = size * rng.normal(size=gaps.shape) * ((np.abs(gaps) > 2) == lopsided)
    return Truth(edges, expit((gaps + noise).clip(-15, 15)), votes)


def giant_killer(n: int, prompts: int, votes: int, upsets: float) -> Truth:
    """Votes follow a ranking, but that the last response sometimes beats the first."""
    chance = np.full((prompts, n * (n - 1) // 2), 1 - 1e-6)
    chance[:, n - 2] = 1 - upsets
    return Truth(complete(n), chance, votes)


def grid(rows: int, columns: int) -> np.ndarray:
    """Each response meets its neighbours, so that no cycle is a triangle."""
    node = np.arange(rows * columns).reshape(rows, columns)
    sides = (node[:, :-1], node[:, 1:]), (node[:-1], node[1:])
    return np.array(sorted(x for a, b in sides for x in zip(a.flat, b.flat, strict=True)))
