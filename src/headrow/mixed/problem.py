"""What the engine fits: records in the cells of a rows x columns table, and a list of terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from headrow.arrays import Floats, Ints
from headrow.mixed.kernel import Kernel
from headrow.mixed.levels import level_means

Kind = Literal["kernel", "row", "record"]


@dataclass(frozen=True, eq=False)
class Term:
    """A random effect. Between records r and s, in cells (i, j) and (k, l), its covariance is its variance times

    K[i, k] * pattern[j, l] for "kernel" and (i == k) * pattern[j, l] for "row", where pattern = L L' for the
    `loadings` L (columns x factors); and (r == s) * pattern[r] for "record", where pattern is the loadings themselves.
    """

    name: str
    kind: Kind
    loadings: Floats

    @cached_property
    def pattern(self) -> Floats:
        return self.loadings if self.kind == "record" else self.loadings @ self.loadings.T


@dataclass(frozen=True, eq=False)
class Problem:
    """value = a fixed mean for each `level` + the terms + an error of `known` variance, for N records.

    A level lies within one column. Rows and columns without records are the ones that can be predicted. Where
    records are means of repeats, `within` is the repeats' sum of squares and degrees of freedom, for the last term.
    """

    kernel: Kernel
    row: Ints
    column: Ints
    level: Ints
    value: Floats
    known: Floats
    terms: Sequence[Term]
    within: tuple[float, int] = (0.0, 0)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len(self.kernel), len(self.terms[0].loadings)

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(np.bincount(self.row))

    @cached_property
    def columns(self) -> Ints:
        return np.flatnonzero(np.bincount(self.column))

    def between(self, term: Term) -> Floats:
        """A term's pattern among the columns that have records."""
        return term.pattern[self.columns][:, self.columns]

    def is_main(self, term: Term) -> bool:
        """Whether a term is one effect of each row, the same in all its records."""
        return term.kind != "record" and bool((self.between(term) == 1).all())

    def take(self, records: Ints) -> "Problem":
        terms = [replace(t, loadings=t.loadings[records]) if t.kind == "record" else t for t in self.terms]
        arrays = {name: getattr(self, name)[records] for name in ("row", "column", "level", "value", "known")}
        return replace(self, terms=terms, **arrays)

    def total(self, kind: Kind, variances: Floats) -> Floats:
        """The sum of variance x pattern over the terms of one kind; for records, with the known variance."""
        total = self.known if kind == "record" else np.zeros((self.shape[1],) * 2)
        for term, variance in zip(self.terms, variances, strict=True):
            if term.kind == kind:
                total = total + variance * term.pattern
        return total

    @cached_property
    def sizes(self) -> Floats:
        """What each term adds to the variance of an average record, for each unit of its own variance."""
        related = self.kernel.diagonal[self.row]
        by_record = [t.pattern if t.kind == "record" else t.pattern.diagonal()[self.column] for t in self.terms]
        scaled = [size * related if t.kind == "kernel" else size for t, size in zip(self.terms, by_record, strict=True)]
        return np.array([max(size.mean(), 1e-300) for size in scaled])

    def table(self, values: Floats) -> Floats:
        """Sum a value for each record into the rows x columns table."""
        n, m = self.shape
        return np.bincount(self.row * m + self.column, values, n * m).reshape(n, m).astype(float, copy=False)


@dataclass(frozen=True, eq=False)
class Solution:
    """Best linear predictions in every cell of the table (rows x columns), and the fixed mean of each level.

    `kernel_effects` = K @ `weights`, which predicts rows outside the problem too.
    """

    weights: Floats
    kernel_effects: Floats
    row_effects: Floats
    means: Floats
    projected: Floats  # P y, for each record.
    converged: bool = True

    @classmethod
    def of(cls, problem: Problem, projected: Floats, weights: Floats, row_effects: Floats, error: Floats) -> "Solution":
        kernel_effects = problem.kernel.times(weights)
        fixed = problem.value - (kernel_effects + row_effects)[problem.row, problem.column] - error  # y - V P y = X b
        return cls(weights, kernel_effects, row_effects, level_means(problem.level, fixed), projected)
