"""Best linear prediction at given variances by conjugate gradients, for any size and for several responses at once.

A product with the covariance is one product with the kernel, rows x rows by rows x columns. The fixed means are
removed by keeping every vector centred within its levels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from headrow.arrays import Floats
from headrow.mixed.problem import Kind, Problem, Solution

MAX_ITERATIONS = 2000
NOISE = "noise"


class Joint:
    """T problems that share a kernel, columns and levels, over the N records that any of them has. Vectors are T x N.

    Terms of the same name share their factors, which have the T x T correlation `correlations[name]` between
    problems. The errors of one record have the correlation `correlations[NOISE]`. Without an entry, there is none.
    """

    def __init__(self, problems: Sequence[Problem], variances: Sequence[Floats], correlations: Mapping[str, Floats]):
        self.kernel, self.shape, count = problems[0].kernel, problems[0].shape, len(problems)
        keys = [problem.level * self.shape[0] + problem.row for problem in problems]
        merged, first, places = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
        self.level, self.row = np.divmod(merged, self.shape[0])
        self.column = np.concatenate([problem.column for problem in problems])[first]
        self.places = np.split(places, np.cumsum([len(key) for key in keys])[:-1])
        self.values, self.noise = np.full((count, len(merged)), np.nan), np.zeros((count, len(merged)))
        self.loadings: dict[tuple[str, Kind], Floats] = {}
        for t, (problem, own) in enumerate(zip(problems, variances, strict=True)):
            self.values[t, self.places[t]], self.noise[t, self.places[t]] = problem.value, problem.total("record", own)
            for term, variance in zip(problem.terms, own, strict=True):
                if term.kind != "record":
                    stack = self.loadings.setdefault((term.name, term.kind), np.zeros((count, *term.loadings.shape)))
                    stack[t] = np.sqrt(variance) * term.loadings
        names = [NOISE, *(name for name, _ in self.loadings)]
        self.correlations = {name: correlations.get(name, np.eye(count)) for name in names}

    def tables(self, vectors: Floats) -> Floats:
        """T x N to T x rows x columns."""
        n, m = self.shape
        cells = self.row * m + self.column
        return np.array([np.bincount(cells, vector, n * m).reshape(n, m) for vector in vectors], dtype=float)

    def spread(self, tables: Floats, kind: Kind) -> Floats:
        """Multiply by the covariance between problems and between columns of the terms of one kind."""
        total = np.zeros(tables.shape)
        for (name, own_kind), loadings in self.loadings.items():
            if own_kind == kind:
                total += np.tensordot(self.correlations[name], tables @ loadings, 1) @ loadings.transpose(0, 2, 1)
        return total

    def relate(self, tables: Floats) -> Floats:
        """Multiply by the kernel."""
        count, n, m = tables.shape
        product = self.kernel.times(tables.transpose(1, 0, 2).reshape(n, count * m))
        return product.reshape(n, count, m).transpose(1, 0, 2)

    def error(self, vectors: Floats) -> Floats:
        deviation = np.sqrt(self.noise)
        return np.asarray(deviation * (self.correlations[NOISE] @ (deviation * vectors)))

    @cached_property
    def _axes(self) -> Floats:
        """Columns x k, orthonormal: the kernel's effects on records lie along these, so it multiplies k vectors."""
        used, pattern = np.bincount(self.column, minlength=self.shape[1]) > 0, np.zeros((self.shape[1],) * 2)
        for (_, kind), loadings in self.loadings.items():
            for own in loadings * used[:, None] if kind == "kernel" else ():
                pattern += own @ own.T / max(np.vdot(own, own), 1e-300)
        values, vectors = np.linalg.eigh(pattern)
        return vectors[:, values > 1e-12]

    def times(self, vectors: Floats) -> Floats:
        """V vectors."""
        tables = self.tables(vectors)
        effects = self.relate(self.spread(tables, "kernel") @ self._axes) @ self._axes.T + self.spread(tables, "row")
        return effects[:, self.row, self.column] + self.error(vectors)


def solve(
    problems: Sequence[Problem], variances: Sequence[Floats], correlations: Mapping[str, Floats], tolerance: float
) -> list[Solution]:
    joint = Joint(problems, variances, correlations)
    projected, converged = _project(joint, tolerance)
    tables = joint.tables(projected)
    weights, row_effects, error = joint.spread(tables, "kernel"), joint.spread(tables, "row"), joint.error(projected)
    solutions = (
        Solution.of(problem, projected[t, places], weights[t], row_effects[t], error[t, places])
        for t, (problem, places) in enumerate(zip(problems, joint.places, strict=True))
    )
    return [replace(solution, converged=converged) for solution in solutions]


def _project(joint: Joint, tolerance: float) -> tuple[Floats, bool]:
    """P values (T x N), and whether the residuals fell to this share of the values."""
    present = np.isfinite(joint.values)
    levels = (np.arange(len(present))[:, None] * (joint.level.max() + 1) + joint.level).ravel()
    sizes = np.maximum(np.bincount(levels, present.ravel()), 1)

    def centre(vectors: Floats) -> Floats:
        means = np.bincount(levels, (vectors * present).ravel()) / sizes
        return np.asarray((vectors - means[levels].reshape(present.shape)) * present)

    precondition = _Preconditioner(joint)
    values = centre(np.nan_to_num(joint.values))
    scale = np.maximum(np.linalg.norm(values, axis=1), 1e-300)
    weights, residual = np.zeros(values.shape), values
    direction, previous = np.zeros(values.shape), 1.0
    for _ in range(MAX_ITERATIONS):
        if (np.linalg.norm(residual, axis=1) <= tolerance * scale).all():
            return weights, True
        guess = centre(precondition(residual))
        size = float(np.vdot(residual, guess))
        direction = guess + size / previous * direction
        product = centre(joint.times(direction))
        step = size / float(np.vdot(direction, product))
        weights += step * direction
        residual, previous = residual - step * product, size
    return weights, False


class _Preconditioner:
    """The inverse covariance if columns were exchangeable, rows were related only in the kernel's leading directions,
    and all terms had the errors' correlation between problems.

    Each problem is whitened in three stages: by record, by row, and by direction. The last two use
    (I + G G')^-1/2 = I - G shrink(G'G) G'.
    """

    def __init__(self, joint: Joint) -> None:
        self.row, self.leading, present = joint.row, joint.kernel.leading, np.isfinite(joint.values)
        used, rest = np.unique(joint.column), np.maximum(joint.kernel.diagonal - (self.leading**2).sum(axis=1), 0)
        main = {kind: np.zeros((len(present), 1)) for kind in ("kernel", "row")}
        specific = joint.noise.copy()
        for (_, kind), loadings in joint.loadings.items():
            shared = (loadings[:, used].mean(axis=1) ** 2).sum(axis=1, keepdims=True)
            main[kind] += shared
            size = joint.kernel.diagonal[joint.row] if kind == "kernel" else 1.0
            specific += np.maximum((loadings**2).sum(axis=2) - shared, 0)[:, joint.column] * size
        self.whiten = present / np.sqrt(np.where(present, specific, 1.0))
        common, length = main["kernel"] * rest + main["row"], self._by_row(self.whiten**2)
        self.by_row = common * _shrink(common * length)
        self.reach = np.sqrt(main["kernel"] / (1 + common * length))
        tall = (self.leading * scale[:, None] for scale in (self.reach * np.sqrt(length)).astype(self.leading.dtype))
        values, vectors = np.linalg.eigh(np.array([part.T @ part for part in tall]))
        self.by_direction = vectors * _shrink(values)[:, None, :] @ vectors.transpose(0, 2, 1)
        self.between = np.linalg.inv(joint.correlations[NOISE])

    def _by_row(self, vectors: Floats) -> Floats:
        return np.array([np.bincount(self.row, vector, len(self.leading)) for vector in vectors])

    def _rows(self, vectors: Floats) -> Floats:
        return np.asarray(vectors - self.whiten * (self.by_row * self._by_row(self.whiten * vectors))[:, self.row])

    def _directions(self, vectors: Floats) -> Floats:
        along = (self.reach * self._by_row(self.whiten * vectors)).astype(self.leading.dtype) @ self.leading
        back = self.reach * ((along[:, None, :] @ self.by_direction)[:, 0] @ self.leading.T)
        return np.asarray(vectors - self.whiten * back[:, self.row])

    def __call__(self, vectors: Floats) -> Floats:
        white = self._directions(self._rows(self.whiten * vectors))
        return np.asarray(self.whiten * self._rows(self._directions(self.between @ white)))


def _shrink(squares: Floats) -> Floats:
    """(1 - (1 + s)^-1/2) / s, in a form that holds at 0."""
    root = np.sqrt(1 + np.maximum(squares, 0))
    return np.asarray(1 / (root * (1 + root)))
