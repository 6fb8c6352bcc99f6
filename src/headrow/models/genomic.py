"""From a declaration of terms to forecasts: the part that every genomic model shares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from headrow.arrays import Floats
from headrow.mixed.engine import FLOOR, Engine
from headrow.mixed.errors import Errors
from headrow.mixed.kernel import Kernel
from headrow.mixed.levels import level_means
from headrow.mixed.problem import Problem, Solution, Term
from headrow.mixed.reml import Estimate
from headrow.models.model import Component, Fit, Forecast, Precision, Request, Rule
from headrow.models.records import Records
from headrow.models.study import Study
from headrow.models.traits import each_trait

GENOMIC, LINE, GXE, RESIDUAL, REPEATS = "genomic", "line", "gxe", "residual", "repeats"


def main_effect(name: str, columns: int, *, related: bool = True) -> Term:
    """An effect of each line that is the same in every environment."""
    return Term(name, "kernel" if related else "row", np.ones((columns, 1)))


def pose(kernel: Kernel, records: Records, terms: Sequence[Term], noise: Floats | None = None) -> Problem:
    """A mean for each level, the terms, and a residual, whose variance may differ between records by `noise`.

    The mean of repeated rows has their scatter, over their number, besides the residual.
    """
    noise = np.ones(len(records)) if noise is None else noise
    terms = [*terms, Term(RESIDUAL, "record", noise)]
    problem = Problem(kernel, records.line, records.env, records.level, records.value, records.known, terms)
    if records.known.any() or not records.squares.any():
        return problem
    within = float((records.squares / noise).sum()), int((records.count - 1).sum())
    return replace(problem, terms=[*terms, Term(REPEATS, "record", noise / records.count)], within=within)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A problem at its estimated variances."""

    problem: Problem
    estimate: Estimate
    variances: Floats
    exact: bool

    @classmethod
    def of(cls, problem: Problem, request: Request) -> tuple["Fitted", Engine]:
        """With the engine, whose factorisations are too large to keep beside the result."""
        engine = Engine(problem, rough=not request.final)
        estimate = engine.estimate()
        variances = estimate.variances.copy()
        # With no variance for the first term, lines keep the order that they have in the limit.
        variances[0] = max(variances[0], FLOOR * (variances @ problem.sizes) / problem.sizes[0])
        return cls(problem, estimate, variances, engine.exact), engine

    @cached_property
    def cautious(self) -> Floats:
        """The variances to compute errors from. With none left for lines, or none for records, every error would be
        zero; so that variance takes the mean of what the data still allow, a half-normal.
        """
        problem, estimate, variances = self.problem, self.estimate, self.variances.copy()
        noise = np.array([term.kind == "record" for term in problem.terms])
        doubtful = estimate.at_zero & ((np.arange(len(noise)) == 0) | noise & estimate.at_zero[noise].all())
        spread, total = np.sqrt(np.abs(estimate.covariance.diagonal())), variances @ problem.sizes
        allowed = np.minimum(0.8 * spread, total / problem.sizes / 2) - noise * problem.known.mean()
        return np.where(doubtful, np.maximum(variances, allowed), variances)

    def summarise(self, forecasts: Sequence[Forecast], solution: Solution, scale: float = 1.0) -> Fit:
        """`scale` is the trait's units in one unit of the problem."""
        estimate, problem = self.estimate, self.problem
        parts = zip(problem.terms, estimate.variances, estimate.se, problem.sizes, estimate.at_zero, strict=True)
        components = [
            Component(term.name, variance * scale**2, se * scale**2, variance * size * scale**2, zero)
            for term, variance, se, size, zero in parts
        ]
        if problem.known.any():
            known = float(problem.known.mean()) * scale**2
            components.append(Component("known error", known, np.nan, known))
        return Fit(forecasts, components, estimate.converged and solution.converged, self.exact)


def env_means(problem: Problem, record_means: Floats) -> Floats:
    """The mean of each column; a new environment is at the average of those that were grown."""
    grown = level_means(problem.column, record_means)[problem.columns]
    means = np.full(problem.shape[1], grown.mean())
    means[problem.columns] = grown
    return means


def forecast(
    problem: Problem,
    variances: Floats,
    solution: Solution,
    column: int,
    mean: float,
    errors: Errors | None,
    scale: float = 1.0,
    unknown: float = 0.0,
) -> Forecast:
    """Every line in one column, on the trait's scale. `unknown` is a variance that no record of a line reduces."""
    breeding_value = mean + scale * solution.kernel_effects[:, column]
    predicted = breeding_value + scale * solution.row_effects[:, column]
    if errors is None:
        return Forecast(predicted, breeding_value)
    kernel, square = problem.kernel, scale**2
    genomic, own = (square * problem.total(kind, variances)[column, column] for kind in ("kernel", "row"))
    own, total = own + unknown, square * errors.total + unknown
    weights = scale * solution.weights[:, column]
    if kernel.factored:
        weights = weights.astype(kernel.array.dtype) @ kernel.array
    sure = precision(total, square * errors.kernel, genomic * kernel.diagonal + own)
    return Forecast(predicted, breeding_value, sure, [Rule(mean, weights, genomic, own, errors.outside.times(square))])


def precision(error: Floats, genomic_error: Floats, prior: Floats) -> Precision:
    """From the error variances of performance and of breeding value, and the prior variance of performance."""
    return Precision(np.sqrt(error), np.sqrt(genomic_error), np.clip(1 - error / np.maximum(prior, 1e-300), 0, 1))


Declaration = Callable[[Study, Records], Sequence[Term]]


def from_terms(declare: Declaration) -> Callable[[Study, Request], dict[str, Fit]]:
    """A model that fits the declared terms to the genotyped lines, a trait at a time."""
    return partial(each_trait, partial(_fit_terms, declare))


def _fit_terms(declare: Declaration, study: Study, request: Request, trait: str) -> Fit | None:
    records = study.records[trait]
    if not study.genotyped.all() and not (records := records.take(study.genotyped[records.line])).fittable:
        return None
    fitted, engine = Fitted.of(pose(study.kernel, records, declare(study, records)), request)
    solution = engine.solve(fitted.variances)
    means, forecasts = env_means(fitted.problem, solution.means[records.level]), []
    for column in request.targets:
        errors = engine.errors(fitted.cautious, column) if request.final else None
        own = forecast(fitted.problem, fitted.variances, solution, column, means[column], errors)
        forecasts.append(own.only(study.genotyped))
    return fitted.summarise(forecasts, solution)
