"""What is asked of one table, and the means of answering."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from btjax.batching.runner import Runner
from btjax.inference.recurring_pairs import RecurringPairs
from btjax.table.probabilities import PairLogits
from btjax.table.table import Table

ModelScores = Float[np.ndarray, " responses"] | PairLogits


class Rules(NamedTuple):
    """What a verdict is held to, and whether a voter's votes count as fresh draws."""

    alpha: float = 0.05
    tolerance: float = 0.2
    independent: bool = False


@dataclass(frozen=True)
class Study:
    """Every step of the pipeline takes one."""

    table: Table
    rules: Rules
    runner: Runner
    recurring: RecurringPairs | None = None  # Without them, nothing is looked for across prompts.
    position: bool = False  # Whether to test again with a position effect, even if none shows.
    scores: ModelScores | None = None  # A reward model's.
