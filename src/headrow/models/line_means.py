"""One value a line: the mean of its records, less the effects of their environments."""

from dataclasses import dataclass

import numpy as np

from headrow.arrays import Floats
from headrow.mixed.levels import level_means
from headrow.mixed.reml import Estimate
from headrow.models.records import Records


@dataclass(frozen=True, eq=False)
class LineMeans:
    """deviation: each line's adjusted mean, about `centre`, the mean of the environments; NaN with no record.
    error: its sampling variance; NaN where the records give no way to estimate it.
    effects: for each record, the effect of its level.
    estimate: the variances of lines and of records, where lines were grown at more than one level.
    """

    centre: float
    deviation: Floats
    error: Floats
    effects: Floats
    estimate: Estimate | None

    @property
    def values(self) -> Floats:
        return self.centre + self.deviation


def line_means(records: Records, lines: int) -> LineMeans:
    """The levels' effects come from a fit with lines random, so that a few shared checks cannot shift a whole trial.

    Records are weighted by their precision where they have standard errors.
    """
    effects, estimate, error = records.value - records.deviations, None, records.known
    _, line = np.unique(records.line, return_inverse=True)
    _, level = np.unique(records.level, return_inverse=True)
    if len(records) > line.max() + level.max() + 1 and records.fittable:
        from headrow.mixed.design import Design  # It imports scipy.sparse, which most commands can spare.
        from headrow.mixed.henderson import Equations

        equations = Equations(records.deviations, Design.of(line, level), shrunk=True)
        estimate = equations.fit()
        solution = equations.solve(estimate.variances)
        shift = records.deviations - solution.residuals - solution.means[line]
        effects = effects + shift + solution.means.mean()
        residual = estimate.variances[-1]
        error = records.known + max(residual - records.known.mean(), residual / 10)
    weights = 1 / error if error.all() else np.ones(len(records))
    total = np.bincount(records.line, weights, lines)
    total[total == 0] = np.nan
    deviation = np.bincount(records.line, weights * (records.value - effects), lines) / total
    centre = float(level_means(records.env, effects)[records.envs].mean())
    return LineMeans(centre, deviation, 1 / total if error.all() else total * np.nan, effects, estimate)
