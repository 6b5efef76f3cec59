"""A test for cycles that needs no fit, and holds however each voter's own votes hang together.

Three different voters, one on each side of a triangle, go round it one way with chance
`H_ab H_bc H_ca`, and the other way with chance `H_ba H_cb H_ac`. The ratio is `exp Ω`, so the
difference Δ is 0 exactly when Ω is. Two such trios give independent estimates of Δ, whose product
has mean Δ². The test sums it over all trios that share no voter, as a U-statistic.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int, Real

from btjax.batching.threads import side_by_side
from btjax.evidence.few_clusters import FEWEST
from btjax.inference.estimate import normal_tail
from btjax.table.ragged import PromptGraphs, Runs
from btjax.table.table import Table

_CHUNK = 256  # The sums of so many triangles fit the cache.
_MOST_PATHS = 200_000  # Or four for each pair, if that is more. Beyond it, triangles are sampled.
_ROUNDING = 1e-13  # A sum that is so small a part of its terms is 0.
Factors = Sequence[Float[np.ndarray, "triangles ways blocs"]]


def triangle_p(
    table: Table,
    by_bloc: Real[np.ndarray, "pairs 2 blocs"],
    present: Int[np.ndarray, " prompts"],
    design_effect: float,
    rng: np.random.Generator,
) -> float | None:
    """Of all prompts together. None unless ten have a triangle that four voters judged.

    `by_bloc` holds the sums of voters' mean votes, and each prompt has so many blocs `present`. The
    variance is the scatter between prompts, times `design_effect`.
    """
    sides = _triangles(table, rng)
    size, prompt = table.tallies.sum(axis=1)[sides], table.pairs.prompts()[sides[:, 0]]
    usable = (size.min(axis=1) >= 2) & (size.sum(axis=1) >= 6) & (present[prompt] >= 4)
    sides, size, prompt = sides[usable], size[usable], prompt[usable]
    if len(np.unique(prompt)) < FEWEST:
        return None

    def of_chunk(chunk: Int[np.ndarray, " some"]) -> Float[np.ndarray, " some"]:
        counts = by_bloc[sides[chunk].T, :, : present[prompt[chunk[0]]]].astype(np.float64)
        return _products(counts, size[chunk].prod(axis=1))

    alike = (np.flatnonzero(present[prompt] == blocs) for blocs in np.unique(present[prompt]))
    chunks = [x[i : i + _CHUNK] for x in alike for i in range(0, len(x), _CHUNK)]
    products = side_by_side(functools.partial(of_chunk, x) for x in chunks)
    sums = np.bincount(prompt[np.concatenate(chunks)], np.concatenate(list(products)))
    if not sums.any():
        return 1.0
    return normal_tail(float(sums.sum() / np.sqrt(design_effect * sums @ sums)))


def _products(
    counts: Float[np.ndarray, "3 triangles 2 blocs"], trios: Float[np.ndarray, " triangles"]
) -> Float[np.ndarray, " triangles"]:
    """Each triangle's estimate, weighted by about the square of its votes a pair.

    Fewer than six voters cannot make two trios. One voter's own circulation then says which way
    round to count the others' Δ.
    """
    (ab, bc, ac), blocs = counts, counts.shape[-1]
    sides = ab, bc, ac[:, ::-1]  # Each has the votes for one way round, and then for the other.
    if blocs < 6:
        circulation = np.sum([x[:, :1] - x[:, 1:] for x in sides], axis=0)
        one_way, other_way = _over_different_blocs(sides, [circulation])[:, 0]
        sums, weight = one_way - other_way, 1 / blocs / trios ** (2 / 3)
    else:
        ways = _over_different_blocs(sides, sides)
        sums = ways[0, 0] + ways[1, 1] - 2 * ways[0, 1]
        # Few blocs make fewer disjoint trios than their number suggests, and this offsets that.
        scarcity = 64 * math.comb(blocs - 6, blocs // 2 - 3) / math.comb(blocs, blocs // 2)
        weight = scarcity / trios ** (4 / 3)
    return weight * np.where(np.abs(sums) > _ROUNDING * trios**2, sums, 0)


def _over_different_blocs(left: Factors, right: Factors) -> Float[np.ndarray, "i j triangles"]:
    """The sum of the product of all the factors, where each is taken from a different bloc.

    It follows by inclusion and exclusion from the sums in which a set of factors shares one bloc.
    Such a set is a binary number, with the `right` factors in its lower digits.
    """
    x, y = _subset_products(left), _subset_products(right)
    gram = x.reshape(len(x), -1, x.shape[-1]) @ y.reshape(len(y), -1, y.shape[-1]).swapaxes(1, 2)
    gram = gram.reshape(*x.shape[:3], *y.shape[1:3]).transpose(1, 3, 2, 4, 0)
    shared, sums = gram.reshape(-1, *gram.shape[2:]), {}
    shared *= np.reshape([_mobius(x.bit_count()) for x in range(len(shared))], (-1, 1, 1, 1))
    for factors, rests in _splits(len(shared)):
        sums[factors] = shared[factors].copy()
        for rest in rests:
            sums[factors] += shared[factors - rest] * sums[rest]
    return sums[len(shared) - 1]


def _mobius(size: int) -> int:
    """The weight, in inclusion and exclusion, of so many factors in one bloc."""
    return -((-1) ** size) * math.factorial(max(size - 1, 0))


@functools.cache
def _splits(sets: int) -> list[tuple[int, list[int]]]:
    """The sets that the last depends on, each with its subsets that lack its lowest member."""
    needed = *range(2, sets, 2), sets - 1
    return [(x, [y for y in range(2, x, 2) if y & x & (x - 1) == y]) for x in needed]


def _subset_products(factors: Factors) -> Float[np.ndarray, "triangles subsets ways blocs"]:
    products = [np.ones_like(factors[0])]
    for factor in factors:
        products += [x * factor for x in products]
    return np.stack(products, axis=1)


def _triangles(graphs: PromptGraphs, rng: np.random.Generator) -> Int[np.ndarray, "triangles 3"]:
    """The pairs `(a, b)`, `(b, c)` and `(a, c)` of each, from paths of two pairs that close."""
    (a, b), size = graphs.ends().T, graphs.responses.starts[-1]
    leaving = Runs.of(np.bincount(a, minlength=size))  # The pairs are in order of their ends.
    paths = Runs.of(leaving.sizes[b])
    every, most = int(paths.starts[-1]), max(_MOST_PATHS, 4 * len(a))
    path = np.arange(every) if every <= most else _evenly(every, most, rng)
    ab = np.searchsorted(paths.starts, path, "right") - 1
    bc = leaving.starts[b[ab]] + path - paths.starts[ab]
    codes, closing = a * size + b, a[ab] * size + b[bc]
    ac = np.minimum(np.searchsorted(codes, closing), len(a) - 1)
    return np.stack([ab, bc, ac], axis=1)[codes[ac] == closing]


def _evenly(every: int, most: int, rng: np.random.Generator) -> Int[np.ndarray, " most"]:
    """A systematic sample, which takes none twice and gives each prompt its share."""
    return ((np.arange(most) + rng.random()) * (every / most)).astype(np.int64).clip(max=every - 1)
