"""What a model is, what it is asked, and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from headrow.arrays import Floats, Mask
from headrow.mixed.errors import Outside
from headrow.models.study import Study


@dataclass(frozen=True)
class Request:
    """The environments to predict, by number or `OVERALL`. A `final` fit, unlike a fold's, gives its errors too."""

    targets: Sequence[int]
    final: bool = False


@dataclass(frozen=True, eq=False)
class Rule:
    """Predicts a line with a genotype and no record, from its coordinates x: mean + x @ weights.

    genomic, own: the variance of a breeding value for a kinship of 1, and that of the part which markers miss.
    """

    mean: float
    weights: Floats
    genomic: float
    own: float
    errors: Outside


@dataclass(frozen=True, eq=False)
class Precision:
    """For each line: the standard errors of performance and breeding value, and the reliability of performance."""

    se: Floats
    breeding_value_se: Floats
    reliability: Floats


@dataclass(frozen=True, eq=False)
class Forecast:
    """One trait in one environment, for each line of the study; NaN for a line that the model cannot predict.

    A final fit adds the `precision` and, if it can predict other lines, a rule for each group of its origin.
    """

    predicted: Floats
    breeding_value: Floats
    precision: Precision | None = None
    rules: Sequence[Rule] = ()

    def only(self, lines: Mask) -> "Forecast":
        """Blank for the other lines."""
        blank = np.where(lines, 0, np.nan)
        precision = self.precision and Precision(*(values + blank for values in vars(self.precision).values()))
        return Forecast(self.predicted + blank, self.breeding_value + blank, precision, self.rules)

    def without_breeding_values(self) -> "Forecast":
        blank = np.full(len(self.predicted), np.nan)
        return Forecast(self.predicted, blank, self.precision and replace(self.precision, breeding_value_se=blank))


@dataclass(frozen=True)
class Component:
    """A variance as fitted, its standard error, and what it adds to the variance of an average record."""

    term: str
    variance: float
    se: float
    contribution: float
    at_zero: bool = False


@dataclass(frozen=True, eq=False)
class Fit:
    """One trait: a forecast for each target. `exact` is False where the size called for the engine's large route."""

    forecasts: Sequence[Forecast]
    components: Sequence[Component]
    converged: bool = True
    exact: bool = True
    likeness: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Model:
    """`fit` leaves out a trait whose records are too few. `method` completes "The model was ..." in a paper."""

    fit: Callable[[Study, Request], Mapping[str, Fit]]
    method: str
    needs_genotypes: bool = True
    genotyped_only: bool = True
    needs_own_records: bool = False
    needs_groups: bool = False
    fewest_envs: int = 1
