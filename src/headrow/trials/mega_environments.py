"""Clusters of environments that rank the lines alike."""

import numpy as np

from headrow.arrays import Floats, Ints
from headrow.trials.links import levels


def mega_environments(r: Floats, shared: Floats, at_least: float) -> Ints:
    """Average linkage: join the two clusters with the highest mean correlation, while it is `at_least` so high.

    A pair of environments counts by its shared lines. SciPy's linkage cannot be used, as most pairs of a long series
    have no correlation at all.
    """
    weights = np.where(np.isnan(r), 0, shared)
    np.fill_diagonal(weights, 0)
    totals, cluster = np.nan_to_num(r) * weights, np.arange(len(r))
    while True:
        means = np.divide(totals, weights, out=np.full(r.shape, -np.inf), where=weights > 0)
        kept, joined = divmod(int(means.argmax()), len(r))
        if means[kept, joined] < at_least:
            return levels(cluster)
        cluster[cluster == joined] = kept
        for table in (totals, weights):
            table[kept] = table[:, kept] = table[kept] + table[joined]
            table[joined] = table[:, joined] = table[kept, kept] = 0
