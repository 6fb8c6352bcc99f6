"""The covariance between rows, held as a matrix or, where rows far outnumber features, as the features."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.linalg import eigh, solve_triangular

from headrow.arrays import Floats, Ints

REMEMBERED_BASES = 2
LEADING_RANK = 400
BLAS_COLUMNS = 4  # Its kernels take this many at a time, and are slow on a remainder.


def centred_diagonal(kinship: Floats) -> float:
    """The mean diagonal of the double-centred matrix: the variance among its lines."""
    return float(kinship.diagonal().mean(dtype=float) - kinship.mean(dtype=float))


@dataclass(frozen=True, eq=False)
class Basis:
    """Eigenvalues (n - 1) and eigenvectors (n x n - 1) of a kernel among the contrasts of some n rows."""

    rows: Ints
    values: Floats
    vectors: Floats

    @classmethod
    def of(cls, rows: Ints, matrix: Floats) -> "Basis":
        means = matrix.mean(axis=0)
        # Centring makes the constant vector an eigenvector; the shift makes it the first, so it can be dropped.
        shift = (matrix.trace() + 1e-300) / len(rows) ** 2
        centred = matrix - means - (means - means.mean() + shift)[:, None]
        values, vectors = eigh(centred.T, driver="evd", overwrite_a=True, check_finite=False)
        return cls(rows, np.maximum(values[1:], 0), np.ascontiguousarray(vectors[:, 1:]))


@dataclass(frozen=True, eq=False)
class Kernel:
    """K = S + diag(own), where S is `array` (n x n), or with `factored`, `array @ array.T` (n x p).

    `own` is the variance of rows that are unrelated to all others, whose part of S is zero.
    """

    array: Floats
    own: Floats
    factored: bool = False
    bases: dict[bytes, Basis] = field(default_factory=dict, repr=False)

    @classmethod
    def unrelated(cls, variances: Floats) -> "Kernel":
        return cls(np.zeros((len(variances), 1)), variances, factored=True)

    def __len__(self) -> int:
        return len(self.array)

    @cached_property
    def diagonal(self) -> Floats:
        shared = np.einsum("ij,ij->i", self.array, self.array) if self.factored else self.array.diagonal()
        return self.own + shared

    def block(self, rows: Ints) -> Floats:
        """K among distinct rows, in double precision."""
        part = self.array[rows]
        matrix = np.asarray(part @ part.T if self.factored else part.take(rows, axis=1), dtype=np.float64)
        matrix[np.diag_indices_from(matrix)] += self.own[rows]
        return matrix

    def cross(self, rows: Ints) -> Floats:
        """K between some rows and all of them."""
        matrix = self.array[rows] @ self.array.T if self.factored else self.array[rows]
        matrix[np.arange(len(rows)), rows] += self.own[rows]
        return matrix

    def times(self, vectors: Floats) -> Floats:
        """K @ vectors (n x k)."""
        count = vectors.shape[1]
        wide = np.zeros((count + (count > 1) * (-count % BLAS_COLUMNS), len(self)), self.array.dtype)
        wide[:count] = vectors.T
        thin = wide @ self.array
        shared = self.array @ thin.T if self.factored else thin.T
        return self.own[:, None] * vectors + shared[:, :count]

    def sample(self, rows: Ints, most: int) -> Ints:
        """Positions of at most this many of the rows, spread over their variances, whatever their numbering."""
        return np.argsort(self.diagonal[rows], kind="stable")[:: -(-len(rows) // most)]

    @cached_property
    def leading(self) -> Floats:
        """F (n x r) such that F F' holds K's largest eigenvalues and never exceeds K: Nystrom's approximation."""
        rows = self.sample(np.arange(len(self)), min(LEADING_RANK, len(self) // 4 + 1, self.array.shape[1]))
        sampled = self.cross(rows)
        corner = sampled[:, rows] + np.eye(len(rows)) * (1e-4 * self.diagonal.max() + 1e-30)
        return np.asarray(solve_triangular(np.linalg.cholesky(corner), sampled, lower=True).T, self.array.dtype)

    def basis(self, rows: Ints) -> Basis:
        """One eigendecomposition serves every trait, model and fold with these rows."""
        key = rows.tobytes()
        basis = self.bases.pop(key, None) or Basis.of(rows, self.block(rows))
        self.bases[key] = basis
        if len(self.bases) > REMEMBERED_BASES:
            del self.bases[next(iter(self.bases))]
        return basis
