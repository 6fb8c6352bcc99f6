"""Prediction error variances (PEV) of the effects in one column."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_blas_funcs, lapack

from headrow.arrays import Floats, Ints
from headrow.mixed.problem import Problem
from headrow.mixed.system import Factor

CHUNK = 2048
MOST_NARROWING = 0.75  # Moves that would explain more of an error than this are partly noise.


@dataclass(frozen=True, eq=False)
class Outside:
    """The PEV of the kernel effect of a row outside the problem: prior * k + gain * |x[order] @ root|^2.

    k is the row's kernel with itself. x is its kernel with the problem's rows, or its features where the kernel is
    factored. `root` is upper triangular.
    """

    prior: float
    gain: float
    order: Ints
    root: Floats

    def times(self, factor: float) -> "Outside":
        return Outside(factor * self.prior, factor * self.gain, self.order, self.root)

    def __call__(self, coordinates: Floats, diagonal: Floats) -> Floats:
        return np.maximum(self.prior * diagonal + self.gain * squared_lengths(coordinates[:, self.order], self.root), 0)


@dataclass(frozen=True, eq=False)
class Errors:
    """The PEV of each row's kernel effect, and of the sum of its kernel and row effects."""

    kernel: Floats
    total: Floats
    outside: Outside

    def widened(self, kernel: float, total: float) -> "Errors":
        """Each in proportion, so that their means rise by these amounts."""
        first, second = (
            1 + extra / max(own.mean(), 1e-300) for own, extra in [(self.kernel, kernel), (self.total, total)]
        )
        return Errors(first * self.kernel, second * self.total, self.outside.times(first))

    def narrowed(self, rows: Ints, kernel: Floats, total: Floats) -> "Errors":
        """After further data moved the predictions by these amounts: for some rows, less the variance of the moves."""
        narrow = [self.kernel.copy(), self.total.copy()]
        for errors, moves in zip(narrow, (kernel, total), strict=True) if len(rows) else ():
            errors[rows] *= 1 - min(moves[rows].var() / max(errors[rows].mean(), 1e-300), MOST_NARROWING)
        return Errors(narrow[0], narrow[1], self.outside)


def squared_lengths(coordinates: Floats, root: Floats) -> Floats:
    """|x @ root|^2 for each row x."""
    multiply, lengths = get_blas_funcs("trmm", [root]), np.zeros(len(coordinates))
    for start in range(0, len(coordinates), CHUNK):
        product = multiply(1.0, root, coordinates[start : start + CHUNK].T, trans_a=True)
        lengths[start : start + CHUNK] = np.einsum("ij,ij->j", product, product)
    return lengths


def exact(problem: Problem, variances: Floats, column: int, factor: Factor, rows: Ints) -> Errors:
    """var(u) - c'Pc, where c is the covariance of the effect u with the records."""
    kernel = problem.kernel
    a, b = (problem.total(kind, variances)[column] for kind in ("kernel", "row"))
    collapsed, related = factor.collapse(a, a), kernel.cross(rows)
    genomic = a[column] * kernel.diagonal - np.einsum("ij,ij->j", related, collapsed @ related)
    total = genomic + b[column]
    if b.any():
        total[rows] -= 2 * np.einsum("ij,ij->j", related[:, rows], factor.collapse(a, b))
        total[rows] -= factor.collapse(b, b).diagonal()
    if kernel.factored:
        collapsed, rows = kernel.array[rows].T @ collapsed @ kernel.array[rows], np.arange(kernel.array.shape[1])
    root, pivots, rank, _ = lapack.dpstrf(collapsed)
    root[rank:] = 0
    # Q = R'R, so x'Qx = |x @ R'|^2, and R' is upper triangular in the reverse order.
    outside = Outside(a[column], -1.0, rows[pivots[::-1] - 1], np.asfortranarray(np.triu(root).T[::-1, ::-1]))
    return Errors(np.maximum(genomic, 0), np.maximum(total, 0), outside)
