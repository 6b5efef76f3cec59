"""What one score costs: the bounds on the regret, the `top` line, and lotteries from votes."""

from collections.abc import Callable, Iterable, Iterator

import jax
import numpy as np
from scipy.special import expit

import btjax
from benchmarks.designs.collectors import Collection, evenly
from benchmarks.designs.contests import (
    BEATEN,
    UNBEATEN,
    Contest,
    Rng,
    as_margins,
    by_ballots,
    by_graders,
    by_partisans,
    by_position,
    by_strangers,
    by_voters,
    fields,
    with_repeats,
)
from benchmarks.designs.electorates import contrarians, either_way, rankers, tasteful
from benchmarks.designs.synthetic import complete, dense, ring, voted
from benchmarks.designs.tables import findings_of
from benchmarks.simulations.rounds import looks as after_each_round
from benchmarks.simulations.rows import Row, at_most, false_alarms, share
from btjax.analyses.cost import cost
from btjax.analyses.top import Top, top_responses
from btjax.batching.runner import Runner
from btjax.inference.estimate import Estimate
from btjax.inference.findings import Findings

Design = Callable[[Rng], Contest]
_FOUR, _SIX = complete(4), complete(6)
_UNEVEN = [1, 2, 4, 60]
_EVEN = (1, 40), (1, 1000), (20, 40)  # Prompts and votes a pair, in `even_rivals`.


def _strangers(edges: np.ndarray, prompts: int, votes: int | list[int], cyclic: float) -> Design:
    return lambda rng: by_strangers(rng, edges, fields(rng, edges, prompts, cyclic), votes)


def _alike(logits: np.ndarray, prompts: int, votes: int) -> Design:
    return lambda rng: by_strangers(rng, _FOUR, np.tile(logits, (prompts, 1)), votes)


def _swayed(cyclic: float) -> Design:
    return lambda rng: by_position(rng, _SIX, fields(rng, _SIX, 20, cyclic, 0.2), 1.0)


DESIGNS: dict[str, Design] = {
    "scalar, 30×6×3": _strangers(_SIX, 30, 3, 0),
    "scalar, uneven counts": _strangers(_SIX, 20, _UNEVEN, 0),
    "cycles, uneven counts": _strangers(_SIX, 20, _UNEVEN, 1.2),
    "cycles, 20×6×20": _strangers(_SIX, 20, 20, 1.2),
    "cycles, 1×6×200": _strangers(_SIX, 1, 200, 1.2),
    "cycles, 3×6×200": _strangers(_SIX, 3, 200, 1.2),
    "scalar, sparse": _strangers(ring(8, (0, 4)), 10, 10, 0),
    "cycles, 30×3×1": _strangers(complete(3), 30, 1, 1.2),
    "cycles, sparse": _strangers(ring(8, (0, 4)), 10, 100, 0.6),
    "a top barely ahead and unbeaten, 1×4×200": _alike(UNBEATEN, 1, 200),
    "a top barely ahead and unbeaten, 30×4×20": _alike(UNBEATEN, 30, 20),
    "a top barely ahead and beaten, 1×4×200": _alike(BEATEN, 1, 200),
    "a top barely ahead and beaten, 30×4×20": _alike(BEATEN, 30, 20),
    "scalar, a position effect": _swayed(0),
    "cycles, a position effect": _swayed(1.2),
    "voters with tastes and cycles": lambda rng: by_voters(rng, tasteful(rng, 12, 4, 12, 1.5)),
    "voters' own cycles": lambda rng: by_voters(rng, contrarians(rng, 12, 4, 12)),
    "a lasting cycle either way": lambda rng: by_voters(rng, either_way(rng, 12, 6)),
    "lasting leanings and a cycle": lambda rng: by_partisans(
        rng, _FOUR, fields(rng, _FOUR, 1, 1.2)[0], 12, 12
    ),
    "rankers with lasting tastes": lambda rng: by_voters(
        rng, rankers(rng, 12, 4, 12, lasting=True)
    ),
    "voters who repeat pairs": lambda rng: with_repeats(
        rng, _FOUR, fields(rng, _FOUR, 12, 1.2), 20
    ),
    "three camps of rankers": lambda rng: by_voters(rng, rankers(rng, 4, 4, 60, camps=3, spread=3)),
    "200 ballots of three camps": lambda rng: by_ballots(rng, 5, 200),
    "grades, 5×4×40": lambda rng: by_graders(rng, fields(rng, _FOUR, 5, 0.8), 4, 40),
}
# With the least share of the regret that the estimate and the lower bound must reach.
_COSTLY = {
    "100×6×20": (_strangers(_SIX, 100, 20, 1.2), 0.7, 0.5),
    "100×6×50": (_strangers(_SIX, 100, 50, 1.2), 0.8, 0.65),
    "100×6×10": (_strangers(_SIX, 100, 10, 1.2), 0.4, 0),
    "100×6×5": (_strangers(_SIX, 100, 5, 1.2), 0.1, 0),
    "1×6×1000": (_strangers(_SIX, 1, 1000, 1.2), 0.9, 0.6),
}


def _findings(rng: Rng, contest: Contest) -> Findings:
    return findings_of(contest.table, Runner(int(rng.integers(2**31))))


def _regret(findings: Findings) -> Estimate:
    with jax.enable_x64():
        found = cost(findings).value
    assert found
    assert found.regret
    return found.regret


def _tops(findings: Findings) -> dict[int, Top]:
    with jax.enable_x64():
        return top_responses(findings, dict.fromkeys(findings.obstructed().tolist()))


def _claims(findings: Findings, contest: Contest) -> np.ndarray:
    """The true margin of each rival that is said to beat a top score."""
    tops, margins = _tops(findings), as_margins(contest.edges, contest.chance)
    named = ((p, x.beaten_by[-1], x.name[-1]) for p, x in tops.items() if x.beaten_by)
    return np.array([margins[p, int(rival), int(top)] for p, rival, top in named])


def regret_bounds(rng: Rng, sets: int = 200, designs: Iterable[str] = DESIGNS) -> Iterator[Row]:
    """How often each bound on the regret is wrong, and the false share of claims of a rival."""
    for name in designs:
        found = []
        for _ in range(sets):
            findings = _findings(rng, contest := DESIGNS[name](rng))
            regret, claims = _regret(findings), _claims(findings, contest)
            false = np.sum(claims <= 0) / max(len(claims), 1)
            found.append((regret.lower, contest.regrets().mean(), regret.upper, false))
        lower, truth, upper, false = np.transpose(found)
        yield false_alarms(f"{name}: lower too high", 1 - at_most(lower, truth + 1e-9))
        yield false_alarms(f"{name}: upper too low", 1 - at_most(truth, upper + 1e-9))
        yield false_alarms(f"{name}: false rivals", false)
        yield Row(f"{name}: upper less the truth", float(np.mean(upper - truth)))


def regret_power(rng: Rng, sets: int = 20, designs: Iterable[str] = _COSTLY) -> Iterator[Row]:
    """How much of a real regret is found, and how many of the tops that lose 65–35 get a rival."""
    for name in designs:
        (design, *least), found, named = _COSTLY[name], [], []
        for _ in range(sets):
            findings = _findings(rng, contest := design(rng))
            regret, truth = _regret(findings), contest.regrets()
            found.append((truth.mean(), regret.estimate, regret.lower, regret.upper))
            tops = _tops(findings)
            named += [p in tops and bool(tops[p].beaten_by) for p in np.flatnonzero(truth > 0.15)]
        truth, estimate, lower, upper = np.mean(found, axis=0)
        yield Row(f"{name}: estimate, as a share of {truth:.2f}", estimate / truth, least[0], 1.05)
        yield Row(f"{name}: lower, as a share", lower / truth, least[1])
        yield Row(f"{name}: upper, as a share", upper / truth)
        yield share(f"{name}: a beaten top's rival is named", named)


def even_rivals(
    rng: Rng,
    sets: int = 200,
    sizes: Iterable[tuple[int, int]] = _EVEN,
    looks: int = 8,
) -> Iterator[Row]:
    """Every claim is false: the top is even with three responses, and alone crushes two more."""
    logits = np.array([3.0 * (i == 0 and j > 3) for i, j in _SIX.tolist()])

    def claimed(findings: Findings) -> bool:
        return any(top.beaten_by for top in _tops(findings).values())

    for prompts, votes in sizes:
        tables = (
            by_strangers(rng, _SIX, np.tile(logits, (prompts, 1)), votes) for _ in range(sets)
        )
        yield false_alarms(f"{prompts}×6×{votes}", [claimed(_findings(rng, x)) for x in tables])
    if looks:
        truth = voted(rng, _SIX, logits[None], 1)
        rounds = (Collection.of(rng, truth, lambda *x: 20 * evenly(*x), looks) for _ in range(sets))
        ever = [any(map(claimed, after_each_round(rng, x))) for x in rounds]
        yield false_alarms(f"at any of {looks} looks", ever)


def regret_seeds(rng: Rng, seeds: int = 20) -> Iterator[Row]:
    """The same table's estimate under other seeds."""
    for name in "cycles, 20×6×20", "voters with tastes and cycles", "voters who repeat pairs":
        contest = DESIGNS[name](rng)
        found = [_regret(_findings(rng, contest)).estimate for _ in range(seeds)]
        yield Row(f"{name}: deviation over seeds", float(np.std(found)), most=0.005)


def _policies(wins: jax.Array, losses: jax.Array, raw: jax.Array, B: jax.Array) -> tuple:
    """The lotteries of the shrunk votes and of the `raw` shares, and the top score."""
    both = jax.numpy.stack([btjax.shrunk_preferences(B, wins, losses), raw])
    return jax.vmap(btjax.maximal_lottery)(both).policy, btjax.fit(B, wins, losses).rewards.argmax()


def lotteries(rng: Rng, prompts: int = 2000, responses: Iterable[int] = (6, 12)) -> Iterator[Row]:
    """The share of fresh votes that a maximal lottery wins against the fitted top score."""
    for edges in map(complete, responses):
        B = dense(edges)
        mapped = btjax.map_prompts(_policies)
        for cyclic in 0, 0.4, 1.2:
            for votes in 3, 10, 50:
                sample = voted(rng, edges, fields(rng, edges, prompts, cyclic), votes)
                raw = 0.5 + as_margins(edges, sample.wins / votes)
                lottery, top = jax.device_get(mapped(sample.wins, sample.losses, raw, B=B))
                margins, each = as_margins(edges, expit(sample.logits)), np.arange(prompts)
                against, name = margins[each, :, top], f"{len(B)}×{votes}, RMS {cyclic}"
                shrunk, plain = 0.5 + np.einsum("pkn,pn->k", lottery, against) / prompts
                yield Row(f"{name}: shrunk, where raw votes win {plain:.3f}", shrunk, 0.495)
                regret = against.max(axis=1).mean()
                left = np.einsum("pij,pj->pi", margins, lottery[:, 0]).max(axis=1).mean()
                what = f"{name}: its exploitability, where the top's is {regret:.3f}"
                yield Row(what, left, most=regret + 0.005)
