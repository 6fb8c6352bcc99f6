"""Estimate a problem's variances and solve it, by the cheapest route that its structure allows."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from headrow.arrays import Floats
from headrow.mixed import errors, iterative, routes
from headrow.mixed.large.errors import approximate
from headrow.mixed.large.variances import estimate_in_steps
from headrow.mixed.levels import centred
from headrow.mixed.problem import Problem, Solution
from headrow.mixed.reml import TOLERANCE, Estimate, Likelihood, Slope, maximise
from headrow.mixed.system import Factor, System, slope

# A rough fit stops within a hundredth of a standard error of the best variances, and a thousandth of the solution.
ROUGH, FINE = 1e-3, 1e-8
FLOOR = 1e-6  # The smallest error variance, as a share of the total.


class Engine:
    """A problem, prepared for fitting. Exact within `routes.EXACT_BUDGET`.

    Past it, predictions come from conjugate gradients on all the records, and variances and errors from `large`.
    A `rough` fit, for a fold, spends less on digits that no ranking depends on.
    """

    def __init__(self, problem: Problem, *, rough: bool = False) -> None:
        self.problem, self.rough = problem, rough
        cost, self._build = routes.cheapest(problem, rough=rough)
        self.exact = cost <= routes.EXACT_BUDGET
        self._factored: tuple[bytes, Factor] | None = None

    @cached_property
    def system(self) -> System:
        return self._build()

    def estimate(self) -> Estimate:
        problem = self.problem
        others: list[Likelihood] = [partial(_repeats, *problem.within)] if problem.within[1] else []
        if not self.exact:
            return estimate_in_steps(problem, others, *_start(problem), ROUGH)
        return maximise([partial(slope, self.system), *others], *_start(problem), ROUGH if self.rough else TOLERANCE)

    def _factor(self, variances: Floats) -> Factor:
        if self._factored is None or self._factored[0] != variances.tobytes():
            self._factored = variances.tobytes(), self.system.factor(variances)
        return self._factored[1]

    def solve(self, variances: Floats) -> Solution:
        if not self.exact:
            return solve_together([self.problem], [variances], {}, rough=self.rough)[0]
        problem = self.problem
        projected = self.system.to_records(self._factor(variances).project(self.system.value[None])[0])
        table = problem.table(projected)
        weights, row_effects = (table @ problem.total(kind, variances) for kind in ("kernel", "row"))
        return Solution.of(problem, projected, weights, row_effects, problem.total("record", variances) * projected)

    def sway(self, estimate: Estimate, variances: Floats) -> Floats:
        """The error variance that predictions owe to the errors of the variances (Kackar and Harville 1984).

        It is 2 x columns: the mean over rows, for the kernel effect and for the whole effect.
        """
        sizes, sway = self.problem.sizes, np.zeros((2, self.problem.shape[1]))
        if not self.exact:  # With so many records it is negligible.
            return sway
        values, directions = np.linalg.eigh(estimate.covariance * np.outer(sizes, sizes))
        steps = directions * np.sqrt(np.clip(values, 0, (variances @ sizes / 4) ** 2))
        here = self.solve(variances)
        for step in steps.T:
            # A direction has no sign of its own. Its largest part goes up, where no bound is in the way.
            move = step * np.sign(step[np.abs(step).argmax()]) / sizes
            there = self.solve(np.maximum(variances + move, variances / 10))
            related = there.kernel_effects - here.kernel_effects
            sway += np.mean(np.square([related, related + there.row_effects - here.row_effects]), axis=1)
        return sway

    def errors(self, variances: Floats, column: int) -> errors.Errors:
        if self.exact:
            return errors.exact(self.problem, variances, column, self._factor(variances), self.system.rows)
        return approximate(self.problem, variances, column)


def solve_together(
    problems: Sequence[Problem], variances: Sequence[Floats], correlations: Mapping[str, Floats], *, rough: bool = False
) -> list[Solution]:
    """Solve problems on the same table as one, where terms of the same name are correlated (see `Joint`)."""
    single_precision = problems[0].kernel.array.dtype == np.float32
    return iterative.solve(problems, variances, correlations, ROUGH if rough or single_precision else FINE)


def _start(problem: Problem) -> tuple[Floats, Floats]:
    """Equal shares of the variance within levels; and the floors, which keep the covariance invertible."""
    residuals = centred(problem.value, problem.level)
    total = float(residuals @ residuals) / len(residuals)
    whole = total / problem.sizes
    return whole / len(whole), FLOOR * whole * [term.kind == "record" for term in problem.terms]


def _repeats(squares: float, freedom: int, variances: Floats) -> Slope:
    """What the scatter of repeats about their means says of the last variance."""
    last, variance = np.eye(len(variances))[-1], variances[-1]
    return Slope(
        -(freedom * np.log(variance) + squares / variance) / 2,
        last * (squares / variance - freedom) / (2 * variance),
        np.diag(last) * squares / (2 * variance**3),
        last * freedom / variance,
    )
