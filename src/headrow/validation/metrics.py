"""The four metrics of Montesinos-López et al. (2023), for many sets of records at once."""

import numpy as np

from headrow.arrays import Floats, Ints
from headrow.mixed.levels import centred, level_means, standardised

METRICS = ("pearson", "nrmse", "best10", "best20")
FEWEST_RECORDS = 3
# In folds of lines, each line is tested and also trains the other folds. That can double a variance.
TRAINING_LUCK = 2**0.5
FLATTERY = 0.1  # A fall in correlation, from overall to within groups, that is worth saying.


def correlations(observed: Floats, predicted: Floats, sets: Ints) -> Floats:
    """NaN for a set that is too small or whose observations are all alike; 0 where only the predictions are."""
    size, x, y = np.bincount(sets), centred(observed, sets), centred(predicted, sets)
    xx, yy = np.bincount(sets, x**2), np.bincount(sets, y**2)
    scored = (size >= FEWEST_RECORDS) & (xx > 1e-24 * np.bincount(sets, observed**2))
    ranks = scored & (yy > 1e-26 * np.bincount(sets, predicted**2))
    return np.where(scored, ranks * np.bincount(sets, x * y) / np.sqrt(np.where(ranks, xx * yy, 1)), np.nan)


def jackknife(observed: Floats, predicted: Floats, pearson: Floats, sets: Ints) -> Floats:
    """How far the correlation of its set falls without each record, centred. The squares add up to its variance."""
    size = np.maximum(np.bincount(sets), 2)[sets]
    # Without one of n records, a centred sum of products loses n / (n - 1) times that record's product.
    x, y = (standardised(values, sets) * np.sqrt(size) / (size - 1) for values in (observed, predicted))
    spread = np.sqrt(np.maximum((1 - x * x) * (1 - y * y), 0))
    without = np.divide(pearson[sets] - x * y, spread, out=0 * pearson[sets], where=spread > 1e-6)
    return -centred(np.clip(without, -1, 1), sets)


def score(observed: Floats, predicted: Floats, merit: Floats, sets: Ints) -> tuple[Floats, Floats]:
    """Sets x `METRICS`; and records x `METRICS`, how far each record moves the metric of its set (its influence).

    Lines are ranked by `merit`, highest first. NRMSE = RMSE of `predicted` / sd(observed).
    """
    size, pearson = np.maximum(np.bincount(sets), 2), correlations(observed, merit, sets)
    variance = np.bincount(sets, centred(observed, sets) ** 2) / (size - 1)
    misses = (predicted - observed) ** 2
    mean_miss = level_means(sets, misses)
    nrmse = np.sqrt(mean_miss / np.where(np.isnan(pearson), np.nan, variance))
    metrics = [pearson, nrmse]
    pulls = [nrmse[sets] * (misses / np.maximum(mean_miss, 1e-300)[sets] - standardised(observed, sets) ** 2) / 2]
    ranks = [_ranks(values, sets) for values in (observed, merit)]
    for percent in 10, 20:
        seats = -(-size * percent // 100)
        # Lines that tie for the last seats share them, as if by lot.
        seen, picked = (np.clip((seats[sets] - above) / tied, 0, 1) for above, tied in ranks)
        caught = np.bincount(sets, seen * picked) / seats + 0 * pearson
        metrics.append(100 * caught)
        # A line that takes a seat pushes out the last one, which was a hit about caught / (1 + caught) of the time.
        pulls.append(100 * (size / seats)[sets] * (seen * picked - (caught / (1 + caught))[sets] * (seen + picked)))
    influences = [
        jackknife(observed, merit, pearson, sets),
        *(centred(pull, sets) / (size - 1)[sets] for pull in pulls),
    ]
    return np.column_stack(metrics), np.column_stack(influences)


def _ranks(values: Floats, sets: Ints) -> tuple[Ints, Ints]:
    """For each record, how many of its set are higher, and how many are equal, itself included."""
    order = np.lexsort((-values, sets))
    ranked, own = values[order], sets[order]
    starts = np.append(True, (np.diff(own) != 0) | (np.diff(ranked) < -1e-12 * np.abs(ranked[1:])))
    run = np.empty(len(values), dtype=int)
    run[order] = starts.cumsum() - 1
    return (np.flatnonzero(starts) - np.searchsorted(own, own[starts]))[run], np.bincount(run)[run]
