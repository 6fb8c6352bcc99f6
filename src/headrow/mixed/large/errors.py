"""Prediction error variances (PEV) given a weighted mean of each row's records, by one Cholesky factorisation.

The means have covariance close to s (K + diag(noise)): s adds to the effect's own variance the part of the other kernel
effects that two rows share on average, and the noise has all the rest.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from headrow.arrays import Floats, Ints
from headrow.mixed.errors import CHUNK, Errors, Outside, squared_lengths
from headrow.mixed.kernel import Kernel
from headrow.mixed.large.row_means import RowMeans
from headrow.mixed.problem import Problem


def approximate(problem: Problem, variances: Floats, column: int) -> Errors:
    kernel, rows = problem.kernel, problem.rows
    related, unrelated, noise = (problem.total(kind, variances) for kind in ("kernel", "row", "record"))
    size = kernel.diagonal[rows].mean() or 1.0
    variance = max(related[column, column], 1e-9 * noise.mean() / size)
    loading = related[column] / variance if related[column].any() else np.ones(len(related))
    rest = related - np.outer(related[column], related[column]) / variance
    specific = size * rest.diagonal() + unrelated.diagonal() - loading**2 * unrelated[column, column]
    means = RowMeans(problem, loading, noise + np.maximum(specific, 0)[problem.column])
    shared, d = means.covariance("kernel", rest)
    scale, d = variance + shared, d + means.covariance("row", unrelated)[1] + means.covariance("record", noise)[1]
    d = np.maximum(np.where(d > 0, d, 1e12 * scale * size), 1e-3 * scale * size)

    # First as if the fixed means were known. `own` is the covariance of a row's own effect with its mean.
    design, within = means.levels()
    inner = (_by_features if kernel.factored else _by_rows)(kernel, rows, d / scale, design)
    posterior, share = scale * inner.posterior, variance / scale
    genomic = variance * (1 - share) * kernel.diagonal + share**2 * posterior
    total, own = genomic + unrelated[column, column], means.table @ unrelated[column]
    total[rows] -= 2 * share * own * posterior[rows] / d + own**2 * (d - posterior[rows]) / d**2

    # Then what the predictions owe to the errors of the fixed means, which is much where a level has few rows.
    weights = np.zeros((len(kernel), design.shape[1]))
    weights[rows] = inner.solved / scale @ _root_of_inverse(within + design.T @ inner.solved / scale)
    shifts = variance * kernel.times(weights)
    extra = np.einsum("ij,ij->i", shifts, shifts)
    shifts[rows] += own[:, None] * weights[rows]
    total += np.einsum("ij,ij->i", shifts, shifts)
    prior = variance * (1 - share + share * inner.outside.prior) + extra[rows].mean() / size
    outside = replace(inner.outside, prior=prior, gain=variance * share * inner.outside.gain)
    return Errors(genomic + extra, np.maximum(total, 0), outside)


@dataclass(frozen=True, eq=False)
class _Unit:
    """For u ~ N(0, K), seen once in some rows with errors of variance `noise`: its PEV, inside the kernel and outside;
    and (K + diag(noise))^-1 design, among those rows.
    """

    posterior: Floats
    outside: Outside
    solved: Floats


def _by_rows(kernel: Kernel, rows: Ints, noise: Floats, design: Floats) -> _Unit:
    others = np.setdiff1d(np.arange(len(kernel)), rows)
    matrix = kernel.array[rows].take(rows, axis=1) if len(others) else kernel.array.copy()
    root = _inverse_root(matrix.T, noise + kernel.own[rows])
    outside, posterior = Outside(1.0, -1.0, rows, root), np.empty(len(kernel))
    posterior[rows] = np.maximum(noise - noise**2 * np.einsum("ij,ij->i", root, root), 0)
    posterior[others] = outside(kernel.array[others], kernel.diagonal[others])
    return _Unit(posterior, outside, _solve(root, design))


def _by_features(kernel: Kernel, rows: Ints, noise: Floats, design: Floats) -> _Unit:
    """Through the features' effects."""
    features, whole = kernel.array, noise + kernel.own[rows]
    update = get_blas_funcs("syrk", [features])
    precision = np.zeros((features.shape[1],) * 2, features.dtype, order="F")
    for start in range(0, len(rows), CHUNK):
        part = features[rows[start : start + CHUNK]]
        part /= np.sqrt(noise[start : start + CHUNK, None])
        precision = update(1.0, part.T, beta=1.0, c=precision, overwrite_c=True)
    root = _inverse_root(precision, 1.0)
    posterior = squared_lengths(features, root) + kernel.own
    posterior[rows] -= kernel.own[rows] ** 2 / whole
    weighted = np.zeros((len(kernel), design.shape[1]), features.dtype)
    weighted[rows] = design / whole[:, None]
    fitted = features @ _solve(root, features.T @ weighted)
    return _Unit(posterior, Outside(0.0, 1.0, np.arange(len(root)), root), (design - fitted[rows]) / whole[:, None])


def _inverse_root(matrix: Floats, diagonal: Floats | float) -> Floats:
    """The upper triangular R with RR' = (matrix + diag(diagonal))^-1. It overwrites `matrix`."""
    factorise, invert = get_lapack_funcs(["potrf", "trtri"], [matrix])
    matrix[np.diag_indices_from(matrix)] += diagonal
    root, failed = factorise(matrix, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the covariance is not positive definite")
    return np.asarray(invert(root, overwrite_c=True)[0])


def _solve(root: Floats, columns: Floats) -> Floats:
    """R R' columns."""
    multiply = get_blas_funcs("trmm", [root])
    return np.asarray(multiply(1.0, root, multiply(1.0, root, columns, trans_a=True), overwrite_b=True))


def _root_of_inverse(information: Floats) -> Floats:
    """By eigenvalues, as rounding may have left the smallest of them below zero."""
    values, vectors = np.linalg.eigh(information)
    return np.asarray(vectors / np.sqrt(np.where(values > 1e-10 * values[-1], values, np.inf)))
