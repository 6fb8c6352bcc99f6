"""How much of a difference between two correlations is the luck of which lines were the targets."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from headrow.arrays import Floats, Ints
from headrow.validation.metrics import correlations, jackknife

DRAWS = 2000
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Scores:
    """The correlations of several predictions with the same records, within environments and then averaged.

    influences: predictions x targets, how far a correlation falls without that target, centred: the jackknife.
        Their sum of squares is its variance. Those of a difference or a mean are the difference or mean of them.
    """

    pearson: Floats
    influences: Floats


def score(predicted: Floats, environments: Collection[tuple[Ints, Floats]]) -> Scores:
    """Score predictions x targets against each environment's targets and their observed values.

    An environment counts by its number of targets, so that the luck of a small trial cannot decide. Predictions
    that are all equal rank nothing, and score zero.
    """
    targets, observed = (np.concatenate(parts) for parts in zip(*environments, strict=True))
    rows, sizes = np.arange(len(predicted))[:, None], np.array([len(values) for _, values in environments])
    # Flat arrays, with a set of records for each prediction in each environment.
    sets = (rows * len(sizes) + np.repeat(np.arange(len(sizes)), sizes)).ravel()
    x, y, size = predicted[:, targets].ravel(), np.tile(observed, len(rows)), np.bincount(sets)[sets]
    pearson = np.nan_to_num(correlations(y, x, sets))
    falls = jackknife(y, x, pearson, sets) * size / len(targets)
    influences: Floats = np.bincount((rows * predicted.shape[1] + targets).ravel(), falls, predicted.size).astype(float)
    return Scores(pearson.reshape(len(rows), -1) @ sizes / len(targets), influences.reshape(predicted.shape))


def margins(influences: Floats, rng: np.random.Generator, least_se: Floats | float = 0.0) -> Floats:
    """For an array of gains, sizes that chance lets any one of them pass in only 5% of tests.

    `influences` has one more axis, for the targets. Random weights on those give draws of all the gains at once, with
    their correlations. The margins are the standard errors, times the 95th percentile of the largest standardised draw.
    """
    se, targets = np.linalg.norm(influences, axis=-1), influences.shape[-1]
    standardised = (influences / np.maximum(se, 1e-12)[..., None]).reshape(-1, targets)
    draws = standardised @ rng.standard_normal((targets, DRAWS))
    # The standard errors are themselves estimates, which makes the draws Student's.
    largest = draws.max(axis=0, initial=0) / np.sqrt(rng.chisquare(targets - 1, DRAWS) / (targets - 1))
    return np.asarray(np.quantile(largest, CONFIDENCE) * np.maximum(se, least_se))
