"""A test for cycles that needs no fit, and holds however each voter's own votes hang together.

Three different voters, one on each side of a triangle, go round it one way with chance
`H_ab H_bc H_ca`, and the other way with chance `H_ba H_cb H_ac`. The ratio is `exp Ω`, so the
difference Δ is 0 exactly when Ω is. Two sets of voters give independent estimates of Δ, whose
product has mean Δ².
"""

import itertools

import numpy as np
from jaxtyping import Float, Int

from btjax.evidence.few_clusters import FEWEST
from btjax.inference.estimate import normal_tail
from btjax.table.ragged import PromptGraphs, Runs
from btjax.table.table import Table

_SPLITS, _CHUNK = 10, 4096
_MOST_PATHS = 200_000  # Or four for each pair, if that is more. Beyond it, triangles are sampled.


def triangle_p(
    table: Table,
    by_bloc: Int[np.ndarray, "pairs 2 blocs"],
    present: Int[np.ndarray, " prompts"],
    design_effect: float,
    rng: np.random.Generator,
) -> float | None:
    """Of all prompts together. None unless ten have a triangle that four voters judged.

    Each prompt has so many blocs `present`. The variance is the scatter between prompts, times
    `design_effect`.
    """
    sides = _triangles(table, rng)
    size, prompt = table.tallies.sum(axis=1)[sides], table.pairs.prompts()[sides[:, 0]]
    usable = (size.min(axis=1) >= 2) & (size.sum(axis=1) >= 6) & (present[prompt] >= 4)
    sides, size, prompt = sides[usable], size[usable], prompt[usable]
    if len(np.unique(prompt)) < FEWEST:
        return None

    products = np.zeros(len(sides))
    for blocs in np.unique(present[prompt]).tolist():
        members, splits = np.flatnonzero(present[prompt] == blocs), _splits(blocs, rng)
        for chunk in np.split(members, range(_CHUNK, len(members), _CHUNK)):
            counts = by_bloc[sides[chunk].T, :, :blocs].astype(np.float64)
            products[chunk] = _products(counts, splits, size[chunk].prod(axis=1))
    sums = np.bincount(prompt, products)
    if not sums.any():
        return 1.0
    return normal_tail(float(sums.sum() / np.sqrt(design_effect * sums @ sums)))


def _products(
    counts: Float[np.ndarray, "3 triangles 2 blocs"],
    splits: Float[np.ndarray, "blocs splits"],
    triples: Float[np.ndarray, " triangles"],
) -> Float[np.ndarray, " triangles"]:
    """Each triangle's mean over the splits, weighted by about the square of its votes a pair.

    Fewer than six voters cannot make two sets of three. One voter's own circulation then says
    which way round to count the others' Δ.
    """
    ab, bc, ac = counts
    one_way, other_way = (ab[:, 0], bc[:, 0], ac[:, 1]), (ab[:, 1], bc[:, 1], ac[:, 0])
    sets = np.hstack([splits, 1 - splits])
    first, second = np.hsplit(_trios(*one_way, sets) - _trios(*other_way, sets), 2)
    if len(splits) < 6:
        return np.mean((sum(one_way) - sum(other_way)) @ splits * second, axis=1) / triples ** (
            2 / 3
        )
    return np.mean(first * second, axis=1) * 64 / triples ** (4 / 3)


def _trios(x: np.ndarray, y: np.ndarray, z: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """`Σ x_u y_v z_w` over three different members of each set, by inclusion and exclusion."""
    X, Y, Z = x @ sets, y @ sets, z @ sets
    return X * (Y * Z - y * z @ sets) - x * y @ sets * Z - x * z @ sets * Y + 2 * x * y * z @ sets


def _splits(blocs: int, rng: np.random.Generator) -> Float[np.ndarray, "blocs splits"]:
    """Which blocs are in the first set: each alone, or else half of them."""
    if blocs < 6:
        return np.eye(blocs)
    if blocs == 6:
        return np.array(
            [np.isin(range(6), x) for x in itertools.combinations(range(5), 3)], float
        ).T
    return rng.permuted(np.tile(np.arange(blocs)[:, None] % 2.0, _SPLITS), axis=0)


def _triangles(graphs: PromptGraphs, rng: np.random.Generator) -> Int[np.ndarray, "triangles 3"]:
    """The pairs `(a, b)`, `(b, c)` and `(a, c)` of each, from paths of two pairs that close."""
    (a, b), size = graphs.ends().T, graphs.responses.starts[-1]
    leaving = Runs.of(np.bincount(a, minlength=size))  # The pairs are in order of their ends.
    paths = Runs.of(leaving.sizes[b])
    every, most = int(paths.starts[-1]), max(_MOST_PATHS, 4 * len(a))
    path = np.arange(every) if every <= most else np.sort(rng.integers(every, size=most))
    ab = np.searchsorted(paths.starts, path, "right") - 1
    bc = leaving.starts[b[ab]] + path - paths.starts[ab]
    codes, closing = a * size + b, a[ab] * size + b[bc]
    ac = np.minimum(np.searchsorted(codes, closing), len(a) - 1)
    return np.stack([ab, bc, ac], axis=1)[codes[ac] == closing]
