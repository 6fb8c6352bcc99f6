"""One trait's held-out predictions, scored within each environment."""

from dataclasses import dataclass

import numpy as np

from headrow.arrays import Floats, Ints, known_mean
from headrow.mixed.problem import centred
from headrow.validation.folds import HeldOut
from headrow.validation.metrics import METRICS, correlations, score

BATCHES = 10


@dataclass(frozen=True, eq=False)
class Scores:
    """NaN marks an environment that could not be scored.

    by_env: models x environments x `METRICS`, each the mean over repeats.
    units: the same, for the units whose scatter gives standard errors: environments or, with only one, batches of
        its lines. Repeats would not do: they share all their records.
    within: each model's mean correlation after centring within groups of lines.
    lines: the number in each environment.
    """

    by_env: Floats
    units: Floats
    within: Floats
    lines: Ints

    @property
    def means(self) -> Floats:
        return known_mean(self.by_env, axis=1)


def score_trait(held: HeldOut, envs: int, groups: Ints, sign: int) -> Scores:
    """`sign` is -1 where lower values are better. Levels within an environment are not compared."""
    records, repeat = held.records, held.repeat - 1
    sets, levels = repeat * envs + records.env, repeat * (records.level.max() + 1) + records.level
    observed = sign * _level(records.value, levels, sets)
    predicted = [sign * _level(own, levels, sets) for own in held.predicted]
    # A fold of good lines leaves a low mean to train on. Pooled as they are, folds would be ranked the wrong way round.
    merits = [
        sign * _level(own - centred(level, sets), levels, sets)
        for own, level in zip(held.predicted, held.level, strict=True)
    ]

    def by_unit(unit: Ints, units: int) -> Floats:
        """Models x units x `METRICS`."""
        table = np.full((len(merits), (repeat.max() + 1) * units, len(METRICS)), np.nan)
        for row, own, merit in zip(table, predicted, merits, strict=True):
            found = score(observed, own, merit, repeat * units + unit)
            row[: len(found)] = found
        return known_mean(table.reshape(len(merits), -1, units, len(METRICS)), axis=1)

    lines = np.bincount(records.env[repeat == 0], minlength=envs)
    units = by_env = by_unit(records.env, envs)
    if len(scored := np.flatnonzero(np.isfinite(by_env[0, :, 0]))) == 1:
        batches, here = int(np.clip(lines[scored[0]] // 10, 2, BATCHES)), records.env == scored[0]
        batch = np.searchsorted(np.unique(records.line[here]), records.line) % batches
        units = by_unit(np.where(here, batch, batches), batches + 1)[:, :batches]
    _, cells = np.unique(levels * (groups.max() + 1) + groups[records.line], return_inverse=True)
    within = [correlations(centred(observed, cells), centred(merit, cells), sets) for merit in merits]
    return Scores(by_env, units, known_mean(np.array(within), axis=1), lines)


def _level(values: Floats, levels: Ints, sets: Ints) -> Floats:
    """With each level moved to the mean of its environment."""
    if np.count_nonzero(np.bincount(levels)) == np.count_nonzero(np.bincount(sets)):
        return values
    return values - centred(values, sets) + centred(values, levels)
