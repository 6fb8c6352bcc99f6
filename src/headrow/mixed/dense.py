"""Exact REML for a small table, from the covariance of all its records as one matrix.

The terms of one kind add up to one pattern between columns, so the cost hardly grows with their number.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from headrow.arrays import Floats
from headrow.mixed.cholesky import factorise, forward, ridged
from headrow.mixed.levels import centred
from headrow.mixed.problem import Kind, Problem

# For rough fits. With fewer records, single precision saves little.
SINGLE_PRECISION_FROM = 400


def cost(problem: Problem) -> float:
    """Floating-point operations for one iteration."""
    records = float(len(problem.value))
    return records**3 + (300 + 4 * problem.shape[1]) * records**2


class Dense:
    """Vectors have one entry a record."""

    def __init__(self, problem: Problem, *, rough: bool = False) -> None:
        self.problem, self.rows, self.value = problem, problem.rows, centred(problem.value, problem.level)
        self.row = row = np.searchsorted(self.rows, problem.row)
        self.single = rough and len(row) >= SINGLE_PRECISION_FROM
        self.design = (problem.level[:, None] == np.unique(problem.level)).astype(float)
        self.in_column = (problem.column[:, None] == np.arange(problem.shape[1])).astype(float)
        # For each kind of term, how the rows of two records are related.
        self.related: dict[Kind, Floats] = {"kernel": problem.kernel.block(self.rows).take(row, 0).take(row, 1)}
        if any(term.kind == "row" for term in problem.terms):
            self.related["row"] = (row[:, None] == row).astype(float)

    def factor(self, variances: Floats) -> "_Factor":
        return _Factor(self, variances)

    def by_term(self, vector: Floats) -> Floats:
        sums = {kind: related @ (self.in_column * vector[:, None]) for kind, related in self.related.items()}
        return np.array(
            [
                term.pattern * vector
                if term.kind == "record"
                else np.einsum("rc,rc->r", term.pattern[self.problem.column], sums[term.kind])
                for term in self.problem.terms
            ]
        )

    def to_records(self, vector: Floats) -> Floats:
        return vector


class _Factor:
    """P = V^-1 - F'F, where the rows of F are an orthonormal basis of the fixed effects, times V^-1."""

    def __init__(self, system: Dense, variances: Floats) -> None:
        self.system, problem = system, system.problem
        covariance, *others = (self._spread(kind, variances) for kind in system.related)
        covariance = ridged(sum(others, covariance), problem.total("record", variances), single=system.single)
        self.root, self.logdet = factorise(covariance)
        solved = self._solve(system.design.T)
        fixed_root, fixed_logdet = factorise(solved @ system.design)
        self.fixed = forward(fixed_root, solved)
        self.logdet += fixed_logdet

    def _spread(self, kind: Kind, variances: Floats) -> Floats:
        problem = self.system.problem
        covariance = problem.total(kind, variances)[:, problem.column].take(problem.column, axis=0)
        covariance *= self.system.related[kind]
        return covariance

    def _solve(self, vectors: Floats) -> Floats:
        return np.asarray(get_lapack_funcs("potrs", (self.root,))(self.root, vectors.T, lower=True)[0].T, dtype=float)

    @cached_property
    def _half(self) -> Floats:
        """H, a triangle such that P = H + H'."""
        inverse = get_lapack_funcs("potri", (self.root,))(self.root, lower=True)[0]
        half = get_blas_funcs("syrk", (inverse,))(-1.0, self.fixed.T, 1.0, inverse, lower=True, overwrite_c=True).T
        np.fill_diagonal(half, half.diagonal() / 2)
        return np.asarray(half)

    def project(self, vectors: Floats) -> Floats:
        return self._solve(vectors) - vectors @ self.fixed.T @ self.fixed

    def traces(self) -> Floats:
        system, half = self.system, self._half
        sums = {kind: system.in_column.T @ (half * each) @ system.in_column for kind, each in system.related.items()}
        sums["record"] = half.diagonal()
        return np.array([2 * np.vdot(term.pattern, sums[term.kind]) for term in system.problem.terms])

    def collapse(self, left: Floats, right: Floats) -> Floats:
        system, column, size = self.system, self.system.problem.column, len(self.system.rows)
        scaled = (self._half + self._half.T) * left[column][:, None] * right[column]
        pairs = system.row[:, None] * size + system.row
        return np.bincount(pairs.ravel(), scaled.ravel(), size**2).reshape(size, size).astype(float, copy=False)
