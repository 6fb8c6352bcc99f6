"""Exact REML for a table of many columns, by Woodbury's identity.

V = B + Z G Z', where G (rows x rows) holds the terms that are the same in every column, and B, the rest, is block
diagonal by column. Levels lie within blocks, so each block has its own projection P_b. With M = Z' diag(P_b) Z and
H = (I + G M)^-1 G, P = diag(P_b) - diag(P_b) Z H Z' diag(P_b). G may be singular: it is never inverted.
"""

from itertools import pairwise

import numpy as np
from scipy.linalg import blas, lapack

from headrow.arrays import Floats
from headrow.mixed.cholesky import invert
from headrow.mixed.problem import Problem, Term

CALL_COST = 3e6  # Python's overhead for a block, in floating-point operations.


def cost(problem: Problem) -> float:
    """Floating-point operations for one iteration; infinite if a term of B links columns."""
    if any(np.triu(problem.between(term), 1).any() for term in _specific(problem).values()):
        return np.inf
    sizes = np.bincount(problem.column)[problem.columns].astype(float)
    return 8.0 * len(problem.rows) ** 3 + float((5 * sizes**3 + 500 * sizes**2 + CALL_COST).sum())


def _specific(problem: Problem) -> dict[int, Term]:
    return {k: term for k, term in enumerate(problem.terms) if term.kind != "record" and not problem.is_main(term)}


class Blocks:
    """Vectors have one entry a record, block by block."""

    def __init__(self, problem: Problem) -> None:
        order = np.argsort(problem.column, kind="stable")
        self.problem = problem = problem.take(order)
        self.rows, self.value, self.places = problem.rows, problem.value, np.argsort(order)
        self.row = np.searchsorted(self.rows, problem.row)
        self.kernel = problem.kernel.block(self.rows)
        main = [problem.is_main(term) for term in problem.terms]
        kinds = np.array([term.kind for term in problem.terms])
        # Which terms are in G, as the kernel or as the identity; and which are in B, as matrices or as diagonals.
        self.related, self.unrelated = (kinds == "kernel") & main, (kinds == "row") & main
        self.specific, self.linked = _specific(problem), any(main)
        self.diagonals = np.array([t.pattern if t.kind == "record" else 0 * self.value for t in problem.terms])
        starts = np.flatnonzero(np.diff(problem.column)) + 1
        self.blocks = [_Block(self, slice(*ends)) for ends in pairwise([0, *starts, len(order)])]

    def factor(self, variances: Floats) -> "_Factor":
        return _Factor(self, variances)

    def by_term(self, vector: Floats) -> Floats:
        products, totals = self.diagonals * vector, np.bincount(self.row, vector)
        products[self.related], products[self.unrelated] = (self.kernel @ totals)[self.row], totals[self.row]
        for block in self.blocks:
            products[block.terms, block.records] = block.matrices @ vector[block.records]
        return np.asarray(products)

    def to_records(self, vector: Floats) -> Floats:
        return vector[self.places]


class _Block:
    """One column's records, and the matrices of the terms that they have in B."""

    def __init__(self, system: Blocks, records: slice) -> None:
        problem = system.problem
        self.records, self.row, self.column = records, system.row[records], problem.column[records.start]
        self.pairs = (self.row[:, None] * len(system.rows) + self.row).ravel()
        self.design = (problem.level[records, None] == np.unique(problem.level[records])).astype(float)
        sizes = {k: term.pattern[self.column, self.column] for k, term in system.specific.items()}
        self.terms = [k for k, size in sizes.items() if size]
        self.matrices = np.empty((len(self.terms), len(self.row), len(self.row)))
        for k, matrix in zip(self.terms, self.matrices, strict=True):
            rows = self.gather(system.kernel) if problem.terms[k].kind == "kernel" else self.row[:, None] == self.row
            np.multiply(sizes[k], rows, out=matrix)
        self.flat = self.matrices.reshape(len(self.terms), len(self.pairs))

    def gather(self, matrix: Floats) -> Floats:
        return matrix.take(self.pairs).reshape(len(self.row), -1)

    def projection(self, variances: Floats, diagonal: Floats) -> tuple[Floats, float]:
        """P_b, and log|B| + log|X'B^-1 X|."""
        if self.terms:
            covariance = np.dot(variances[self.terms], self.flat)
            covariance[:: len(diagonal) + 1] += diagonal
            inverse, logdet = invert(covariance.reshape(len(diagonal), -1))
        else:
            inverse, logdet = np.diag(1 / diagonal), float(np.log(diagonal).sum())
        solved = inverse @ self.design
        fixed, fixed_logdet = invert(self.design.T @ solved)
        blas.dgemm(-1.0, solved @ fixed, solved, 1.0, inverse.T, trans_b=True, overwrite_c=True)
        return inverse, logdet + fixed_logdet


class _Factor:
    def __init__(self, system: Blocks, variances: Floats) -> None:
        self.system, diagonal = system, system.problem.total("record", variances)
        parts = (block.projection(variances, diagonal[block.records]) for block in system.blocks)
        self.parts, logdets = zip(*parts, strict=True)
        self.logdet, self.main_traces = float(sum(logdets)), np.zeros(len(variances))
        if system.linked:
            related, unrelated = variances @ system.related, variances @ system.unrelated
            precision = self._sum_blocks()
            product = system.kernel @ precision
            matrix = related * product + unrelated * precision
            matrix.flat[:: len(matrix) + 1] += 1
            lu, pivots, _ = lapack.dgetrf(matrix.T, overwrite_a=True)
            self.logdet += float(np.log(np.abs(lu.diagonal())).sum())
            shrink = lapack.dgetri(lu, pivots, lwork=64 * len(lu), overwrite_lu=True)[0]  # (I + M G)^-1
            self.posterior = system.kernel @ shrink
            self.posterior *= related
            self.posterior += unrelated * shrink
            # Z'PZ = shrink M, whose traces with K and with I need no further product.
            self.main_traces[system.related] = np.vdot(shrink.T, product.T)
            self.main_traces[system.unrelated] = np.vdot(shrink.T, precision)

    def _sum_blocks(self, weights: Floats | None = None) -> Floats:
        """M, with a weight for each column."""
        total = np.zeros(len(self.system.rows) ** 2)
        for block, part in zip(self.system.blocks, self.parts, strict=True):
            np.add.at(total, block.pairs, (part if weights is None else weights[block.column] * part).ravel())
        return total.reshape(len(self.system.rows), -1)

    def _within(self, vectors: Floats) -> Floats:
        parts = zip(self.system.blocks, self.parts, strict=True)
        return np.hstack([vectors[:, block.records] @ part for block, part in parts])

    def project(self, vectors: Floats) -> Floats:
        within, row = self._within(vectors), self.system.row
        if not self.system.linked:
            return within
        effects = np.array([np.bincount(row, vector) for vector in within]) @ self.posterior
        return within - self._within(effects[:, row])

    def traces(self) -> Floats:
        system = self.system
        traces, diagonals = np.zeros(len(system.problem.terms)), []
        for block, part in zip(system.blocks, self.parts, strict=True):
            projection = part - part @ block.gather(self.posterior) @ part if system.linked else part
            traces[block.terms] += block.flat @ projection.ravel()
            diagonals.append(projection.diagonal().copy())
        return np.asarray(traces + system.diagonals @ np.concatenate(diagonals) + self.main_traces)

    def collapse(self, left: Floats, right: Floats) -> Floats:
        within = self._sum_blocks(left * right)
        if not self.system.linked:
            return within
        return np.asarray(within - self._sum_blocks(left) @ self.posterior @ self._sum_blocks(right))
