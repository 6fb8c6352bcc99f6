"""What the records say of the environments: their scales, how well each agrees with the rest, and which are alike."""

from dataclasses import dataclass

import numpy as np

from headrow.arrays import Floats, Ints
from headrow.mixed.overlap import correlations
from headrow.models.records import Records

SCALE_PRIOR = 10  # The pooled variance counts as this many degrees of freedom in each environment's.
FEWEST_SHARED_LINES = 5
# Among this many environments or fewer, nothing says whether the next will side with the majority.
FEW_ENVIRONMENTS = 4
LOADING_RANGE = (0.3, 1.7)
CHANCE = 4.0  # The squared z-score that likeness must pass before it counts.


def scales(records: Records) -> Floats:
    """The standard deviation of each of the records' `envs`, less its known error."""
    per_record = 1 - 1 / np.bincount(records.level)[records.level], records.deviations**2, records.known
    freedom, squares, known = (np.bincount(records.env, each)[records.envs] for each in per_record)
    left, each = np.maximum(squares - known, squares / 4), np.maximum(freedom, 1e-9)
    # What is left after a large known error is itself unsure, and counts as fewer degrees of freedom.
    signal = np.maximum((squares - known) / each, np.median((left / each)[squares > 0]))
    sure = (signal / (signal + known / each)) ** 2
    pooled = sure @ left / (sure @ freedom)
    return np.asarray(np.sqrt((sure * left + SCALE_PRIOR * pooled) / (sure * freedom + SCALE_PRIOR)))


@dataclass(frozen=True, eq=False)
class Agreement:
    """Between pairs of environments: the correlation of their lines' values, and the weight that it deserves."""

    correlation: Floats
    weight: Floats

    @classmethod
    def of(cls, records: Records, columns: int) -> "Agreement":
        correlation, shared = correlations(records.deviations, records.line, records.env, columns)
        usable = (shared >= FEWEST_SHARED_LINES) & np.isfinite(correlation) & ~np.eye(columns, dtype=bool)
        # True correlations scatter by about 0.1, so beyond 100 shared lines a pair gains little weight.
        return cls(np.where(usable, correlation, 0), usable / (1 / np.maximum(shared - 1, 1) + 0.1**2))

    @property
    def mean(self) -> float:
        return float(np.vdot(self.weight, self.correlation) / self.weight.sum()) if self.weight.any() else 0.0

    def average(self, scale: Floats, envs: Ints) -> float:
        """The scale of an average environment. One whose spread is noise, unlike the others', counts for little."""
        total = self.weight.sum(axis=1)[envs]
        agrees = np.where(total > 0, (self.weight * self.correlation).sum(axis=1)[envs] / (total + 1e-300), self.mean)
        return float(np.average(scale, weights=np.maximum(agrees, 0.02)))

    def loadings(self) -> Floats:
        """How strongly each environment shows what all have in common, relative to the average one.

        The deviations are shrunk for their sampling error, and again unless there are many environments.
        """
        total = self.weight.sum(axis=1)
        linked, loadings = np.flatnonzero(total), np.ones(len(total))
        if len(linked) <= FEW_ENVIRONMENTS or self.mean <= 0.02:
            return loadings
        deviation = (self.weight * self.correlation).sum(axis=1)[linked] / total[linked] - self.mean
        # An environment's own records err in all of its pairs at once.
        sampling = (1 - self.mean) * self.mean / self.weight.max(axis=1)[linked] + 1 / total[linked]
        real = max(np.mean(deviation**2 - sampling), 0.0)
        trust = (len(linked) - FEW_ENVIRONMENTS) / (len(linked) + FEW_ENVIRONMENTS)
        loadings[linked] += trust * real / (real + sampling) * deviation / self.mean
        return np.clip(loadings, LOADING_RANGE[0], min(LOADING_RANGE[1], (0.5 + 0.5 / self.mean) ** 0.5))

    def likeness(self, features: dict[str, Floats]) -> dict[str, float]:
        """The correlation that each kind of likeness adds, where that is more than chance.

        Correlations are regressed on F F' with an effect of each environment, the strongest kind first. Pairs are the
        observations, and the z-score is Mantel's: lines are many, but they all saw the same few environments.
        """
        freedom = np.count_nonzero(self.weight) / 2 - np.count_nonzero(self.weight.any(axis=1))
        if freedom <= CHANCE:
            return {}
        left, found = self._less_main_effects(self.correlation), {}
        kinds = {name: self._less_main_effects(values @ values.T) for name, values in features.items()}
        while kinds:
            sizes = {name: np.vdot(self.weight, kind**2) + 1e-6 * self.weight.sum() for name, kind in kinds.items()}
            slopes = {name: np.vdot(self.weight, kind * left) / sizes[name] for name, kind in kinds.items()}
            best = max(kinds, key=lambda name: slopes[name] * np.sqrt(sizes[name]))
            score = freedom * slopes[best] ** 2 * sizes[best] / max(np.vdot(self.weight, left**2), 1e-300)
            if slopes[best] <= 0 or score <= CHANCE:
                break
            found[best] = float(slopes[best] * (1 - CHANCE / 2 / score))
            left = left - slopes[best] * kinds.pop(best)
        return found

    def _less_main_effects(self, pairs: Floats) -> Floats:
        normal = np.diag(self.weight.sum(axis=1) + 1e-9 * self.weight.max()) + self.weight
        effects = np.linalg.solve(normal, (self.weight * pairs).sum(axis=1))
        return np.asarray(pairs - effects - effects[:, None])
