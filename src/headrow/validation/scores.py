"""One trait's held-out predictions, scored within each environment."""

from dataclasses import dataclass

import numpy as np

from headrow.arrays import Floats, Ints, known_mean
from headrow.mixed.levels import centred
from headrow.validation.folds import HeldOut
from headrow.validation.metrics import METRICS, TRAINING_LUCK, correlations, score
from headrow.validation.splits import ENVS, LINES, Scheme


@dataclass(frozen=True, eq=False)
class Scores:
    """by_env: models x environments x `METRICS`, each the mean over repeats; NaN where it could not be scored.
    luck: models x units x `METRICS`, for the environments and for the lines. Its squares add up to the sampling
        variance of `means`. Repeats are no units: they share all their records.
    within: each model's mean correlation after centring within groups of lines.
    lines: the number in each environment.
    """

    by_env: Floats
    luck: tuple[Floats, Floats]
    within: Floats
    lines: Ints

    @property
    def means(self) -> Floats:
        return known_mean(self.by_env, axis=1)


def score_trait(held: HeldOut, envs: int, groups: Ints, sign: int, scheme: Scheme) -> Scores:
    """`groups` has each line's. `sign` is -1 where lower is better. Levels within an environment are not compared."""
    records, repeat = held.records, held.repeat - 1
    sets, levels = repeat * envs + records.env, repeat * (records.level.max() + 1) + records.level
    observed = sign * _level(records.value, levels, sets)
    predicted, merits = ([sign * _level(own, levels, sets) for own in each] for each in (held.predicted, held.merit))
    table = np.full((len(merits), (repeat.max() + 1) * envs, len(METRICS)), np.nan)
    by_line = np.zeros((len(merits), len(groups), len(METRICS)))
    for model, (own, merit) in enumerate(zip(predicted, merits, strict=True)):
        table[model, : sets.max() + 1], influences = score(observed, own, merit, sets)
        np.add.at(by_line[model], records.line, np.nan_to_num(influences))
    by_line /= max(np.isfinite(table[0, :, 0]).sum(), 1)
    if scheme.new_lines:
        by_line *= TRAINING_LUCK
    by_env = known_mean(table.reshape(len(merits), -1, envs, len(METRICS)), axis=1)
    pairs = (scored := int(np.isfinite(by_env[0, :, 0]).sum())) * (scored - 1)
    deviations = np.nan_to_num(by_env - known_mean(by_env, axis=1)[:, None]) / np.sqrt(max(pairs, 1))
    luck = deviations * (ENVS in scheme.samples), by_line * (LINES in scheme.samples or not pairs)
    _, cells = np.unique(levels * (groups.max() + 1) + groups[records.line], return_inverse=True)
    within = [correlations(centred(observed, cells), centred(merit, cells), sets) for merit in merits]
    lines = np.bincount(records.env[repeat == 0], minlength=envs)
    return Scores(by_env, luck, known_mean(np.array(within), axis=1), lines)


def _level(values: Floats, levels: Ints, sets: Ints) -> Floats:
    """With each level moved to the mean of its environment."""
    if np.count_nonzero(np.bincount(levels)) == np.count_nonzero(np.bincount(sets)):
        return values
    return values - centred(values, sets) + centred(values, levels)
