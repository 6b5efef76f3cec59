"""Which questions to put to a judge next, and when to stop.

Each choice depends only on the answers so far, so a run that resumes goes on where it was.
"""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Bool, Int

from btjax.batching.runner import Runner, Stream
from btjax.collection import determinism
from btjax.collection.unanswered import given_up, in_outage, spent
from btjax.collection.votes import table_of_votes
from btjax.evidence.e_value import SIZES, over_sizes
from btjax.evidence.multiple_testing import benjamini_hochberg
from btjax.inference.martingale import Martingales, p_from_e
from btjax.inference.position import position_over_looks
from btjax.inference.rounds import needs_matching, to_weigh
from btjax.inference.study import Rules, Study
from btjax.outcomes.wins import evidence_in_rounds
from btjax.table.questions import Answers, Questions, Responses
from btjax.table.ragged import PerPrompt, Runs

# The study `following_evidence` measures the calls that these save.
_NEIGHBOURS = 4  # A visit compares each response with so many on either side of it, on a ring.
_SHARE, _GROWTH = 0.1, 0.05  # A round visits this share of the prompts, or adds this of the votes.
_STRONG, _FADED = np.searchsorted(SIZES, 0.8), np.log(0.01)  # A martingale this low is given up.
_MANY_VISITS = 50  # On a single cycle one fades only slowly, but this many would have shown it.
_LOOK_EVERY = 4  # Rounds between two looks at the bound on θ, which takes a whole exact test.


@dataclass
class Planner:
    """It keeps the martingales of the rounds that it has seen, only to save time."""

    responses: Responses
    budget: int
    batch: int
    rules: Rules
    runner: Runner
    start: int = 0  # The replies that earlier runs logged.
    _martingales: Martingales = field(default_factory=Martingales.none)
    _settled: int = 0
    _matched: bool = False

    def next_round(self, answers: Answers) -> Questions:
        """None at all once the budget is spent, or no more would help."""
        left = self.budget - spent(answers, self.start)
        if left < 1:
            return np.zeros(0, int)
        size, given = 2 * len(self.responses.edges), answers.given()
        closed = given_up(answers, self.start, size)
        if determinism.varies(given):
            counts = closed[answers.question] | ~in_outage(answers, self.start)
            asked = np.bincount(answers.question[counts], minlength=size)
            return self._following_evidence(given, asked, self._has_loop(closed))[: left - left % 2]
        wanted = ~closed & (np.bincount(given.question, minlength=size) == 0)
        return self._each_once(given, np.bincount(answers.question, minlength=size), wanted, left)

    def _each_once(
        self, answers: Answers, asked: np.ndarray, wanted: np.ndarray, left: int
    ) -> Questions:
        """One batch, a few repeats, all that remains, and then repeats of what looks like slips."""
        affordable = max(self.budget // 6 * 2, self.budget - len(asked))
        last = min(determinism.repeats_needed(len(asked)), affordable)
        early, first = last // 4 * 2 - answers.repeated().sum(), not len(answers.p)
        unasked = self.responses.pairs.count(wanted[::2] | wanted[1::2]) > 0
        room = (left if first and left - last < 2 else left - last) * unasked.any()
        room -= room % 2 * (wanted.sum() > room)  # Where not all fit, both orders stay together.
        if room > 0 and (first or not 0 < early < room):
            prompts = self._in_order(-self._visits(asked), unasked)
            prompts = self._enough(prompts, self.batch) if first else prompts
            questions = self._visit(prompts, np.where(wanted, asked > 0, 2))
            return questions[wanted[questions]][:room]
        if first:  # The judge has failed on them all.
            return answers.question
        due = early if room > 0 else last - determinism.latest_repeats(answers)
        return determinism.worth_repeating(self.responses, answers, int(np.clip(due, 0, left)))

    def _following_evidence(
        self, answers: Answers, asked: np.ndarray, usable: PerPrompt
    ) -> Questions:
        """Visits the prompts with the most evidence for each visit, of those not yet named."""
        if not usable.any():
            return np.zeros(0, int)
        responses, alpha = self.responses, self.rules.alpha
        table, own = table_of_votes(responses, answers)
        rounds, runner = len(table.rounds), self.runner.suited_to(table)
        if (matched := needs_matching(position_over_looks(table, True), alpha)) != self._matched:
            self._martingales, self._settled, self._matched = Martingales.none(), 0, matched
        later = Martingales.of(to_weigh(table, matched, runner), runner, self._settled)
        self._martingales = self._martingales.then(later._replace(prompt=own[later.prompt]))
        self._settled = rounds

        log_values, visits = self._martingales.by_prompt(len(responses)), self._visits(asked)
        log_e, unnamed = over_sizes(log_values), usable.copy()
        unnamed[named := own[benjamini_hochberg(p_from_e(log_e[own])) <= alpha]] = False
        if np.all(visits[unnamed] > 0):
            faded = (log_e < 0) & ((log_values[:, _STRONG] < _FADED) | (visits >= _MANY_VISITS))
            if np.all(faded[unnamed]) and self._martingales.log_e(rounds).max() >= -np.log(alpha):
                return np.zeros(0, int)
            if rounds % _LOOK_EVERY == 0 and not len(named):
                known = self._martingales._replace(
                    prompt=np.searchsorted(own, self._martingales.prompt)
                )
                found = evidence_in_rounds(Study(table, self.rules, runner), known).whole
                if found.effect_upper <= self.rules.tolerance:
                    return np.zeros(0, int)

        wanted = unnamed if unnamed.any() else usable
        prompts = self._in_order(log_e - np.log1p(visits), wanted)
        size = max(self.batch, int(_GROWTH * len(answers.p)))
        chosen = max(self._enough(prompts, size), prompts[: int(_SHARE * len(prompts))], key=len)
        questions = self._visit(chosen, asked)
        return np.tile(questions, max(size // len(questions), 2 if matched else 1))

    def _has_loop(self, closed: Bool[np.ndarray, " questions"]) -> PerPrompt:
        """Whether the pairs that the judge may still answer are as many as their responses."""
        graphs, kept = self.responses, ~(closed[::2] & closed[1::2])
        reached = np.bincount(graphs.ends()[kept].ravel(), minlength=len(graphs.names)) > 0
        return graphs.pairs.count(kept) >= np.maximum(graphs.responses.count(reached), 3)

    def _in_order(self, priority: PerPrompt, among: PerPrompt) -> Int[np.ndarray, " among"]:
        """The highest first, and equal ones at random."""
        order = np.lexsort(
            (self.runner.rng(Stream.order_of_prompts).random(len(priority)), -priority)
        )
        return order[among[order]]

    def _visit_sizes(self) -> PerPrompt:
        graphs = self.responses
        return 2 * np.minimum(graphs.pairs.sizes, _NEIGHBOURS * graphs.responses.sizes)

    def _visits(self, asked: np.ndarray) -> PerPrompt:
        """How many each prompt has had, or as good as."""
        calls = self.responses.pairs.count(asked.reshape(-1, 2).sum(axis=1))
        return calls / np.maximum(self._visit_sizes(), 1)

    def _enough(self, prompts: np.ndarray, questions: int) -> np.ndarray:
        """The first few, whose visits make so many."""
        return prompts[: np.searchsorted(np.cumsum(self._visit_sizes()[prompts]), questions) + 1]

    def _visit(self, prompts: np.ndarray, asked: np.ndarray) -> Questions:
        """The least asked questions of each, both orders together, and triangles first."""
        graphs = self.responses
        runs = Runs.of(2 * graphs.pairs.sizes[prompts])
        visit = runs.prompts()
        questions = 2 * graphs.pairs.starts[prompts][visit] + runs.places()
        of = graphs.responses.prompts()
        chance = self.runner.rng(Stream.order_of_responses).random(len(graphs.names))
        seat = np.argsort(np.lexsort((chance, of))) - graphs.responses.starts[of]
        low, high = np.sort([seat[x] for x in graphs.shown(questions)[1:]], axis=0)
        apart = np.minimum(high - low, graphs.responses.sizes[prompts][visit] - high + low)
        order = np.lexsort((low, high, (apart - 1) // _NEIGHBOURS, asked[questions], visit))
        return questions[order][runs.places() < self._visit_sizes()[prompts][visit]]
