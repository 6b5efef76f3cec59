"""The audit's explanations: position, shared cycles and voters."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

import btjax
from benchmarks.designs.synthetic import as_frame, cast, cast_table, complete, draw
from benchmarks.designs.tables import as_read
from benchmarks.simulations.rows import Row, at_most, covers, false_alarms, rate, rejects, share
from btjax.analyses.shared_cycles import SharedCycles
from btjax.analyses.voters import Voter
from btjax.inference.position import position_within_pairs

_PAIRS = complete(5)
_BOTH_ORDERS = np.concatenate([_PAIRS, _PAIRS[:, ::-1]])


def position(rng: np.random.Generator, sets: int = 20) -> Iterator[Row]:
    """A first position worth 0.8, on 2,000 prompts of 5 responses with each order once."""
    errors = []
    for _ in range(sets):
        logits = draw(rng, _PAIRS, 1, 2000).logits
        frame = cast(rng, _BOTH_ORDERS, np.hstack([logits, -logits]) + 0.8, 1)
        summary = btjax.audit(as_read(frame)).summary
        errors.append(
            [summary.position.estimate - 0.8, summary.adjusted.effects["position"].estimate - 0.8]
        )
    for method, error in zip(("within pairs", "given the totals"), np.abs(errors).T, strict=True):
        yield Row(f"largest error {method}, of {sets}", float(error.max()), most=0.08)


def adjusted(rng: np.random.Generator, sets: int = 200) -> Iterator[Row]:
    """Where each pair always has one order, a position effect alone makes cycles. So can style."""
    style = rng.normal(size=(100, len(_PAIRS)))
    for name, design, covariate in (("position", 1, None), ("a covariate", style, "x")):
        for cyclic in (0, 0.7):
            found = []
            for _ in range(sets if cyclic == 0 else sets // 10):
                frame = cast(
                    rng, _PAIRS, draw(rng, _PAIRS, 1, 100, cyclic).logits + 0.8 * design, 6
                )
                table, seed = as_read(frame.assign(x=style.ravel()), covariate), rng.integers(2**31)
                summary = btjax.audit(table, seed=int(seed), position=not covariate).summary
                (effect,) = summary.adjusted.effects.values()
                found.append(
                    (summary.p_value, summary.adjusted.p_value, effect.lower, effect.upper)
                )
            before, after, lower, upper = np.transpose(found)
            if cyclic:
                yield share(f"{name} and RMS 0.7: cycles remain", rejects(after), 0.9)
            else:
                yield share(f"{name} alone: obstructed at first", rejects(before), 0.6)
                yield false_alarms(f"{name} alone: cycles remain", rejects(after))
                yield false_alarms(
                    f"{name} alone: effect not covered", 1 - covers(lower, 0.8, upper)
                )


def shared(rng: np.random.Generator, sets: int = 200) -> Iterator[Row]:
    """200 prompts of 5 responses. The shared cycle adds 0.7 round the first three."""
    swirl = 0.7 * np.array([{(0, 1): 1, (1, 2): 1, (0, 2): -1}.get((i, j), 0) for i, j in _PAIRS])

    def found(logits: np.ndarray, votes: int) -> SharedCycles:
        return btjax.audit(
            cast_table(rng, _PAIRS, logits, votes), seed=int(rng.integers(2**31))
        ).summary.shared_cycles

    named = [
        found(draw(rng, _PAIRS, 1, 200).logits + swirl, 1).witness for _ in range(sets // 4 + 1)
    ]
    yield share("5×1: cycle named", [x == list("012") for x in named], 0.8)
    for what, votes, cyclic in (("5×1, no cycle", 1, 0), ("5×10, each prompt's own cycles", 10, 1)):
        p_values = [
            found(draw(rng, _PAIRS, 1, 200, cyclic).logits, votes).p_value for _ in range(sets)
        ]
        yield false_alarms(f"{what}: found shared", rejects(p_values))


def voters(rng: np.random.Generator, sets: int = 200) -> Iterator[Row]:
    """Five judges, named as the responses, vote on 60 prompts; 40 others on a few pairs each."""

    def audit(sharpness: np.ndarray, vanity: float) -> dict[str, Voter]:
        logits = draw(rng, _PAIRS, 1, 60).logits + _PAIRS @ [1, -1] * 0.5
        blank, votes = as_frame(_PAIRS, logit=logits).drop(columns="logit"), []
        for v, sharp in enumerate(sharpness):
            lean = sharp * logits + vanity * ((_PAIRS == 1) @ [1, -1]) * (v == 1)
            won = (rng.random(lean.shape) < expit(lean)).ravel()
            rows = rng.choice(won.size, won.size if v < 5 else 3 * (v - 4), replace=False)
            votes.append([rows, won[rows], np.full(len(rows), v)])
        rows, won, voter = np.hstack(votes)
        frame = blank.iloc[rows].assign(winner=np.where(won, "a", "b"), voter=voter)
        return {voter.name: voter for voter in btjax.audit(as_read(frame)).voters}

    alike = [audit(np.ones(45), 0) for _ in range(sets)]
    flagged = rejects([[x.q_value for x in each.values()] for each in alike])
    yield false_alarms("all alike: any voter flagged", flagged.max(axis=1))
    sharpness = np.r_[0.3, np.ones(43), 0]
    mixed = [audit(sharpness, 1) for _ in range(sets)]
    flagged = rejects([each["44"].q_value for each in mixed])
    yield share("a voter who clicks at random: flagged", flagged, 0.8)
    noisy, vain = (
        1 - at_most([each[name].self_preference.lower for each in mixed], 0) for name in "01"
    )
    yield share("a judge that favours itself: found", vain, 0.8)
    yield false_alarms("a noisy judge of a weak model: said to", noisy)
    fair = rejects([each[name].self_preference.p_value for each in alike for name in "04"])
    yield false_alarms("fair judges of the weakest and the strongest: said to", fair)


def few_clusters(rng: np.random.Generator, sets: int = 400) -> Iterator[Row]:
    """Intervals that rest on the scatter of about ten voters or prompts."""
    sides = np.where(np.arange(20) < 10, 1, -1)
    for name, shares in {"even": np.ones(10), "uneven": 1 / np.arange(1.0, 13)}.items():
        voter = np.repeat(np.arange(len(shares)), np.round(4 * shares / shares.min()).astype(int))
        found = []
        for _ in range(sets):
            habit = rng.normal(scale=0.7, size=len(shares))[voter, None]
            logits = sides * np.tile(draw(rng, _PAIRS, 1, len(voter)).logits, 2) + habit
            frame = cast(rng, _BOTH_ORDERS, logits, 1).assign(voter=np.repeat(voter, 20))
            found.append(position_within_pairs(as_read(frame), False).p_value)  # pyright: ignore
        yield false_alarms(f"{name} voters, whose habits cancel: a position effect", rejects(found))

    covered = []
    for _ in range(sets):
        logits = draw(rng, _PAIRS, 1, 14, cyclic=0.3).logits
        frame = as_frame(_PAIRS, p_a=expit(logits + rng.normal(0.5, 0.2, (14, 1))))
        adjusted = btjax.audit(as_read(frame), position=True).summary.adjusted
        effect = adjusted.effects["position"]
        covered.append(covers(effect.lower, 0.5, effect.upper))
    yield rate("a judge on 14 prompts: its position effect is covered", covered, 0.9)
