"""Simulated judges for `probe`, whose responses' texts are their numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from benchmarks.designs.synthetic import complete, draw


@dataclass
class Judge:
    """`logits[prompt, first, second]` is for the first. It counts its answers."""

    logits: np.ndarray
    rng: np.random.Generator
    manner: str = "sampled"
    noise: float = 0.0
    calls: int = 0

    @classmethod
    def of(
        cls, rng: np.random.Generator, n: int, cyclic: np.ndarray, position: float = 0.0, **how: Any
    ) -> "Judge":
        """With a prompt for each root mean square in `cyclic`."""
        edges, logits = complete(n), np.zeros((len(cyclic), n, n))
        logits[:, *edges.T] = draw(rng, edges, 1, len(cyclic), np.asarray(cyclic)).logits
        return cls(logits - logits.transpose(0, 2, 1) + position, rng, **how)

    def responses(self) -> dict[str, dict[str, str]]:
        prompts, n, _ = self.logits.shape
        return {str(p): {f"r{i}": str(i) for i in range(n)} for p in range(prompts)}

    def __call__(self, prompts: list[str], firsts: list[str], seconds: list[str]) -> np.ndarray:
        """Votes that are `sampled` or `greedy`, or probabilities: `soft`, or in `tenths`."""
        self.calls += len(prompts)
        logits = self.logits[*np.array([prompts, firsts, seconds], int)]
        p = expit(logits + self.noise * self.rng.normal(size=len(logits)))
        if self.manner in ("soft", "tenths"):
            return p if self.manner == "soft" else p.round(1)
        bar = self.rng.random(len(p)) if self.manner == "sampled" else 0.5
        return np.where(p > bar, "a", "b")
