"""A weighted mean of each row's records. Their covariance is close to s K + diag(d), whatever the terms."""

import numpy as np

from headrow.arrays import Floats
from headrow.mixed.problem import Kind, Problem

SAMPLED_ROWS = 128


class RowMeans:
    """The means that best show an effect with this `loading` in each column, among errors of variance `noise`."""

    def __init__(self, problem: Problem, loading: Floats, noise: Floats) -> None:
        self.problem, kernel, rows = problem, problem.kernel, problem.rows
        weights = loading[problem.column] / noise
        precision = np.maximum(np.bincount(problem.row, weights * loading[problem.column]), 1e-12 / noise.mean())
        self.noise, self.precision = noise, precision[rows]
        self.level = np.unique(problem.level, return_inverse=True)[1]
        self.weights: Floats = weights / precision[problem.row]
        self.table = problem.table(self.weights)[rows]
        # How two rows' weights overlap, averaged over the pairs that count: related ones, with precise means.
        sample = kernel.sample(rows, SAMPLED_ROWS)
        pairs = kernel.cross(rows[sample])[:, rows] ** 2 * np.outer(precision[rows[sample]], precision[rows])
        pairs[np.arange(len(sample)), sample] = 0
        self.overlap = self.table[sample].T @ (pairs @ self.table) / max(pairs.sum(), 1e-300)

    def of(self, values: Floats) -> Floats:
        return np.bincount(self.problem.row, self.weights * values)[self.problem.rows].astype(float)

    def covariance(self, kind: Kind, pattern: Floats) -> tuple[float, Floats]:
        """s and d for one term, or for a sum of terms of one kind."""
        if kind == "record":
            return 0.0, self.of(self.weights * pattern)
        own = ((self.table @ pattern) * self.table).sum(axis=1)
        if kind == "row":
            return 0.0, own
        shared = max(float(np.vdot(self.overlap, pattern)), 0.0)
        return shared, self.problem.kernel.diagonal[self.problem.rows] * np.maximum(own - shared, 0)

    def levels(self) -> tuple[Floats, Floats]:
        """Rows x levels, the part of each fixed mean in a row's mean; and the information on them within rows."""
        design = np.zeros((len(self.table), self.level.max() + 1))
        np.add.at(design, (np.searchsorted(self.problem.rows, self.problem.row), self.level), self.weights)
        return design, np.diag(np.bincount(self.level, 1 / self.noise)) - (design.T * self.precision) @ design
