"""The design matrices of Henderson's equations, and those of their cross-products that no variance changes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
from scipy import sparse

from headrow.arrays import Floats, Ints, Mask

# A factor (a level for each record, from 0, or -1 for none) or a records x columns basis.
Term = Ints | Floats
# Dense or sparse: only the operations that both support are used.
Matrix = Any

# Up to this many cells, a dense matrix is quicker than a sparse one's bookkeeping.
SMALL_CELLS = 40_000
CHUNK_CELLS = 2_000_000


class Columns:
    """The matrix [factors bases]. The factors' columns are sparse, unless they are few."""

    def __init__(self, factors: Matrix, bases: Floats) -> None:
        self.rows, self.split = factors.shape
        self.factors = _dense(factors) if self.rows * self.split <= SMALL_CELLS else factors
        self.transposed, self.bases = self.factors.T, bases

    @classmethod
    def of(cls, terms: Sequence[Term]) -> "Columns":
        factors = list(takewhile(lambda term: term.ndim == 1, terms))
        bases = _side_by_side([np.empty((len(terms[0]), 0)), *terms[len(factors) :]])
        if len(bases) * sum(map(width, factors)) <= SMALL_CELLS:
            return cls(_side_by_side(factors), bases)
        return cls(sparse.hstack([_incidence(factor) for factor in factors], format="csr"), bases)

    def __matmul__(self, effects: Floats) -> Floats:
        return np.asarray(self.factors @ effects[: self.split] + self.bases @ effects[self.split :])

    def __getitem__(self, rows: Ints | slice) -> "Columns":
        return Columns(self.factors[rows], self.bases[rows])

    def take(self, columns: Mask) -> "Columns":
        return Columns(self.factors[:, columns[: self.split]], self.bases[:, columns[self.split :]])

    def sums(self, values: Floats) -> Floats:
        """The transpose times `values`."""
        return np.concatenate([self.transposed @ values, self.bases.T @ values])

    def gram(self, weights: Floats | None = None) -> Floats:
        """The transpose times diag(weights) times the matrix."""
        factors, bases = (part if weights is None else part * weights[:, None] for part in (self.factors, self.bases))
        square = _dense(self.transposed @ factors)
        if not bases.shape[1]:
            return square
        across = self.transposed @ bases
        return np.block([[square, across], [across.T, self.bases.T @ bases]])

    def forms(self, middle: Floats) -> Floats:
        """The diagonal of the matrix times `middle` times the transpose, a few rows at a time."""
        step = CHUNK_CELLS // len(middle)
        if self.rows > step:
            return np.concatenate([self[first : first + step].forms(middle) for first in range(0, self.rows, step)])
        left = self @ middle
        forms = (self.factors * left[:, : self.split]).sum(axis=1) + (self.bases * left[:, self.split :]).sum(axis=1)
        return np.asarray(forms)


@dataclass(frozen=True, eq=False)
class Design:
    """L, the incidence of the absorbed factor, and W = [X Z_1 ...].

    sum_levels: L'. totals: L'W. gram: W'W. totals_gram: W'LL'W.
    owner: for each column of W, its random term; -1 for a fixed column. `terms` counts the random terms.
    """

    absorbed: Ints
    sizes: Ints
    sum_levels: Matrix
    w: Columns
    totals: Columns
    gram: Floats
    totals_gram: Floats
    owner: Ints
    terms: int

    @classmethod
    def of(cls, absorbed: Ints, fixed: Ints, random: Sequence[Term] = ()) -> "Design":
        """`absorbed` and `fixed` use every level from 0 up. A `fixed` of zeros is the intercept."""
        sizes, w = np.bincount(absorbed), Columns.of([fixed, *random])
        sum_levels = sparse.csr_array((np.ones(w.rows), absorbed.argsort(kind="stable"), np.append(0, sizes.cumsum())))
        totals = Columns(sum_levels @ w.factors, sum_levels @ w.bases)
        owner = np.repeat(np.arange(-1, len(random)), [width(term) for term in (fixed, *random)])
        return cls(absorbed, sizes, sum_levels, w, totals, w.gram(), totals.gram(), owner, len(random))

    def keeping(self, terms: Sequence[bool]) -> "Design":
        """The same design with only some of its random terms."""
        kept = np.array([*terms, True])[self.owner]
        return replace(
            self,
            w=self.w.take(kept),
            totals=self.totals.take(kept),
            gram=self.gram[kept][:, kept],
            totals_gram=self.totals_gram[kept][:, kept],
            owner=np.append(np.cumsum(terms, dtype=int) - 1, -1)[self.owner[kept]],
            terms=sum(terms),
        )

    @cached_property
    def membership(self) -> Floats:
        """Columns of W x random terms."""
        return np.asarray(self.owner[:, None] == np.arange(self.terms), float)

    def absorbed_w(self, d: Floats) -> Columns:
        """W - L diag(d) L'W."""
        share = d[self.absorbed, None]
        factors, bases = (part[self.absorbed] * share for part in (self.totals.factors, self.totals.bases))
        return Columns(self.w.factors - factors, self.w.bases - bases)

    def weighted_gram(self, weights: Floats) -> Floats:
        """W'L diag(weights) L'W, for weights that depend on the size of a level alone."""
        usual, others, totals = self._by_size
        gram = float(weights[usual]) * self.totals_gram
        if len(others):
            gram += totals.gram(weights[others] - weights[usual])
        return gram

    @cached_property
    def _by_size(self) -> tuple[int, Ints, Columns]:
        """A level of the commonest size, which most levels have; those of other sizes, and their totals."""
        is_usual = self.sizes == np.bincount(self.sizes).argmax()
        others = np.flatnonzero(~is_usual)
        return int(is_usual.argmax()), others, self.totals[others]


def width(term: Term) -> int:
    return int(term.max()) + 1 if term.ndim == 1 else int(term.shape[1])


def _incidence(levels: Term) -> Matrix:
    """A sparse records x levels matrix of ones."""
    present = levels >= 0
    starts = np.append(0, np.cumsum(present))
    return sparse.csr_array((np.ones(starts[-1]), levels[present], starts), shape=(len(levels), width(levels)))


def _side_by_side(terms: Sequence[Term]) -> Floats:
    return np.hstack(
        [term if term.ndim == 2 else term[:, None] == np.arange(width(term)) for term in terms], dtype=float
    )


def _dense(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())
