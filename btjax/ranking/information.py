"""The information in one pooled graph as a dense matrix, and its inverse by matrix products."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from btjax.fitting.objective import BorderedHessian, Hessian
from btjax.numerics import divide

Square = Float[np.ndarray, "n n"]
Matrix = Float[np.ndarray, "parameters parameters"]
_FEW = 32  # So few items are eliminated one by one. This changes only the speed.
_LOOSE = 2e-12  # An effect with only this share of its information left is fixed by rounding alone.


class Information(NamedTuple):
    """`[[laplacian, borderᵀ], [border, corner]]`: the rewards first, and then the effects."""

    links: Square  # The weight between each two items.
    ridge: Float[np.ndarray, " n"]
    border: Float[np.ndarray, "k n"]
    corner: Float[np.ndarray, "k k"]

    @classmethod
    def of_fit(cls, hessian: Hessian) -> "Information":
        """From one of NumPy arrays."""
        inner = hessian.laplacian if isinstance(hessian, BorderedHessian) else hessian
        (i, j), n = np.asarray([inner.graph.head, inner.graph.tail]), inner.graph.n
        links, ridge = _links(i, j, np.asarray(inner.weights), n), np.asarray(inner.ridge)
        if isinstance(hessian, BorderedHessian):
            return cls(links, ridge, np.asarray(hessian.border), np.asarray(hessian.corner))
        return cls(links, ridge, np.zeros((0, n)), np.zeros((0, 0)))

    @classmethod
    def of_logits(
        cls,
        ends: Int[np.ndarray, "m 2"],
        design: Float[np.ndarray, "m k"],
        weights: Float[np.ndarray, " m"],
        n: int,
    ) -> "Information":
        """The weighted sum of each logit's slopes times their transpose."""
        (i, j), weighted = ends.T, weights[:, None] * design
        border = [np.bincount(i, x, n) - np.bincount(j, x, n) for x in weighted.T]
        links = _links(i, j, weights, n)
        return cls(links, np.zeros(n), np.reshape(border, (-1, n)), design.T @ weighted)

    def matrix(self, size: int) -> Matrix:
        """With zeros for any further parameters."""
        (k, n), whole = self.border.shape, np.zeros((size, size))
        whole[:n, :n] -= self.links
        whole[range(n), range(n)] += self.links.sum(axis=1) + self.ridge
        whole[n : n + k, :n], whole[:n, n : n + k] = self.border, self.border.T
        whole[n : n + k, n : n + k] = self.corner
        return whole

    def between(self, bread: Matrix) -> Matrix:
        """The sandwich with this as its meat, as for independent errors in the logits."""
        return bread @ self.matrix(len(bread)) @ bread

    def inverse(self, component: Int[np.ndarray, " n"]) -> Matrix:
        """For rewards that are centred in each component. The corner must fix every effect."""
        factor, pivots = _eliminate(self.links, self.ridge)
        order = np.argsort(component, kind="stable")
        labels, starts, sizes = np.unique(component[order], return_index=True, return_counts=True)
        means = np.add.reduceat(factor.take(order, axis=1), starts, axis=1) / sizes
        factor -= means.take(np.searchsorted(labels, component), axis=1)
        inner = _product(factor, pivots)
        through, schur = self._reduced(inner)
        return _bordered(inner, through, np.linalg.inv(schur))

    def generalised_inverse(self) -> Matrix:
        """One that is right for any logit that the votes fix, even if they fix no effect."""
        inner = _product(*_eliminate(self.links, self.ridge))
        through, schur = self._reduced(inner)
        scale = np.sqrt(divide(1.0, np.diag(self.corner)))
        values, vectors = np.linalg.eigh(scale[:, None] * schur * scale)
        kept = (scale[:, None] * vectors)[:, values > _LOOSE]
        return _bordered(inner, through, kept / values[values > _LOOSE] @ kept.T)

    def _reduced(self, inner: Square) -> tuple[np.ndarray, np.ndarray]:
        """How the rewards follow each effect, and the Schur complement."""
        through = self.border @ inner
        return through, self.corner - through @ self.border.T


def _links(i: np.ndarray, j: np.ndarray, weights: np.ndarray, n: int) -> Square:
    one_way = np.bincount(i.astype(np.int64) * n + j, weights, n * n).reshape(n, n)
    return one_way + one_way.T


def _eliminate(links: Square, ground: np.ndarray) -> tuple[Square, Float[np.ndarray, " n"]]:
    """`U` and the pivots `d`, where `Uᵀ U / d` inverts the Laplacian.

    This is the elimination of `graphs/solvers.py`, half of the items at a time. Nothing is
    subtracted, so a light edge keeps its digits, and the last pivot of a component is exactly 0.
    """
    if (n := len(ground)) <= _FEW:
        return _one_by_one(links, ground)
    factor, one, other = np.zeros((n, n)), slice(n // 2), slice(n // 2, n)
    first, pivots = _eliminate(links[one, one], ground[one] + links[one, other].sum(axis=1))
    rows = first @ links[one, other]
    shares = rows.T / np.where(pivots > 0, pivots, 1)
    left = links[other, other] + shares @ rows, ground[other] + shares @ (first @ ground[one])
    second, later = _eliminate(*left)
    factor[one, one], factor[other, other] = first, second
    factor[other, one] = second @ (shares @ first)
    return factor, np.concatenate([pivots, later])


def _one_by_one(links: Square, ground: np.ndarray) -> tuple[Square, Float[np.ndarray, " n"]]:
    n = len(ground)
    rows, pivots = np.column_stack([links, ground, np.eye(n)]), np.zeros(n)
    for k, row in enumerate(rows):
        pivots[k] = row[k + 1 : n + 1].sum()
        if pivots[k] > 0:
            rows[k + 1 :] += (row[k + 1 : n, None] / pivots[k]) * row
    return rows[:, n + 1 :], pivots


def _product(factor: Square, pivots: Float[np.ndarray, " n"]) -> Square:
    scaled = factor * divide(1.0, np.sqrt(pivots))[:, None]
    return scaled.T @ scaled


def _bordered(inner: Square, through: np.ndarray, corner: np.ndarray) -> Matrix:
    if not len(corner):
        return inner
    side = -corner @ through
    return np.block([[inner - through.T @ side, side.T], [side, corner]])
